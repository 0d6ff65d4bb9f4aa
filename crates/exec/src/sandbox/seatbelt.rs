//! Writes a layout as a Seatbelt profile.

use std::ffi::OsString;
use std::path::Path;

use super::{Access, Layout};

/// By its full path, so that nothing on `PATH` can stand in for it.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// What any program needs. In a profile, the last rule that matches applies.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read user-preference-read)
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.PowerManagement.control"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-write-data file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"#;

/// The arguments to put before a command. Paths go as parameters, so none is ever parsed.
pub fn wrapper(layout: &Layout, ports: &[u16]) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    let mut argv = vec![OsString::from(SANDBOX_EXEC)];
    let mut parameter = |path: &Path| {
        let name = format!("P{}", argv.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        argv.push(definition);
        format!("(param \"{name}\")")
    };
    for (path, access) in &layout.rules {
        let below = format!("(subpath {})", parameter(path));
        profile += &match access {
            // Metadata stays readable, as paths to the exceptions lead through here.
            Access::Hidden => {
                format!("(deny file-read-data file-read-xattr file-write* file-link {below})\n")
            }
            Access::Read => format!(
                "(allow file-read-data file-read-xattr {below})\n(deny file-write* file-link {below})\n"
            ),
            Access::Write => format!(
                "(allow file-read-data file-read-xattr file-write* file-link {below})\n\
                 (allow network-bind network-inbound (local unix-socket {below}))\n\
                 (allow network-outbound (remote unix-socket {below}))\n"
            ),
        };
    }
    let roots =
        layout.rules.iter().filter(|(_, access)| **access == Access::Write).map(|(root, _)| root);
    for pinned in layout.pins.iter().chain(roots) {
        profile += &format!("(deny file-write-unlink (literal {}))\n", parameter(pinned));
    }
    for port in ports {
        profile += &format!(
            "(allow network-outbound (remote tcp \"localhost:{port}\"))\n\
             (allow network-bind network-inbound (local tcp \"localhost:{port}\"))\n"
        );
    }
    argv.extend(["-p".into(), profile.into(), "--".into()]);
    argv
}

#[cfg(target_os = "macos")]
pub fn probe() -> Result<(crate::Level, Vec<String>), crate::ExecError> {
    use crate::ExecError;
    let scratch = tempfile::tempdir().map_err(ExecError::sandbox)?;
    let target = scratch.path().join("forbidden");
    let layout = Layout::empty(Access::Read);
    let output = std::process::Command::new(SANDBOX_EXEC)
        .args(&wrapper(&layout, &[])[1..])
        .args(["/bin/sh", "-c", "echo ran; echo > \"$0\""])
        .arg(&target)
        .output()
        .map_err(|error| ExecError::sandbox(format!("{SANDBOX_EXEC}: {error}")))?;
    if output.stdout != b"ran\n" {
        return Err(ExecError::sandbox(String::from_utf8_lossy(&output.stderr).trim()));
    }
    if target.exists() {
        return Err(ExecError::sandbox("Seatbelt let a forbidden write through"));
    }
    let gaps = [
        "The session has no loopback of its own, so a server that a command starts needs a `net(localhost:PORT)` rule.",
        "A process that detaches from both its parent and its session within 50 ms can outlive belay, still confined.",
    ];
    Ok((crate::Level::Seatbelt, gaps.map(Into::into).into()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::SystemTime;

    use super::*;
    use crate::git::{GitPlan, Writes};
    use crate::sandbox::Roots;
    use crate::{Backend, Confinement, Spec};

    /// The profile after its base, with parameters filled in and the scratch folder shortened.
    fn rules(confinement: Confinement, ports: &[u16]) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("state/real \") (allow default/.git")).unwrap();
        std::os::unix::fs::symlink("state/real \") (allow default", root.join("link")).unwrap();
        let mut spec = Spec::new(Backend::native(), root.join("link"), root.join("cache"));
        spec.unreadable.push(root.join("state"));
        let roots = Roots::resolve(&spec).unwrap();
        let git = GitPlan::new(&roots.workspace, Writes::Nothing, SystemTime::now());
        let mut layout =
            Layout::build(&spec, &roots, &git, confinement, Access::Read, std::iter::empty());
        layout.rules.retain(|path, _| path.starts_with(&root));

        let argv: Vec<_> =
            wrapper(&layout, ports).into_iter().map(|arg| arg.into_string().unwrap()).collect();
        let profile = &argv[argv.len() - 2];
        assert!(
            profile.starts_with("(version 1)\n(deny default)\n")
                && !profile.contains("allow default")
        );
        let mut rules = profile.strip_prefix(BASE).unwrap().to_owned();
        for (name, path) in argv.iter().filter_map(|arg| arg.strip_prefix("-D")?.split_once('=')) {
            let path = path
                .replace(roots.workspace.to_str().unwrap(), "WS")
                .replace(root.to_str().unwrap(), "");
            rules = rules.replace(&format!("(param \"{name}\")"), &path);
        }
        rules
    }

    #[test]
    fn workspace_write_profile_opens_the_resolved_workspace_and_closes_git_after_it() {
        assert_eq!(
            rules(Confinement::WorkspaceWrite, &[8080]),
            r#"(deny file-read-data file-read-xattr file-write* file-link (subpath /state))
(allow file-read-data file-read-xattr file-write* file-link (subpath WS))
(allow network-bind network-inbound (local unix-socket (subpath WS)))
(allow network-outbound (remote unix-socket (subpath WS)))
(allow file-read-data file-read-xattr (subpath WS/.git))
(deny file-write* file-link (subpath WS/.git))
(deny file-write-unlink (literal WS/.git))
(deny file-write-unlink (literal WS))
(allow network-outbound (remote tcp "localhost:8080"))
(allow network-bind network-inbound (local tcp "localhost:8080"))
"#
        );
    }

    #[test]
    fn read_only_profile_allows_no_write_and_no_network() {
        assert_eq!(
            rules(Confinement::ReadOnly, &[]),
            "(deny file-read-data file-read-xattr file-write* file-link (subpath /state))\n\
             (allow file-read-data file-read-xattr (subpath WS))\n\
             (deny file-write* file-link (subpath WS))\n"
        );
    }
}
