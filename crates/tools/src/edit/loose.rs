//! Matches whole lines whatever their indentation, and indents the new lines as the file does.

use std::collections::HashMap;

use similar::{DiffOp, DiffTag};

use super::{Found, first_occurrences};
use crate::diff::diff_lines;
use crate::text::count_breaks;

/// Spaces to a tab, where the matched lines do not show it.
const USUAL_TAB: usize = 4;

/// The index of the first line of each place where `old` matches but for space around its lines.
pub(super) fn matching_lines(text: &str, old: &str) -> Vec<usize> {
    fn bare(text: &str) -> String {
        text.lines().fold("\n".to_owned(), |bare, line| bare + line.trim() + "\n")
    }
    if old.trim().is_empty() {
        return Vec::new();
    }
    let text = bare(text);
    let starts = first_occurrences(&text, &bare(old));
    starts.into_iter().map(|start| count_breaks(&text.as_bytes()[..start])).collect()
}

/// The replacement for the match that starts at the line with index `first`.
pub(super) fn adapt<'a>(text: &'a str, first: usize, old: &str, new: &str) -> Found<'a> {
    let old_lines: Vec<_> = old.split_terminator('\n').collect();
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(first).map(str::len).sum();
    let length: usize = lines.take(old_lines.len()).map(str::len).sum();
    let matched = &text[start..start + length];
    let real_lines: Vec<_> = matched.split_terminator('\n').collect();

    let new_lines: Vec<_> = new.split_terminator('\n').collect();
    let mut indents = Indents::new(&old_lines, &real_lines, text);
    let mut adapted = Vec::new();
    for (tag, from, to) in diff_lines(&old_lines, &new_lines).iter().map(DiffOp::as_tag_tuple) {
        for step in 0..from.len().max(to.len()) {
            let replaced = from.clone().nth(step);
            if let Some(index) = replaced {
                indents.pass(old_lines[index], real_lines[index]);
            }
            match (to.clone().nth(step), replaced) {
                (Some(_), Some(index)) if tag == DiffTag::Equal => {
                    adapted.push(real_lines[index].to_owned());
                }
                (Some(index), _) => adapted.push(indents.apply(new_lines[index])),
                (None, _) => {}
            }
        }
    }

    let mut adapted = adapted.join("\n");
    let takes_break = old.ends_with('\n') && matched.ends_with('\n');
    // Where `old` names a last line break that the file lacks, the file goes on lacking it.
    if new.ends_with('\n') && (takes_break || !old.ends_with('\n')) {
        adapted.push('\n');
    }
    let old = if takes_break { matched } else { matched.strip_suffix('\n').unwrap_or(matched) };
    Found { starts: vec![start], old, new: adapted.into(), exact: false }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Translates the model's indentation into the file's.
struct Indents<'a> {
    /// The file's indent for each of the model's, from the nearest matched line that has it.
    known: HashMap<&'a str, &'a str>,
    /// The model's indent and the file's on the nearest matched line.
    anchor: (&'a str, &'a str),
    /// This many of the model's indent characters make that many of the file's.
    scale: (usize, usize),
    fill: &'static str,
}

impl<'a> Indents<'a> {
    fn new(old: &[&'a str], real: &[&'a str], text: &str) -> Self {
        let pairs: Vec<_> = (old.iter().zip(real))
            .filter(|(old, _)| !old.trim().is_empty())
            .map(|(old, real)| (indent(old), indent(real)))
            .collect();
        let sample = real.iter().copied().chain(text.lines()).map(indent).find(|i| !i.is_empty());
        let file_tabs = sample.is_some_and(|indent| indent.starts_with('\t'));
        let model_tabs = pairs.iter().any(|(old, _)| old.starts_with('\t'));
        // Searched from the end, since models often drop the indent of their first line only.
        let step = pairs.windows(2).rev().find_map(|pair| {
            let model = pair[0].0.len().abs_diff(pair[1].0.len());
            let file = pair[0].1.len().abs_diff(pair[1].1.len());
            (model > 0 && file > 0).then_some((model, file))
        });
        let scale = step.unwrap_or(match (model_tabs, file_tabs) {
            (false, true) => (USUAL_TAB, 1),
            (true, false) => (1, USUAL_TAB),
            _ => (1, 1),
        });
        Self {
            known: pairs.iter().rev().copied().collect(),
            anchor: pairs.first().copied().unwrap_or_default(),
            scale,
            fill: if file_tabs { "\t" } else { " " },
        }
    }

    fn pass(&mut self, old: &'a str, real: &'a str) {
        if !old.trim().is_empty() {
            self.anchor = (indent(old), indent(real));
            self.known.insert(self.anchor.0, self.anchor.1);
        }
    }

    fn apply(&self, line: &str) -> String {
        let (own, content) = line.split_at(indent(line).len());
        if content.is_empty() {
            return String::new();
        }
        if let Some(real) = self.known.get(own) {
            return format!("{real}{content}");
        }
        let (old, real) = self.anchor;
        let (model, file) =
            if own.starts_with('\t') && self.fill == "\t" { (1, 1) } else { self.scale };
        let shift = (own.len().abs_diff(old.len()) * file).div_ceil(model);
        if own.len() > old.len() {
            format!("{real}{}{content}", self.fill.repeat(shift))
        } else {
            format!("{}{content}", &real[..real.len().saturating_sub(shift)])
        }
    }
}
