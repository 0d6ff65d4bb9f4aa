//! One session's way to run commands.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::net::unix::pipe;

use crate::environment::{self, shell_run};
use crate::process::{Control, KILL_PATIENCE, Launch, Streams};
use crate::sandbox::Sandbox;
use crate::supervisor::Supervisor;
use crate::wire::Run;
use crate::{Backend, Command, Confinement, ExecError, Process, Spec, Status, Stdin, lock};

/// Runs one session's commands. Dropping it kills them; [`Self::shutdown`] also waits.
pub struct Executor {
    spec: Arc<Spec>,
    temp_dir: PathBuf,
    /// `None` after shutdown.
    live: Mutex<Option<Live>>,
}

struct Live {
    sandbox: Arc<Sandbox>,
    supervisor: Option<Arc<Supervisor>>,
    running: Vec<Control>,
}

/// A program on the host that belay talks to.
pub struct Piped {
    pub stdin: pipe::Sender,
    pub stdout: pipe::Receiver,
    /// Its output is the program's stderr. Dropping it kills the tree.
    pub process: Process,
}

impl Executor {
    /// Starts nothing and touches no file.
    pub fn new(spec: Spec) -> Self {
        Self::with_parent(spec, None)
    }

    /// For a sub-agent, on any thread. It shares this session's native sandbox, loopback and temp
    /// folder. Its paths and its gate are those of `spec`, and a container is its own.
    pub fn for_child(&self, spec: Spec) -> Self {
        Self::with_parent(spec, self.sandbox().ok().as_deref())
    }

    fn with_parent(spec: Spec, parent: Option<&Sandbox>) -> Self {
        let spec = Arc::new(spec);
        let sandbox = Arc::new(Sandbox::new(spec.clone(), parent));
        let temp_dir = sandbox.temp_dir().to_owned();
        Self {
            spec,
            temp_dir,
            live: Mutex::new(Some(Live { sandbox, supervisor: None, running: Vec::new() })),
        }
    }

    /// The session's temp folder, at the same path on the host and in the sandbox, where it is
    /// `$TMPDIR`. The first sandboxed command makes it, and it is removed with the session.
    pub fn temp_dir(&self) -> &Path {
        &self.temp_dir
    }

    /// Every folder on the host that holds the session's scratch files: [`Self::temp_dir`], and
    /// the one behind the sandbox's `/tmp`.
    pub fn temp_dirs(&self) -> Vec<PathBuf> {
        self.sandbox().map(|sandbox| sandbox.temp_dirs()).unwrap_or_default()
    }

