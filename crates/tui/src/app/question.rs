//! An approval on the screen.
//!
//! The composer stays live beneath it, and text always goes there. Only Enter answers, and only
//! once the question has been up, and the keyboard still, for a moment.

use std::time::{Duration, Instant};

use belay_protocol::{Approval, Decision, Risk};
use ratatui_core::style::Style;

use crate::dialog::{Choice, List};
use crate::terminal::{Key, Size};
use crate::view::{BAD, BOLD, DIM, GOOD, Line, PLAIN, Row, WARN, cards, diff, headline, span};

pub const PAUSE: Duration = Duration::from_millis(500);
/// An Enter that came too early puts the answer off by this, so that a run of them does not get through.
const EXTRA_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Decide(Decision),
    /// Deny, and tell the model what to do instead.
    Explain,
}

const ANSWERS: [(char, &str, Answer); 5] = [
    ('y', "Allow once", Answer::Decide(Decision::Once)),
    ('s', "Allow for this session", Answer::Decide(Decision::Session)),
    ('a', "Always allow", Answer::Decide(Decision::Always)),
    ('n', "Deny", Answer::Decide(Decision::Deny)),
    ('f', "Deny with feedback", Answer::Explain),
];
const DENY: usize = 3;

pub enum Pressed {
    Answered(Answer),
    Handled,
    ForComposer,
}

pub struct Question {
    pub id: u64,
    approval: Approval,
    body: Vec<Row>,
    /// The body was too tall for the live region, and went to the scrollback.
    printed: bool,
    list: List,
    shown_at: Instant,
    pub ready_at: Instant,
    /// Tab moved here from a draft.
    pub focused: bool,
    /// The composer holds only an answer's letter, typed after the pause.
    lettered: bool,
}

impl Question {
    pub fn new(approval: Approval, now: Instant) -> Self {
        let saves = match approval.rules.as_slice() {
            [] => "no rule fits, so only once".into(),
            rules => rules.join(", "),
        };
        let choice = |(letter, label, answer): (char, &str, Answer)| {
            let saving = matches!(answer, Answer::Decide(Decision::Session | Decision::Always));
            Choice::new(format!("{letter}  {label}"), if saving { &saves } else { "" })
        };
        let mut question = Self {
            id: approval.summary.approval_id,
            body: body(&approval),
            approval,
            printed: false,
            list: List::new(ANSWERS.map(choice).into()),
            shown_at: now,
            ready_at: now + PAUSE,
            focused: false,
            lettered: false,
        };
        question.select_default();
        question
    }

    fn select_default(&mut self) {
        self.list.select(if self.approval.summary.risk == Risk::High { DENY } else { 0 });
    }

    /// Starts the pause again, as when something else has had the keyboard.
    pub fn hold(&mut self, now: Instant) {
        if std::mem::take(&mut self.lettered) {
            self.select_default();
        }
        (self.focused, self.ready_at) = (false, now + PAUSE);
    }

    pub fn key(&mut self, key: Key, draft: &str, now: Instant) -> Pressed {
        let ready = now >= self.ready_at;
        let attending = draft.is_empty() || self.focused || self.lettered;
        let lettered = ANSWERS.iter().position(|(letter, ..)| key == Key::Char(*letter));
        match (key, lettered) {
            (Key::Enter, _) if attending && ready => {
                return Pressed::Answered(ANSWERS[self.list.index().unwrap_or(DENY)].2);
            }
            (Key::Enter, _) if attending => self.ready_at = self.ready_at.max(now + EXTRA_PAUSE),
            (Key::Tab, _) if !draft.is_empty() && now >= self.shown_at + PAUSE => {
                self.focused = !self.focused;
            }
            (_, Some(position)) if self.focused => self.list.select(position),
            (_, Some(position)) if draft.is_empty() && ready => {
                self.list.select(position);
                self.lettered = true;
                return Pressed::ForComposer;
            }
            _ if attending && self.list.key(key) => {}
            _ => {
                self.hold(now);
                return Pressed::ForComposer;
            }
        }
        Pressed::Handled
    }

