//! Turns data into styled rows. Nothing here keeps state or touches the terminal.

pub mod cards;
pub mod diff;
pub mod markdown;
mod row;
pub mod status;
mod table;
pub mod wrap;

use ratatui_core::style::{Color, Modifier, Style};
use ratatui_core::text::Span;
pub use row::{Body, Row, tail};

use crate::text::harmless_line;

pub type Line = ratatui_core::text::Line<'static>;

// Only the terminal's own palette and no backgrounds, so that light and dark themes both work.
pub const PLAIN: Style = Style::new();
pub const DIM: Style = PLAIN.add_modifier(Modifier::DIM);
pub const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const CHOSEN: Style = ACCENT.add_modifier(Modifier::BOLD);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const WARN: Style = PLAIN.fg(Color::Yellow);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const SPECIAL: Style = PLAIN.fg(Color::Magenta);

const TAB: &str = "    ";

/// The one way in which text gets on the screen, so all of it is made harmless.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(harmless_line(&text.as_ref().replace('\t', TAB)).into_owned(), style)
}

pub fn line(text: impl AsRef<str>, style: Style) -> Line {
    span(text, style).into()
}

/// Some lines of the live region, and the caret's row and column in them.
#[derive(Default)]
pub struct Panel {
    pub lines: Vec<Line>,
    pub caret: Option<(usize, usize)>,
}

impl Panel {
    pub fn add(&mut self, row: Row, width: usize) {
        self.lines.extend(row.lines(width));
    }

    pub fn append(&mut self, below: Panel) {
        let caret = below.caret.map(|(row, column)| (row + self.lines.len(), column));
        self.caret = caret.or(self.caret);
        self.lines.extend(below.lines);
    }

    /// Drops lines from the top, but never the caret's.
    pub fn fit(&mut self, height: usize) {
        let excess = self.lines.len().saturating_sub(height);
        let dropped = self.caret.map_or(excess, |(row, _)| excess.min(row));
        self.lines.drain(..dropped);
        self.lines.truncate(height);
        self.caret = self.caret.map(|(row, column)| (row - dropped, column));
    }
}

/// The `height` entries around `focus`, out of `total`.
pub fn window(focus: usize, total: usize, height: usize) -> std::ops::Range<usize> {
    let start = focus.saturating_sub(height / 2).min(total.saturating_sub(height));
    start..total.min(start + height)
}

/// The first line of a text, with a mark when there is more.
pub fn headline(text: &str) -> String {
    const MAX_CHARS: usize = 300;
    let text = text.trim();
    let first: String = text.lines().next().unwrap_or_default().chars().take(MAX_CHARS).collect();
    if first.len() < text.len() { first + " …" } else { first }
}
