//! What a subscription carries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    ApprovalSummary, AssistantMessage, Compaction, Decision, Notice, Plan, QueuedInput, Rewound,
    SessionState, ToolCall, ToolResult, TurnOutcome, UserCommand, UserMessage,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// Never a tool's raw input or output.
    #[default]
    Safe,
    /// Bounded previews of both.
    Full,
}

/// Does not need the session to be open. A second subscription to a session replaces the first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionSubscribe {
    pub session_id: String,
    /// Replay the durable events after this one first; 0 replays all. By default, only new ones.
    pub after_seq: Option<u64>,
    pub detail: Option<Detail>,
    /// Also send `state` events. Needs `full`.
    pub state: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Subscribed {
    /// The last durable event when the subscription began.
    pub seq: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionUnsubscribe {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Event {
    pub session_id: String,
    /// Present on durable events. It only goes up, and may skip numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub seq: Option<u64>,
    pub at: u64,
    #[serde(flatten)]
    pub body: EventBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "type")]
pub enum EventBody {
    #[serde(rename = "turn.queued")]
    TurnQueued(QueuedInput),
    #[serde(rename = "turn.withdrawn")]
    TurnWithdrawn { turn_id: u64 },
    #[serde(rename = "turn.started")]
    TurnStarted(UserMessage),
    #[serde(rename = "turn.steered")]
    TurnSteered(UserMessage),
    #[serde(rename = "turn.ended")]
    TurnEnded(TurnOutcome),
    /// The whole reply. It replaces the deltas before it.
    #[serde(rename = "message")]
    Message(AssistantMessage),
    #[serde(rename = "tool.proposed")]
    ToolProposed(ToolCall),
    #[serde(rename = "tool.started")]
    ToolStarted { call_id: u64 },
    #[serde(rename = "tool.finished")]
    ToolFinished { call_id: u64, result: ToolResult },
    #[serde(rename = "approval.requested")]
    ApprovalRequested(ApprovalSummary),
    /// `decision` is null when the question lapsed, as it does on a cancel.
    #[serde(rename = "approval.resolved")]
    ApprovalResolved { approval_id: u64, decision: Option<Decision> },
    #[serde(rename = "plan.updated")]
    PlanUpdated(Plan),
    #[serde(rename = "agent.started")]
    AgentStarted { call_id: u64, agent: String, agent_session_id: String },
    /// Recovery, jobs that ended, memory writes, a change of mode or model, ignored settings.
    #[serde(rename = "notice")]
    Notice(Notice),
    #[serde(rename = "compacted")]
    Compacted(Compaction),
    #[serde(rename = "rewound")]
    Rewound(Rewound),
    #[serde(rename = "shell")]
    Shell(UserCommand),

    /// Live, as all below: no `seq`, and never replayed. A subscriber that joins or falls behind in
    /// mid-reply gets `stream.reset`, and then all the text so far.
    #[serde(rename = "text.delta")]
    TextDelta { text: String },
    #[serde(rename = "thinking.delta")]
    ThinkingDelta { text: String },
    /// Drop the deltas of the reply in progress. `message` and `turn.ended` mean that too.
    #[serde(rename = "stream.reset")]
    StreamReset,
    #[serde(rename = "retry")]
    Retry { attempt: u32, wait_ms: u64, reason: String },
    /// `full` only. A fast command's output is thinned out.
    #[serde(rename = "tool.output")]
    ToolOutput { call_id: u64, text: String },
    /// `activity` is empty in a `safe` subscription.
    #[serde(rename = "agent.progress")]
    AgentProgress { call_id: u64, agent: String, steps: u32, activity: String },
    /// Ends with `compacted`, a notice, or the end of the turn.
    #[serde(rename = "compacting")]
    Compacting,
    /// The state after a change. Quick changes are merged, and it never runs ahead of the durable events.
    #[serde(rename = "state")]
    State { state: Box<SessionState> },
}
