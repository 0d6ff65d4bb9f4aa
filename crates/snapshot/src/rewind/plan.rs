//! Working out a rewind.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use super::disk::Spot;
use super::only_copy::{Arrivals, Spellings};
use super::selection::Chosen;
use super::{Action, Move, Plan, Planned, Selection};
use crate::error::failed;
use crate::history::Edit;
use crate::objects::Objects;
use crate::tree::State;
use crate::{Change, FilePath, Reason, Result, Status, Step, Store, Uncovered};

/// Paths that the agent changed and that are not as they were.
type Drafts = BTreeMap<FilePath, Draft>;

struct Draft {
    action: Action,
    during_command: bool,
    /// `None` if the path is left untouched.
    change: Option<Move>,
}

impl Store {
    /// Works out how to take back `steps`, oldest first, from the workspace as it is now.
    /// Writes nothing.
    pub fn plan_rewind(&self, steps: &[Step], workspace: &Path, files: &Selection) -> Result<Plan> {
        let workspace = workspace.canonicalize().map_err(failed("open", workspace))?;
        let chosen = Chosen::new(files, &workspace)?;
        let mut objects = self.objects()?;
        let mut history = objects.history(steps)?;
        let (arrivals, mut spellings) = (Arrivals::new(steps, &history), Spellings::default());
        let mut drafts = Drafts::new();
        for (path, done) in std::mem::take(&mut history.paths) {
            let (first, place) = (done.edits[0], workspace.join(&path.0));
            // A chosen file may need the folders that were deleted with it.
            let is_needed = || chosen.needs(&path) && first.before.is_folder() && !place.exists();
            if !chosen.includes(&path) && !is_needed() {
                continue;
            }
            let decided = decide(&mut objects, &mut spellings, &workspace, &path, done.edits)?;
            let (action, change) = match decided {
                Some((Action::Delete, Some(it))) if arrivals.was_moved_in(&place, it.from) => {
                    history.note(Uncovered { path: FilePath::default(), reason: Reason::MovedIn });
                    (Action::NotCovered, None)
                }
                Some(decided) => decided,
                None => continue,
            };
            drafts.insert(path, Draft { action, during_command: done.during_command, change });
        }
        spare_occupied_folders(&workspace, &mut drafts);
        spare_blocked_paths(&workspace, &mut drafts);

        let folders: HashSet<_> = drafts.keys().flat_map(FilePath::folders).collect();
        let (workspace, uncovered) = (FilePath(workspace), history.uncovered);
        let mut plan = Plan { workspace, uncovered, ..Plan::default() };
        for (path, Draft { action, during_command, change }) in drafts {
            let is_plain_folder = change.as_ref().is_some_and(|change| {
                change.from.content().is_none() && change.to.content().is_none()
            });
            if !(is_plain_folder && folders.contains(&path)) {
                plan.files.push(Planned { path, action, during_command });
            }
            plan.moves.extend(change);
        }
        Ok(plan)
    }
}

impl Plan {
    /// For a preview: also lists the `changes` of a command whose step is not recorded yet.
    pub fn foresee(mut self, changes: &[Change], files: &Selection) -> Result<Self> {
        if changes.is_empty() {
            return Ok(self);
        }
        let chosen = Chosen::new(files, &self.workspace)?;
        let mut listed: BTreeMap<_, _> =
            self.files.into_iter().map(|file| (file.path.clone(), file)).collect();
        for Change { path, status, covered } in
            changes.iter().filter(|it| chosen.includes(&it.path))
        {
            let action = match status {
                _ if !covered => Action::NotCovered,
                Status::Added => Action::Delete,
                _ => Action::Restore,
            };
            listed
                .insert(path.clone(), Planned { path: path.clone(), action, during_command: true });
        }
        self.files = listed.into_values().collect();
        Ok(self)
    }
}

