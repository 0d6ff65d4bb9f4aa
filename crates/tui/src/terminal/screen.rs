//! Turns frames into escape sequences.
//!
//! Finished lines are printed once and then belong to the terminal. Below them is the live region,
//! which is redrawn with relative moves only, so the terminal is never asked where its cursor is.

use std::fmt::Write;

use ratatui_core::style::{Color, Modifier};

use crate::view::wrap::{Break, head, trim_end, wrap};
use crate::view::{Line, PLAIN, Panel};

/// Hold the picture and hide the cursor, so that half a frame is never seen.
const BEGIN: &str = "\x1b[?2026h\x1b[?25l";
const END: &str = "\x1b[?2026l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";
const ERASE_LINE: &str = "\r\x1b[2K";
/// Erasing from the first column of the first row would make tmux copy the screen to its history.
const ERASE_DOWN: &str = "\r\x1b[2K\x1b[C\x1b[J\r";

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

#[derive(Default)]
pub struct Frame {
    /// Goes to the scrollback.
    pub printed: Vec<Line>,
    pub live: Panel,
    /// Draw on the alternate screen.
    pub full_screen: bool,
}

#[derive(Default)]
pub struct Screen {
    colour: bool,
    size: Size,
    shown: Vec<Line>,
    caret: Option<(usize, usize)>,
    /// Of the terminal's cursor, from the top of the live region.
    row: usize,
    full_screen: bool,
}

impl Screen {
    pub fn new(colour: bool) -> Self {
        Self { colour, ..Self::default() }
    }

    /// Empty when the frame is already on the screen.
    pub fn draw(&mut self, frame: Frame, size: Size) -> String {
        let Frame { printed, mut live, full_screen } = frame;
        live.fit(size.height);
        for line in &mut live.lines {
            trim_end(line);
            if line.width() > size.width {
                *line = head(line, size.width);
            }
        }
        let afresh = size != self.size || full_screen != self.full_screen || !printed.is_empty();
        if !afresh && live.lines == self.shown && live.caret == self.caret {
            return String::new();
        }
        let mut out = String::from(BEGIN);
        if afresh {
            self.erase(&mut out, size, full_screen);
        }
        for mut line in printed {
            trim_end(&mut line);
            self.encode(&mut out, &line);
            out.push_str("\r\n");
        }
        // A terminal that measures an emoji otherwise must not gain a row by wrapping.
        out.push_str(WRAP_OFF);
        self.redraw(&mut out, live);
        out + WRAP_ON + END
    }

    /// Removes the live region, and leaves the cursor where it began.
    pub fn vacate(&mut self, size: Size) -> String {
        let mut out = String::new();
        self.erase(&mut out, size, false);
        out + SHOW_CURSOR
    }

    /// Something else has written to the terminal, so the next frame starts at its cursor.
    pub fn forget(&mut self) {
        *self = Self { full_screen: self.full_screen, ..Self::new(self.colour) };
    }

    fn erase(&mut self, out: &mut String, size: Size, full_screen: bool) {
        if !self.full_screen {
            self.row = self.row_after_reflow(size.width);
            self.go_to(out, 0);
            out.push_str(ERASE_DOWN);
        }
        out.push_str(match (self.full_screen, full_screen) {
            (false, true) => "\x1b[?1049h\x1b[H\x1b[J",
            (true, true) => "\x1b[H\x1b[J",
            (true, false) => "\x1b[?1049l",
            (false, false) => "",
        });
        *self = Self { size, full_screen, ..Self::new(self.colour) };
    }

    /// A terminal that narrows breaks the lines that it shows, which moves the cursor down.
    fn row_after_reflow(&self, width: usize) -> usize {
        if width >= self.size.width {
            return self.row;
        }
        let rows = |line: &Line| wrap(line, width, Break::AtEdge).len();
        let above: usize = self.shown.iter().take(self.row).map(rows).sum();
        let to_caret = self.caret.map(|(row, column)| head(&self.shown[row], column + 1));
        above + to_caret.map_or(0, |line| rows(&line) - 1)
    }

    fn redraw(&mut self, out: &mut String, live: Panel) {
        for (row, line) in live.lines.iter().enumerate() {
            if self.shown.get(row) != Some(line) {
                self.go_to(out, row);
                out.push_str(ERASE_LINE);
                self.encode(out, line);
            }
        }
        if live.lines.len() < self.shown.len() {
            self.go_to(out, live.lines.len());
            out.push_str(ERASE_DOWN);
        }
        let (row, column) = live.caret.unwrap_or_default();
        self.go_to(out, row);
        out.push('\r');
        if live.caret.is_some() {
            // Writing the text again puts the cursor after it, however wide this terminal draws it.
            let before = head(&live.lines[row], column);
            self.encode(out, &before);
            if let blanks @ 1.. = column.saturating_sub(before.width()) {
                let _ = write!(out, "\x1b[{blanks}C");
            }
            out.push_str(SHOW_CURSOR);
        }
        (self.shown, self.caret) = (live.lines, live.caret);
    }

    fn go_to(&mut self, out: &mut String, row: usize) {
        if row < self.row {
            let _ = write!(out, "\x1b[{}A", self.row - row);
        } else {
            out.push_str(&"\n".repeat(row - self.row));
        }
        self.row = row;
    }

    fn encode(&self, out: &mut String, line: &Line) {
        const MODIFIERS: [(Modifier, &str); 5] = [
            (Modifier::BOLD, ";1"),
            (Modifier::DIM, ";2"),
            (Modifier::ITALIC, ";3"),
            (Modifier::UNDERLINED, ";4"),
            (Modifier::CROSSED_OUT, ";9"),
        ];
        let mut current = PLAIN;
        for span in line {
            if span.style != current {
                current = span.style;
                out.push_str("\x1b[0");
                let set = MODIFIERS.iter().filter(|(flag, _)| current.add_modifier.contains(*flag));
                out.extend(set.map(|(_, code)| *code));
                out.push_str(match current.fg.filter(|_| self.colour) {
                    Some(Color::Red) => ";31m",
                    Some(Color::Green) => ";32m",
                    Some(Color::Yellow) => ";33m",
                    Some(Color::Blue) => ";34m",
                    Some(Color::Magenta) => ";35m",
                    Some(Color::Cyan) => ";36m",
                    _ => "m",
                });
            }
            out.push_str(&span.content);
        }
        if current != PLAIN {
            out.push_str("\x1b[0m");
        }
    }
}
