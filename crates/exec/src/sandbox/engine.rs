//! Docker and Podman: finding one, and writing its command lines.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Resource, getegid, geteuid, getrlimit};

use super::{Access, Layout};
use crate::files::find_program;
use crate::{ContainerOptions, ExecError, Level, lock};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Engine {
    options: ContainerOptions,
    /// The program and its global options.
    prefix: Vec<OsString>,
    is_podman: bool,
    /// The container's root is the user.
    is_rootless: bool,
    enforces_limits: bool,
}

impl Engine {
    /// It blocks. It runs outside the supervisor because rootless Podman's first call leaves a
    /// helper that all of the user's containers need.
    pub fn find(options: &ContainerOptions) -> Result<Arc<Self>, ExecError> {
        static FOUND: Mutex<Vec<Arc<Engine>>> = Mutex::new(Vec::new());
        if let Some(found) = lock(&FOUND).iter().find(|engine| engine.options == *options) {
            return Ok(found.clone());
        }
        let program = match &options.engine {
            Some(engine) => find_program(engine)
                .ok_or_else(|| format!("`{engine}` was not found; check `sandbox.engine`")),
            None => find_program("podman")
                .or_else(|| find_program("docker"))
                .ok_or_else(|| "neither podman nor docker is installed".into()),
        };
        let mut prefix: Vec<OsString> = vec![program.map_err(ExecError::sandbox)?.into()];
        let ask = |prefix: &[OsString], args: &[&str]| output(&[prefix, &strings(args)].concat());
        let is_podman = ask(&prefix, &["--version"])?.contains("podman");
        let old_cgroups =
            cfg!(target_os = "linux") && !Path::new("/sys/fs/cgroup/cgroup.controllers").exists();
        if is_podman && old_cgroups && find_program("runc").is_some() {
            // crun, the usual runtime, refuses a mix of cgroup versions.
            prefix.push("--runtime=runc".into());
        }
        ask(&prefix, &["image", "inspect", "--", &options.image]).map_err(|error| match error {
            ExecError::Sandbox { reason } => ExecError::sandbox(format!(
                "{reason} (belay never pulls `sandbox.image`; pull or build it first)"
            )),
            other => other,
        })?;
        let is_rootless = match is_podman {
            true => !geteuid().is_root(),
            false => {
                ask(&prefix, &["info", "--format", "{{.SecurityOptions}}"])?.contains("rootless")
            }
        };
        let enforces_limits = !(is_rootless && old_cgroups);
        let engine = Arc::new(Self {
            options: options.clone(),
            prefix,
            is_podman,
            is_rootless,
            enforces_limits,
        });
        lock(&FOUND).push(engine.clone());
        Ok(engine)
    }

    pub fn command(&self, args: &[&str]) -> Vec<OsString> {
        [self.prefix.clone(), strings(args)].concat()
    }

    pub fn remove(&self, name: &str) -> Vec<OsString> {
        match self.is_podman {
            true => self.command(&["rm", "--force", "--time=0", name]),
            false => self.command(&["rm", "--force", name]),
        }
    }

    /// Up to the image. `extra` has more options, and what follows are arguments for `sh`.
    pub fn run(
        &self,
        name: &str,
        network: &str,
        layout: &Layout,
        extra: Vec<OsString>,
    ) -> Result<Vec<OsString>, ExecError> {
        let user = if self.is_rootless {
            "0:0".into()
        } else {
            format!("{}:{}", geteuid().as_raw(), getegid().as_raw())
        };
        let mut argv = self.command(&[
            "run",
            "--rm",
            "--interactive",
            "--pull=never",
            "--name",
            name,
            "--network",
            network,
            "--user",
            &user,
        ]);
        argv.extend(strings(&[
            "--label=belay",
            "--cap-drop=ALL",
            "--security-opt=no-new-privileges",
            "--security-opt=label=disable",
        ]));
        argv.extend(strings(&[
            "--read-only",
            "--tmpfs=/tmp:rw,exec,mode=1777",
            "--log-driver=none",
            "--entrypoint=sh",
        ]));
        if self.is_podman {
            argv.push("--http-proxy=false".into());
        }
        if self.is_podman && !self.is_rootless {
            // Podman asks for more than a confined root may have.
            for (name, resource) in [("nofile", Resource::Nofile), ("nproc", Resource::Nproc)] {
                let limit = getrlimit(resource).maximum.unwrap_or(u64::MAX).min(32_768);
                argv.push(format!("--ulimit={name}={limit}:{limit}").into());
            }
        }
        if self.enforces_limits {
            let ContainerOptions { memory_mb, max_processes, cpus, .. } = self.options;
            argv.extend(
                [format!("--memory={memory_mb}m"), format!("--pids-limit={max_processes}")]
                    .map(Into::into),
            );
            argv.extend(cpus.map(|cpus| format!("--cpus={cpus}").into()));
        }
        argv.extend(self.mounts(layout)?);
        argv.extend(extra);
        argv.extend(strings(&["--", &self.options.image]));
        Ok(argv)
    }

