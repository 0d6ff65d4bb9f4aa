//! Where one session stands. Looking never needs it to be open.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{ApprovalSummary, Job, Mode, PlanStep, Sandbox, SessionInfo, Usage};

/// Never writes, and does not need the session to be open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionGet {
    pub session_id: String,
}

/// As `session.get`, but it checks the whole log, and looks at the files for evidence about unknown calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionInspect {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SessionState {
    #[serde(flatten)]
    pub info: SessionInfo,
    /// The last event that this state includes.
    pub seq: u64,
    pub owner: Owner,
    pub provider: String,
    pub model: String,
    pub mode: Mode,
    pub sandbox: Sandbox,
    /// The turn in flight.
    pub turn_id: Option<u64>,
    /// Oldest first.
    pub approvals: Vec<ApprovalSummary>,
    pub queued: Vec<QueuedInput>,
    pub unfinished: Vec<Unfinished>,
    pub plan: Vec<PlanStep>,
    /// Running jobs, and the last few that ended.
    pub jobs: Vec<Job>,
    pub usage: Usage,
    pub context_tokens: u64,
    pub context_window: u64,
    pub worktree: Option<Worktree>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Nobody,
    ThisServer,
    AnotherProcess,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct QueuedInput {
    pub turn_id: u64,
    pub text: String,
    pub steer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum UnfinishedKind {
    TurnInFlight,
    PendingApproval,
    CallNeverStarted,
    CallRunning,
    OutcomeUnknown,
    QueuedInput,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Unfinished {
    pub kind: UnfinishedKind,
    /// Of the turn, approval or call.
    pub id: u64,
    /// In plain words.
    pub text: String,
    /// For an unknown outcome: the files that changed since the call started.
    pub changed_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Worktree {
    pub path: String,
    pub branch: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionContext {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ContextPart {
    pub name: String,
    pub tokens: u64,
}

/// The parts are estimates, scaled to add up to `tokens`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ContextBreakdown {
    pub tokens: u64,
    pub window: u64,
    pub parts: Vec<ContextPart>,
}
