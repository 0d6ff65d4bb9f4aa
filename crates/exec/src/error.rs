use serde::{Deserialize, Serialize};

/// Why a command did not start. Nothing ran.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum ExecError {
    #[error(
        "the limit of {limit} running commands is reached; wait for one or stop a job, or raise \
         `execution.max_concurrent_processes`"
    )]
    ProcessLimit { limit: usize },
    #[error(
        "the sandbox cannot start: {reason}. Fix that, or choose another `sandbox.backend` \
         (`belay doctor` shows what works here)"
    )]
    Sandbox { reason: String },
    #[error("cannot start the command: {reason}")]
    Spawn { reason: String },
    #[error("the session has ended, so it starts no more commands")]
    ShutDown,
}

impl ExecError {
    pub(crate) fn sandbox(reason: impl ToString) -> Self {
        Self::Sandbox { reason: reason.to_string() }
    }

    pub(crate) fn spawn(reason: impl ToString) -> Self {
        Self::Spawn { reason: reason.to_string() }
    }
}
