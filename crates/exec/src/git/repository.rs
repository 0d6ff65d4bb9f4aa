//! Where git keeps a work tree's data.

use std::path::{Path, PathBuf};

use super::{config, index};
use crate::files::{entries, is_present, is_real_dir, read_text, unlock_dir};

/// The entries of a git folder that name code to run, or lead to a config that does.
pub const CONTROL_FILES: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];

pub struct Repository {
    pub git_dir: PathBuf,
    /// The same as `git_dir`, except in a linked worktree.
    pub common_dir: PathBuf,
    /// The folder lies in the work tree or points back to it. Otherwise a `.git` file could open
    /// any of the user's repositories for writing.
    pub belongs_here: bool,
}

impl Repository {
    pub fn at(tree: &Path) -> Option<Self> {
        let dot_git = tree.join(".git");
        let git_dir = match read_text(&dot_git) {
            Some(text) => resolve(tree, text.strip_prefix("gitdir:")?)?,
            None => dot_git.canonicalize().ok()?,
        };
        if !is_present(&git_dir.join("HEAD")) {
            return None;
        }
        let follow = |name: &str| resolve(&git_dir, &read_text(&git_dir.join(name))?);
        let common_dir = follow("commondir").unwrap_or_else(|| git_dir.clone());
        let belongs_here = if common_dir != git_dir {
            git_dir.parent() == Some(&common_dir.join("worktrees"))
                && follow("gitdir") == Some(dot_git)
        } else {
            git_dir.starts_with(tree)
                || setting(&git_dir, "core.worktree")
                    .and_then(|path| resolve(&git_dir, &path))
                    .as_deref()
                    == Some(tree)
        };
        Some(Self { git_dir, common_dir, belongs_here })
    }

    /// Submodules, and other repositories that the index lists.
    pub fn nested_work_trees(&self, tree: &Path) -> Vec<PathBuf> {
        let hash_bytes = || match setting(&self.common_dir, "extensions.objectformat").as_deref() {
            Some("sha256") => 32,
            _ => 20,
        };
        index::gitlinks(&self.git_dir, hash_bytes).iter().map(|path| tree.join(path)).collect()
    }
}

fn resolve(base: &Path, written: &str) -> Option<PathBuf> {
    base.join(written.trim()).canonicalize().ok()
}

fn setting(dir: &Path, wanted: &str) -> Option<String> {
    let text = read_text(&dir.join("config"))?;
    config::settings(&text)
        .filter(|(key, _)| key == wanted)
        .last()
        .map(|(_, value)| value.to_owned())
}

/// A git folder and those of its worktrees and submodules. Links are reported, not followed.
pub fn git_dirs(root: &Path, mut on_link: impl FnMut(&Path)) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut pending = vec![(root.to_owned(), true)];
    while let Some((dir, is_git_dir)) = pending.pop() {
        if !is_real_dir(&dir) {
            dir.is_symlink().then(|| on_link(&dir));
            continue;
        }
        unlock_dir(&dir);
        if is_git_dir {
            pending.extend(["modules", "worktrees"].map(|name| (dir.join(name), false)));
            found.push(dir);
        } else {
            // A submodule's name may have slashes, so its folder can be at any depth.
            pending.extend(entries(&dir).map(|entry| {
                unlock_dir(&entry.path());
                (entry.path(), is_present(&entry.path().join("HEAD")))
            }));
        }
    }
    found
}
