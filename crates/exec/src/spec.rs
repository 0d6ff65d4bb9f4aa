//! What a session's commands may reach.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::ExecError;

/// Everything an [`Executor`](crate::Executor) needs to know. Paths are absolute.
#[derive(Clone)]
pub struct Spec {
    pub backend: Backend,
    /// Where commands start, and the main place they may write.
    pub workspace: PathBuf,
    /// Holds the sandboxes' own build caches, one set for each workspace.
    pub cache_dir: PathBuf,
    /// More folders that commands may write.
    pub writable: Vec<PathBuf>,
    /// belay's own keys and state. The usual credential folders are hidden as well.
    pub unreadable: Vec<PathBuf>,
    /// Exceptions inside `unreadable`. The workspace is always one.
    pub readable: Vec<PathBuf>,
    /// Read-only even inside the workspace. One that a command creates is set aside.
    pub protected: Vec<PathBuf>,
    /// Variables that no child inherits.
    pub hidden_env: Vec<String>,
    pub slots: ProcessLimit,
    pub network: Arc<dyn NetworkGate>,
}

impl Spec {
    /// A spec with no extra paths, no network and a process limit of its own.
    pub fn new(backend: Backend, workspace: PathBuf, cache_dir: PathBuf) -> Self {
        Self {
            backend,
            workspace,
            cache_dir,
            writable: Vec::new(),
            unreadable: Vec::new(),
            readable: Vec::new(),
            protected: Vec::new(),
            hidden_env: Vec::new(),
            slots: ProcessLimit::new(32),
            network: Arc::new(NoNetwork),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Supervised, but with all of the user's rights.
    Off,
    /// Namespaces, Landlock and seccomp on Linux; Seatbelt on macOS.
    Native(NativeOptions),
    Container(ContainerOptions),
}

impl Backend {
    /// The native sandbox, with all that the system offers.
    pub fn native() -> Self {
        Self::Native(NativeOptions::default())
    }
}

/// Makes the Linux sandbox behave as it would on a more limited system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NativeOptions {
    pub max_landlock_abi: Option<u8>,
    pub refuse_namespaces: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerOptions {
    /// Must be present already: belay never pulls one.
    pub image: String,
    /// A program name or path. By default `podman`, or else `docker`.
    pub engine: Option<String>,
    pub memory_mb: u64,
    pub max_processes: u32,
    /// By default, all of them.
    pub cpus: Option<u32>,
}

impl ContainerOptions {
    pub fn new(image: impl Into<String>) -> Self {
        Self { image: image.into(), engine: None, memory_mb: 4096, max_processes: 2048, cpus: None }
    }
}

/// The answer of a [`NetworkGate`].
pub type GateFuture<'a> = Pin<Box<dyn Future<Output = bool> + Send + 'a>>;

/// Decides what sandboxed commands may connect to.
pub trait NetworkGate: Send + Sync {
    /// Called for every connection, one call at a time for each host, so the gate should remember
    /// its answers. `host` is a lower-case name or an IP address without brackets. When an allowed
    /// name resolves to a loopback or private address, the gate is asked about that address too.
    /// Commands' timeouts stand still while a call is pending, and the future is dropped if the
    /// command gives up.
    fn allow<'a>(&'a self, host: &'a str, port: u16) -> GateFuture<'a>;

    /// Ports of the host's loopback to bring into the sandbox. Read before each command and at
    /// each connection.
    fn host_ports(&self) -> Vec<u16> {
        Vec::new()
    }
}

struct NoNetwork;

impl NetworkGate for NoNetwork {
    fn allow<'a>(&'a self, _host: &'a str, _port: u16) -> GateFuture<'a> {
        Box::pin(std::future::ready(false))
    }
}

/// A bound on commands and jobs running at once. Clones share it.
#[derive(Clone, Debug)]
pub struct ProcessLimit {
    slots: Arc<Semaphore>,
    limit: usize,
}

impl ProcessLimit {
    const PATIENCE: Duration = Duration::from_secs(2);

    /// A limit of zero refuses every command at once.
    pub fn new(limit: usize) -> Self {
        Self { slots: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))), limit }
    }

    pub(crate) async fn acquire(&self) -> Result<OwnedSemaphorePermit, ExecError> {
        let patience = if self.limit == 0 { Duration::ZERO } else { Self::PATIENCE };
        match tokio::time::timeout(patience, self.slots.clone().acquire_owned()).await {
            Ok(Ok(slot)) => Ok(slot),
            _ => Err(ExecError::ProcessLimit { limit: self.limit }),
        }
    }
}
