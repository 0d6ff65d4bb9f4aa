//! The lines that tell of a turn as it goes.

use std::collections::HashMap;

use belay_protocol::{EventBody, Level, ToolCall, ToolResult, ToolStatus, TurnOutcome, TurnStatus};
use belay_tui::format::{self, count, duration, tokens};

use crate::words::{self, headline, indented};

const LINE_CHARS: usize = 200;
const OUTPUT_LINES: usize = 4;
const DIFF_LINES: usize = 12;
const NOTABLE_MS: u64 = 1000;

#[derive(Default)]
pub struct Progress {
    /// Whether what the model says between calls is shown here, since stdout does not stream it.
    shows_remarks: bool,
    /// The last reply. It is a remark if anything follows it, and otherwise the answer.
    reply: String,
    calls: HashMap<u64, Call>,
    /// The call that the last line was about.
    subject: Option<u64>,
    context_tokens: u64,
}

struct Call {
    label: String,
    is_command: bool,
}

impl Progress {
    pub fn new(shows_remarks: bool) -> Self {
        Self { shows_remarks, ..Self::default() }
    }

    pub fn knows(&self, call_id: u64) -> bool {
        self.calls.contains_key(&call_id)
    }

    pub fn learn(&mut self, call: &ToolCall) {
        let label = headline(&format!("{} {}", call.tool, call.title), LINE_CHARS);
        self.calls.insert(call.call_id, Call { label, is_command: call.tool == "bash" });
    }

    pub fn describe(&mut self, event: &EventBody) -> Vec<String> {
        let lines = match event {
            EventBody::Message(message) => {
                self.context_tokens =
                    words::input_tokens(&message.usage) + message.usage.output_tokens;
                let mut lines = self.remark();
                if self.shows_remarks {
                    self.reply.clone_from(&message.text);
                }
                lines.extend(
                    message.cache_miss.iter().map(|cause| format!("· Cache miss: {cause}")),
                );
                lines
            }
            EventBody::ToolProposed(call) => {
                self.learn(call);
                self.remark()
            }
            EventBody::ToolStarted { call_id } => {
                self.subject = Some(*call_id);
                return vec![format!("→ {}", self.label(*call_id))];
            }
            EventBody::ToolFinished { call_id, result } => self.finished(*call_id, result),
            EventBody::PlanUpdated(plan) => words::plan(&plan.steps).collect(),
            EventBody::Retry { attempt, wait_ms, reason } => {
                vec![format!("! {reason}; retry {attempt} in {}", duration(*wait_ms))]
            }
            EventBody::Notice(notice) => {
                let mark = match notice.level {
                    Level::Info => '·',
                    Level::Warning => '!',
                    Level::Error => '✗',
                };
                vec![format!("{mark} {}", notice.text)]
            }
            EventBody::Compacting => vec!["· Compacting the conversation".into()],
            EventBody::Compacted(compaction) => {
                vec![format!("· {}", format::compaction(compaction))]
            }
            EventBody::AgentProgress { agent, steps, activity, .. } => {
                vec![format!(
                    "  ↳ {}",
                    headline(&format!("{agent}, step {steps}: {activity}"), LINE_CHARS)
                )]
            }
            _ => Vec::new(),
        };
        if !lines.is_empty() {
            self.subject = None;
        }
        lines
    }

    pub fn summary(&self, outcome: &TurnOutcome) -> String {
        let ending = match outcome.status {
            TurnStatus::Completed => "Done in",
            TurnStatus::Failed => "Failed after",
            TurnStatus::Cancelled => "Cancelled after",
            TurnStatus::Paused => "Paused for approval after",
        };
        let mut parts = vec![
            format!("{ending} {}", duration(outcome.duration_ms)),
            count(outcome.steps as usize, "step"),
        ];
        if words::input_tokens(&outcome.usage) > 0 {
            parts.push(words::usage(&outcome.usage));
        }
        if self.context_tokens > 0 {
            parts.push(format!("context {}", tokens(self.context_tokens)));
        }
        parts.join(" · ")
    }

    fn remark(&mut self) -> Vec<String> {
        std::mem::take(&mut self.reply).trim().lines().map(str::to_owned).collect()
    }

    fn label(&self, call_id: u64) -> String {
        self.calls
            .get(&call_id)
            .map_or_else(|| format!("call {call_id}"), |call| call.label.clone())
    }

    fn finished(&mut self, call_id: u64, result: &ToolResult) -> Vec<String> {
        let label = self.label(call_id);
        let is_command = self.calls.remove(&call_id).is_none_or(|call| call.is_command);
        let verdict = match result.status {
            ToolStatus::Ok => None,
            ToolStatus::Error => Some("failed"),
            ToolStatus::DeniedByPolicy => Some("denied by policy"),
            ToolStatus::DeniedByUser => Some("denied"),
            ToolStatus::Cancelled => Some("cancelled"),
            ToolStatus::Unknown => Some("outcome unknown"),
        };
        let mut detail = match (&result.diff, result.status) {
            (Some(diff), ToolStatus::Ok) => changed_lines(diff),
            (_, ToolStatus::Ok | ToolStatus::Error) if is_command => last_lines(&result.output),
            (_, ToolStatus::Ok | ToolStatus::DeniedByUser | ToolStatus::Cancelled) => Vec::new(),
            _ => indented(&result.output).take(OUTPUT_LINES).collect(),
        };
        let time = (result.duration_ms >= NOTABLE_MS).then(|| duration(result.duration_ms));
        let remarks: Vec<_> = verdict.into_iter().chain(time.as_deref()).collect();
        let (mark, remarks) = (if verdict.is_some() { '✗' } else { '✓' }, remarks.join(", "));
        match (self.subject == Some(call_id), remarks.is_empty()) {
            (true, false) => detail.push(format!("  {mark} {remarks}")),
            (false, false) => detail.insert(0, format!("{mark} {label} ({remarks})")),
            (false, true) if !detail.is_empty() => detail.insert(0, format!("{mark} {label}")),
            _ => {}
        }
        detail
    }
}

fn last_lines(output: &str) -> Vec<String> {
    let lines = format::output_lines(output);
    lines[lines.len().saturating_sub(OUTPUT_LINES)..].iter().map(|line| excerpt(line)).collect()
}

fn changed_lines(diff: &str) -> Vec<String> {
    let hunks = diff.lines().skip_while(|line| !line.starts_with("@@"));
    let mut changed = hunks.filter(|line| line.starts_with(['+', '-']));
    let mut lines: Vec<_> = changed.by_ref().take(DIFF_LINES).map(excerpt).collect();
    lines.extend(changed.next().map(|_| excerpt("…")));
    lines
}

fn excerpt(line: &str) -> String {
    match line.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => format!("    {}…", &line[..end]),
        None => format!("    {line}"),
    }
}
