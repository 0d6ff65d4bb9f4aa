//! A reply as it streams. A row is given out once, when no later text can change it.

use belay_protocol::Level;

use super::recent_lines;
use crate::view::{PLAIN, Row, cards, markdown};

/// A block is parsed from its start each time. One of ten times this size gets every tenth frame.
const BYTES_PER_FRAME: usize = 16 << 10;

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
    /// Where the source of the other rows starts.
    open_start: usize,
    frames_skipped: usize,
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
        if self.frames_skipped < (self.read.len() - self.block_start) / BYTES_PER_FRAME {
            self.frames_skipped += 1;
        } else if end > self.read.len() {
            self.read.push_str(&self.text[self.read.len()..end]);
            let rendered = markdown::render(&self.text[self.block_start..end]);
            let (start, rows_before) = rendered.last_block;
            let given = rendered.stable.max(rows_before).max(self.block_rows);
            self.text_given |= given > 0;
            rows.extend(rendered.rows.into_iter().take(given).skip(self.block_rows));
            (self.open_start, self.frames_skipped) = (self.block_start + rendered.stable_bytes, 0);
            (self.block_start, self.block_rows) = (self.block_start + start, given - rows_before);
        }
        rows
    }

    /// What may still change; of a very long block, only the end of its source. Call `advance` first.
    pub fn live_rows(&self) -> Vec<Row> {
        if self.source(self.block_start).len() <= BYTES_PER_FRAME {
            return self.open_rows();
        }
        Row::prose(recent_lines(self.source(self.open_start)), PLAIN).collect()
    }

    fn open_rows(&self) -> Vec<Row> {
        let rows = markdown::render(self.source(self.block_start)).rows;
        rows.into_iter().skip(self.block_rows).collect()
    }

    /// Empty while the text catches up after a reset.
    fn source(&self, start: usize) -> &str {
        self.text.get(start..).filter(|_| self.text.len() >= self.read.len()).unwrap_or_default()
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
