//! Session actors and the assembly of everything they use.
//!
//! An [`Engine`] holds what sessions share. Each open session has an actor on a thread of its own,
//! which decides, appends and syncs, applies, and only then starts effects.

mod actor;
mod agents;
mod attachments;
mod brief;
mod catalog;
mod compactor;
mod cut_off;
mod engine;
mod error;
mod execution;
mod feed;
mod history;
mod hooks;
mod jobs;
mod kit;
mod ledger;
mod model;
mod permissions;
mod recovery;
mod rewind;
mod snapshots;
mod steps;
mod surroundings;
mod text;
mod tools;
mod turns;
mod worktree;

use std::time::{SystemTime, UNIX_EPOCH};

pub use actor::{Leave, Session};
pub use catalog::Standing;
pub use engine::{Change, Engine, Home};
pub use error::{Error, Result};
pub use feed::{Follower, Live, Update};
pub use history::{History, Logged};
pub use kit::{OnAsk, Options};
pub use rewind::{RewindOutcome, RewindRequest};
pub use surroundings::Surroundings;
pub use text::{first_line, head_and_tail};
pub use turns::{Outline, TurnSummary};

pub fn now() -> belay_session::Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
}

/// Runs disk work off the async thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(stopped) if stopped.is_panic() => std::panic::resume_unwind(stopped.into_panic()),
        // The runtime is shutting down, and drops this task next.
        Err(_) => std::future::pending().await,
    }
}
