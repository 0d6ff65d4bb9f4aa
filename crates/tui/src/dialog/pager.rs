//! Reads a long text on the alternate screen.

use crate::terminal::{Key, Size};
use crate::view::wrap::clip;
use crate::view::{CHOSEN, DIM, Line, Panel, Row, headline, line};

/// How the reader left.
#[derive(PartialEq)]
pub enum Exit {
    Close,
    Earlier,
    Later,
}

pub struct Pager {
    title: String,
    rows: Vec<Row>,
    /// Left and Right lead to other pages.
    in_series: bool,
    size: Size,
    lines: Vec<Line>,
    top: usize,
}

impl Pager {
    pub fn new(title: &str, rows: Vec<Row>) -> Self {
        let (size, lines) = Default::default();
        Self { title: headline(title), rows, in_series: false, size, lines, top: 0 }
    }

    pub fn in_series(self) -> Self {
        Self { in_series: true, ..self }
    }

    fn page(&self) -> usize {
        self.size.height.saturating_sub(3).max(1)
    }

    pub fn key(&mut self, key: Key) -> Option<Exit> {
        let page = self.page() as isize;
        let step = match key {
            Key::Esc | Key::Char('q') | Key::Ctrl('c' | 'o') => return Some(Exit::Close),
            Key::Left | Key::Char('h') if self.in_series => return Some(Exit::Earlier),
            Key::Right | Key::Char('l') if self.in_series => return Some(Exit::Later),
            Key::Up | Key::Char('k') => -1,
            Key::Down | Key::Char('j') | Key::Enter => 1,
            Key::PageUp | Key::Char('b') => -page,
            Key::PageDown | Key::Char(' ' | 'f') => page,
            Key::Ctrl('u') => -page / 2,
            Key::Ctrl('d') => page / 2,
            Key::Home | Key::Char('g') => isize::MIN,
            Key::End | Key::Char('G') => isize::MAX,
            _ => 0,
        };
        self.scroll(step);
        None
    }

    fn scroll(&mut self, step: isize) {
        let last_top = self.lines.len().saturating_sub(self.page());
        self.top = self.top.saturating_add_signed(step).min(last_top);
    }

    pub fn view(&mut self, size: Size) -> Panel {
        if size.width != self.size.width {
            self.lines = self.rows.iter().flat_map(|row| row.lines(size.width)).collect();
        }
        self.size = size;
        self.scroll(0);
        let end = self.lines.len().min(self.top + self.page());
        let title = clip(&line(&self.title, CHOSEN), size.width);
        let mut lines = vec![title, line("─".repeat(size.width), DIM)];
        lines.extend_from_slice(&self.lines[self.top..end]);
        lines.resize(self.page() + 2, Line::default());
        let series = if self.in_series { " · ←→ other items" } else { "" };
        let total = self.lines.len();
        lines.push(line(format!("{end}/{total} · ↑↓ scroll{series} · q closes"), DIM));
        Panel { lines, caret: None }
    }
}
