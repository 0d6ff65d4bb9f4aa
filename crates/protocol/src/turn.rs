//! Starting, steering and ending turns, and what they cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Mode;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Image {
    pub media_type: String,
    /// Base64.
    pub data: String,
}

/// Runs at once when the session is idle, and is queued otherwise. It closes a turn that a crash
/// interrupted. `@path` attaches a file or an image, and a leading `/name` loads a skill.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnStart {
    pub session_id: String,
    pub prompt: String,
    pub images: Option<Vec<Image>>,
    /// Join the running turn at its next step, instead of waiting for its end.
    pub steer: Option<bool>,
}

/// `turn.start` with `steer`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnSteer {
    pub session_id: String,
    pub prompt: String,
    pub images: Option<Vec<Image>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TurnAccepted {
    pub turn_id: u64,
    pub queued: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnWithdraw {
    pub session_id: String,
    pub turn_id: u64,
}

/// The `images` of a prompt, as the model got them, also after it was withdrawn or rewound.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnImages {
    pub session_id: String,
    pub turn_id: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Images {
    pub images: Vec<Image>,
}

/// Input that steered a turn ends with that turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnWait {
    pub session_id: String,
    pub turn_id: u64,
}

/// Queued input stays, and runs next. Works on a session that another process owns, or nobody.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnCancel {
    pub session_id: String,
    /// Cancel only if this is the turn in flight.
    pub turn_id: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TurnCancelled {
    /// None when no turn was in flight.
    pub turn_id: Option<u64>,
}

/// Carries on the interrupted or paused turn, or else starts the first queued input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnContinue {
    pub session_id: String,
}

/// Closes the interrupted or paused turn, and runs nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnAbandon {
    pub session_id: String,
}

/// Leaves `read-only` for `mode` (by default the configured one), and starts a turn that carries out the plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct PlanApprove {
    pub session_id: String,
    pub mode: Option<Mode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Completed,
    Failed,
    /// Also a turn that was abandoned, and input that was withdrawn.
    Cancelled,
    /// Only with `on_ask: "pause"`: the turn is open, and nothing can run until a person answers.
    Paused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TurnOutcome {
    pub turn_id: u64,
    pub status: TurnStatus,
    /// The final answer.
    pub text: String,
    /// Why it did not complete.
    pub error: Option<String>,
    pub usage: Usage,
    pub steps: u32,
    pub duration_ms: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// None when a price is unknown.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct TurnList {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TurnRecord {
    pub turn_id: u64,
    pub prompt: String,
    pub started_at: u64,
    /// None while it is open.
    pub status: Option<TurnStatus>,
    pub usage: Usage,
    pub changed_files: bool,
    /// A rewind took it out of the conversation.
    pub rewound: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Turns {
    /// Oldest first.
    pub turns: Vec<TurnRecord>,
}
