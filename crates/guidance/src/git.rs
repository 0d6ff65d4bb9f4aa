//! What the system prompt says about git, read from files so that it costs no process.

use std::path::{Path, PathBuf};

use crate::text_file;

const MAX_POINTER_BYTES: usize = 4096;

/// The nearest folder, from `dir` upwards, that is a repository, a linked worktree or a submodule.
pub fn repository_root(dir: &Path) -> Option<PathBuf> {
    let is_root = |folder: &&Path| {
        let git = folder.join(".git");
        git.metadata().is_ok_and(|found| found.is_file() || git.join("HEAD").exists())
    };
    dir.ancestors().find(is_root).map(Path::to_owned)
}

/// The branch that is checked out. `None` outside a repository, on a detached head, and where
/// refs are in a reftable.
pub fn git_branch(dir: &Path) -> Option<String> {
    let root = repository_root(dir)?;
    let pointer = |file: &Path, prefix: &str| {
        let text = text_file::read(file, MAX_POINTER_BYTES).ok()?.text;
        Some(text.lines().next()?.strip_prefix(prefix)?.trim().to_owned())
    };
    let mut git = root.join(".git");
    if !git.is_dir() {
        git = root.join(pointer(&git, "gitdir:")?);
    }
    pointer(&git.join("HEAD"), "ref: refs/heads/").filter(|branch| branch != ".invalid")
}
