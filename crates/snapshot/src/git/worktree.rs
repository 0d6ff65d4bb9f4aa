//! A checkout and branch of its own for one session.

use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::{Git, items, paths, text};
use crate::error::failed;
use crate::path::resolve;
use crate::{Error, FilePath, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    /// The folder that it was made from, in the user's checkout.
    pub repo: PathBuf,
    /// The top of the new checkout.
    pub path: PathBuf,
    pub branch: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The user's checkout already has all the work.
    UpToDate,
    /// The user's checkout is now at this commit.
    Merged { commit: String },
    /// Nothing was merged, since the work collides with commits in these files.
    Conflicts(Vec<FilePath>),
    /// Nothing was merged, since it would overwrite the user's uncommitted changes to these files.
    Blocked(Vec<FilePath>),
}

impl Worktree {
    /// Checks out the last commit of the repository that holds `repo` into `dest`, on a new branch.
    pub fn create(repo: &Path, dest: &Path, branch: &str) -> Result<Self> {
        let tree = Self { repo: resolve(repo), path: resolve(dest), branch: branch.to_owned() };
        let git = Git::at(&tree.repo);
        git.top()?;
        let start = git.commit("HEAD")?.ok_or_else(|| Error::NoCommit(tree.repo.clone()))?;
        git.run(["check-ref-format", "--branch", branch])?;
        let parent = tree.path.parent().unwrap_or(&tree.path);
        let private = DirBuilder::new().recursive(true).mode(0o700).create(parent);
        private.map_err(failed("create", parent))?;
        let args = ["worktree", "add", "--quiet", "-b", branch].map(OsStr::new);
        git.run(args.into_iter().chain([tree.path.as_os_str(), start.as_ref()]))?;
        Ok(tree)
    }

    /// The folder to work in: the counterpart of `repo`, which may be below the top.
    pub fn workspace(&self) -> Result<PathBuf> {
        let top = Git::at(&self.repo).top()?;
        let below = self.repo.strip_prefix(top).unwrap_or(Path::new(""));
        let workspace: PathBuf = self.path.join(below).components().collect();
        std::fs::create_dir_all(&workspace).map_err(failed("create", &workspace))?;
        Ok(workspace)
    }

    /// Whether it has changed or untracked files, or commits that neither the user's checkout nor
    /// any other local branch has.
    fn has_unmerged_work(&self) -> Result<bool> {
        if self.path.exists() && !dirty(&Git::at(&self.path))?.is_empty() {
            return Ok(true);
        }
        let mut args = vec!["rev-list".to_owned(), "--count".to_owned()];
        args.extend(self.tips()?);
        let others = ["--not", "HEAD", &format!("--exclude={}", self.branch), "--branches", "--"];
        args.extend(others.map(str::to_owned));
        Ok(text(&Git::at(&self.repo).run(args)?) != "0")
    }

    /// Commits whatever is uncommitted in the worktree, and says whether there was anything.
    pub fn commit_pending(&self, message: &str) -> Result<bool> {
        if !self.path.exists() {
            return Ok(false);
        }
        let git = committing_in(&self.path);
        git.run(["add", "--all"])?;
        let staged = git.output(["diff", "--cached", "--quiet", "--no-ext-diff"])?.code != Some(0);
        if staged {
            git.run(["commit", "--quiet", "--allow-empty-message", "-m", message])?;
        }
        Ok(staged)
    }

    /// Commits pending work with `message`, and merges it into the user's checkout. That checkout
    /// gets the whole merge or is not touched.
    pub fn merge_back(&self, message: &str) -> Result<Merge> {
        self.commit_pending(message)?;
        let git = committing_in(&Git::at(&self.repo).top()?);
        let ours = git.commit("HEAD")?.ok_or_else(|| Error::NoCommit(self.repo.clone()))?;
        let has = |tip: &str, commit: &str| {
            git.output(["merge-base", "--is-ancestor", commit, tip]).map(|ask| ask.code == Some(0))
        };
        let Some(mut commit) = self.tips()?.pop() else { return Ok(Merge::UpToDate) };
        if has(&ours, &commit)? {
            return Ok(Merge::UpToDate);
        }
        if !has(&commit, &ours)? {
            // This merges in the object store alone.
            let args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
            let merged = git.output(args.into_iter().chain([&*ours, &*commit]))?;
            let mut found = items(&merged.stdout);
            let tree = match (merged.code, found.next()) {
                (Some(0), Some(tree)) => text(tree),
                (Some(1), Some(_)) => {
                    return Ok(Merge::Conflicts(found.map(FilePath::from_bytes).collect()));
                }
                _ => return Err(merged.failure),
            };
            let message = format!("Merge branch '{}'", self.branch);
            let args = ["commit-tree", &tree, "-p", &ours, "-p", &commit, "-m", &message];
            commit = text(&git.run(args)?);
        }
        let args = ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore"];
        let Err(refusal) = git.run(args.into_iter().chain([&*commit])) else {
            return Ok(Merge::Merged { commit });
        };
        let mut blocked =
            paths(&git.run(["diff-tree", "-r", "-z", "--name-only", &ours, &commit])?);
        let dirty: std::collections::HashSet<_> = dirty(&git)?.into_iter().collect();
        blocked.retain(|path| dirty.contains(path));
        if blocked.is_empty() { Err(refusal) } else { Ok(Merge::Blocked(blocked)) }
    }

    /// Removes the checkout and its branch, or fails with [`Error::Unmerged`]. Can be repeated.
    pub fn remove(&self) -> Result<()> {
        if !self.repo.exists() {
            return if self.path.exists() {
                Err(Error::Orphaned(self.path.clone()))
            } else {
                Ok(())
            };
        }
        if self.has_unmerged_work()? {
            return Err(Error::Unmerged { path: self.path.clone(), branch: self.branch.clone() });
        }
        let git = Git::at(&self.repo);
        let removed = git.run(["worktree".as_ref(), "remove".as_ref(), self.path.as_os_str()]);
        if self.path.exists() {
            removed?;
        }
        if self.branch_tip()?.is_some() {
            git.run(["branch", "--quiet", "-D", "--", &self.branch])?;
        }
        Ok(())
    }

    fn branch_tip(&self) -> Result<Option<String>> {
        Git::at(&self.repo).commit(&format!("refs/heads/{}", self.branch))
    }

    /// The branch's commit, then the checkout's, which differ if the agent switched away.
    fn tips(&self) -> Result<Vec<String>> {
        let head = if self.path.exists() { Git::at(&self.path).commit("HEAD")? } else { None };
        Ok(self.branch_tip()?.into_iter().chain(head).collect())
    }
}

fn dirty(git: &Git) -> Result<Vec<FilePath>> {
    let status =
        git.run(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"])?;
    Ok(items(&status).filter_map(|item| item.get(3..)).map(FilePath::from_bytes).collect())
}

/// Git that can commit even if the user never told it who they are.
fn committing_in(dir: &Path) -> Git {
    let mut git = Git::at(dir);
    if git.run(["var", "GIT_COMMITTER_IDENT"]).is_err() {
        git.settings
            .extend([("user.name".into(), "belay"), ("user.email".into(), "belay@localhost")]);
    }
    git
}
