//! Choosing what leaves the window. The caller stores blobs and asks for summaries.

use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::*;

/// Smaller results cost less than the pointer that would replace them.
const BULKY_BYTES: usize = 1000;
const POINTER_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    pub tokens: u64,
    /// The most that a request may hold.
    pub budget: u64,
    pub target: u64,
    pub focus: Option<String>,
    /// By the user, who expects a summary even when something cheaper would do.
    pub asked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Offload,
    Summary,
    Truncate,
}

/// It refers to entries by their index, and copies none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    pub method: Method,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offloaded: Vec<(usize, String)>,
    /// The entries before it give way to `summary`, except the pinned ones.
    pub keep_from: usize,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    pub tokens_before: u64,
    pub tokens_after: u64,
    pub removed: usize,
    pub kept: usize,
}

impl Compaction {
    pub(crate) fn is_weak(&self) -> bool {
        self.tokens_after >= self.tokens_before - self.tokens_before / 10
    }
}

/// The cheapest change that reaches a goal.
pub struct Selection<'a> {
    transcript: &'a Transcript,
    tokens: u64,
    /// The bytes of the whole request, which cost `tokens`.
    bytes: usize,
    /// The bytes that are left, before the summary is added.
    left: usize,
    /// To be replaced by pointers.
    pub offload: Vec<usize>,
    /// Zero when offloading is enough.
    pub keep_from: usize,
}

impl<'a> Selection<'a> {
    pub fn new(transcript: &'a Transcript, goal: &Goal) -> Self {
        let entries = &transcript.entries;
        let fixed =
            transcript.brief.as_ref().map_or(0, |brief| brief.system.len() + brief.tool_bytes());
        let bytes = fixed + entries.iter().map(|entry| entry.weight()).sum::<usize>();
        let untouched = || Self {
            transcript,
            tokens: goal.tokens,
            bytes,
            left: bytes,
            offload: vec![],
            keep_from: 0,
        };
        let in_bytes = |tokens: u64| {
            (bytes as u128 * u128::from(tokens) / u128::from(goal.tokens.max(1))) as usize
        };
        let (target, budget) = (in_bytes(goal.target), in_bytes(goal.budget));
        // The model has not read what follows its last reply, so that goes last.
        let last_step = entries
            .iter()
            .rposition(|entry| matches!(entry.role, Role::Assistant { .. }))
            .unwrap_or(0);

        let mut selection = untouched();
        selection.offload_until(target, |index, entry| {
            index < last_step && !transcript.is_pinned(entry)
        });
        if selection.left <= target && !goal.asked {
            return selection;
        }
        selection = untouched();
        selection.cut_until(target, last_step);
        let comfortable = target.midpoint(budget);
        if selection.left > comfortable {
            selection.offload_what_stays(comfortable);
        }
        if selection.left > comfortable {
            // The last step is itself too large, as with a huge call or a huge earlier prompt.
            selection = untouched();
            selection.cut_until(target, entries.len());
            selection.offload_what_stays(comfortable);
        }
        selection
    }

    fn offload_what_stays(&mut self, target: usize) {
        let (transcript, keep_from) = (self.transcript, self.keep_from);
        self.offload_until(target, |index, entry| {
            index >= keep_from || transcript.is_pinned(entry)
        });
    }

    fn offload_until(&mut self, target: usize, may_move: impl Fn(usize, &Entry) -> bool) {
        for (index, entry) in self.transcript.entries.iter().enumerate() {
            if self.left > target
                && may_move(index, entry)
                && entry.is_movable()
                && weight(&entry.text, &entry.images) >= BULKY_BYTES
            {
                self.left -= weight(&entry.text, &entry.images) - POINTER_BYTES;
                self.offload.push(index);
            }
        }
    }

    fn cut_until(&mut self, target: usize, at_most: usize) {
        let entries = &self.transcript.entries;
        for (index, entry) in entries.iter().enumerate().take(at_most) {
            if self.left <= target && !matches!(entry.role, Role::Result { .. }) {
                break;
            }
            if !self.transcript.is_pinned(entry) {
                self.left -= entry.weight();
                self.keep_from = index + 1;
            }
        }
    }

    /// What a summary has to stand for.
    pub fn leaving(&self) -> &'a [Arc<Entry>] {
        &self.transcript.entries[..self.keep_from]
    }

    /// The most bytes that a summary may take and still leave the request smaller.
    pub fn summary_allowance(&self) -> usize {
        (self.bytes - self.left) / 3
    }

    /// `pointers` match `offload`. Without a summary, history is truncated. None if nothing is freed.
    pub fn finish(self, pointers: Vec<String>, summary: Option<&str>) -> Option<Compaction> {
        let (method, summary) = match summary.map(str::trim).filter(|text| !text.is_empty()) {
            _ if self.keep_from == 0 => (Method::Offload, String::new()),
            Some(text) => {
                (Method::Summary, format!("Earlier history was replaced by this summary:\n{text}"))
            }
            None => (Method::Truncate, self.truncation_notice()),
        };
        let left = self.left + summary.len();
        let removed =
            self.leaving().iter().filter(|entry| !self.transcript.is_pinned(entry)).count();
        (left < self.bytes).then(|| Compaction {
            method,
            keep_from: self.keep_from,
            summary,
            tokens_before: self.tokens,
            tokens_after: (u128::from(self.tokens) * left as u128 / self.bytes as u128) as u64,
            removed: removed + self.offload.len(),
            kept: self.transcript.entries.len() - removed - self.offload.len(),
            offloaded: self.offload.into_iter().zip(pointers).collect(),
        })
    }

    /// An earlier summary is the only trace of what it stands for, so it stays if there is room.
    fn truncation_notice(&self) -> String {
        const NOTICE: &str = "Some earlier history was dropped to fit the context window.";
        let earlier = self.leaving().first().filter(|entry| entry.role == Role::Summary);
        match earlier.map(|entry| &entry.text).filter(|text| text.len() <= self.summary_allowance())
        {
            Some(text) if text.ends_with(NOTICE) => text.clone(),
            Some(text) => format!("{text}\n\n{NOTICE}"),
            None => NOTICE.into(),
        }
    }
}

/// The plan and the running jobs, which must not depend on what a summary says.
pub(crate) fn reminder(control: &Control) -> Option<String> {
    let mut text = String::new();
    if !control.plan.is_empty() {
        text += "Your plan:\n";
    }
    for step in control.plan.iter() {
        let status = match step.status {
            StepStatus::Pending => "pending",
            StepStatus::InProgress => "in_progress",
            StepStatus::Completed => "completed",
            StepStatus::Cancelled => "cancelled",
        };
        let _ = writeln!(text, "- [{status}] {}", step.text);
    }
    for job in control.running_jobs() {
        let _ = writeln!(text, "Job {} is still running: {}", job.id, job.title);
    }
    if control.setup.mode == "read-only" {
        text += "The mode is read-only.\n";
    }
    Some(text).filter(|text| !text.is_empty())
}
