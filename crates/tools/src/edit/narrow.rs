//! Narrows a replacement to what differs, so that the context in it keeps its own bytes: its line
//! endings, and characters that the model saw only as U+FFFD.

use std::ops::Range;

use similar::{DiffOp, DiffTag};

use crate::diff::diff_lines;
use crate::text::Splice;

/// The splices, in order, that turn `old` into `new`.
pub(super) fn differences<'a>(old: &str, new: &'a str) -> Vec<Splice<'a>> {
    let (old_lines, old_starts) = lines(old);
    let (new_lines, new_starts) = lines(new);
    let mut splices = Vec::new();
    let mut replace = |from: Range<usize>, to: Range<usize>| {
        let start = old_starts[from.start];
        let from = &old[start..old_starts[from.end]];
        splices.extend(trimmed(start, from, &new[new_starts[to.start]..new_starts[to.end]]));
    };
    // Positions come from the lengths alone, so the splices are sure to be in order.
    let (mut old_at, mut new_at) = (0, 0);
    for (tag, from, to) in diff_lines(&old_lines, &new_lines).iter().map(DiffOp::as_tag_tuple) {
        if tag != DiffTag::Equal {
            let paired = from.len().min(to.len()).saturating_sub(1);
            (0..paired)
                .for_each(|n| replace(old_at + n..old_at + n + 1, new_at + n..new_at + n + 1));
            replace(old_at + paired..old_at + from.len(), new_at + paired..new_at + to.len());
        }
        old_at += from.len();
        new_at += to.len();
    }
    splices
}

/// The lines, and the offset of each and of the end.
fn lines(text: &str) -> (Vec<&str>, Vec<usize>) {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut starts = vec![0];
    lines.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
    (lines, starts)
}

fn trimmed<'a>(start: usize, old: &str, new: &'a str) -> Option<Splice<'a>> {
    fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let head = shared(old.chars(), new.chars());
    let tail = shared(old[head..].chars().rev(), new[head..].chars().rev());
    let range = start + head..start + old.len() - tail;
    (old != new).then(|| Splice { range, text: &new[head..new.len() - tail] })
}
