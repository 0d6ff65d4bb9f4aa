//! The handle to a running command.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::monitor::{Lease, Link, Monitor, State};
use crate::network::GateLog;
use crate::output::{Recorder, guess_refusals};
use crate::supervisor::Spawner;
use crate::wire::{Detach, Order, Run};
use crate::{Blocked, Capture, ExecError, OnOutput, Outcome, Output, Status, lock};

/// How long to wait for a killed tree. Only a process stuck in the kernel takes longer.
pub const KILL_PATIENCE: Duration = Duration::from_secs(10);
const START_PATIENCE: Duration = Duration::from_secs(60);

/// A command and its descendants. Dropping it kills them.
pub struct Process {
    control: Control,
    recorder: Arc<Mutex<Recorder>>,
    started: Instant,
    /// In a sandbox: the proxy's record, and how long it was at the start.
    gate: Option<(Arc<GateLog>, usize)>,
}

/// How and where a command starts.
pub struct Launch {
    pub spawner: Arc<Spawner>,
    pub run: Run,
    pub lease: Lease,
    pub gate: Option<Arc<GateLog>>,
    /// Stays open in the keeper.
    pub held: Option<OwnedFd>,
}

impl Launch {
    pub fn new(spawner: &Arc<Spawner>, run: Run) -> Self {
        Self { spawner: spawner.clone(), run, lease: Lease::default(), gate: None, held: None }
    }
}

/// What a command's standard streams are joined to.
pub struct Streams {
    pub stdin: OwnedFd,
    /// `None` to capture it.
    pub stdout: Option<OwnedFd>,
    pub capture: Capture,
    pub on_output: Option<OnOutput>,
}

impl Streams {
    /// Only stderr is captured.
    pub fn with_piped_stdout(stdin: OwnedFd) -> io::Result<(Self, pipe::Receiver)> {
        let (writer, reader) = pipe::pipe()?;
        let stdout = Some(writer.into_blocking_fd()?);
        Ok((Self { stdin, stdout, capture: Capture::default(), on_output: None }, reader))
    }
}

impl Process {
    /// Returns before the command has started; see [`Self::started`].
    pub(crate) fn launch(launch: Launch, streams: Streams) -> Result<Self, ExecError> {
        let channel = launch.spawner.fork(&Order::Keeper)?;
        let (stdout, stdout_end) = output_pipe(streams.stdout).map_err(ExecError::spawn)?;
        let (stderr, stderr_end) = output_pipe(None).map_err(ExecError::spawn)?;
        let stdio =
            [streams.stdin, stdout_end, stderr_end].into_iter().chain(launch.held).collect();
        let lease = Mutex::new(Some(launch.lease));
        let link = Arc::new(Link { channel, pipes: [stdout, stderr], lease });
        let recorder = Recorder::new(streams.capture, streams.on_output.is_some());
        let process = Self {
            control: Control { link: Arc::downgrade(&link), state: watch::Sender::default() },
            recorder: Arc::new(Mutex::new(recorder)),
            started: Instant::now(),
            gate: launch.gate.map(|gate| (gate.clone(), gate.refusal_count())),
        };
        let monitor = Monitor {
            link,
            recorder: process.recorder.clone(),
            state: process.control.state.clone(),
            on_output: streams.on_output,
        };
        std::thread::Builder::new()
            .name("command".into())
            .spawn(move || monitor.run(launch.run, stdio))
            .map_err(ExecError::spawn)?;
        Ok(process)
    }

    /// `None` if the keeper died before it could say.
    pub(crate) async fn started(&self) -> Option<Result<(), ExecError>> {
        let word = self
            .control
            .until(|state| state.started.clone().map(Some).or(state.ended.map(|_| None)));
        let silence = |_| Some(Err(ExecError::spawn("the supervisor does not answer")));
        tokio::time::timeout(START_PATIENCE, word).await.unwrap_or_else(silence)
    }

    pub(crate) fn control(&self) -> Control {
        self.control.clone()
    }

