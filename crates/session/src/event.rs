//! The facts that a log holds. Their serialized form is a stored format.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::compaction::{Compaction, Method};
use crate::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Created(Origin),

    Configured(Arc<Setup>),
    Briefed(Arc<Brief>),
    Renamed {
        title: String,
    },

    InputQueued(Queued),
    InputWithdrawn {
        turn: TurnId,
    },
    TurnStarted {
        turn: TurnId,
        prompt: Arc<Prompt>,
    },
    /// The queued input `input` joined the running turn.
    TurnSteered {
        input: TurnId,
        prompt: Arc<Prompt>,
    },
    /// Start-up and hooks began for the newest prompts.
    OpeningStarted,
    Opened,
    /// A hook refused these inputs, so the model never sees them.
    PromptsBlocked {
        inputs: Vec<TurnId>,
    },
    ClosingStarted,
    /// Nothing drives the turn any more.
    TurnSuspended {
        crashed: bool,
    },
    TurnContinued,
    CancelRequested,
    LimitReached {
        cause: String,
    },
    TurnEnded(Arc<TurnEnd>),

    ModelRequested,
    ModelReplied(Arc<Reply>),
    RequestFailed {
        kind: FailureKind,
        message: String,
    },
    Repaired(Repair),
    /// The turn would have ended, and the model is told why it goes on.
    Nudged {
        why: Nudge,
        text: String,
    },

    CallProposed {
        request: Arc<RequestedCall>,
        title: String,
        lane: Lane,
    },
    ApprovalRequested {
        call: Option<ToolCallId>,
        question: Arc<Question>,
    },
    ApprovalAnswered {
        approval: ApprovalId,
        answer: Answer,
    },
    /// It no longer needs an answer.
    ApprovalLapsed {
        approval: ApprovalId,
    },
    DeniedByPolicy {
        call: ToolCallId,
        reason: String,
    },
    DeniedByUser {
        call: ToolCallId,
        feedback: Option<String>,
    },
    CallStarted {
        call: ToolCallId,
    },
    WriteIntended {
        call: ToolCallId,
        write: WriteIntent,
    },
    AgentStarted {
        call: ToolCallId,
        agent: String,
        session: String,
    },
    CallFinished {
        call: ToolCallId,
        result: CallResult,
    },

    CompactionStarted,
    Compacted(Compaction),
    CompactionDropped,

    /// News for the model, delivered with its next request.
    Noted(Note),
    /// News for the user.
    Noticed {
        level: Level,
        text: String,
    },
    PlanUpdated {
        steps: Vec<PlanStep>,
    },
    FileSeen {
        path: String,
        fingerprint: String,
    },
    /// Spent by a sub-agent or on a summary.
    Charged(Usage),
    JobStarted(Job),
    JobEnded {
        job: JobId,
        how: String,
    },
    UserRan {
        command: String,
        output: String,
        failed: bool,
    },

    /// The tree that the steps now under way are measured from. None when the last of them has ended.
    Snapshotted {
        tree: Option<String>,
    },
    FilesChanged(FileStep),
    NotCovered {
        notes: Vec<String>,
    },
    RewindStarted(Arc<Rewind>),
    Rewound {
        rewind: Arc<Rewind>,
        text: String,
        files: Vec<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub workspace: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<Fork>,
}

/// A fork's history is that of `session` up to `seq`, and its own events are numbered on from there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub session: String,
    pub seq: Seq,
    /// How many it starts with.
    pub messages: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    /// The folder that it was made from, whose settings, trust and memory apply.
    pub source: String,
    pub root: String,
    pub branch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub session: String,
    pub agent: String,
}

/// What the session runs with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub provider: String,
    pub model: String,
    pub base_url: Option<String>,
    pub window: u64,
    pub mode: String,
    pub sandbox: String,
    pub sandbox_description: String,
    /// The user picked it for this session, so it outlasts the configuration.
    pub model_picked: bool,
    pub mode_picked: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandbox_picked: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub base_url_picked: bool,
    /// Nobody named the provider: it was chosen for its key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provider_found: bool,
    /// There was an address, but it may hold a secret.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub base_url_withheld: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub turn: TurnId,
    pub prompt: Arc<Prompt>,
    pub steer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub turn: TurnId,
    /// The inputs that steered it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joined: Vec<TurnId>,
    pub status: TurnStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub answer: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub usage: Usage,
    pub steps: u32,
    pub duration_ms: Millis,
}

