//! Runs commands so that none outlives its owner, captures their output, and confines them.
#![allow(dead_code, unused_variables)]

mod command;
mod error;
mod outcome;
mod spec;

pub use command::{Capture, Command, Confinement, OnOutput, Stdin};
pub use error::ExecError;
pub use outcome::{Blocked, Outcome, Output, Status};
pub use spec::{
    Backend, ContainerOptions, GateFuture, NativeOptions, NetworkGate, ProcessLimit, Spec,
};

use std::{net::SocketAddr, path::Path, time::Duration};
use tokio_util::sync::CancellationToken;

/// The first line of `main`, also of any test binary that runs commands (`harness = false`).
pub fn supervisor_main() {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level { Full, LandlockOnly, Seatbelt, Container, Off }

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enforcement {
    pub level: Level,
    /// What this level leaves uncovered, a sentence each.
    pub gaps: Vec<String>,
    /// For the system prompt and `doctor`. The same from one run to the next.
    pub description: String,
}

/// Blocking; about 1 ms for native (then cached), a few hundred for a container.
pub fn probe(backend: &Backend) -> Result<Enforcement, ExecError> { unimplemented!() }

/// One for each session. Free to construct. Send + Sync; share it in an `Arc`.
pub struct Executor(());
impl Executor {
    pub fn new(spec: Spec) -> Self { Self(()) }
    /// For a sub-agent: shares the native sandbox, loopback and temp folder; own container and gate.
    pub fn for_child(&self, spec: Spec) -> Self { Self(()) }
    /// Returns at once.
    pub fn warm_up(&self) {}
    pub async fn spawn(&self, command: Command) -> Result<Process, ExecError> { unimplemented!() }
    /// A supervised host program; `env` is added to belay's own, less the hidden variables.
    pub async fn spawn_piped(&self, program: &str, args: &[String], env: &[(String, String)], cwd: &Path) -> Result<Piped, ExecError> { unimplemented!() }
    /// The address on the host's loopback that reaches `port` in the sandbox.
    pub async fn expose(&self, port: u16) -> Result<SocketAddr, ExecError> { unimplemented!() }
    pub async fn listening_ports(&self) -> Result<Vec<u16>, ExecError> { unimplemented!() }
    /// Ends everything that was not detached, and waits until it is gone.
    pub async fn shutdown(&self) {}
}

pub struct Piped {
    pub stdin: tokio::net::unix::pipe::Sender,
    pub stdout: tokio::net::unix::pipe::Receiver,
    /// `tail()` is its stderr. Dropping it kills the tree.
    pub process: Process,
}

/// A command and its descendants. Send + Sync. Dropping it kills the tree.
pub struct Process(());
impl Process {
    /// Until the shell exits. A timeout or cancel kills the tree. Takes the unread output.
    pub async fn wait(&self, timeout: Option<Duration>, cancel: &CancellationToken) -> Outcome { unimplemented!() }
    /// Until the whole tree has ended. Kills nothing, takes no output, and is safe to drop.
    pub async fn finished(&self) -> Status { unimplemented!() }
    /// `None` while any of the tree runs.
    pub fn status(&self) -> Option<Status> { unimplemented!() }
    /// Takes the output since the last `wait` or `read_new`.
    pub fn read_new(&self) -> Output { unimplemented!() }
    /// The last 4 KiB of output, read or not.
    pub fn tail(&self) -> String { unimplemented!() }
    /// Kills the tree and waits until it is gone.
    pub async fn stop(&self) -> Status { unimplemented!() }
    /// Lets the tree outlive this handle and belay.
    pub fn detach(&self) {}
}
