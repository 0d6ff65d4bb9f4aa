//! Tool calls, their results, and the questions that they raise.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ApprovalId, ExecutionId, Image, Millis, RequestedCall, ToolCallId};

/// Calls in one lane run side by side, except in `Write`. Calls in different lanes keep the model's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Read,
    Delegate,
    Write,
}

impl Lane {
    pub(crate) fn overlaps(self, other: Self) -> bool {
        self == other && self != Self::Write
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: ToolCallId,
    pub request: Arc<RequestedCall>,
    pub title: String,
    pub lane: Lane,
    pub progress: Progress,
    /// What a person agreed to. If the policy later asks something else, they are asked again.
    pub approved: Option<Arc<Question>>,
    pub write: Option<WriteIntent>,
    /// The session of its sub-agent.
    pub agent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Ready,
    AwaitingApproval(ApprovalId),
    Running(ExecutionId),
    Done { status: CallStatus, changed_files: Vec<String> },
}

impl Call {
    pub fn is_done(&self) -> bool {
        matches!(self.progress, Progress::Done { .. })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.progress, Progress::Running(_))
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(
            self.progress,
            Progress::Done { status: CallStatus::Error | CallStatus::DeniedByPolicy, .. }
        )
    }

    pub(crate) fn repeats(&self, other: &Self) -> bool {
        (&self.request.tool, &self.request.arguments)
            == (&other.request.tool, &other.request.arguments)
    }

    pub(crate) fn signature(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.request.tool, &self.request.arguments).hash(&mut hasher);
        hasher.finish()
    }
}

/// Logged before a file is replaced, so that after a crash its hash tells whether it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriteIntent {
    pub path: String,
    pub before: Option<String>,
    pub after: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Ok,
    Error,
    DeniedByPolicy,
    DeniedByUser,
    Cancelled,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub status: CallStatus,
    /// For the model.
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// For a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// A file in the session's folder with more of the output than `text` has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuller_copy: Option<String>,
    /// For an unknown outcome: what changed since the call started.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<String>,
    pub duration_ms: Millis,
}

impl CallResult {
    pub fn new(status: CallStatus, text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            status,
            text,
            images: vec![],
            diff: None,
            fuller_copy: None,
            changed_files: vec![],
            duration_ms: 0,
        }
    }

    pub fn ok(text: impl Into<String>) -> Self {
        Self::new(CallStatus::Ok, text)
    }

    pub fn error(cause: impl ToString) -> Self {
        Self::new(CallStatus::Error, cause.to_string())
    }

    /// `changed_files` is None when no snapshot can tell.
    pub fn unknown(changed_files: Option<Vec<String>>) -> Self {
        let evidence = match changed_files.as_deref() {
            None => String::new(),
            Some([]) => " No tracked file in the workspace has changed since it started.".into(),
            Some(files) => format!(" Files changed since it started: {}.", files.join(", ")),
        };
        let text = format!(
            "belay stopped while this call was running, so it may have done all, part or none of its work.\
             {evidence} It was not run again: outcome unknown. Check the state before you repeat it."
        );
        Self {
            changed_files: changed_files.unwrap_or_default(),
            ..Self::new(CallStatus::Unknown, text)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub tool: String,
    pub title: String,
    pub input: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    pub reason: String,
    pub risk: Risk,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub risk_reasons: Vec<String>,
    /// What an answer that outlasts this call allows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// The sub-agent that asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

impl Question {
    /// The diff is left out: it follows from the input, and earlier calls of the batch may shift it.
    pub(crate) fn asks_the_same_as(&self, other: &Self) -> bool {
        (&self.title, &self.input, &self.reason, self.risk)
            == (&other.title, &other.input, &other.reason, other.risk)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    Session,
    Always,
    Deny { feedback: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    /// The call that cannot start without it. Without one, something already running waits, and
    /// the question dies with this process.
    pub call: Option<ToolCallId>,
    pub question: Arc<Question>,
}
