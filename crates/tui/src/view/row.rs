//! A line of content that has not met the terminal's width yet.

use ratatui_core::style::Style;

use super::table::Table;
use super::wrap::{Break, clip, wrap};
use super::{Line, PLAIN, line, span};

#[derive(Clone)]
pub struct Row {
    /// Goes before the first screen line, and `hang` before the others.
    pub lead: Line,
    pub hang: Line,
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    Words(Line),
    Exact(Line),
    Clipped(Line),
    /// `opens` is the language, on the first line of a block.
    Code {
        text: Line,
        opens: Option<String>,
    },
    Table(Table),
}

impl Row {
    fn new(body: Body) -> Self {
        Self { lead: Line::default(), hang: Line::default(), body }
    }

    pub fn blank() -> Self {
        Self::words(Line::default())
    }

    pub fn words(text: impl Into<Line>) -> Self {
        Self::new(Body::Words(text.into()))
    }

    pub fn exact(text: impl Into<Line>) -> Self {
        Self::new(Body::Exact(text.into()))
    }

    pub fn clipped(text: impl Into<Line>) -> Self {
        Self::new(Body::Clipped(text.into()))
    }

    /// A row for each line of `text`.
    pub fn prose(text: &str, style: Style) -> impl Iterator<Item = Self> {
        text.lines().map(move |text| Self::words(span(text, style)))
    }

    /// Puts a mark before the first screen line, and lines the others up with it.
    pub fn marked(mut self, mark: &str, style: Style) -> Self {
        let mark = span(mark, style);
        self.hang.spans.insert(0, span(" ".repeat(mark.width()), PLAIN));
        self.lead.spans.insert(0, mark);
        self
    }

    /// Puts a bar before every screen line.
    pub fn barred(mut self, bar: &str, style: Style) -> Self {
        self.hang.spans.insert(0, span(bar, style));
        self.lead.spans.insert(0, span(bar, style));
        self
    }

    pub fn indented(self) -> Self {
        self.barred("  ", PLAIN)
    }

    pub fn lines(&self, width: usize) -> Vec<Line> {
        const MIN_ROOM: usize = 4;
        let room = width.saturating_sub(self.lead.width()).max(MIN_ROOM);
        self.prefixed(match &self.body {
            Body::Words(text) => wrap(text, room, Break::AtWords),
            Body::Exact(text) | Body::Code { text, .. } => wrap(text, room, Break::AtEdge),
            Body::Clipped(text) => vec![clip(text, room)],
            Body::Table(table) => table.lines(room),
        })
    }

    /// As `lines`, but code is left for the terminal to wrap, so that a copy of it has no added breaks.
    pub fn printed(&self, width: usize) -> Vec<Line> {
        match &self.body {
            Body::Code { text, .. } => self.prefixed(vec![text.clone()]),
            _ => self.lines(width),
        }
    }

    fn prefixed(&self, lines: Vec<Line>) -> Vec<Line> {
        let prefixes = std::iter::once(&self.lead).chain(std::iter::repeat(&self.hang));
        let join = |(prefix, text): (&Line, Line)| prefix.iter().cloned().chain(text).collect();
        prefixes.zip(lines).map(join).collect()
    }
}

/// The last `height` screen lines. Earlier rows are not laid out.
pub fn tail<'a>(
    rows: impl DoubleEndedIterator<Item = &'a Row>,
    width: usize,
    height: usize,
) -> Vec<Line> {
    let backwards = rows.rev().flat_map(|row| row.lines(width).into_iter().rev());
    let mut lines: Vec<Line> = backwards.take(height).collect();
    lines.reverse();
    lines
}

impl From<&str> for Row {
    fn from(text: &str) -> Self {
        Self::words(line(text, PLAIN))
    }
}
