//! Keeps the first results by path, whatever order the threads find them in, and reports them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::contents::Pattern;
use crate::text::counted;
use crate::workspace::one_line;

pub(super) const MAX_LINES: usize = 200;
pub(super) const MAX_BYTES: usize = 30_000;
/// When not all matches fit, each file that is shown gets at least this many.
const MIN_LINES_PER_FILE: usize = 5;
const MAX_WITHHELD_NAMES: usize = 5;

/// One file's matches: all counted, the first ones kept with their line numbers.
#[derive(Default)]
pub(super) struct Hits {
    pub count: usize,
    pub lines: Vec<(u64, String)>,
}

#[derive(Default)]
pub(super) struct Findings {
    first: BTreeMap<PathBuf, Hits>,
    files: usize,
    lines: usize,
    first_withheld: BTreeSet<PathBuf>,
    withheld: usize,
    pub unreadable: usize,
}

impl Findings {
    pub fn add(&mut self, name: &Path, hits: Hits) {
        self.files += 1;
        self.lines += hits.count;
        if self.first.len() == MAX_LINES {
            if self.first.last_key_value().is_some_and(|(last, _)| last.as_path() < name) {
                return;
            }
            self.first.pop_last();
        }
        self.first.insert(name.to_owned(), hits);
    }

    pub fn withhold(&mut self, name: &Path) {
        self.withheld += 1;
        self.first_withheld.insert(name.to_owned());
        if self.first_withheld.len() > MAX_WITHHELD_NAMES {
            self.first_withheld.pop_last();
        }
    }

    pub fn report(&self, pattern: Option<&Pattern>, glob_took_nothing: bool) -> String {
        let rows: Box<dyn Iterator<Item = String>> = match pattern {
            Some(_) => Box::new(self.matching_lines()),
            None => Box::new(self.first.keys().map(|name| one_line(name))),
        };
        let mut text = String::new();
        let mut shown = 0;
        for row in rows.take(MAX_LINES) {
            if text.len() + row.len() >= MAX_BYTES {
                break;
            }
            let _ = writeln!(text, "{row}");
            shown += 1;
        }
        if self.files == 0 {
            text += if glob_took_nothing { "No file matches the glob." } else { "No matches." };
            text += " To search an ignored file or folder, give it as `path`.\n";
        }
        for note in self.notes(pattern, shown) {
            let _ = writeln!(text, "[{note}]");
        }
        text
    }

    /// One file with very many matches must not crowd out the others.
    fn matching_lines(&self) -> impl Iterator<Item = String> {
        let fits = |share: usize| {
            self.first.values().map(|hits| hits.count.min(share)).sum::<usize>() <= MAX_LINES
        };
        let share = (MIN_LINES_PER_FILE..=MAX_LINES).rev().find(|&share| fits(share));
        self.first.iter().flat_map(move |(name, hits)| {
            let name = one_line(name);
            let lines = hits.lines.iter().take(share.unwrap_or(MIN_LINES_PER_FILE));
            lines.map(move |(number, line)| format!("{name}:{number}:{line}"))
        })
    }

    fn notes(&self, pattern: Option<&Pattern>, shown: usize) -> Vec<String> {
        let mut notes = Vec::new();
        let files = counted(self.files, "file");
        if pattern.is_none() && shown < self.files {
            notes.push(format!("Showing {shown} of {files}. Narrow the glob or path."));
        } else if shown < self.lines {
            notes.push(format!(
                "Showing {shown} of {} matching lines in {files}. Narrow the pattern, glob or path.",
                self.lines
            ));
        }
        if let Some(why) = pattern.and_then(|pattern| pattern.not_a_regex.as_ref()) {
            notes
                .push(format!("Searched for as plain text, since it is not a valid regex: {why}."));
        }
        if self.withheld > 0 {
            let names: Vec<_> = self.first_withheld.iter().map(|name| one_line(name)).collect();
            let more = if self.withheld > names.len() { ", …" } else { "" };
            let files = counted(self.withheld, "secret or protected file");
            notes.push(format!("Left out the contents of {files}: {}{more}", names.join(", ")));
        }
        if self.unreadable > 0 {
            notes
                .push(format!("Could not search {}.", counted(self.unreadable, "unreadable path")));
        }
        notes
    }
}
