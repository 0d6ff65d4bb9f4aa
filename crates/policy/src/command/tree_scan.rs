//! Looks for the secret files that a recursive reader would print.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::path::Path;

use super::Line;
use crate::program::Filter;
use crate::{Kind, Paths};

/// For one command line. The walk is breadth-first, since secrets lie near the top.
pub(super) const MAX_ENTRIES: usize = 4000;
/// Enough to show the problem, and more than "always" would save rules for.
const MAX_SECRETS: usize = 10;
/// These hold other people's code, whose test keys are not the user's secrets.
const THIRD_PARTY: [&str; 2] = ["node_modules", ".git"];
const THIRD_PARTY_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

impl<P: Paths> Line<'_, P> {
    /// Adds a finding for each file under `root` that may not be read freely, and says whether
    /// it saw enough of the tree.
    pub(super) fn scan(&mut self, root: &Path, filter: &Filter) -> bool {
        let (mut pending, mut secrets) = (VecDeque::from([root.to_owned()]), 0);
        let mut is_certain = true;
        while let Some(dir) = pending.pop_front() {
            let entries = self.paths.entries(&dir, self.scan_entries_left);
            let is_complete = entries.len() < self.scan_entries_left;
            let is_marker =
                |(name, _): &(_, _)| THIRD_PARTY_MARKERS.iter().any(|marker| name == marker);
            self.scan_entries_left = self.scan_entries_left.saturating_sub(entries.len() + 1);
            if dir != root && entries.iter().any(is_marker) {
                continue;
            }
            for (name, kind) in entries {
                let path = dir.join(&name);
                if filter.skips_hidden && name.as_encoded_bytes().starts_with(b".") {
                    continue;
                }
                is_certain &= kind != Kind::Link || !filter.follows_links;
                if kind == Kind::Dir {
                    if !THIRD_PARTY.iter().any(|skipped| name == *skipped)
                        && !is_listed(&filter.except_dirs, &name)
                    {
                        pending.push_back(path);
                    }
                } else if kind == Kind::File
                    && let Some(finding) = self.policy.withheld(&path, &self.fences, self.paths)
                    && opens(filter, &name)
                {
                    self.add_file_finding(
                        finding
                            .noting("as it searches; exclude that file, or use the `search` tool"),
                    );
                    secrets += 1;
                    if secrets >= MAX_SECRETS {
                        return false;
                    }
                }
            }
            if !is_complete {
                // ripgrep also skips ignored files, so what is left is committed to the project.
                return filter.skips_hidden;
            }
        }
        is_certain
    }
}

fn opens(filter: &Filter, name: &OsStr) -> bool {
    const MAX_GLOBS: usize = 32;
    if filter.only.len() + filter.except.len() > MAX_GLOBS {
        return true;
    }
    let is_picked = filter.only.is_empty()
        || filter.only.iter().any(|glob| matches(glob, name).unwrap_or(true));
    is_picked
        && !filter
            .except
            .iter()
            .any(|glob| !glob.contains('{') && matches(glob, name) == Some(true))
}

fn is_listed(names: &[String], name: &OsStr) -> bool {
    names.iter().any(|listed| name == listed.as_str())
}

fn matches(glob: &str, name: &OsStr) -> Option<bool> {
    Some(crate::glob::parse(glob).ok()?.compile_matcher().is_match(name))
}
