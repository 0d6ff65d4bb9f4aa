//! Where a session stands, without the text of its conversation.

mod apply;
mod meter;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::meter::*;
use crate::*;

const TITLE_CHARS: usize = 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Control {
    /// Of the last event applied.
    pub seq: Seq,
    pub created_at: Millis,
    pub updated_at: Millis,
    pub origin: Arc<Origin>,
    pub setup: Arc<Setup>,
    pub briefed: bool,
    pub title: String,
    pub messages: u64,
    pub usage: Usage,
    /// The part of the cost whose prices are known, so that one unpriced reply does not lift the limit.
    pub known_usd: f64,
    pub meter: Meter,

    pub last_input: TurnId,
    pub queue: VecDeque<Queued>,
    pub turn: Option<Turn>,
    /// Prompts that no hook has passed yet. They outlast a turn that ends first, as they do in the transcript.
    pub unopened: Vec<(TurnId, Arc<Prompt>)>,
    /// What is under way besides calls, and the `seq` at which it began.
    pub activity: Option<(Seq, Activity)>,
    pub approvals: Vec<Approval>,
    /// The rules that "for this session" allowed.
    pub grants: Arc<Vec<String>>,
    pub plan: Arc<Vec<PlanStep>>,
    pub last_job: JobId,
    pub jobs: Vec<JobRecord>,
    /// What the steps that may write are measured from, while any is under way.
    pub tree: Option<String>,
    pub rewinding: Option<Arc<Rewind>>,
    /// The provider refused a request, and has accepted none since.
    pub refused_in: Option<TurnId>,
    /// Events were lost, so the reasoning that was made with them no longer fits the history.
    pub has_gap: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Opening,
    Requesting,
    Compacting,
    Closing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub job: Job,
    pub started_at: Millis,
    pub ended: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stopping {
    Cancel,
    Limit(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub joined: Vec<TurnId>,
    /// The latest batch. It is kept until the next request.
    pub calls: Vec<Call>,
    /// How the last reply stopped, if it called nothing and nothing has been added since.
    pub replied: Option<Stop>,
    /// The last reply's text, after that of the cut replies which it continues.
    pub answer: Arc<String>,
    pub suspended: bool,
    pub stopping: Option<Stopping>,
    pub steps: u32,
    pub usage: Usage,
    /// Without the time spent suspended or waiting for a person.
    pub active_ms: Millis,
    pub effort: Effort,
}

/// Counters that keep a turn from going round for ever.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    pub cut_replies: u32,
    pub empty_replies: u32,
    pub hook_objections: u32,
    pub plan_touched: bool,
    pub plan_prompts: u32,
    /// By the signature of the call. A successful write starts the count again.
    pub failures: BTreeMap<u64, u32>,
    /// The rest cover the time since the last reply.
    pub repairs: Vec<Repair>,
    pub compacted: bool,
    pub weak_compactions: u32,
    pub overflows: u32,
    /// The provider's words, until a compaction answers them.
    pub overflow: Option<String>,
}

impl Control {
    pub fn calls(&self) -> &[Call] {
        self.turn.as_ref().map_or(&[], |turn| &turn.calls)
    }

    pub fn call(&self, id: ToolCallId) -> Option<&Call> {
        self.calls().iter().find(|call| call.id == id)
    }

    pub fn approval(&self, id: ApprovalId) -> Option<&Approval> {
        self.approvals.iter().find(|approval| approval.id == id)
    }

    pub fn running_jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|record| record.ended.is_none()).map(|record| &record.job)
    }

    /// Whether the turn can do nothing until a person answers.
    pub fn only_awaits_approval(&self) -> bool {
        self.approvals.iter().any(|approval| approval.call.is_some())
            && self.activity.is_none()
            && !self.calls().iter().any(Call::is_running)
    }

    /// When the turn runs out of time, if its clock is running.
    pub fn deadline(&self, limits: &Limits) -> Option<Millis> {
        let turn =
            self.turn.as_ref().filter(|turn| self.clock_runs() && turn.stopping.is_none())?;
        Some(self.updated_at.saturating_add(limits.max_turn_ms?.saturating_sub(turn.active_ms)))
    }

    /// As the turn's clock counts it.
    pub(crate) fn time_since_last_event(&self, now: Millis) -> Millis {
        if self.clock_runs() { now.saturating_sub(self.updated_at) } else { 0 }
    }

    fn clock_runs(&self) -> bool {
        self.approvals.is_empty() && self.turn.as_ref().is_some_and(|turn| !turn.suspended)
    }
}

pub fn title_of(prompt: &Prompt) -> String {
    let line = prompt.text.lines().map(str::trim).find(|line| !line.is_empty());
    line.unwrap_or_default().chars().take(TITLE_CHARS).collect()
}
