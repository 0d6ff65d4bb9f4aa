//! Just enough of git's config format to find paths in it and to keep its harmless lines.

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
    let approved: std::collections::HashSet<_> = lines(before)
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
    fn settings_are_found_as_people_write_them() {
        let text = "\u{feff}[Core] # mine\r\n  hooksPath=\"my hooks\" ; why\r\n[includeIf \"gitdir:~/a]\"]\npath = x # y";
        let found: Vec<_> = settings(text).collect();
        assert_eq!(found, [("core.hookspath".into(), "my hooks"), ("includeif.path".into(), "x")]);
    }
}
