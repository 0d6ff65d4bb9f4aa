//! Questions to a person, and their answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Once,
    Session,
    Always,
    Deny,
}

/// What is safe to show anyone. `approval.get` has the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ApprovalSummary {
    pub approval_id: u64,
    /// The call that waits for it. None for a host that a running command asked for, or a sub-agent's request.
    pub call_id: Option<u64>,
    /// A tool's name, or `network`.
    pub tool: String,
    pub risk: Risk,
    /// The sub-agent that asks.
    pub agent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Approval {
    #[serde(flatten)]
    pub summary: ApprovalSummary,
    /// One line: the command, path or host.
    pub title: String,
    /// The whole command, or the whole arguments as JSON.
    pub input: String,
    /// The unified diff of a write or an edit.
    pub diff: Option<String>,
    pub reason: String,
    pub risk_reasons: Vec<String>,
    /// What `session` and `always` would save. With none, they act as `once`.
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ApprovalGet {
    pub session_id: String,
    pub approval_id: u64,
}

/// If this server has the session open, the turn goes on. Otherwise the answer is only recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ApprovalRespond {
    pub session_id: String,
    pub approval_id: u64,
    pub decision: Decision,
    /// With `deny`: goes to the model word for word.
    pub feedback: Option<String>,
}
