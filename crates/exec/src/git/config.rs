//! Just enough of git's config format to find paths in it and to keep its harmless lines.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// What `git init`, `git clone` and naming an author write. None of it names a program.
const HARMLESS: [&str; 22] = [
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "core.autocrlf",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "extensions.objectformat",
    "extensions.refstorage",
    "user.name",
    "user.email",
    "init.defaultbranch",
    "commit.gpgsign",
    "pull.rebase",
    "remote.url",
    "remote.fetch",
    "remote.tagopt",
    "branch.remote",
    "branch.merge",
];

enum Line<'a> {
    /// Blank, a comment, or a section's heading alone.
    Inert,
    Setting {
        heading: &'a str,
        key: String,
        value: &'a str,
    },
    /// Anything that git might read differently, such as a continued line.
    Unclear,
}

fn lines(text: &str) -> impl Iterator<Item = (&str, Line<'_>)> {
    let mut section: Option<(&str, &str)> = None;
    text.trim_start_matches('\u{feff}').split_inclusive('\n').map(move |raw| {
        let line = raw.trim_ascii();
        if line.starts_with('[') {
            section = section_name(line).map(|name| (line, name));
            return (raw, if section.is_some() { Line::Inert } else { Line::Unclear });
        }
        if line.is_empty() || line.starts_with(['#', ';']) {
            return (raw, Line::Inert);
        }
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let Some((heading, name)) = section.filter(|_| !line.ends_with('\\')) else {
            return (raw, Line::Unclear);
        };
        let key = format!("{name}.{}", key.trim_ascii()).to_ascii_lowercase();
        (raw, Line::Setting { heading, key, value: unquote(value.trim_ascii()) })
    })
}

/// The name in `[name]` or `[name "subsection"]`, when only a comment follows it.
fn section_name(line: &str) -> Option<&str> {
    let (name, rest) = line[1..].split_at(line[1..].find(|c: char| !c.is_ascii_alphanumeric())?);
    let rest = match rest.trim_ascii_start().strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').filter(|(inside, _)| !inside.contains('\\'))?.1,
        None => rest,
    };
    let after = rest.strip_prefix(']')?.trim_ascii();
    (after.is_empty() || after.starts_with(['#', ';'])).then_some(name)
}

fn unquote(value: &str) -> &str {
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next().unwrap_or(quoted),
        None => value.split(['#', ';']).next().unwrap_or(value).trim_ascii(),
    }
}

/// Each `section.key`, in lower case and without its subsection, and its value.
pub fn settings(text: &str) -> impl Iterator<Item = (String, &str)> {
    lines(text).filter_map(|(_, line)| match line {
        Line::Setting { key, value, .. } => Some((key, value)),
        _ => None,
    })
}

pub fn path(value: &str, base: &Path) -> PathBuf {
    match (value.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(value),
    }
}

/// The lines of `text` that are harmless or were in `before`.
pub fn keep_harmless(text: &str, before: &str) -> String {
    let approved: HashSet<_> = lines(before)
        .filter_map(|(raw, line)| match line {
            Line::Setting { heading, .. } => Some((heading, raw.trim_ascii())),
            _ => None,
        })
        .collect();
    let kept = lines(text).filter(|(raw, line)| match line {
        Line::Inert => true,
        Line::Setting { heading, key, .. } => {
            HARMLESS.contains(&key.as_str()) || approved.contains(&(*heading, raw.trim_ascii()))
        }
        Line::Unclear => false,
    });
    kept.map(|(raw, _)| raw).collect()
}

/// Whether `text` is `before`, but for what git writes as it makes, renames or deletes a branch.
pub fn changes_only_branches(text: &str, before: &str) -> bool {
    let ((new_branches, new_rest), (branches, rest)) =
        (split_branches(text), split_branches(before));
    // Git takes any other name for a path, and would run the hooks of a repository there.
    let is_remote = |name: &str| name == "." || before.contains(&format!("[remote \"{name}\"]"));
    let is_harmless = |line: &str| match line.split_once(" = ") {
        Some(("remote", name)) => is_remote(name),
        Some(("merge", _) | ("rebase", "true")) => true,
        _ => false,
    };
    new_rest == rest && new_branches.iter().all(|line| branches.contains(line) || is_harmless(line))
}

/// The settings of branches, and all the other lines that matter, each with its heading.
fn split_branches(text: &str) -> (HashSet<&str>, Vec<(&str, &str)>) {
    let (mut branches, mut rest) = (HashSet::new(), Vec::new());
    // After a line that is unclear, so is the meaning of every other.
    let mut is_clear = true;
    for (raw, line) in lines(text) {
        match line {
            Line::Inert if is_clear => {}
            Line::Setting { key, .. } if key.starts_with("branch.") && is_clear => {
                branches.insert(raw.trim_ascii());
            }
            Line::Setting { heading, .. } => rest.push((heading, raw)),
            Line::Inert | Line::Unclear => {
                is_clear = false;
                rest.push(("", raw));
            }
        }
    }
    (branches, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_harmless_lines_and_earlier_ones_are_kept() {
        let before = "[alias]\n\tst = status\n";
        let text = "[core]\r\n\tBare = false\r\n\tfsmonitor = x\n[alias]\n st = status\n co = !x\n\
                    [user] name = a\nemail = b\n[user]\nname = a\\\n[core] pager = x\n";
        assert_eq!(
            keep_harmless(text, before),
            "[core]\r\n\tBare = false\r\n[alias]\n st = status\n[user]\n"
        );
    }

    #[test]
    fn a_branch_may_be_renamed_or_track_a_known_remote_and_nothing_else_may_change() {
        let rest = "[core]\n\thooksPath = x\n[remote \"origin\"]\n\turl = u\n";
        let before = format!("{rest}[branch \"a\"]\n\tdescription = mine\n");
        let allowed = |added: &str| changes_only_branches(&format!("{rest}{added}"), &before);
        assert!(allowed("") && allowed("[branch \"b\"]\n\tdescription = mine\n"));
        assert!(allowed("[branch \"b\"]\n\tremote = origin\n\tmerge = refs/heads/b\n"));
        for added in ["remote = sub", "pushRemote = x", "merge = a\\\nb", "[core] pager = x"] {
            assert!(!allowed(&format!("[branch \"b\"]\n{added}\n")), "{added}");
        }
        assert!(!changes_only_branches(&before.replace("\thooksPath = x\n", ""), &before));
    }

    #[test]
    fn settings_are_found_as_people_write_them() {
        let text = "\u{feff}[Core] # mine\r\n  hooksPath=\"my hooks\" ; why\r\n[includeIf \"gitdir:~/a]\"]\npath = x # y";
        let found: Vec<_> = settings(text).collect();
        assert_eq!(found, [("core.hookspath".into(), "my hooks"), ("includeif.path".into(), "x")]);
    }
}
