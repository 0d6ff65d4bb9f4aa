//! Everything that differs from the last commit.

use std::path::Path;

use bstr::ByteSlice;

use super::{Git, items, paths, text};
use crate::patch::unquoted;
use crate::path::os;
use crate::{FileDiff, FilePath, Result, Status};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uncommitted {
    /// Tracked files, staged or not. Of a binary one, or one over 8 MiB, the patch only says that it differs.
    pub files: Vec<FileDiff>,
    /// Files that git neither tracks nor ignores.
    pub untracked: Vec<FilePath>,
}

/// How the workspace differs from its repository's last commit. Never writes to `.git`, and runs
/// no program that git's configuration names.
pub fn uncommitted(workspace: &Path) -> Result<Uncommitted> {
    let mut git = Git::at(workspace);
    git.top()?;
    let filters = git.output(["config", "-z", "--name-only", "--get-regexp", r"^filter\."])?.stdout;
    git.settings.extend(items(&filters).map(|key| (os(key).to_owned(), "")));
    git.settings.push(("core.bigFileThreshold".into(), "8m"));
    let base = match git.commit("HEAD")? {
        Some(commit) => commit,
        None => text(&git.run(["hash-object", "-t", "tree", "--stdin"])?),
    };
    let options = "--patch --find-renames --relative --no-ext-diff --no-textconv \
                   --ignore-submodules=dirty";
    let patch =
        git.run(["diff-index"].into_iter().chain(options.split(' ')).chain([&*base, "--"]))?;
    let untracked = paths(&git.run(["ls-files", "-z", "--others", "--exclude-standard"])?);
    Ok(Uncommitted { files: split(&patch), untracked })
}

fn split(patch: &[u8]) -> Vec<FileDiff> {
    let (mut files, mut in_hunks) = (Vec::<FileDiff>::new(), false);
    for line in patch.lines_with_terminator() {
        let bare = line.strip_suffix(b"\n").unwrap_or(line);
        if let Some(names) = bare.strip_prefix(b"diff --git ") {
            in_hunks = false;
            // Both names are the same but in a rename, which says them again.
            let second = unquoted(&names[(names.len() / 2 + 1).min(names.len())..]);
            let path = FilePath::from_bytes(second.get(2..).unwrap_or_default());
            // A file that became a link has two sections.
            if files.last().is_none_or(|last| last.path != path) {
                files.push(FileDiff::blank(path));
            }
        }
        let Some(file) = files.last_mut() else { continue };
        file.patch.extend_from_slice(line);
        in_hunks |= bare.starts_with(b"@@ ");
        if in_hunks {
            file.added += u64::from(bare.starts_with(b"+"));
            file.removed += u64::from(bare.starts_with(b"-"));
        } else {
            read_header(file, bare);
        }
    }
    files
}

fn read_header(file: &mut FileDiff, line: &[u8]) {
    let after = |prefix: &str| line.strip_prefix(prefix.as_bytes());
    let mode = || u32::from_str_radix(line.rsplit_str(" ").next()?.to_str().ok()?, 8).ok();
    if after("new file mode ").is_some() {
        file.new_mode = mode();
        file.status = if file.old_mode.is_some() { Status::Modified } else { Status::Added };
    } else if after("deleted file mode ").is_some() {
        (file.old_mode, file.status) = (mode(), Status::Deleted);
    } else if after("old mode ").is_some() {
        file.old_mode = mode();
    } else if after("new mode ").is_some() {
        file.new_mode = mode();
    } else if after("index ").is_some() && mode().is_some() {
        (file.old_mode, file.new_mode) = (mode(), mode());
    } else if let Some(name) = after("rename from ") {
        (file.old_path, file.status) =
            (Some(FilePath::from_bytes(&unquoted(name))), Status::Renamed);
    } else if let Some(name) = after("rename to ") {
        file.path = FilePath::from_bytes(&unquoted(name));
    } else if after("Binary files ").is_some() {
        file.binary = true;
    }
}
