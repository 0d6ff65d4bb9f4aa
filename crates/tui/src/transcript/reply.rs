//! A reply as it streams. A row is given out once, when no later text can change it.

use belay_protocol::Level;

use crate::view::{Row, cards, markdown};

#[derive(Default)]
pub struct Reply {
    pub thinking: String,
    pub text: String,
    thought_given: bool,
    /// The source of the rows given out. It outlives a reset, after which the same text may come again.
    read: String,
    /// Where the open top-level block starts, and how many of its rows were given out.
    block_start: usize,
    block_rows: usize,
    text_given: bool,
}

impl Reply {
    /// Anything printed now would land inside the reply.
    pub fn midway(&self) -> bool {
        self.text_given
    }

    pub fn reset(&mut self) {
        self.thinking.clear();
        self.text.clear();
    }

    /// The rows that have become final.
    pub fn advance(&mut self) -> Vec<Row> {
        if self.read.starts_with(&self.text) {
            return Vec::new();
        }
        let mut rows = self.begin();
        let end = self.text.rfind('\n').map_or(0, |newline| newline + 1);
        if end > self.read.len() {
            self.read.push_str(&self.text[self.read.len()..end]);
            let rendered = markdown::render(&self.text[self.block_start..end]);
            let (start, rows_before) = rendered.last_block;
            let given = rendered.stable.max(rows_before).max(self.block_rows);
            self.text_given |= given > 0;
            rows.extend(rendered.rows.into_iter().take(given).skip(self.block_rows));
            (self.block_start, self.block_rows) = (self.block_start + start, given - rows_before);
        }
        rows
    }

    /// The rows that may still change. Call `advance` first.
    pub fn open_rows(&self) -> Vec<Row> {
        let source =
            self.text.get(self.block_start..).filter(|_| self.text.len() >= self.read.len());
        let rows = markdown::render(source.unwrap_or_default()).rows;
        rows.into_iter().skip(self.block_rows).collect()
    }

    /// All that is left, and then it is ready for the next reply.
    pub fn finish(&mut self) -> Vec<Row> {
        let mut rows = self.begin();
        rows.extend(self.open_rows());
        *self = Self::default();
        rows
    }

    /// What comes before more text: a word on text that was taken back, and the folded thinking.
    fn begin(&mut self) -> Vec<Row> {
        let mut rows = Vec::new();
        if !self.text.starts_with(&self.read) {
            if self.text_given && !self.text.is_empty() {
                rows.push(Row::blank());
                rows.extend(cards::notice(Level::Info, "The reply broke off, and starts again."));
            }
            let Self { thinking, text, .. } = std::mem::take(self);
            *self = Self { thinking, text, ..Self::default() };
        }
        if !self.thought_given && !self.text_given && !self.thinking.trim().is_empty() {
            self.thought_given = true;
            rows.extend([Row::blank(), cards::thought(&self.thinking)]);
        }
        rows
    }
}
