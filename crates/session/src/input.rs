//! What goes into a decision, and what comes out.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::compaction::{Compaction, Goal};
use crate::*;

#[derive(Clone, Debug)]
pub enum Input {
    /// Time passed, or another process appended a request.
    Tick,
    Submit {
        prompt: Arc<Prompt>,
        steer: bool,
    },
    Withdraw(TurnId),
    /// Stops the turn in flight (if one is named, only that one), or a compaction that was asked for.
    Cancel(Option<TurnId>),
    Abandon,
    /// The owner leaves on purpose, with no call running, and the turn stays open.
    Pause,
    /// A new owner settles what the last one left, with what it could learn of the calls that were running.
    Recover(BTreeMap<ToolCallId, CallResult>),
    Answer(ApprovalId, Answer),
    /// Something that is already running needs a person.
    Ask(Arc<Question>),
    /// What asked has gone.
    Unask(ApprovalId),
    /// The rules or the mode changed, so open questions may have answers.
    Rejudge,
    Compact {
        focus: Option<String>,
    },
    StartRewind(Arc<Rewind>),
    FinishRewind {
        text: String,
        files: Vec<String>,
        news: Vec<Event>,
    },
    News(Vec<Event>),

    CallDone {
        execution: ExecutionId,
        result: CallResult,
        news: Vec<Event>,
    },
    /// The end of the activity that began at this `seq`.
    ActivityDone(Seq, Finding),
}

#[derive(Clone, Debug)]
pub enum Finding {
    Opened {
        brief: Option<Arc<Brief>>,
        news: Vec<Event>,
        blocked: Option<String>,
    },
    Replied {
        reply: Reply,
        calls: Vec<RequestedCall>,
    },
    Failed {
        kind: FailureKind,
        message: String,
    },
    /// None when nothing could be freed.
    Compacted {
        compaction: Option<Compaction>,
        news: Vec<Event>,
    },
    Closed {
        objection: Option<String>,
        news: Vec<Event>,
    },
}

/// Stopping is not an effect, so that it works the same when another process asked for it: the owner
/// drops an activity that the state no longer names, and stops the calls of a turn that is `stopping`.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Runs beside no other activity, and reports with [`Input::ActivityDone`].
    Begin(Seq, Task),
    Execute(ToolCallId, ExecutionId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    /// Build the brief if there is none, and run the hooks on these prompts.
    Open(Vec<Arc<Prompt>>),
    Request,
    Compact(Goal),
    /// Run the hooks on this answer, and log what is still open.
    Close(String),
}

#[derive(Debug, Default)]
pub struct Decision {
    /// One log record, so a torn write drops them all.
    pub events: Vec<Event>,
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub max_steps: u32,
    pub max_turn_ms: Option<Millis>,
    pub max_batch_calls: usize,
    pub max_queued_inputs: usize,
    pub max_cost_usd: Option<f64>,
    pub max_output_tokens: u64,
}

/// All that a decision may know besides the state.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub now: Millis,
    pub limits: &'a Limits,
    /// Another process only records a request, since it cannot stop or start the owner's work.
    pub owner: bool,
    /// None while the session is only being looked after: then nothing new starts.
    pub judge: Option<&'a dyn Judge>,
    pub prompt_hooks: bool,
    /// Whether a turn needs [`Task::Close`] before it completes.
    pub closing_hooks: bool,
    /// What a turn's jobs changed is yet to be logged. The next turn waits, or it would be blamed.
    pub following_jobs: bool,
}

/// The policy. A call is judged when it is proposed, and again when its place comes, since the
/// calls before it may have changed what its paths mean.
pub trait Judge {
    /// `control` includes the events of this decision so far. `due` says that nothing unfinished comes before the call.
    fn judge(
        &self,
        control: &Control,
        id: ToolCallId,
        call: &RequestedCall,
        due: bool,
    ) -> Judgement;
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub title: String,
    pub lane: Lane,
    pub gate: Gate,
}

#[derive(Clone, Debug)]
pub enum Gate {
    Allow,
    Ask(Arc<Question>),
    Deny(String),
    /// It cannot run at all, as with bad arguments.
    Invalid(String),
}

/// An input that the state does not allow. Nothing is logged for it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error(
        "the queue is full ({0} inputs); wait for the turn to end, withdraw an input, or raise session.max_queued_inputs"
    )]
    QueueFull(usize),
    #[error("input {0} is not in the queue; it may have started already")]
    NotQueued(TurnId),
    #[error("approval {0} is not open: it was already answered, or its turn has ended")]
    NotOpen(ApprovalId),
    #[error("a turn is running; wait for it to end, or cancel it")]
    Busy,
    #[error("the work that this reports on is over")]
    Stale,
}
