//! A session's history as a person reads it: a call and its result are one item.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Event, EventBody, TurnOutcome, Usage};

/// A `full` subscription and the timeline cut a call's input, output and diff to this. `call.get` has the rest.
pub const PREVIEW_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Item {
    /// Of the event that made the item.
    pub seq: u64,
    pub at: u64,
    #[serde(flatten)]
    pub body: ItemBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ItemBody {
    User(UserMessage),
    Assistant(AssistantMessage),
    Tool(ToolCall),
    Plan(Plan),
    Notice(Notice),
    Compaction(Compaction),
    Rewind(Rewound),
    Shell(UserCommand),
    TurnEnd(TurnOutcome),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct UserMessage {
    pub turn_id: u64,
    pub text: String,
    /// The names of the files, images and skills that came with it.
    pub attachments: Vec<String>,
    /// It joined a running turn.
    pub steered: bool,
}

/// One reply of the model. Both texts are empty when it only called tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct AssistantMessage {
    pub text: String,
    pub thinking: String,
    pub usage: Usage,
    /// Why little of the request was read from the provider's cache.
    pub cache_miss: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ToolCall {
    pub call_id: u64,
    pub tool: String,
    /// One line: the command, path, pattern or task. Empty in a `safe` subscription, as `input` is.
    pub title: String,
    /// The arguments as JSON, cut to the preview size.
    pub input: String,
    /// None while it waits for its place in the batch, or for an approval.
    pub started_at: Option<u64>,
    pub result: Option<ToolResult>,
    /// The session of the sub-agent that this call started.
    pub agent_session_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    Error,
    DeniedByPolicy,
    DeniedByUser,
    Cancelled,
    /// A crash cut it off. It may or may not have taken effect.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ToolResult {
    pub status: ToolStatus,
    pub duration_ms: u64,
    /// What the model was told: its head and tail. Empty in a `safe` subscription.
    pub output: String,
    pub diff: Option<String>,
    /// `call.get` has more than this preview.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct PlanStep {
    pub text: String,
    pub status: StepStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Plan {
    pub steps: Vec<PlanStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Notice {
    pub level: Level,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum CompactionKind {
    /// Old bulky results moved out to files that `read` can open.
    Offload,
    Summary,
    Truncate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Compaction {
    pub method: CompactionKind,
    pub tokens_before: u64,
    pub tokens_after: u64,
    /// Messages that were summarised or dropped, or results that were moved out.
    pub removed: u32,
    pub kept: u32,
    pub summary: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Rewound {
    /// One line for a person.
    pub text: String,
    /// When the conversation was taken back: it now stands as it did after this event.
    pub conversation_seq: Option<u64>,
    pub files: Vec<String>,
}

/// A command that the user ran with `session.shell`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct UserCommand {
    pub command: String,
    pub output: String,
    pub failed: bool,
}

/// Newest page first. Does not need the session to be open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionTimeline {
    pub session_id: String,
    /// Only events before this one. By default, up to the end.
    pub before_seq: Option<u64>,
    /// 200 by default. A page never splits a step, so it may hold a few more.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TimelinePage {
    /// Oldest first.
    pub items: Vec<Item>,
    /// Pass as `before_seq` for the page before this one. None at the start of the session.
    pub next_before_seq: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct CallGet {
    pub session_id: String,
    pub call_id: u64,
    /// In bytes of the output.
    pub offset: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct CallDetail {
    pub tool: String,
    /// The whole arguments, as JSON.
    pub input: String,
    /// One page of the fullest copy that was kept.
    pub output: String,
    pub next_offset: Option<u64>,
    pub diff: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionExport {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Exported {
    pub markdown: String,
}

/// Folds durable events into items. Live events change nothing.
pub fn fold_event(items: &mut Vec<Item>, event: Event) {
    let (Some(seq), at) = (event.seq, event.at) else { return };
    let body = match event.body {
        EventBody::TurnStarted(message) | EventBody::TurnSteered(message) => {
            ItemBody::User(message)
        }
        EventBody::Message(message) if message.text.is_empty() && message.thinking.is_empty() => {
            return;
        }
        EventBody::Message(message) => ItemBody::Assistant(message),
        EventBody::ToolProposed(call) => ItemBody::Tool(call),
        EventBody::PlanUpdated(plan) => ItemBody::Plan(plan),
        EventBody::Notice(notice) => ItemBody::Notice(notice),
        EventBody::Compacted(compaction) => ItemBody::Compaction(compaction),
        EventBody::Rewound(rewound) => ItemBody::Rewind(rewound),
        EventBody::Shell(command) => ItemBody::Shell(command),
        EventBody::TurnEnded(outcome) => ItemBody::TurnEnd(outcome),
        EventBody::ToolStarted { call_id } => {
            return update_call(items, call_id, |call| call.started_at = Some(at));
        }
        EventBody::ToolFinished { call_id, result } => {
            return update_call(items, call_id, |call| call.result = Some(result));
        }
        EventBody::AgentStarted { call_id, agent_session_id, .. } => {
            return update_call(items, call_id, |call| {
                call.agent_session_id = Some(agent_session_id)
            });
        }
        _ => return,
    };
    items.push(Item { seq, at, body });
}

/// A call's id is the `seq` of the event that proposed it.
fn update_call(items: &mut [Item], call_id: u64, update: impl FnOnce(&mut ToolCall)) {
    if let Ok(index) = items.binary_search_by_key(&call_id, |item| item.seq)
        && let ItemBody::Tool(call) = &mut items[index].body
    {
        update(call);
    }
}
