//! The container backend.
//!
//! A container's mounts are fixed, so the session's own has the usual layout. A command that needs
//! another, to write to `.git` or to write nothing, runs in a short-lived container beside it.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::engine::{Engine, strings, unique_name};
use super::{Access, Layout, Request, Sandbox};
use crate::environment::{self, UNATTENDED, shell_arguments};
use crate::git::{GitPlan, Writes};
use crate::network::Loopback;
use crate::process::{Launch, Streams};
use crate::wire::{Env, ForeignNetwork, Remote, Run};
use crate::{Confinement, ContainerOptions, ExecError, Process};

const START_PATIENCE: Duration = Duration::from_secs(60);

/// Marks this shell and its descendants with the number in `$1`, as a limit that Linux ignores and
/// that they cannot raise. Shells differ in their letter for it.
pub const MARK: &str = r#"{ ulimit -x "$1" || ulimit -w "$1"; } 2>/dev/null || { echo "belay: this image's sh cannot limit file locks" >&2; exit 126; }"#;
const MARKED: &str =
    r#"marked() { grep -ls "^Max file locks .* $mark  *locks" /proc/[0-9]*/limits; }"#;

/// Runs the shell, and stays for as long as any of its tree does. Arguments: mark, status file,
/// then the shell's own.
fn wrapper() -> String {
    format!(
        r#"mark=$1 status=$2; shift 2; {MARKED}
shell=$(command -v bash || echo sh)
(launch() {{ {MARK}; }}; launch "$mark"; [ -e "$status.stop" ] || exec "$shell" "$@")
code=$?
if [ -n "$(marked)" ]; then echo $code > "$status"; while [ -n "$(marked)" ]; do sleep 1; done; rm -f "$status"; fi
exit $code"#
    )
}

