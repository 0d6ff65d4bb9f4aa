//! Things that must not be confused get different types.

use serde::{Deserialize, Serialize};

/// The number of an event in its log, from 1.
pub type Seq = u64;
/// Since the Unix epoch, or elapsed.
pub type Millis = u64;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

id! {
    /// Counts the user's inputs. Each becomes a turn, unless it steers one or is withdrawn.
    TurnId
}
id! {
    /// What the model proposed: the `seq` of the proposal, since providers may reuse their ids.
    ToolCallId
}
id! {
    /// What was started: the `seq` of the start. A denied call has none.
    ExecutionId
}
id! {
    /// The `seq` of the request.
    ApprovalId
}
id! {
    /// Counts the session's background jobs.
    JobId
}
