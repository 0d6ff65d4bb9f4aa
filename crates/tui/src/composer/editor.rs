//! Editable text with a caret that moves by what a person sees as one character.

use std::collections::VecDeque;
use std::ops::Range;

use ratatui_core::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use crate::terminal::Key;
use crate::view::wrap::{Break, cells, ranges};
use crate::view::{DIM, Line, PLAIN, Panel, span, window};

const MAX_UNDOS: usize = 200;
/// The prompt mark, and a cell for the caret after a full line.
const MARGIN: usize = 3;
/// Text is laid out in steps of this, and no further than two of them from the caret.
const LAYOUT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Editor {
    text: String,
    caret: usize,
    killed: String,
    /// Each is a range of today's text, and what it held before.
    undos: VecDeque<(Range<usize>, String)>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_caret(&self) -> &str {
        &self.text[..self.caret]
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.caret..self.caret, text);
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        let old = self.text[range.clone()].to_owned();
        self.caret = range.start + text.len();
        self.text.replace_range(range.clone(), text);
        let in_a_word = old.is_empty() && text.chars().count() == 1 && !text.trim().is_empty();
        match self.undos.back_mut() {
            Some((typed, was)) if in_a_word && was.is_empty() && typed.end == range.start => {
                typed.end = self.caret;
            }
            _ if old.is_empty() && text.is_empty() => {}
            _ => self.undos.push_back((range.start..self.caret, old)),
        }
        if self.undos.len() > MAX_UNDOS {
            self.undos.pop_front();
        }
    }

    /// Keys that are not for editing are ignored.
    pub fn key(&mut self, key: Key) {
        let line = || self.line_around(self.caret);
        match key {
            Key::Char(c) => self.insert(c.encode_utf8(&mut [0; 4])),
            Key::Left => self.caret = self.previous(),
            Key::Right => self.caret = self.next(),
            Key::Home => self.caret = line().start,
            Key::End => self.caret = line().end,
            Key::PageUp | Key::Alt('<') => self.caret = 0,
            Key::PageDown | Key::Alt('>') => self.caret = self.text.len(),
            Key::Alt('b') => self.caret = self.word_start(is_word),
            Key::Alt('f') => self.caret = self.word_end(),
            Key::Backspace => self.replace(self.previous()..self.caret, ""),
            Key::Delete | Key::Ctrl('d') => self.replace(self.caret..self.next(), ""),
            Key::Ctrl('w') => self.kill(self.word_start(|g| !g.trim().is_empty())..self.caret),
            Key::Alt('\x7f') => self.kill(self.word_start(is_word)..self.caret),
            Key::Alt('d') => self.kill(self.caret..self.word_end()),
            Key::Ctrl('u') => self.kill(line().start.min(self.previous())..self.caret),
            Key::Ctrl('k') => self.kill(self.caret..line().end.max(self.next())),
            Key::Ctrl('y') => self.insert(&self.killed.clone()),
            Key::Ctrl('_') => self.undo(),
            _ => {}
        }
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.killed = self.text[range.clone()].to_owned();
            self.replace(range, "");
        }
    }

    fn undo(&mut self) {
        if let Some((range, old)) = self.undos.pop_back() {
            self.caret = range.start + old.len();
            self.text.replace_range(range, &old);
        }
    }

    fn previous(&self) -> usize {
        self.caret - self.before_caret().graphemes(true).next_back().map_or(0, str::len)
    }

    fn next(&self) -> usize {
        self.caret + self.text[self.caret..].graphemes(true).next().map_or(0, str::len)
    }

    fn word_start(&self, in_word: fn(&str) -> bool) -> usize {
        let backwards = self.before_caret().grapheme_indices(true).rev();
        let word = backwards.skip_while(|(_, g)| !in_word(g)).take_while(|(_, g)| in_word(g));
        word.last().map_or(0, |(index, _)| index)
    }

    fn word_end(&self) -> usize {
        let onwards = self.text[self.caret..].grapheme_indices(true);
        let after = onwards.skip_while(|(_, g)| !is_word(g)).find(|(_, g)| !is_word(g));
        after.map_or(self.text.len(), |(index, _)| self.caret + index)
    }

    fn line_around(&self, at: usize) -> Range<usize> {
        let start = self.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        start..self.text[at..].find('\n').map_or(self.text.len(), |length| at + length)
    }

    /// The screen rows of the lines within `reach` of the caret's, and which of them has the caret.
    fn rows(&self, width: usize, reach: usize) -> (Vec<Range<usize>>, usize) {
        let edge = |step: usize| self.text.floor_char_boundary(step * LAYOUT_BYTES);
        let step = self.caret / LAYOUT_BYTES;
        let near = edge(step.saturating_sub(1))..edge(step + 2);
        let above = self.text[near.start..self.caret].rmatch_indices('\n').nth(reach);
        let mut start = near.start + above.map_or(0, |(newline, _)| newline + 1);
        let room = width.saturating_sub(MARGIN).max(2);
        let mut rows = Vec::new();
        for line in self.text[start..near.end].split('\n').take(2 * reach + 1) {
            let pieces = ranges(line, room, Break::AtWords).into_iter();
            rows.extend(pieces.map(|piece| start + piece.start..start + piece.end));
            start += line.len() + 1;
        }
        let caret_row = rows.iter().rposition(|row| row.start <= self.caret).unwrap_or(0);
        (rows, caret_row)
    }

    /// Moves the caret a screen row up (-1) or down (1). False when there is none.
    pub fn step(&mut self, direction: isize, width: usize) -> bool {
        let (rows, row) = self.rows(width, 1);
        let target = row.checked_add_signed(direction).and_then(|row| rows.get(row));
        let Some(target) = target else { return false };
        let mut room = cells(&self.text[rows[row].start..self.caret]);
        // The end of a wrapped row is the start of the next one.
        let wrapped = target.end < self.line_around(target.start).end;
        self.caret = target.start;
        for grapheme in self.text[target.clone()].graphemes(true) {
            let last = wrapped && self.caret + grapheme.len() == target.end;
            let Some(left) = room.checked_sub(cells(grapheme)).filter(|_| !last) else { break };
            (room, self.caret) = (left, self.caret + grapheme.len());
        }
        true
    }

    /// `mark` is two cells wide. Rows beyond `height` are out of view, which the margin shows.
    pub fn view(
        &self,
        mark: Span<'static>,
        placeholder: &str,
        width: usize,
        height: usize,
    ) -> Panel {
        let (rows, caret_row) = self.rows(width, height);
        let shown = window(caret_row, rows.len(), height.max(1));
        let line = |index: usize| {
            let row = rows[index].clone();
            let margin = match () {
                () if row.start == 0 => mark.clone(),
                () if index == shown.start => span("↑ ", DIM),
                () if index + 1 == shown.end && row.end < self.text.len() => span("↓ ", DIM),
                () => span("  ", PLAIN),
            };
            let empty = self.text.is_empty();
            let text = if empty { span(placeholder, DIM) } else { span(&self.text[row], PLAIN) };
            Line::from(vec![margin, text])
        };
        let column = 2 + cells(&self.text[rows[caret_row].start..self.caret]);
        let caret = (caret_row - shown.start, column.min(width.saturating_sub(1)));
        Panel { lines: shown.clone().map(line).collect(), caret: Some(caret) }
    }
}

fn is_word(grapheme: &str) -> bool {
    grapheme.starts_with(|c: char| c.is_alphanumeric() || c == '_')
}
