//! Everything that differs from the last commit.

use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;

use super::{Git, items, paths, text};
use crate::patch::{self, FILE_KIND, LINK_MODE, Side, unquoted};
use crate::path::os;
use crate::{FileDiff, FilePath, Result, Status};

const MAX_UNTRACKED_FILE_BYTES: u64 = 1 << 20;
const MAX_UNTRACKED_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uncommitted {
    /// Tracked files, staged or not.
    pub files: Vec<FileDiff>,
    /// Files that git neither tracks nor ignores. Past 1 MiB each or 16 MiB in all, the patch is empty.
    pub untracked: Vec<FileDiff>,
}

/// How the workspace differs from its repository's last commit. Never writes to `.git`, and runs
/// no program that git's configuration names.
pub fn uncommitted(workspace: &Path) -> Result<Uncommitted> {
    let mut git = Git::at(workspace);
    git.top()?;
    let filters = git.output(["config", "-z", "--name-only", "--get-regexp", r"^filter\."])?.stdout;
    git.settings.extend(items(&filters).map(|key| (os(key).to_owned(), "")));
    let base = match git.commit("HEAD")? {
        Some(commit) => commit,
        None => text(&git.run(["hash-object", "-t", "tree", "--stdin"])?),
    };
    let options = "--patch --binary --find-renames --relative --no-ext-diff --no-textconv \
                   --ignore-submodules=dirty";
    let patch =
        git.run(["diff-index"].into_iter().chain(options.split(' ')).chain([&*base, "--"]))?;

    let mut budget = MAX_UNTRACKED_BYTES;
    let untracked = paths(&git.run(["ls-files", "-z", "--others", "--exclude-standard"])?);
    let untracked = untracked.into_iter().map(|path| {
        let side = read(workspace, &path, &mut budget);
        let file = patch::render(None, side.as_ref());
        file.unwrap_or_else(|| FileDiff { status: Status::Added, ..FileDiff::blank(path) })
    });
    Ok(Uncommitted { files: split(&patch), untracked: untracked.collect() })
}

fn read<'a>(workspace: &Path, path: &'a FilePath, budget: &mut u64) -> Option<Side<'a>> {
    let full = workspace.join(&path.0);
    let meta = fs::symlink_metadata(&full).ok()?;
    if meta.is_symlink() {
        let bytes = fs::read_link(full).ok()?.into_os_string().into_vec();
        return Some(Side { path, mode: LINK_MODE, bytes });
    }
    let is_small = meta.is_file() && meta.len() <= MAX_UNTRACKED_FILE_BYTES;
    *budget = budget.checked_sub(meta.len()).filter(|_| is_small)?;
    Some(Side { path, mode: FILE_KIND | meta.mode() & 0o7777, bytes: fs::read(full).ok()? })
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
    } else if line == b"GIT binary patch" {
        file.binary = true;
    }
}
