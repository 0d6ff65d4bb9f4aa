//! Carrying out a rewind.

use std::collections::BTreeMap;
use std::path::Path;

use super::disk::Spot;
use super::plan::undo;
use super::{Move, Plan, Skipped};
use crate::objects::Objects;
use crate::tree::State;
use crate::{Result, Store};

/// Why one path was skipped.
type Attempt<T = ()> = Result<T, Box<dyn std::error::Error>>;

const CHANGED: &str = "it changed after the rewind was planned";

impl Store {
    /// Carries out a plan, durably, and returns the paths that it had to leave as they were.
    ///
    /// Applying it again, after a crash at any point or after success, does what is left.
    pub fn apply(&self, plan: &Plan) -> Result<Vec<Skipped>> {
        let (mut objects, workspace) = (self.objects()?, &plan.workspace);
        let mut skipped = BTreeMap::new();
        let mut attempt = |change: &Move, act: &mut dyn FnMut() -> Attempt| {
            if !skipped.contains_key(&change.path)
                && let Err(why) = act()
            {
                skipped.insert(change.path.clone(), why.to_string());
            }
        };
        for change in plan.moves.iter().rev().filter(|change| change.needs_clearing()) {
            attempt(change, &mut || change.clear(workspace, &objects));
        }
        for change in plan.moves.iter().filter(|change| change.to != State::Absent) {
            attempt(change, &mut || change.put(workspace, &mut objects));
        }
        // Last, since a folder's own mode may forbid filling it.
        for change in plan.moves.iter().rev() {
            if let State::Folder { mode } = change.to {
                attempt(change, &mut || Ok(change.spot(workspace, false)?.set_mode(mode)?));
            }
        }
        Ok(skipped.into_iter().map(|(path, why)| Skipped { path, why }).collect())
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

    fn put(&self, workspace: &Path, objects: &mut Objects) -> Attempt {
        let expected = if self.needs_clearing() { State::Absent } else { self.from };
        let spot = self.spot(workspace, expected == State::Absent)?;
        let now = spot.state()?;
        let made_earlier = expected == State::Absent && now.is_folder() && self.to.is_folder();
        if now == self.to || made_earlier {
            return Ok(());
        }
        if now != expected {
            return Err(CHANGED.into());
        }
        let Some(content) = self.to.content() else {
            return Ok(if now.is_folder() { Ok(()) } else { spot.make_folder() }?);
        };
        if !self.undo.is_empty()
            && undo(objects, Some(&spot), self.from, &self.undo)? != Some(self.to)
        {
            return Err(CHANGED.into());
        }
        let mode = if let State::File { mode, .. } = self.to { Some(mode) } else { None };
        if spot.replace(expected, mode, &objects.get(content)?)? {
            Ok(())
        } else {
            Err(CHANGED.into())
        }
    }
}
