//! Compares two texts by line.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

const CONTEXT_LINES: usize = 3;
/// After this long, and a little more for each line, a diff is still right but not the shortest.
const TIME: Duration = Duration::from_millis(200);
const TIME_PER_LINE: Duration = Duration::from_micros(2);

pub(crate) fn diff_lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let deadline = Instant::now() + TIME + TIME_PER_LINE * (old.len() + new.len()) as u32;
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline))
}

/// The hunks of a unified diff. `similar`'s own hashes every line, and ends one at a lone CR.
pub(crate) fn hunks(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut text = String::new();
    for hunk in similar::group_diff_ops(diff_lines(&old, &new), CONTEXT_LINES) {
        // Only at the top of the file does a hunk start without context.
        let (old_start, new_start) = match hunk[0] {
            DiffOp::Equal { old_index, new_index, .. } => (old_index, new_index),
            _ => (0, 0),
        };
        let from = span(old_start, hunk.iter().map(|op| op.old_range().len()).sum());
        let to = span(new_start, hunk.iter().map(|op| op.new_range().len()).sum());
        let _ = writeln!(text, "@@ -{from} +{to} @@");
        for (tag, gone, come) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                write_lines(&mut text, " ", &old[gone]);
            } else {
                write_lines(&mut text, "-", &old[gone]);
                write_lines(&mut text, "+", &new[come]);
            }
        }
    }
    text
}

fn span(start: usize, lines: usize) -> String {
    match lines {
        0 => format!("{start},0"),
        1 => format!("{}", start + 1),
        _ => format!("{},{lines}", start + 1),
    }
}

fn write_lines(text: &mut String, mark: &str, lines: &[&str]) {
    for line in lines {
        let remark = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        text.extend([mark, line, remark]);
    }
}