    fn mounts(&self, layout: &Layout) -> Result<Vec<OsString>, ExecError> {
        let pins = layout.pins.iter().filter(|pin| !pin.is_symlink());
        let mut rules: BTreeMap<&PathBuf, Access> =
            pins.map(|pin| (pin, layout.access(pin))).collect();
        rules.extend(layout.rules.iter().map(|(path, access)| (path, *access)));
        let mount = |(path, access): (&PathBuf, Access)| {
            let Some(text) = path.to_str().filter(|text| !text.contains(':')) else {
                return Err(ExecError::sandbox(format!(
                    "a container cannot mount {}, as it has a colon in its name",
                    path.display()
                )));
            };
            Ok(OsString::from(match access {
                Access::Write => format!("--volume={text}:{text}"),
                Access::Read => format!("--volume={text}:{text}:ro"),
                Access::Hidden if !path.is_dir() => format!("--volume=/dev/null:{text}:ro"),
                Access::Hidden if self.is_podman => format!("--tmpfs={text}:notmpcopyup"),
                Access::Hidden => format!("--tmpfs={text}"),
            }))
        };
        rules.into_iter().map(mount).collect()
    }
}

pub fn strings(args: &[&str]) -> Vec<OsString> {
    args.iter().map(Into::into).collect()
}

pub fn unique_name() -> String {
    format!("belay-{}-{:012x}", std::process::id(), fastrand::u64(..1 << 48))
}

/// Stdout of a command that has to succeed in a bounded time.
fn output(argv: &[OsString]) -> Result<String, ExecError> {
    use std::io::{Read, Seek};
    let run = || {
        let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
        let mut command = Command::new(&argv[0]);
        command
            .args(&argv[1..])
            .stdin(Stdio::null())
            .stdout(files[0].try_clone()?)
            .stderr(files[1].try_clone()?);
        let status = crate::supervisor::wait_bounded(command.spawn()?, Instant::now() + PATIENCE)?;
        let file = &mut files[usize::from(!status.success())];
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(2000).read_to_end(&mut bytes)?;
        std::io::Result::Ok((status, String::from_utf8_lossy(&bytes).trim().to_owned()))
    };
    match run() {
        Ok((status, text)) if status.success() => Ok(text),
        Ok((status, text)) => {
            Err(ExecError::sandbox(format!("{} failed ({status}): {text}", argv[0].display())))
        }
        Err(error) => Err(ExecError::sandbox(format!("{}: {error}", argv[0].display()))),
    }
}

pub fn probe(options: &ContainerOptions) -> Result<(Level, Vec<String>), ExecError> {
    let engine = Engine::find(options)?;
    let scratch = tempfile::tempdir().map_err(ExecError::sandbox)?;
    let open = scratch.path().canonicalize().map_err(ExecError::sandbox)?;
    let closed = open.join("closed");
    std::fs::create_dir(&closed).map_err(ExecError::sandbox)?;
    let rules = [(open.clone(), Access::Write), (closed.clone(), Access::Read)].into();
    let layout = Layout { rules, ..Layout::empty(Access::Hidden) };
    let mut argv = engine.run(&unique_name(), "none", &layout, Vec::new())?;
    let script = format!(
        "{}; (: > \"$0/closed/file\") 2>&-; : > \"$0/file\"; grep -q . /proc/self/limits",
        super::container::MARK
    );
    argv.extend(["-c".into(), script.into(), open.clone().into(), "1000000".into()]);
    output(&argv)?;
    if closed.join("file").exists() || !open.join("file").exists() {
        return Err(ExecError::sandbox(
            "the container engine does not mount this machine's folders as asked",
        ));
    }
    let mut gaps = Vec::new();
    if !engine.enforces_limits {
        gaps.push(
            "Memory, CPU and process limits are off: a rootless engine needs cgroups v2 for them."
                .into(),
        );
    }
    if cfg!(target_os = "macos") || !(engine.is_rootless || geteuid().is_root()) {
        gaps.push("belay cannot reach into this engine's containers, so they have no network at all and their ports cannot be opened.".into());
    }
    Ok((Level::Container, gaps))
}
