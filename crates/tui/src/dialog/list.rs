//! A list to choose from, which a query can narrow.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::terminal::Key;
use crate::view::wrap::{cells, clip, pad, trim_end};
use crate::view::{CHOSEN, DIM, Line, PLAIN, headline, line, span, window};

#[derive(Clone)]
pub struct Choice {
    pub label: String,
    pub detail: String,
}

impl Choice {
    pub fn new(label: impl AsRef<str>, detail: impl AsRef<str>) -> Self {
        Self { label: headline(label.as_ref()), detail: headline(detail.as_ref()) }
    }
}

/// The indices of the texts that match, best first, and in their own order among equals.
pub fn best_matches(query: &str, texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<usize> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
    let mut scored = Vec::new();
    for (index, text) in texts.enumerate() {
        let score = pattern.score(Utf32Str::new(text.as_ref(), &mut buffer), &mut matcher);
        scored.extend(score.map(|score| (text.as_ref() != query, std::cmp::Reverse(score), index)));
    }
    scored.sort_unstable();
    scored.into_iter().map(|(_, _, index)| index).collect()
}

pub struct List {
    choices: Vec<Choice>,
    /// How many of `choices` a query can hide.
    listed: usize,
    /// Indices of `choices`.
    shown: Vec<usize>,
    /// An index of `shown`.
    cursor: usize,
}

impl List {
    pub fn new(choices: Vec<Choice>) -> Self {
        Self { shown: (0..choices.len()).collect(), listed: choices.len(), choices, cursor: 0 }
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn index(&self) -> Option<usize> {
        self.shown.get(self.cursor).copied()
    }

    pub fn current(&self) -> Option<&Choice> {
        self.index().map(|index| &self.choices[index])
    }

    pub fn select(&mut self, position: usize) {
        self.cursor = position.min(self.len().saturating_sub(1));
    }

    /// Adds a last choice, which every query keeps.
    pub fn add_other(&mut self, label: &str) {
        self.shown.push(self.choices.len());
        self.choices.push(Choice::new(label, ""));
    }

    pub fn filter(&mut self, query: &str) {
        let listed = self.choices[..self.listed].iter();
        let texts = listed.map(|choice| format!("{} {}", choice.label, choice.detail));
        (self.shown, self.cursor) = (best_matches(query, texts), 0);
        self.shown.extend(self.listed..self.choices.len());
    }

    /// True when the key was one that moves the cursor.
    pub fn key(&mut self, key: Key) -> bool {
        let step = match key {
            Key::Up => -1,
            Key::Down => 1,
            Key::PageUp => -8,
            Key::PageDown => 8,
            _ => return false,
        };
        self.select(self.cursor.saturating_add_signed(step));
        true
    }

    pub fn lines(&self, width: usize, height: usize) -> Vec<Line> {
        let visible = window(self.cursor, self.len(), height.max(1));
        let widest = |text: fn(&Choice) -> &str| {
            let choices = self.shown[visible.clone()].iter().map(|index| &self.choices[*index]);
            choices.map(|choice| cells(text(choice))).max().unwrap_or(0)
        };
        let room = width.saturating_sub(4);
        let for_details = widest(|choice| &choice.detail).min(room / 2);
        let column = widest(|choice| &choice.label).min(room - for_details);
        let entry = |position: usize| {
            let choice = &self.choices[self.shown[position]];
            let (mark, style) =
                if position == self.cursor { ("❯ ", CHOSEN) } else { ("  ", PLAIN) };
            let label = clip(&line(&choice.label, PLAIN), column).to_string();
            let label = span(format!("{mark}{}  ", pad(&label, column)), style);
            let mut entry = Line::from(vec![label, span(&choice.detail, DIM)]);
            trim_end(&mut entry);
            clip(&entry, width)
        };
        let mut lines: Vec<Line> = visible.clone().map(entry).collect();
        if visible.len() < self.len() {
            lines.push(line(format!("  {} of {}", self.cursor + 1, self.len()), DIM));
        }
        lines
    }
}
