pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] belay_store::Error),
    #[error(transparent)]
    Rejected(#[from] belay_session::Rejection),
    /// The session's state, or the workspace's, does not allow it.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Config(String),
    /// The log cannot be understood or written.
    #[error("{0}")]
    Storage(String),
    #[error("the session was closed; resume it to carry on")]
    Closed,
}

impl Error {
    pub(crate) fn config(cause: impl ToString) -> Self {
        Self::Config(cause.to_string())
    }
}

impl From<belay_config::Error> for Error {
    fn from(cause: belay_config::Error) -> Self {
        Self::config(cause)
    }
}