/// What to do with one path, taken alone. `None` if it is already as it should be.
fn decide(
    objects: &mut Objects,
    spellings: &mut Spellings,
    workspace: &Path,
    path: &FilePath,
    edits: Vec<Edit>,
) -> Result<Option<(Action, Option<Move>)>> {
    if edits.iter().any(|edit| edit.unstored().is_some()) {
        return Ok(Some((Action::NotCovered, None)));
    }
    let found = Spot::find(workspace, path, false)
        .and_then(|spot| Ok((spot.as_ref().map_or(Ok(State::Absent), Spot::state)?, spot)));
    let Ok((mut from, spot)) = found else { return Ok(Some((Action::Conflict, None))) };
    let was_removed = edits.last().is_some_and(|edit| edit.after == State::Absent);
    if was_removed && from != State::Absent && !spellings.is_exact(workspace, path) {
        from = State::Absent;
    }
    let Some(to) = undo(objects, spot.as_ref(), from, &edits)? else {
        // Nothing of the agent's is left in a folder that someone else changed or removed.
        let is_folder =
            edits.iter().all(|edit| edit.before.content().or(edit.after.content()).is_none());
        return Ok((!is_folder).then_some((Action::Conflict, None)));
    };
    let action = match to {
        _ if to == from => return Ok(None),
        State::Absent => Action::Delete,
        _ if to == edits[0].before => Action::Restore,
        _ => Action::Merge,
    };
    let undo = if action == Action::Merge { edits } else { Vec::new() };
    Ok(Some((action, Some(Move { path: path.clone(), from, to, undo }))))
}

/// Undoes `edits`, newest first, starting from `now`. Until the next call, the result's content
/// can be read from `objects`.
pub(super) fn undo(
    objects: &mut Objects,
    spot: Option<&Spot>,
    now: State,
    edits: &[Edit],
) -> Result<Option<State>> {
    objects.let_go();
    if let (State::File { content, .. }, Some(spot)) = (now, spot)
        && edits != [Edit { after: now, ..edits[0] }]
        && spot.read().ok().map(|bytes| objects.hold(bytes)) != Some(content)
    {
        return Ok(None);
    }
    let mut state = now;
    for edit in edits.iter().rev() {
        match objects.merge(edit.after, state, edit.before)? {
            Some(undone) => state = undone,
            None => return Ok(None),
        }
    }
    Ok(Some(state))
}

/// A folder goes only if the plan empties it.
fn spare_occupied_folders(workspace: &Path, drafts: &mut Drafts) {
    let doomed: Vec<_> = moves(drafts)
        .filter(|change| change.from.is_folder() && !change.to.is_folder())
        .map(|change| (change.path.clone(), change.to))
        .collect();
    for (folder, to) in doomed.into_iter().rev() {
        let emptied = fs::read_dir(workspace.join(&folder.0)).is_ok_and(|mut entries| {
            entries.all(|entry| {
                entry.is_ok_and(|entry| {
                    outcome(drafts, &FilePath(folder.join(entry.file_name())))
                        == Some(State::Absent)
                })
            })
        });
        match to {
            _ if emptied => {}
            State::Absent => _ = drafts.remove(&folder),
            _ => give_up(drafts, &folder),
        }
    }
}

/// Nothing is restored below what will be a file or a link.
fn spare_blocked_paths(workspace: &Path, drafts: &mut Drafts) {
    let restored: Vec<_> = moves(drafts)
        .filter(|change| change.from == State::Absent)
        .map(|change| change.path.clone())
        .collect();
    for path in restored {
        let mut folders: Vec<_> = path.folders().collect();
        let mut blocked = false;
        // Below a folder that the plan makes, whatever is there now does not count.
        let mut is_new = false;
        while let Some(folder) = folders.pop().filter(|_| !blocked) {
            let in_the_way = !is_new
                && fs::symlink_metadata(workspace.join(&folder.0)).is_ok_and(|now| !now.is_dir());
            blocked = outcome(drafts, &folder).map_or(in_the_way, |to| !to.is_folder());
            is_new |= in_the_way;
        }
        if blocked {
            give_up(drafts, &path);
        }
    }
}

fn moves(drafts: &Drafts) -> impl Iterator<Item = &Move> {
    drafts.values().filter_map(|draft| draft.change.as_ref())
}

fn outcome(drafts: &Drafts, path: &FilePath) -> Option<State> {
    Some(drafts.get(path)?.change.as_ref()?.to)
}

fn give_up(drafts: &mut Drafts, path: &FilePath) {
    if let Some(draft) = drafts.get_mut(path) {
        (draft.action, draft.change) = (Action::Conflict, None);
    }
}