/// A change to history that gets a request accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    DropReasoning,
    DropImages,
    /// Both, and the text of what earlier turns added after the last accepted request.
    Withhold,
    /// Drops the reasoning after a salvage, since some was made with what is now lost.
    BridgeGap,
    /// Puts back what was just withheld or truncated, since the request failed all the same.
    Undo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nudge {
    Cut,
    Empty,
    PlanOpen,
    Hook,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    /// The instruction file that it delivers. Such a note outlasts compaction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    pub status: StepStatus,
}

impl PlanStep {
    pub fn is_open(&self) -> bool {
        matches!(self.status, StepStatus::Pending | StepStatus::InProgress)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub title: String,
    /// The session of a background sub-agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

/// Two snapshots, and the agent's change between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileStep {
    pub before: String,
    pub after: String,
    pub by_command: bool,
    /// Differences that are not the agent's, in a step that a crash left open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewind {
    /// It goes back to before this turn. None when it undoes a rewind.
    pub turn: Option<TurnId>,
    /// The conversation returns to how it stood after this event.
    pub conversation: Option<Seq>,
    /// The tree that it starts from, and a blob with what it does to each file.
    pub files: Option<(String, String)>,
}

impl Event {
    pub fn note(text: impl Into<String>) -> Self {
        Self::Noted(Note { text: text.into(), instructions: None })
    }

    pub fn notice(level: Level, text: impl Into<String>) -> Self {
        Self::Noticed { level, text: text.into() }
    }

    /// The one result of a call, whichever event brings it.
    pub fn call_result(&self) -> Option<(ToolCallId, Cow<'_, CallResult>)> {
        let (call, status, text) = match self {
            Self::CallFinished { call, result } => return Some((*call, Cow::Borrowed(result))),
            Self::DeniedByPolicy { call, reason } => {
                (call, CallStatus::DeniedByPolicy, format!("Denied: {reason}"))
            }
            Self::DeniedByUser { call, feedback } => {
                (call, CallStatus::DeniedByUser, user_denial(feedback.as_deref()))
            }
            _ => return None,
        };
        Some((*call, Cow::Owned(CallResult::new(status, text))))
    }

    /// The point whose conversation takes the place of the current one: see [`State::adopt`].
    pub fn restores(&self) -> Option<Seq> {
        match self {
            Self::Rewound { rewind, .. } => rewind.conversation,
            _ => None,
        }
    }

    /// Whether it gives up part of the history with nothing in its place, which is only worth it if the next request succeeds.
    pub(crate) fn is_sacrifice(&self) -> bool {
        match self {
            Self::Compacted(compaction) => compaction.method == Method::Truncate,
            other => *other == Self::Repaired(Repair::Withhold),
        }
    }

    /// Whether an earlier sacrifice can no longer be undone after it.
    pub(crate) fn settles_history(&self) -> bool {
        matches!(
            self,
            Self::ModelReplied(_)
                | Self::Compacted(_)
                | Self::Repaired(_)
                | Self::PromptsBlocked { .. }
                | Self::TurnStarted { .. }
                | Self::TurnEnded(_)
        )
    }

    /// Whether it is only news, which can be recorded whatever the turn is doing.
    pub(crate) fn is_news(&self) -> bool {
        matches!(
            self,
            Self::Created(_)
                | Self::Configured(_)
                | Self::Renamed { .. }
                | Self::WriteIntended { .. }
                | Self::AgentStarted { .. }
                | Self::Noted(_)
                | Self::Noticed { .. }
                | Self::PlanUpdated { .. }
                | Self::FileSeen { .. }
                | Self::Charged(_)
                | Self::JobStarted(_)
                | Self::JobEnded { .. }
                | Self::UserRan { .. }
                | Self::Snapshotted { .. }
                | Self::FilesChanged(_)
                | Self::NotCovered { .. }
        )
    }
}

pub fn user_denial(feedback: Option<&str>) -> String {
    match feedback {
        Some(feedback) => format!("The user denied this call, and said:\n{feedback}"),
        None => "The user denied this call. Do not try to reach the same end another way.".into(),
    }
}
