//! What has happened in the session. An item is printed when it is final, and then forgotten,
//! so a frame costs the same however long the history is.

mod highlight;
mod printer;
mod reply;

use std::collections::{HashMap, VecDeque};

use belay_protocol::{Event, EventBody, Item, ItemBody, Level, ToolStatus, fold_event};
pub use printer::Printer;
use ratatui_core::style::Modifier;
use reply::Reply;

use crate::format::{count, duration, output_lines};
use crate::terminal::Size;
use crate::view::{DIM, Line, Row, cards, span, tail};

const MAX_DETAILS: usize = 500;
const MAX_LIVE_CALLS: usize = 8;
/// Of a running command's output.
const PROGRESS_BYTES: usize = 2048;
const RECENT_BYTES: usize = 1024;
const THINKING_LINES: usize = 3;

/// Something that is shown folded, and can be opened in full.
#[derive(Clone)]
pub enum Detail {
    Call(u64),
    Text { title: String, text: String },
}

#[derive(Default)]
pub struct Transcript {
    pub printer: Printer,
    /// Oldest first.
    pub details: VecDeque<Detail>,
    reply: Reply,
    /// Calls that have no result, and those behind them: cards are printed in call order.
    calls: Vec<Item>,
    progress: HashMap<u64, String>,
    /// The call that started each sub-agent's session.
    agents: HashMap<String, u64>,
    /// Rows that wait for the reply to end.
    held: Vec<Row>,
    /// The last thing printed was a one-line card, which another such joins without a gap.
    after_brief_card: bool,
}

impl Transcript {
    pub fn new(printer: Printer) -> Self {
        Self { printer, ..Self::default() }
    }

    pub fn event(&mut self, event: Event) {
        if let EventBody::AgentStarted { call_id, agent_session_id, .. } = &event.body {
            self.agents.insert(agent_session_id.clone(), *call_id);
        }
        match event.body {
            EventBody::TextDelta { text } => self.reply.text.push_str(&text),
            EventBody::ThinkingDelta { text } => self.reply.thinking.push_str(&text),
            EventBody::StreamReset => self.reply.reset(),
            EventBody::Retry { attempt, wait_ms, reason } => {
                self.reply.reset();
                self.end_reply();
                let text =
                    format!("Retrying in {} (attempt {attempt}): {reason}", duration(wait_ms));
                self.notice(Level::Warning, &text);
            }
            EventBody::ToolOutput { call_id, text } => {
                let output = self.progress.entry(call_id).or_default();
                output.push_str(&text);
                output.drain(..output.len() - last_bytes(output, PROGRESS_BYTES).len());
            }
            EventBody::AgentProgress { call_id, agent, steps, activity } => {
                let steps = count(steps as usize, "step");
                self.progress.insert(call_id, format!("{agent} · {steps} · {activity}"));
            }
            _ => {
                let before = self.calls.len();
                fold_event(&mut self.calls, event);
                match self.calls.split_off(before).pop() {
                    Some(item) => self.add(item),
                    None => self.print_finished_calls(),
                }
            }
        }
    }

    pub fn add(&mut self, item: Item) {
        match item.body {
            ItemBody::Tool(_) => {
                self.calls.push(item);
                self.print_finished_calls();
            }
            ItemBody::Assistant(message) => {
                self.keep("Thinking", &message.thinking);
                (self.reply.thinking, self.reply.text) = (message.thinking, message.text);
                self.end_reply();
            }
            ItemBody::User(message) => {
                self.print(cards::user(&message));
                if cards::prompt_head(&message.text) != message.text {
                    self.keep("Prompt", &message.text);
                }
            }
            ItemBody::Plan(plan) => self.print(cards::plan(&plan.steps)),
            ItemBody::Notice(notice) => self.notice(notice.level, &notice.text),
            ItemBody::Compaction(compaction) => {
                self.print(cards::compaction(&compaction));
                self.keep("Summary", &compaction.summary.unwrap_or_default());
            }
            ItemBody::Rewind(rewound) => {
                self.settle();
                self.notice(Level::Warning, &rewound.text);
            }
            ItemBody::Shell(command) => {
                self.print(cards::shell(&command));
                let output = output_lines(&command.output).join("\n");
                self.keep(&format!("! {}", command.command), &output);
            }
            ItemBody::TurnEnd(outcome) => {
                self.settle();
                self.print(cards::turn_end(&outcome));
            }
        }
    }

    /// Prints all that is open as it stands.
    pub fn settle(&mut self) {
        self.end_reply();
        self.print_calls(self.calls.len());
        self.progress.clear();
    }

