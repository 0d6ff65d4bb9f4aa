//! Finding sessions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Turns an id, a unique prefix or `last` into an id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionResolve {
    pub session_id: String,
    /// Whose newest session `last` means. By default, the server's current directory.
    pub workspace: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    Idle,
    Running,
    NeedsApproval,
    /// A turn is open and nothing drives it: continue it, or abandon it.
    NeedsRecovery,
    Damaged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SessionInfo {
    pub session_id: String,
    /// Empty before the first prompt.
    pub title: String,
    pub workspace: String,
    /// Set on a sub-agent's session.
    pub parent_id: Option<String>,
    pub status: SessionStatus,
    pub messages: u64,
    pub cost_usd: Option<f64>,
    pub created_at: u64,
    pub updated_at: u64,
}

/// Newest first, without sub-agents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionList {
    pub workspace: Option<String>,
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Sessions {
    pub sessions: Vec<SessionInfo>,
}

/// Asks for `session.changed` and `session.deleted` notifications.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionWatch {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionSearch {
    pub query: String,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SearchHit {
    pub session: SessionInfo,
    pub snippet: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SearchHits {
    pub hits: Vec<SearchHit>,
}
