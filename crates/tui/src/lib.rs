//! The terminal UI: a protocol client that draws inline, below the terminal's own scrollback.

mod app;
mod composer;
mod dialog;
mod driver;
mod flow;
pub mod format;
mod terminal;
#[cfg(test)]
mod tests;
pub mod text;
mod transcript;
mod view;

use belay_protocol::{Channel, RpcError, SessionOptions};

/// What the command line asked for.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// An absolute path.
    pub workspace: String,
    /// Sent as soon as the session is ready.
    pub prompt: Option<String>,
    pub start: Start,
    /// New sessions get a git worktree of their own.
    pub worktree: bool,
    pub options: SessionOptions,
}

#[derive(Clone, Debug, Default)]
pub enum Start {
    #[default]
    New,
    /// An id, a unique prefix or `last`.
    Resume(String),
    /// Choose among earlier sessions.
    Pick,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the terminal UI needs a terminal; in a script or a pipe, use `belay run PROMPT`")]
    NotATerminal,
    #[error("the terminal failed: {0}")]
    Terminal(#[from] std::io::Error),
    /// The workspace or the session that was asked for cannot be opened, or the server has gone.
    #[error(transparent)]
    Server(#[from] RpcError),
}

/// Runs until the user quits, then closes the open session and restores the terminal.
/// It handles SIGINT, SIGTERM and SIGHUP itself. The future is not `Send`.
pub async fn run(channel: Channel, launch: Launch) -> Result<(), Error> {
    driver::run(channel, launch).await
}
