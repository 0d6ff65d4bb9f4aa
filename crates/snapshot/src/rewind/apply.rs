//! Carrying out a rewind.

use std::collections::BTreeSet;
use std::path::Path;

use super::disk::{Draft, Spot, open_folder, sync_together};
use super::plan::undo;
use super::{Move, Plan, Skipped};
use crate::objects::Objects;
use crate::tree::State;
use crate::{FilePath, Result, Store};

/// Why one path was skipped.
type Attempt<T = ()> = Result<T, Box<dyn std::error::Error>>;

const CHANGED: &str = "it changed after the rewind was planned";
/// How many files are open, to be synced together.
const BATCH_FILES: usize = 64;

impl Store {
    /// Carries out a plan, durably, and returns the paths that it had to leave as they were.
    ///
    /// Applying it again, after a crash at any point or after success, does what is left.
    pub fn apply(&self, plan: &Plan) -> Result<Skipped> {
        let (mut objects, workspace) = (self.objects()?, &plan.workspace);
        let mut skipped = Skipped::new();
        for change in plan.moves.iter().rev().filter(|change| change.needs_clearing()) {
            attempt(&mut skipped, &change.path, || change.clear(workspace, &objects));
        }
        let wanted: Vec<_> =
            plan.moves.iter().filter(|change| change.to != State::Absent).collect();
        for batch in wanted.chunks(BATCH_FILES) {
            let prepare = |(number, change): (usize, &&Move)| {
                let prepare = || change.prepare(workspace, &mut objects, number);
                attempt(&mut skipped, &change.path, prepare).flatten()
            };
            let drafts: Vec<_> = batch.iter().enumerate().map(prepare).collect();
            let synced = sync_together(&drafts, |draft| draft.as_ref()?.file.as_ref());
            for ((change, draft), synced) in batch.iter().zip(drafts).zip(synced) {
                let Some(draft) = draft else { continue };
                attempt(&mut skipped, &change.path, || {
                    synced?;
                    Ok(draft.replace(change.expected())?.then_some(()).ok_or(CHANGED)?)
                });
            }
        }
        // Last, since a folder's own mode may forbid filling it.
        for change in plan.moves.iter().rev() {
            if let State::Folder { mode } = change.to {
                let set_mode = || Ok(change.spot(workspace, false)?.set_mode(mode)?);
                attempt(&mut skipped, &change.path, set_mode);
            }
        }
        sync_folders(plan, &mut skipped);
        Ok(skipped)
    }
}

/// Does nothing for a path that has already failed.
fn attempt<T>(
    skipped: &mut Skipped,
    path: &FilePath,
    act: impl FnOnce() -> Attempt<T>,
) -> Option<T> {
    if skipped.contains_key(path) {
        return None;
    }
    act().map_err(|why| skipped.insert(path.clone(), why.to_string())).ok()
}

/// Once each, at the end: whatever part of the work a power cut undoes before that is done again.
fn sync_folders(plan: &Plan, skipped: &mut Skipped) {
    let folders = plan
        .moves
        .iter()
        .flat_map(|change| change.path.ancestors().skip(usize::from(!change.to.is_folder())));
    for batch in Vec::from_iter(BTreeSet::from_iter(folders)).chunks(BATCH_FILES) {
        let open: Vec<_> =
            batch.iter().map(|path| open_folder(&plan.workspace.join(path))).collect();
        for (path, synced) in batch.iter().zip(sync_together(&open, Option::as_ref)) {
            attempt(skipped, &FilePath(path.into()), || Ok(synced?));
        }
    }
}

impl Move {
    /// A file can take the place of a file in one step, but not that of a folder.
    fn needs_clearing(&self) -> bool {
        self.from != State::Absent
            && (self.to == State::Absent || self.from.is_folder() != self.to.is_folder())
    }

    fn spot(&self, workspace: &Path, make_folders: bool) -> Attempt<Spot> {
        Ok(Spot::find(workspace, &self.path, make_folders)?.ok_or(CHANGED)?)
    }

    fn clear(&self, workspace: &Path, objects: &Objects) -> Attempt {
        let Some(spot) = Spot::find(workspace, &self.path, false)? else { return Ok(()) };
        let now = spot.state()?;
        if now == self.from {
            if let Some(content) = self.to.content().filter(|_| self.undo.is_empty()) {
                objects.get(content)?;
            }
            spot.remove(now.is_folder())?;
        } else if self.to == State::Absent && now != State::Absent {
            return Err(CHANGED.into());
        }
        Ok(())
    }

    /// What is there once it has been cleared.
    fn expected(&self) -> State {
        if self.needs_clearing() { State::Absent } else { self.from }
    }

    /// Makes a folder, or the draft of a file or a link. `None` if there is no more to do.
    fn prepare(
        &self,
        workspace: &Path,
        objects: &mut Objects,
        number: usize,
    ) -> Attempt<Option<Draft>> {
        let expected = self.expected();
        let mut draft = Draft::new(self.spot(workspace, expected == State::Absent)?, number);
        let now = draft.spot.state()?;
        let made_earlier = expected == State::Absent && now.is_folder() && self.to.is_folder();
        if now == self.to || made_earlier {
            return Ok(None);
        }
        if now != expected {
            return Err(CHANGED.into());
        }
        let Some(content) = self.to.content() else {
            if !now.is_folder() {
                draft.spot.make_folder()?;
            }
            return Ok(None);
        };
        if !self.undo.is_empty()
            && undo(objects, Some(&draft.spot), self.from, &self.undo)? != Some(self.to)
        {
            return Err(CHANGED.into());
        }
        let mode = if let State::File { mode, .. } = self.to { Some(mode) } else { None };
        draft.write(mode, &objects.get(content)?)?;
        Ok(Some(draft))
    }
}