    pub fn call_id(&self) -> Option<u64> {
        self.approval.summary.call_id
    }

    /// True when the composer's text was only the answer's letter.
    pub fn used_draft(&self) -> bool {
        self.lettered
    }

    fn risk(&self) -> (&'static str, Style) {
        match self.approval.summary.risk {
            Risk::Low => ("low risk", GOOD),
            Risk::Medium => ("medium risk", WARN),
            Risk::High => ("high risk", BAD),
        }
    }

    fn framed(&self, row: Row) -> Row {
        row.barred("┃ ", self.risk().1)
    }

    /// The body, for the scrollback, if the question would not fit in `size` with it.
    pub fn overflow(&mut self, size: Size) -> Option<Vec<Row>> {
        let too_tall = |question: &Self| {
            question.body.len() > size.height
                || question.lines(size.width, 1, "").len() > size.height
        };
        if self.printed || !too_tall(self) {
            return None;
        }
        self.printed = true;
        Some(self.body.iter().map(|row| self.framed(row.clone())).collect())
    }

    pub fn lines(&self, width: usize, waiting: usize, hint: &str) -> Vec<Line> {
        let (risk, style) = self.risk();
        let Approval { summary, title, diff, reason, risk_reasons, .. } = &self.approval;
        let mut heading = vec![span(format!("Allow {}", summary.tool), BOLD)];
        heading.extend(diff.as_ref().map(|_| span(format!(" {}", headline(title)), BOLD)));
        heading.extend([span("?", BOLD), span(format!("  {risk}"), style.patch(BOLD))]);
        heading.extend(summary.agent.as_ref().map(|agent| span(format!(" · for {agent}"), DIM)));
        heading.extend((waiting > 1).then(|| span(format!(" · 1 of {waiting}"), DIM)));
        let mut rows = vec![Row::words(heading)];
        if self.printed {
            rows.push(Row::words(span("All of it is printed above.", DIM)));
        } else {
            rows.extend(self.body.iter().cloned());
        }
        rows.extend(Row::prose(reason, DIM));
        let warnings = risk_reasons.iter().filter(|why| !reason.contains(*why));
        rows.extend(warnings.map(|why| Row::from(why.as_str()).marked("! ", style)));
        // The list clips long rules, and nobody should save one unread.
        let rules = self.approval.rules.join(", ");
        let choices = self.list.lines(width.saturating_sub(2), ANSWERS.len());
        let clipped = !choices.iter().any(|line| line.to_string().contains(&rules));
        rows.extend(clipped.then(|| Row::words(span(format!("s and a save {rules}"), DIM))));
        rows.push(Row::blank());
        rows.extend(choices.into_iter().map(Row::clipped));
        rows.push(Row::clipped(span(hint, DIM)));
        let framed = rows.into_iter().flat_map(|row| self.framed(row).lines(width));
        std::iter::once(Line::default()).chain(framed).collect()
    }

    pub fn hint(&self, draft: &str, now: Instant) -> &'static str {
        match (draft.is_empty() || self.focused || self.lettered, now >= self.ready_at) {
            (false, _) => "tab comes here · enter sends what you typed",
            (true, false) => "…",
            (true, true) => "↑↓ or a letter, then enter · esc cancels the turn",
        }
    }
}

fn body(approval: &Approval) -> Vec<Row> {
    let rows = match &approval.diff {
        Some(patch) => diff::render(patch).rows,
        None if approval.input.is_empty() => vec![Row::exact(span(&approval.title, PLAIN))],
        None if approval.summary.tool == "bash" => cards::exact_lines(&approval.input).collect(),
        None => cards::arguments(&approval.input),
    };
    rows.into_iter().map(Row::indented).collect()
}