/// Arguments: mark, status file. The `.stop` file is for a command that has not started yet.
fn killer() -> String {
    format!(
        r#"mark=$1; : > "$2.stop"; {MARKED}; tries=0
while found=$(marked); [ -n "$found" ] && [ $((tries += 1)) -le 200 ]; do
  for file in $found; do file=${{file#/proc/}}; kill -9 "${{file%/limits}}"; done
done"#
    )
}

pub struct Container {
    name: String,
    mounts: Mounts,
    process: Arc<Process>,
    /// The container ends when its stdin closes, so whatever needs it holds this end.
    stdin: OwnedFd,
    /// `None` where belay cannot enter the container's network.
    pub loopback: Option<Arc<Loopback>>,
}

/// A layout, with the identity of each file in it: a mount over a file is lost when the host
/// replaces that file.
#[derive(PartialEq)]
struct Mounts {
    layout: Layout,
    files: Vec<(u64, i64, i64)>,
}

impl Sandbox {
    pub(super) async fn prepare_container(
        &self,
        options: &ContainerOptions,
        request: Request<'_>,
    ) -> Result<Launch, ExecError> {
        let options = options.clone();
        let engine = tokio::task::spawn_blocking(move || Engine::find(&options))
            .await
            .map_err(ExecError::sandbox)??;
        let mounts = self.container_mounts(&request)?;
        let mut env = self.container_env(&request)?;
        let session = match request.is_read_only() {
            true => None,
            false => Some(self.session_container(&engine, &request).await?),
        };
        if let Some(loopback) = session.as_ref().and_then(|container| container.loopback.as_ref()) {
            self.network.open(loopback, &mut env).await?;
        }
        let mut options = vec!["--workdir".into(), request.roots.workspace.clone().into()];
        for (name, value) in env {
            options.push([OsString::from("--env="), name, "=".into(), value].into_iter().collect());
        }
        let mark = fastrand::u32(1_000_000..1 << 31).to_string();
        let status_file = request.temp.join(format!(".belay-{mark}"));
        let script = |text: String| {
            vec![
                "-c".into(),
                text.into(),
                "sh".into(),
                OsString::from(&mark),
                status_file.clone().into(),
            ]
        };
        let (start, kill) = match &session {
            Some(container) if container.mounts == mounts => {
                let shell = strings(&[&container.name, "sh"]);
                let start =
                    [engine.command(&["exec", "--interactive"]), options, shell.clone()].concat();
                (start, [engine.command(&["exec"]), shell, script(killer())].concat())
            }
            _ => {
                let name = unique_name();
                let network =
                    session.as_ref().map_or("none".into(), |it| format!("container:{}", it.name));
                (engine.run(&name, &network, &mounts.layout, options)?, engine.remove(&name))
            }
        };
        let argv = [start, script(wrapper()), shell_arguments(request.script)].concat();
        let mut launch =
            self.engine_launch(&request, argv, Remote { status_file: Some(status_file), kill });
        launch.run.guard = session.is_some().then_some(request.git.guard);
        if let Some(container) = session {
            launch.held = Some(container.stdin.try_clone().map_err(ExecError::spawn)?);
            launch.lease.container = Some(container.process.clone());
            launch.lease.resources.push(container);
        }
        Ok(launch)
    }

    pub async fn stop_container(&self) {
        let container = self.container.lock().await.take();
        if let Some(container) = container {
            container.process.stop().await;
        }
    }

    fn container_mounts(&self, request: &Request<'_>) -> Result<Mounts, ExecError> {
        let git_config = git_config().map(|file| (file, Access::Read));
        let extra = git_config.into_iter().chain([request.own_caches()?]);
        let layout = request.layout(&self.spec, Access::Hidden, extra.collect());
        let files =
            layout.rules.keys().filter_map(|path| path.metadata().ok()).filter(|it| !it.is_dir());
        Ok(Mounts {
            files: files.map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).collect(),
            layout,
        })
    }

    /// None of belay's own environment goes in.
    fn container_env(&self, request: &Request<'_>) -> Result<Env, ExecError> {
        let mut env = Env::new();
        let home = request.own_caches()?.0;
        environment::set(&mut env, UNATTENDED);
        environment::set(&mut env, environment::NO_CALLING_HOME);
        environment::set(
            &mut env,
            [
                ("TMPDIR", request.temp),
                ("HOME", &home),
                ("CARGO_HOME", &home.join(".cargo")),
                ("GOPATH", &home.join("go")),
            ],
        );
        // Each mount looks like a file system of its own to git.
        environment::set(&mut env, [("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1")]);
        environment::set(&mut env, git_config().map(|file| ("GIT_CONFIG_GLOBAL", file)));
        environment::set(&mut env, request.env.iter().cloned());
        environment::keep_git_attached(&mut env);
        Ok(env)
    }

    fn engine_launch(&self, request: &Request<'_>, argv: Vec<OsString>, remote: Remote) -> Launch {
        let env = environment::inherited(&self.spec.hidden_env);
        Launch::new(
            &request.supervisor.spawner,
            Run { argv, env, cwd: "/".into(), remote: Some(remote), ..Run::default() },
        )
    }

    /// It is replaced if it died, or if nothing runs in it and its layout is out of date.
    async fn session_container(
        &self,
        engine: &Engine,
        request: &Request<'_>,
    ) -> Result<Arc<Container>, ExecError> {
        let mounts = self.container_mounts(&Request {
            confinement: Confinement::WorkspaceWrite,
            git: GitPlan::new(&request.roots.workspace, Writes::Nothing, self.shared.started),
            ..*request
        })?;
        let mut slot = self.container.lock().await;
        if let Some(container) = slot.as_ref()
            && container.process.status().is_none()
            && (container.mounts == mounts || Arc::strong_count(container) > 1)
        {
            return Ok(container.clone());
        }
        if let Some(old) = slot.take() {
            old.process.stop().await;
        }
        let started =
            tokio::time::timeout(START_PATIENCE, self.start_container(engine, request, mounts))
                .await;
        let container = started
            .map_err(|_| ExecError::sandbox("the container did not start within a minute"))??;
        Ok(slot.insert(Arc::new(container)).clone())
    }

    async fn start_container(
        &self,
        engine: &Engine,
        request: &Request<'_>,
        mounts: Mounts,
    ) -> Result<Container, ExecError> {
        let name = unique_name();
        // The shell reaps orphans while it waits for `cat`, which ends with its stdin.
        let idle = strings(&["-c", "echo \"$(readlink /proc/self/ns/net)\"; cat; exit"]);
        let argv = [engine.run(&name, "none", &mounts.layout, Vec::new())?, idle].concat();
        let launch = self.engine_launch(
            request,
            argv,
            Remote { status_file: None, kill: engine.remove(&name) },
        );
        let (process, stdin, link) = first_line(launch).await?;
        let inspect = engine.command(&["inspect", "--format", "{{.State.Pid}}", &name]);
        let remote = Remote { status_file: None, kill: Vec::new() };
        let (inspection, _, pid) = first_line(self.engine_launch(request, inspect, remote)).await?;
        inspection.finished().await;
        // With a remote engine the id means nothing here, and the link will not match.
        let network = pid
            .parse()
            .ok()
            .map(|pid| ForeignNetwork { pid, link })
            .filter(ForeignNetwork::is_here);
        let spawner = Arc::downgrade(&request.supervisor.spawner);
        let loopback =
            network.map(|network| Arc::new(Loopback::Inside { spawner, network: Some(network) }));
        Ok(Container { name, mounts, process: Arc::new(process), stdin, loopback })
    }
}

/// Starts an engine's command and waits for a line from it. Also returns the way to its stdin.
async fn first_line(launch: Launch) -> Result<(Process, OwnedFd, String), ExecError> {
    let (stdin, to_stdin) = std::io::pipe().map_err(ExecError::sandbox)?;
    let (streams, stdout) = Streams::with_piped_stdout(stdin.into()).map_err(ExecError::sandbox)?;
    let process = Process::launch(launch, streams)?;
    process.started().await.transpose()?;
    match BufReader::new(stdout).lines().next_line().await {
        Ok(Some(line)) => Ok((process, to_stdin.into(), line)),
        _ => {
            let status = process.finished().await;
            Err(ExecError::sandbox(format!(
                "the container engine failed ({status}): {}",
                process.tail().trim()
            )))
        }
    }
}

/// Commits need the user's name.
fn git_config() -> Option<std::path::PathBuf> {
    let home = std::env::home_dir()?;
    [".gitconfig", ".config/git/config"]
        .iter()
        .find_map(|name| Path::canonicalize(&home.join(name)).ok())
}
