//! Opening, changing and closing sessions.
//!
//! A `session_id` parameter also takes a unique prefix. A method that has to run something opens
//! the session by itself, as `session.resume` would.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Mode, SessionState};

/// What happens when the policy says "ask".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum OnAsk {
    /// Wait for `approval.respond`.
    #[default]
    Wait,
    /// There is nobody to ask.
    Deny,
    /// As `wait`, but `turn.wait` returns `paused`, and what could not outlive this process is denied.
    Pause,
}

/// These go over the configuration while the session is open in this server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionOptions {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub mode: Option<Mode>,
    /// `native`, `container` or `off`.
    pub sandbox: Option<String>,
    pub allow: Option<Vec<String>>,
    pub on_ask: Option<OnAsk>,
    /// Leave background jobs running when the session closes.
    pub keep_jobs: Option<bool>,
    pub mcp_servers: Option<Vec<McpServer>>,
}

/// Has either `command` or `url`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct McpServer {
    pub name: String,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: Option<BTreeMap<String, String>>,
    pub url: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionCreate {
    pub workspace: String,
    /// Work in a git worktree and branch of the session's own.
    pub worktree: Option<bool>,
    pub options: Option<SessionOptions>,
}

/// Takes ownership, and records what a crash left behind. It runs nothing: see `turn.continue`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionResume {
    pub session_id: String,
    pub options: Option<SessionOptions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SessionRef {
    pub session_id: String,
}

/// Gives up ownership, and ends the session's processes. A running turn is cancelled; one that
/// only waits for an approval stays open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionClose {
    pub session_id: String,
}

/// Refused while a turn runs, another process owns it, or its worktree has unmerged work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionDelete {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Deleted {
    /// Its forks. They read its log, which stays on disk until they are deleted too.
    pub kept_by: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionRename {
    pub session_id: String,
    pub title: String,
}

/// A new mode applies at once, and a new model from the next request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionConfigure {
    pub session_id: String,
    pub mode: Option<Mode>,
    pub provider: Option<String>,
    pub model: Option<String>,
}

/// Returns when the compaction has ended. `turn.cancel` stops it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionCompact {
    pub session_id: String,
    pub focus: Option<String>,
}

/// Runs the user's own command, outside the sandbox, and returns when it ends. The model is told of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionShell {
    pub session_id: String,
    pub command: String,
    /// Run it as the agent's own commands run, instead.
    pub sandboxed: Option<bool>,
    /// By default `execution.default_timeout_ms`. Zero is no limit.
    pub timeout_ms: Option<u64>,
}

/// Records what is known and unknown, and salvages a damaged log. Runs nothing; refused while an owner lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionRecover {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Recovered {
    /// What was recorded or repaired, a sentence each. Empty when there was nothing to do.
    pub actions: Vec<String>,
    pub state: SessionState,
}
