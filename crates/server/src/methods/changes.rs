//! Diffs, rewinds, forks and worktrees.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use belay_protocol::*;
use belay_runtime::RewindRequest;
use belay_session::TurnId;
use belay_snapshot::{Action, FilePath, Merge, Selection, Status};

use super::Handle;
use crate::connection::{Connection, Peer};
use crate::error::{Failure, Result};

const MAX_PATCH_BYTES: usize = 16 << 20;

/// Empties each patch that would take the total past the bound, and says which `command` shows it.
fn leave_out_excess(files: &mut [belay_snapshot::FileDiff], command: &str) -> Vec<String> {
    let (mut room, mut notes) = (MAX_PATCH_BYTES, Vec::new());
    for file in files {
        if let Some(left) = room.checked_sub(file.patch.len()) {
            room = left;
        } else {
            file.patch = Vec::new();
            notes.push(format!("{}: too much to show; use `{command}`.", file.path));
        }
    }
    notes
}

fn file_diff(file: belay_snapshot::FileDiff) -> FileDiff {
    let (patch, patch_base64) = match String::from_utf8(file.patch) {
        Ok(text) => (text, None),
        Err(other) => (
            String::from_utf8_lossy(other.as_bytes()).into(),
            Some(BASE64_STANDARD.encode(other.as_bytes())),
        ),
    };
    let status = match file.status {
        Status::Added => FileStatus::Added,
        Status::Modified => FileStatus::Modified,
        Status::Deleted => FileStatus::Deleted,
        Status::Renamed => FileStatus::Renamed,
    };
    let (path, old_path) = (file.path.to_string(), file.old_path.map(|path| path.to_string()));
    FileDiff {
        path,
        old_path,
        status,
        binary: file.binary,
        added: file.added,
        removed: file.removed,
        patch,
        patch_base64,
    }
}

impl Handle for SessionDiff {
    async fn handle(self, client: &Connection) -> Result<Diff> {
        let id = client.session_id(&self.session_id)?;
        let mut diff = client.engine().diff(&id, self.turn_id.map(TurnId)).await?;
        let mixed = diff.files.iter().filter(|file| file.includes_user_changes).map(|file| {
            format!(
                "{}: you changed the same lines between steps, so the patch holds that too.",
                file.path
            )
        });
        let mut uncovered: Vec<_> =
            diff.uncovered.iter().map(ToString::to_string).chain(mixed).collect();
        if let Peer::Outside = client.peer {
            uncovered.extend(leave_out_excess(&mut diff.files, "belay diff"));
        }
        let files = diff.files.into_iter().map(file_diff).collect();
        Ok(Diff { files, untracked: Vec::new(), uncovered })
    }
}

impl Handle for WorkspaceDiff {
    async fn handle(self, client: &Connection) -> Result<Diff> {
        let folder = client.engine().folder(Path::new(&self.workspace))?;
        let mut found = client
            .offload(move |_| belay_snapshot::uncommitted(&folder).map_err(Failure::refused))
            .await?;
        let untracked = found.untracked.iter().map(ToString::to_string).collect();
        let uncovered = leave_out_excess(&mut found.files, "git diff");
        Ok(Diff { files: found.files.into_iter().map(file_diff).collect(), untracked, uncovered })
    }
}

impl Handle for SessionRewind {
    async fn handle(self, client: &Connection) -> Result<RewindReport> {
        if self.undo == Some(true) && self.turn_id.is_some() {
            return Err(Failure::invalid(
                "an undo goes back to before the last rewind, so it takes no turn",
            ));
        }
        if self.only.as_ref().is_some_and(Vec::is_empty) {
            return Err(Failure::invalid("`only` names no file; leave it out to take back all"));
        }
        if self.only.is_some() && self.scope == Some(RewindScope::Conversation) {
            return Err(Failure::invalid(
                "a rewind of the conversation alone takes back no files, so name none",
            ));
        }
        let paths =
            |given: Option<Vec<String>>| given.into_iter().flatten().map(PathBuf::from).collect();
        let files = Selection { only: paths(self.only), except: paths(self.except) };
        let scope = self.scope.unwrap_or(if files.only.is_empty() {
            RewindScope::Both
        } else {
            RewindScope::Files
        });
        let request = RewindRequest {
            turn: self.turn_id.map(TurnId),
            undo: self.undo == Some(true),
            conversation: scope != RewindScope::Files,
            files: (scope != RewindScope::Conversation).then_some(files),
            dry_run: self.dry_run == Some(true),
        };
        let outcome =
            client.engine().rewind(&client.session_id(&self.session_id)?, request).await?;
        let files = outcome.plan.files.into_iter().map(|file| RewindFile {
            path: file.path.to_string(),
            during_command: file.during_command,
            action: match file.action {
                Action::Restore => RewindAction::Restore,
                Action::Delete => RewindAction::Delete,
                Action::Merge => RewindAction::Merge,
                Action::Conflict => RewindAction::Conflict,
                Action::NotCovered => RewindAction::NotCovered,
            },
        });
        let (turn_id, prompt) = outcome.turn.map(|(id, prompt)| (id.0, prompt)).unzip();
        Ok(RewindReport {
            turn_id,
            prompt,
            conversation: outcome.conversation.is_some(),
            files: files.collect(),
            uncovered: outcome.caveats,
        })
    }
}

impl Handle for SessionFork {
    async fn handle(self, client: &Connection) -> Result<SessionRef> {
        let id = client.session_id(&self.session_id)?;
        client
            .offload(move |engine| {
                Ok(SessionRef { session_id: engine.fork(&id, self.turn_id.map(TurnId))? })
            })
            .await
    }
}

impl Handle for WorktreeMerge {
    async fn handle(self, client: &Connection) -> Result<Merged> {
        let id = client.session_id(&self.session_id)?;
        let (conflicts, text): (Vec<FilePath>, String) = match client.offload(move |engine| Ok(engine.merge_worktree(&id)?)).await? {
            Merge::UpToDate => (vec![], "Your checkout already has all of this work.".into()),
            Merge::Merged { commit } => (vec![], format!("Merged. Your checkout is now at {commit}.")),
            Merge::Conflicts(files) => (files, "Nothing was merged: the work conflicts with commits in these files. Merge your branch into the worktree, resolve them there, and try again.".into()),
            Merge::Blocked(files) => (files, "Nothing was merged: it would overwrite your uncommitted changes to these files. Commit or stash them first.".into()),
        };
        Ok(Merged { conflicts: conflicts.iter().map(ToString::to_string).collect(), text })
    }
}

impl Handle for WorktreeRemove {
    async fn handle(self, client: &Connection) -> Result<Done> {
        client.engine().remove_worktree(&client.session_id(&self.session_id)?).await?;
        Ok(Done {})
    }
}
