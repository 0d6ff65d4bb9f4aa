//! belay's side of the supervisor.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::{ORIGINAL_OPEN_FILES, PROGRAM_NAME, tree};
use crate::wire::{Channel, Order};
use crate::{ExecError, lock};

/// A process that forks on request: the supervisor, or a sandbox's init.
pub struct Spawner(Mutex<Channel>);

impl Spawner {
    pub fn new(channel: Channel) -> Self {
        Self(Mutex::new(channel))
    }

    /// Returns the channel to the new process, without waiting for it.
    pub fn fork(&self, order: &Order) -> Result<Channel, ExecError> {
        let (near, far) = Channel::pair().map_err(ExecError::spawn)?;
        lock(&self.0).send(order, &[far.as_fd()]).map_err(|error| {
            ExecError::spawn(format!("the supervisor has gone ({error}); try again"))
        })?;
        Ok(near)
    }

    pub fn tell(&self, order: &Order) {
        let _ = lock(&self.0).send(order, &[]);
    }

    pub fn is_gone(&self) -> bool {
        lock(&self.0).is_closed()
    }
}

/// It exits when the last handle is dropped and its commands have ended.
pub struct Supervisor {
    pub spawner: Arc<Spawner>,
    /// Closes once the process and all that it left behind are gone. Holds the reason if the
    /// process never started.
    pub exit: watch::Receiver<Option<ExecError>>,
}

static LATEST: Mutex<Weak<Supervisor>> = Mutex::new(Weak::new());

const SWEEP_PATIENCE: Duration = Duration::from_secs(5);

impl Supervisor {
    /// The running supervisor, or a new one that starts in the background.
    pub fn shared() -> Result<Arc<Self>, ExecError> {
        let mut latest = lock(&LATEST);
        if let Some(running) = running_or_swept(&latest) {
            return Ok(running);
        }
        let started = Arc::new(Self::start().map_err(ExecError::spawn)?);
        *latest = Arc::downgrade(&started);
        Ok(started)
    }

    /// A keeper has died. If the supervisor went with it, this waits until their orphans are gone.
    pub fn await_sweep() {
        // A dying process closes its channels one by one.
        std::thread::sleep(Duration::from_millis(20));
        running_or_swept(&lock(&LATEST));
    }

    fn start() -> io::Result<Self> {
        let open_files = *ORIGINAL_OPEN_FILES.get().ok_or_else(|| {
            io::Error::other("this program does not call `belay_exec::supervisor_main` first")
        })?;
        let (near, far) = Channel::pair()?;
        let (alive, exit) = watch::channel(None);
        std::thread::Builder::new().name("supervisor".into()).spawn(move || {
            match launch(&far, open_files) {
                Ok(mut child) => {
                    drop(far);
                    if !child.wait().is_ok_and(|status| status.success()) {
                        tree::kill_adopted();
                    }
                }
                Err(error) => {
                    alive.send_replace(Some(ExecError::spawn(format!("no supervisor: {error}"))));
                }
            }
        })?;
        Ok(Self { spawner: Arc::new(Spawner::new(near)), exit })
    }
}

/// The sweep after a killed supervisor would take a new one for an orphan, so it has to end first.
fn running_or_swept(supervisor: &Weak<Supervisor>) -> Option<Arc<Supervisor>> {
    let supervisor = supervisor.upgrade()?;
    if !supervisor.spawner.is_gone() {
        return Some(supervisor);
    }
    let deadline = Instant::now() + SWEEP_PATIENCE;
    while supervisor.exit.has_changed().is_ok() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    None
}

fn launch(orders: &OwnedFd, open_files: u64) -> io::Result<std::process::Child> {
    // On Linux this is the running binary even after an upgrade has replaced the file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let for_loader = std::env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(|name| name.ends_with("LD_LIBRARY_PATH")));
    Command::new(program)
        .arg0(PROGRAM_NAME)
        .arg(open_files.to_string())
        .env_clear()
        .envs(for_loader)
        .stdin(orders.try_clone()?)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}
