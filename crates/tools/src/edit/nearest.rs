//! After a failed match, finds the lines that the model probably meant.

use std::collections::HashMap;
use std::fmt::Write;

use super::line_of;
use crate::text::clip;

const CONTEXT_LINES: usize = 2;
const MAX_SHOWN_LINES: usize = 30;
const MAX_LINE_BYTES: usize = 300;
/// A line that occurs more often than this, such as `}`, says nothing about the place.
const MAX_REPEATS: usize = 8;
const MIN_LIKENESS: f64 = 0.25;
/// Shorter text is often in a file by chance.
const MIN_TELLING_BYTES: usize = 12;

pub(super) fn hint(text: &str, old: &str, new: &str) -> String {
    let mut hint = String::new();
    if new.trim().len() >= MIN_TELLING_BYTES
        && let Some(start) = text.find(new)
    {
        let line = line_of(text, start);
        let _ = write!(hint, "`new_text` is already at line {line}, so the edit may be done. ");
    }
    let wanted: Vec<_> = old.lines().map(str::trim).collect();
    let Some(first) = by_shared_lines(text, &wanted).or_else(|| by_likeness(text, &wanted)) else {
        return hint + "Nothing in the file is like it; read the file again";
    };
    // In a long block, the part to show is where it stops matching.
    let agreeing =
        text.lines().skip(first).zip(&wanted).take_while(|(a, b)| a.trim() == **b).count();
    let hidden = agreeing.saturating_sub(MAX_SHOWN_LINES / 2);
    let from = (first + hidden).saturating_sub(CONTEXT_LINES);
    let lines = text.lines().skip(from).take(wanted.len() - hidden + 2 * CONTEXT_LINES);
    hint + "The nearest lines are:\n" + &numbered(lines, from + 1)
}

/// Lines as `read` shows them, up to a bound.
pub(super) fn numbered<'a>(lines: impl Iterator<Item = &'a str>, first: usize) -> String {
    let shown = (first..).zip(lines).take(MAX_SHOWN_LINES);
    shown.map(|(number, line)| format!("{number}\t{}\n", clip(line, MAX_LINE_BYTES))).collect()
}

/// Each line that is also in `wanted` votes, by its length, for where `wanted` would start.
fn by_shared_lines(text: &str, wanted: &[&str]) -> Option<usize> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, line) in
        wanted.iter().enumerate().filter(|(_, l)| l.contains(char::is_alphanumeric))
    {
        places.entry(line).or_default().push(index);
    }
    places.retain(|_, indices| indices.len() <= MAX_REPEATS);
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (number, line) in text.lines().map(str::trim).enumerate() {
        for index in places.get(line).into_iter().flatten() {
            *votes.entry(number.saturating_sub(*index)).or_default() += line.len();
        }
    }
    votes.into_iter().max_by(|a, b| a.1.cmp(&b.1).then(b.0.cmp(&a.0))).map(|(start, _)| start)
}

/// Places `wanted` by the line that has the most pairs of letters in common with its longest one.
fn by_likeness(text: &str, wanted: &[&str]) -> Option<usize> {
    let (index, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    // By table, since `strsim` builds a map for each line and takes seconds over a large file.
    let mut unmatched = vec![0_i16; 1 << 16];
    pairs(longest).for_each(|pair| unmatched[pair] += 1);
    let size = pairs(longest).count();
    let mut likeness = |line: &str| {
        let mut shared = 0;
        for pair in pairs(line) {
            shared += usize::from(unmatched[pair] > 0);
            unmatched[pair] -= 1;
        }
        pairs(line).for_each(|pair| unmatched[pair] += 1);
        (2 * shared) as f64 / (size + pairs(line).count()).max(1) as f64
    };
    let (number, _) = (text.lines().map(|line| likeness(line.trim())).enumerate())
        .filter(|(_, likeness)| *likeness >= MIN_LIKENESS)
        .min_by(|a, b| b.1.total_cmp(&a.1))?;
    Some(number.saturating_sub(index))
}

fn pairs(line: &str) -> impl Iterator<Item = usize> {
    let bytes = &line.as_bytes()[..line.len().min(MAX_LINE_BYTES)];
    bytes.windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
}