    /// Where the host finds the resolved `path`, if a command made it in the sandbox's own `/tmp`.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.sandbox().ok()?.locate(path)
    }

    /// Starts in the background what the first command will need. Any failure is left for
    /// [`Self::spawn`] to report.
    pub fn warm_up(&self) {
        if let (Ok(supervisor), Ok(sandbox)) = (self.supervisor(), self.sandbox()) {
            sandbox.warm_up(&supervisor);
        }
    }

    pub async fn spawn(&self, command: Command) -> Result<Process, ExecError> {
        let Command { script, confinement, stdin, env, capture, on_output, counted } = command;
        if script.contains('\0') {
            return Err(ExecError::spawn(
                "it holds a NUL byte; write `\\0` in a printf format instead",
            ));
        }
        let slot = if counted { Some(self.spec.slots.acquire().await?) } else { None };
        let supervisor = self.supervisor()?;
        let mut launch = if self.spec.backend == Backend::Off || confinement == Confinement::Host {
            Launch::new(
                &supervisor.spawner,
                shell_run(&self.spec, &script, &env, &self.spec.workspace),
            )
        } else {
            self.sandbox()?.prepare(&supervisor, &script, &env, confinement).await?
        };
        launch.lease.slot = slot;
        let stdin = open_stdin(&stdin).map_err(ExecError::spawn)?;
        let streams = Streams { stdin, stdout: None, capture, on_output };
        self.start(supervisor, launch, streams).await
    }

    /// Runs a program on the host, outside the process limit. `env` is added to belay's own
    /// environment, less the hidden variables.
    pub async fn spawn_piped(
        &self,
        program: &str,
        args: &[String],
        env: &[(String, String)],
        cwd: &Path,
    ) -> Result<Piped, ExecError> {
        let supervisor = self.supervisor()?;
        let mut run = Run {
            argv: [program.into()].into_iter().chain(args.iter().map(Into::into)).collect(),
            env: environment::inherited(&self.spec.hidden_env),
            cwd: cwd.to_owned(),
            ..Run::default()
        };
        environment::set(&mut run.env, env.iter().cloned());
        let connect = || {
            let (stdin, to_child) = pipe::pipe()?;
            io::Result::Ok((stdin, Streams::with_piped_stdout(to_child.into_blocking_fd()?)?))
        };
        let (stdin, (streams, stdout)) = connect().map_err(ExecError::spawn)?;
        let launch = Launch::new(&supervisor.spawner, run);
        Ok(Piped { stdin, stdout, process: self.start(supervisor, launch, streams).await? })
    }

    /// The address on the host's loopback that reaches `port` in the sandbox, for the rest of the
    /// session. It has the same port number if that is free.
    pub async fn expose(&self, port: u16) -> Result<SocketAddr, ExecError> {
        self.sandbox()?.expose(&self.supervisor()?, port).await
    }

    /// The TCP ports that commands listen on, in order. It is empty where the sandbox has no
    /// loopback of its own.
    pub async fn listening_ports(&self) -> Result<Vec<u16>, ExecError> {
        self.sandbox()?.listening_ports().await
    }

    /// Ends everything that was not detached, and waits until it is gone.
    pub async fn shutdown(&self) {
        let Some(live) = lock(&self.live).take() else { return };
        live.kill_all();
        for control in &live.running {
            control.stop(Status::Cancelled).await;
        }
        live.sandbox.stop_container().await;
        let supervisor = live.supervisor.as_ref().map(|it| (Arc::downgrade(it), it.exit.clone()));
        drop(live);
        if let Some((_, mut exit)) = supervisor.filter(|(handle, _)| handle.strong_count() == 0) {
            let _ = tokio::time::timeout(KILL_PATIENCE, exit.changed()).await;
        }
    }

    async fn start(
        &self,
        supervisor: Arc<Supervisor>,
        mut launch: Launch,
        streams: Streams,
    ) -> Result<Process, ExecError> {
        let exit = supervisor.exit.clone();
        launch.lease.resources.push(supervisor);
        let process = self.with_live(|live| {
            let process = Process::launch(launch, streams)?;
            live.running.retain(|control| !control.has_ended());
            live.running.push(process.control());
            Ok(process)
        })?;
        // With no word from the keeper, the command may have run: it is lost, not refused.
        match process.started().await.or_else(|| exit.borrow().clone().map(Err)) {
            Some(Err(error)) => Err(error),
            _ => Ok(process),
        }
    }

    fn supervisor(&self) -> Result<Arc<Supervisor>, ExecError> {
        self.with_live(|live| Ok(live.supervisor.insert(Supervisor::shared()?).clone()))
    }

    fn sandbox(&self) -> Result<Arc<Sandbox>, ExecError> {
        self.with_live(|live| Ok(live.sandbox.clone()))
    }

    fn with_live<T>(
        &self,
        act: impl FnOnce(&mut Live) -> Result<T, ExecError>,
    ) -> Result<T, ExecError> {
        act(lock(&self.live).as_mut().ok_or(ExecError::ShutDown)?)
    }
}

impl Live {
    fn kill_all(&self) {
        for control in &self.running {
            control.kill(Status::Cancelled);
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.kill_all();
    }
}

/// Bytes go in a nameless file, so neither side can block on the other.
fn open_stdin(stdin: &Stdin) -> io::Result<OwnedFd> {
    let Stdin::Bytes(bytes) = stdin else { return Ok(File::open("/dev/null")?.into()) };
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}