    /// Waits until the shell exits, and takes the output so far. A timeout or a cancel kills the
    /// whole tree. Time spent waiting for the [`NetworkGate`](crate::NetworkGate) does not count.
    pub async fn wait(&self, timeout: Option<Duration>, cancel: &CancellationToken) -> Outcome {
        let shell_exit = || self.control.until(|state| state.shell_exit);
        let expiry = async {
            match (timeout, &self.gate) {
                (None, _) => std::future::pending().await,
                (Some(timeout), None) => tokio::time::sleep(timeout).await,
                (Some(timeout), Some((gate, _))) => gate.sleep_while_not_asking(timeout).await,
            }
        };
        let exit = tokio::select! {
            biased;
            exit = shell_exit() => Ok(exit),
            () = cancel.cancelled() => Err(Status::Cancelled),
            () = expiry => Err(Status::TimedOut),
        };
        let (status, at) = match exit {
            Ok(exit) => exit,
            Err(cause) => (self.control.stop(cause).await, Instant::now()),
        };
        let output = self.read_new();
        let mut blocked = Vec::new();
        if let Some((gate, since)) = &self.gate {
            blocked = gate.refusals_since(*since);
            blocked.extend(guess_refusals(status, &output));
        }
        let state = self.control.state.borrow();
        blocked.extend(state.set_aside.iter().cloned().map(|path| Blocked::SetAside { path }));
        let lingering = state.ended.is_none() && state.cause.is_none();
        Outcome { status, duration: at - self.started, output, blocked, lingering }
    }

    /// Waits until the whole tree has ended. It kills nothing, takes no output and is safe to drop.
    pub async fn finished(&self) -> Status {
        self.control.until(|state| state.ended).await
    }

    /// `None` while any of the tree runs.
    pub fn status(&self) -> Option<Status> {
        self.control.state.borrow().ended
    }

    /// Takes the output since the last `wait` or `read_new`.
    pub fn read_new(&self) -> Output {
        lock(&self.recorder).take()
    }

    /// The last 4 KiB of output, taken or not.
    pub fn tail(&self) -> String {
        lock(&self.recorder).tail().to_owned()
    }

    /// Kills the tree and waits until it is gone.
    pub async fn stop(&self) -> Status {
        self.control.stop(Status::Cancelled).await
    }

    /// Lets the tree outlive this handle and belay. Nothing here can stop it afterwards.
    pub fn detach(&self) {
        let Some(link) = self.control.link.upgrade() else { return };
        let Some(mut lease) = lock(&link.lease).take() else { return };
        let pipes: Vec<_> = link.pipes.iter().flatten().map(AsFd::as_fd).collect();
        let _ = link.channel.send(&Detach, &pipes);
        lease.slot = None;
        lease.container.iter().for_each(|container| container.detach());
        // The supervisor removes these when the tree ends, which may be after belay has.
        std::mem::forget(lease);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.control.kill(Status::Cancelled);
    }
}

fn output_pipe(given: Option<OwnedFd>) -> io::Result<(Option<PipeReader>, OwnedFd)> {
    match given {
        Some(writer) => Ok((None, writer)),
        None => io::pipe().map(|(reader, writer)| (Some(reader), writer.into())),
    }
}

/// Can end a tree without owning it.
#[derive(Clone)]
pub struct Control {
    link: Weak<Link>,
    state: watch::Sender<State>,
}

impl Control {
    pub fn has_ended(&self) -> bool {
        self.state.borrow().ended.is_some()
    }

    /// Returns false if the tree has ended or was detached.
    pub fn kill(&self, cause: Status) -> bool {
        let Some(link) = self.link.upgrade() else { return false };
        if lock(&link.lease).is_none() {
            return false;
        }
        self.state.send_modify(|state| state.cause = state.cause.or(Some(cause)));
        link.channel.hang_up();
        true
    }

    pub async fn stop(&self, cause: Status) -> Status {
        if self.kill(cause) {
            let _ = tokio::time::timeout(KILL_PATIENCE, self.until(|state| state.ended)).await;
        }
        self.state.borrow().ended.unwrap_or(cause)
    }

    async fn until<T>(&self, pick: impl Fn(&State) -> Option<T>) -> T {
        let mut state = self.state.subscribe();
        loop {
            if let Some(picked) = pick(&state.borrow_and_update()) {
                return picked;
            }
            let _ = state.changed().await;
        }
    }
}