    pub fn notice(&mut self, level: Level, text: &str) {
        self.print(cards::notice(level, text));
    }

    /// Prints a block, with a gap before it.
    pub fn print(&mut self, rows: Vec<Row>) {
        self.emit(std::iter::once(Row::blank()).chain(rows));
    }

    fn emit(&mut self, rows: impl IntoIterator<Item = Row>) {
        self.after_brief_card = false;
        if self.reply.midway() {
            self.held.extend(rows);
        } else {
            self.printer.extend(rows);
        }
    }

    fn print_reply(&mut self, rows: Vec<Row>) {
        self.after_brief_card &= rows.is_empty();
        self.printer.extend(rows);
    }

    fn end_reply(&mut self) {
        let mut rows = self.reply.finish();
        rows.append(&mut self.held);
        self.print_reply(rows);
    }

    fn print_finished_calls(&mut self) {
        let open =
            |item: &Item| matches!(&item.body, ItemBody::Tool(call) if call.result.is_none());
        self.print_calls(self.calls.iter().position(open).unwrap_or(self.calls.len()));
    }

    fn print_calls(&mut self, number: usize) {
        for item in self.calls.drain(..number).collect::<Vec<_>>() {
            let rows = self.card(&item, "○");
            self.progress.remove(&item.seq);
            if rows.is_empty() {
                continue;
            }
            let brief = rows.len() == 1;
            let gap = (!(brief && self.after_brief_card)).then(Row::blank);
            self.emit(gap.into_iter().chain(rows));
            self.after_brief_card = brief;
            self.remember(Detail::Call(item.seq));
        }
    }

    fn card(&self, item: &Item, spinner: &str) -> Vec<Row> {
        let ItemBody::Tool(call) = &item.body else { return Vec::new() };
        match &call.result {
            // The plan itself is an item.
            Some(result) if call.tool == "plan" && result.status == ToolStatus::Ok => Vec::new(),
            Some(result) => cards::finished(call, result),
            None => {
                let progress = self.progress.get(&call.call_id).map_or("", String::as_str);
                cards::running(call, progress, spinner)
            }
        }
    }

    fn keep(&mut self, title: &str, text: &str) {
        if !text.trim().is_empty() {
            self.remember(Detail::Text { title: title.into(), text: text.into() });
        }
    }

    fn remember(&mut self, detail: Detail) {
        if self.details.len() == MAX_DETAILS {
            self.details.pop_front();
        }
        self.details.push_back(detail);
    }

    pub fn agent_progress(&self, session_id: &str) -> Option<&String> {
        self.progress.get(self.agents.get(session_id)?)
    }

    pub fn is_thinking(&self) -> bool {
        self.reply.text.is_empty() && !self.reply.thinking.is_empty()
    }

    /// The lines that have become final since the last call.
    pub fn take_printed(&mut self, width: usize) -> Vec<Line> {
        let rows = self.reply.advance();
        self.print_reply(rows);
        self.printer.take(width)
    }

    /// The end of what is still changing, without the call that an approval shows.
    pub fn live(
        &self,
        Size { width, height }: Size,
        spinner: &str,
        asked: Option<u64>,
    ) -> Vec<Line> {
        let mut rows = self.reply.live_rows();
        if self.is_thinking() {
            let style = DIM.add_modifier(Modifier::ITALIC);
            let recent = recent_lines(&self.reply.thinking).lines().filter(|text| !text.is_empty());
            let recent: Vec<Row> =
                recent.map(|text| Row::words(span(text, style)).indented()).collect();
            rows.push(Row::blank());
            rows.extend(tail(recent.iter(), width, THINKING_LINES).into_iter().map(Row::words));
        }
        rows.extend(self.held.iter().cloned());
        let calls: Vec<&Item> = self.calls.iter().filter(|call| Some(call.seq) != asked).collect();
        rows.extend((!calls.is_empty() && !self.after_brief_card).then(Row::blank));
        rows.extend(calls.iter().take(MAX_LIVE_CALLS).flat_map(|call| self.card(call, spinner)));
        if let others @ 1.. = calls.len().saturating_sub(MAX_LIVE_CALLS) {
            rows.push(Row::words(span(format!("… {}", count(others, "more call")), DIM)));
        }
        tail(self.printer.queue.iter().chain(&rows), width, height)
    }
}

/// The end of a text, from a start that moves rarely, so that its wrapping holds still.
fn recent_lines(text: &str) -> &str {
    last_bytes(text, RECENT_BYTES + text.len() % RECENT_BYTES)
}

fn last_bytes(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}
