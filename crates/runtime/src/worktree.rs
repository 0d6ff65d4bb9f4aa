//! A git worktree and branch for one session.

use std::path::Path;

use belay_session::{Origin, Worktree};
use belay_snapshot::Merge;

use crate::{Home, Result};

fn checkout(worktree: &Worktree) -> belay_snapshot::Worktree {
    belay_snapshot::Worktree {
        repo: worktree.source.clone().into(),
        path: worktree.root.clone().into(),
        branch: worktree.branch.clone(),
    }
}

pub(crate) fn create(home: &Home, folder: &Path, session: &str) -> Result<Origin> {
    let made = belay_snapshot::Worktree::create(
        folder,
        &home.dirs.data.join("worktrees").join(session),
        &format!("belay/{session}"),
    )?;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let worktree =
        Worktree { source: text(folder), root: text(&made.path), branch: made.branch.clone() };
    Ok(Origin {
        workspace: text(&made.workspace()?),
        worktree: Some(worktree),
        ..Origin::default()
    })
}

/// A sub-agent may also work in its parent's worktree.
pub(crate) fn belongs_to(worktree: &Worktree, session: &str) -> bool {
    Path::new(&worktree.root).ends_with(session)
}

pub(crate) fn merge(worktree: &Worktree, title: &str) -> Result<Merge> {
    Ok(checkout(worktree).merge_back(if title.is_empty() {
        "Work from a belay session"
    } else {
        title
    })?)
}

pub(crate) fn remove(worktree: &Worktree) -> Result<()> {
    Ok(checkout(worktree).remove()?)
}

/// Commits a sub-agent's work on its branch, and tells the parent where it is. With no work, nothing is left.
pub(crate) fn hand_over(worktree: &Worktree) -> String {
    let (checkout, branch) = (checkout(worktree), &worktree.branch);
    match checkout.commit_pending("Work from a belay sub-agent").and_then(|_| checkout.remove()) {
        Ok(()) => "\n\n[It changed nothing, so its worktree was removed.]".into(),
        Err(belay_snapshot::Error::Unmerged { .. }) => format!(
            "\n\n[Its work is committed on the branch {branch}. Bring it in with `git merge {branch}`.]"
        ),
        Err(cause) => {
            format!("\n\n[Its work is in {}, on the branch {branch}: {cause}]", worktree.root)
        }
    }
}
