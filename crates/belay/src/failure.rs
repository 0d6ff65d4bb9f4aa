//! How a command ends.

use belay_protocol::{RpcError, TurnStatus};

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Completed = 0,
    Failed = 1,
    Usage = 2,
    Paused = 3,
    Cancelled = 130,
}

impl Exit {
    pub fn now(self) -> ! {
        std::process::exit(self as i32)
    }
}

impl From<TurnStatus> for Exit {
    fn from(status: TurnStatus) -> Self {
        match status {
            TurnStatus::Completed => Self::Completed,
            TurnStatus::Failed => Self::Failed,
            TurnStatus::Paused => Self::Paused,
            TurnStatus::Cancelled => Self::Cancelled,
        }
    }
}

/// `message` names the cause and the remedy.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { exit: Exit::Failed, message: message.to_string() }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    pub fn cancelled() -> Self {
        Self { exit: Exit::Cancelled, message: "cancelled".into() }
    }

    /// For `map_err`. `action` completes "cannot ...".
    pub fn cannot<E: std::fmt::Display>(action: impl std::fmt::Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::new(format!("cannot {action}: {cause}"))
    }
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        match error.code {
            RpcError::CONFIG | RpcError::INVALID_PARAMS => Self::usage(error),
            _ => Self::new(error),
        }
    }
}

impl From<belay_config::Error> for Failure {
    fn from(error: belay_config::Error) -> Self {
        Self::usage(error)
    }
}
