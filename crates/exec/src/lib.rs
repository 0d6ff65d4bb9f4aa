//! Runs commands so that none outlives its owner, captures their output, and confines them.
//!
//! ```text
//! belay ── supervisor ─┬─ keeper ── bash ── ...            on the host
//!                      └─ init ── keeper ── bash ── ...    in one session's namespaces
//! ```
//!
//! The supervisor is a re-exec of the running binary, shared by all sessions, and the rest are
//! forks of it. Each holds a socket whose other end only belay has. When that closes, on purpose
//! or because belay died, a keeper kills its command's whole tree.

mod command;
mod enforcement;
mod environment;
mod error;
mod executor;
mod files;
mod git;
#[cfg(target_os = "linux")]
mod linux;
mod monitor;
mod network;
mod outcome;
mod output;
mod process;
mod sandbox;
mod spec;
mod supervisor;
mod wire;

pub use command::{Capture, Command, Confinement, OnOutput, Stdin};
pub use enforcement::{Enforcement, Level, probe};
pub use error::ExecError;
pub use executor::{Executor, Piped};
pub use outcome::{Blocked, Outcome, Output, Status};
pub use process::Process;
pub use spec::{
    Backend, ContainerOptions, GateFuture, NativeOptions, NetworkGate, ProcessLimit, Spec,
};
pub use supervisor::supervisor_main;

/// No lock here guards anything that a panic could leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
