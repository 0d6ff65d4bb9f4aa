//! A unified diff as numbered, coloured rows.

use ratatui_core::text::Span;

use super::{BAD, DIM, GOOD, PLAIN, Row, span};

pub struct DiffView {
    pub rows: Vec<Row>,
    pub added: u64,
    pub removed: u64,
}

/// The next line number of one side of a hunk, and how many lines it has left.
#[derive(Default)]
struct Side {
    next: u64,
    left: u64,
}

impl Side {
    fn parse(range: &str) -> Option<Self> {
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self { next: start.parse().ok()?, left: length.parse().ok()? })
    }

    fn advance(&mut self) -> u64 {
        self.left = self.left.saturating_sub(1);
        let number = self.next;
        self.next = number.saturating_add(1);
        number
    }
}

fn hunk_header(line: &str) -> Option<(Side, Side)> {
    let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
    Some((Side::parse(old)?, Side::parse(rest.split(' ').next()?)?))
}

pub fn render(patch: &str) -> DiffView {
    const HEADERS: [&str; 4] = ["diff ", "index ", "--- ", "+++ "];
    let mut view = DiffView { rows: Vec::new(), added: 0, removed: 0 };
    let (mut old, mut new) = (Side::default(), Side::default());
    for line in patch.lines() {
        let in_hunk = old.left > 0 || new.left > 0;
        let (number, sign, style) = match line.chars().next() {
            Some('+') if in_hunk => {
                view.added += 1;
                (new.advance(), '+', GOOD)
            }
            Some('-') if in_hunk => {
                view.removed += 1;
                (old.advance(), '-', BAD)
            }
            Some(' ') if in_hunk => {
                old.advance();
                (new.advance(), ' ', PLAIN)
            }
            _ => {
                if let Some(sides) = hunk_header(line) {
                    (old, new) = sides;
                    let later = view.added + view.removed > 0;
                    view.rows.extend(later.then(|| Row::exact(span("   ⋮", DIM))));
                } else if !HEADERS.iter().any(|header| line.starts_with(header)) {
                    view.rows.push(Row::exact(span(line, DIM)));
                }
                continue;
            }
        };
        let text = Row::exact(span(&line[1..], style)).marked(&format!("{sign} "), style);
        view.rows.push(text.marked(&format!("{number:>4} "), DIM));
    }
    view
}

/// ` +3 -1`
pub fn stat(added: u64, removed: u64) -> [Span<'static>; 2] {
    [span(format!(" +{added}"), GOOD), span(format!(" -{removed}"), BAD)]
}
