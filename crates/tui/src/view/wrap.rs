//! Measures and breaks text in terminal cells.

use std::ops::Range;

use ratatui_core::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{DIM, Line, TAB, span};
use crate::text::harmless_line;

#[derive(Clone, Copy, PartialEq)]
pub enum Break {
    AtWords,
    AtEdge,
}

/// The cells that a text takes once [`span`] has made it harmless.
pub fn cells(text: &str) -> usize {
    graphemes(text).map(|(_, grapheme)| grapheme_cells(grapheme)).sum()
}

/// As `grapheme_indices`, but quick over the ASCII that most text is.
fn graphemes(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end += match text.as_bytes()[start..] {
            [0..0x80, 0..0x80, ..] => 1,
            _ => text[start..].graphemes(true).next()?.len(),
        };
        Some((start, &text[start..end]))
    })
}

fn grapheme_cells(grapheme: &str) -> usize {
    match grapheme.as_bytes() {
        b"\t" => TAB.len(),
        [_] => 1,
        _ => harmless_line(grapheme).width(),
    }
}

/// Splits one line into byte ranges that cover all of it. At words, a range's last space may overhang.
pub fn ranges(text: &str, width: usize, style: Break) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let (mut start, mut used) = (0, 0);
    // The last place where a break would split no word, and the cells before it.
    let mut gap: Option<(usize, usize)> = None;
    let mut may_break = false;
    for (index, grapheme) in graphemes(text) {
        let size = grapheme_cells(grapheme);
        let (space, wide) = (grapheme == " ", size > 1);
        if style == Break::AtWords && (may_break || wide) && used > 0 {
            gap = Some((index, used));
        }
        let room = width + usize::from(space && style == Break::AtWords);
        if used > 0 && used + size > room {
            let (end, before) = gap.take().unwrap_or((index, used));
            ranges.push(start..end);
            (start, used) = (end, used - before);
        }
        used += size;
        may_break = space || wide;
    }
    ranges.push(start..text.len());
    ranges
}

pub fn wrap(line: &Line, width: usize, style: Break) -> Vec<Line> {
    let mut spans = line.spans.iter().map(|span| (span.content.as_ref(), span.style));
    let mut rest = spans.next();
    let mut take = |mut bytes: usize| {
        let mut taken = Line::default();
        while let Some((text, style)) = rest.filter(|_| bytes > 0) {
            let (head, tail) = text.split_at(bytes.min(text.len()));
            taken.push_span(Span::styled(head.to_owned(), style));
            bytes -= head.len();
            rest = if tail.is_empty() { spans.next() } else { Some((tail, style)) };
        }
        taken
    };
    ranges(&line.to_string(), width, style).into_iter().map(|range| take(range.len())).collect()
}

/// As much of a line as fits in `width`.
pub fn head(line: &Line, width: usize) -> Line {
    wrap(line, width, Break::AtEdge).swap_remove(0)
}

/// As [`head`], with a mark where it was cut.
pub fn clip(line: &Line, width: usize) -> Line {
    if line.width() <= width {
        return line.clone();
    }
    let mut clipped = head(line, width.saturating_sub(1));
    clipped.push_span(span("…", DIM));
    clipped
}

pub fn trim_end(line: &mut Line) {
    while let Some(last) = line.spans.last_mut() {
        let kept = last.content.trim_end_matches(' ').len();
        if kept > 0 {
            return last.content.to_mut().truncate(kept);
        }
        line.spans.pop();
    }
}

/// `text`, and spaces up to `width`.
pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(cells(text))))
}
