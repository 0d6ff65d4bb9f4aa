//! What changed from one snapshot to another, and over a list of steps.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::objects::Objects;
use crate::tree::{Entry, Hash, State, Tree};
use crate::{Error, FilePath, Reason, Result, Status, TreeId, Uncovered};

const MAX_GAPS_LISTED: usize = 50;

/// The snapshots on either side of something that the agent did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub before: TreeId,
    pub after: TreeId,
    /// A command ran, so a change may also be one that the user saved meanwhile.
    pub by_command: bool,
    /// Differences between the two that are known not to be the agent's.
    pub except: BTreeSet<FilePath>,
    /// When its turn began. A file that is older was not made by it.
    pub not_before: SystemTime,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: FilePath,
    /// Never `Renamed`.
    pub status: Status,
    /// Whether both sides are stored.
    pub covered: bool,
}

/// A change to one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub before: State,
    pub after: State,
}

impl Edit {
    pub fn unstored(self) -> Option<Reason> {
        match (self.before, self.after) {
            (State::Unstored(reason), _) | (_, State::Unstored(reason)) => Some(reason),
            _ => None,
        }
    }
}

/// What the agent did to one path. Between two edits, someone else changed it.
#[derive(Default)]
pub(crate) struct PathHistory {
    pub edits: Vec<Edit>,
    pub during_command: bool,
}

#[derive(Default)]
pub(crate) struct History {
    pub paths: BTreeMap<FilePath, PathHistory>,
    pub uncovered: Vec<Uncovered>,
    /// Contents that no rename of a covered file can have brought: they were made, or moved in.
    pub arrived: HashSet<Hash>,
}

impl History {
    fn note_arrivals(&mut self, step: &[(FilePath, Edit)]) {
        let contents = |side: fn(&Edit) -> State| -> HashSet<_> {
            step.iter().filter_map(|(_, edit)| side(edit).content()).collect()
        };
        let (gone, come) = (contents(|edit| edit.before), contents(|edit| edit.after));
        // What went without trace may have been renamed and then changed.
        let all_traced = gone.is_subset(&come);
        for (_, Edit { before, after }) in step {
            let Some(content) = after.content() else { continue };
            let is_new = all_traced && *before == State::Absent && !gone.contains(&content);
            if is_new || before.content().is_some_and(|old| self.arrived.contains(&old)) {
                self.arrived.insert(content);
            }
        }
    }

    /// Adds a gap unless it repeats one of those listed first: a snapshot's own, or one with no path.
    pub fn note(&mut self, gap: Uncovered) {
        if !self.uncovered.iter().take(MAX_GAPS_LISTED + 2).any(|listed| *listed == gap) {
            self.uncovered.push(gap);
        }
    }
}

impl Objects {
    pub(crate) fn changes(&self, before: Hash, after: Hash) -> Result<Vec<Change>> {
        let is_file = |state: State| state != State::Absent && !state.is_folder();
        let changes = self.edits(before, after)?.into_iter().filter_map(|(path, edit)| {
            let status = Status::between(is_file(edit.before), is_file(edit.after))?;
            Some(Change { path, status, covered: edit.unstored().is_none() })
        });
        Ok(changes.collect())
    }

    /// `steps` are oldest first.
    pub(crate) fn history(&self, steps: &[Step]) -> Result<History> {
        let (mut history, mut newest) = (History::default(), None);
        for step in steps {
            let edits = || self.edits(step.before.hash()?, step.after.hash()?);
            let edits = match edits() {
                Err(Error::Expired) => {
                    history.note(Uncovered { path: FilePath::default(), reason: Reason::Expired });
                    continue;
                }
                edits => edits?,
            };
            history.note_arrivals(&edits);
            newest = Some(step.after.hash()?);
            for (path, mut edit) in
                edits.into_iter().filter(|(path, _)| !step.except.contains(path))
            {
                let path = history.paths.entry(path).or_default();
                path.during_command |= step.by_command;
                if let Some(earlier) = path.edits.pop_if(|earlier| earlier.after == edit.before) {
                    edit.before = earlier.before;
                }
                if edit.before != edit.after || edit.unstored().is_some() {
                    path.edits.push(edit);
                }
            }
        }
        history.paths.retain(|_, path| !path.edits.is_empty());
        if let Some(root) = newest {
            history.uncovered.extend(self.gaps(root)?);
        }
        Ok(history)
    }

    /// What a snapshot does not cover, up to a limit, shallowest first.
    pub(crate) fn gaps(&self, root: Hash) -> Result<Vec<Uncovered>> {
        let mut gaps = Vec::new();
        self.walk_gaps(root, |folder, tree| {
            gaps.extend(tree.unscanned.map(|reason| Uncovered { path: folder.clone(), reason }));
            for (name, entry) in &tree.entries {
                if let Entry::Unstored { reason, .. } = *entry
                    && reason.is_worth_telling()
                {
                    gaps.push(Uncovered { path: folder.child(name), reason });
                }
            }
            tree.unscanned.is_none() && gaps.len() < MAX_GAPS_LISTED
        })?;
        gaps.truncate(MAX_GAPS_LISTED);
        Ok(gaps)
    }

    /// The paths that a snapshot has inside unscanned folders.
    pub(crate) fn named_in(&self, root: Hash) -> Result<Vec<FilePath>> {
        let mut named = Vec::new();
        self.walk_gaps(root, |folder, tree| {
            if tree.unscanned.is_some() {
                named.extend(tree.entries.iter().map(|(name, _)| folder.child(name)));
            }
            true
        })?;
        Ok(named)
    }

    /// Visits the folders that have gaps. `enter` says whether to go on below one.
    fn walk_gaps(&self, root: Hash, mut enter: impl FnMut(&FilePath, &Tree) -> bool) -> Result<()> {
        let _reading = self.read()?;
        let mut queue = std::collections::VecDeque::from([(FilePath::default(), root)]);
        while let Some((folder, hash)) = queue.pop_front() {
            let tree = self.tree(hash)?;
            if enter(&folder, &tree) {
                queue.extend(tree.entries.iter().filter_map(|(name, entry)| match *entry {
                    Entry::Folder { tree, has_gaps: true, .. } => Some((folder.child(name), tree)),
                    _ => None,
                }));
            }
        }
        Ok(())
    }

    fn edits(&self, before: Hash, after: Hash) -> Result<Vec<(FilePath, Edit)>> {
        let _reading = self.read()?;
        let mut edits = Vec::new();
        self.compare(&FilePath::default(), &self.tree(before)?, &self.tree(after)?, &mut edits)?;
        Ok(edits)
    }

    fn compare(
        &self,
        folder: &FilePath,
        before: &Tree,
        after: &Tree,
        edits: &mut Vec<(FilePath, Edit)>,
    ) -> Result<()> {
        // Most steps change one entry of a folder, however many it has.
        let (mut old, mut new) = (&before.entries[..], &after.entries[..]);
        while !old.is_empty() && old.first() == new.first() {
            (old, new) = (&old[1..], &new[1..]);
        }
        while !old.is_empty() && old.last() == new.last() {
            (old, new) = (&old[..old.len() - 1], &new[..new.len() - 1]);
        }
        let names = old.iter().chain(new).map(|(name, _)| name);
        for name in names.collect::<BTreeSet<_>>() {
            let (Some(old), Some(new)) = (before.get(name), after.get(name)) else { continue };
            if old == new || only_coverage_differs(old, new) {
                continue;
            }
            let path = folder.child(name);
            let (old_tree, new_tree) = (self.below(old)?, self.below(new)?);
            let mut edit = Edit { before: old.into(), after: new.into() };
            if let Some(reason) = old_tree.unscanned
                && !edit.after.is_folder()
            {
                // What the folder held is lost, which the user should hear.
                edit.before = State::Unstored(reason);
            }
            if edit.before != edit.after || edit.unstored().is_some() {
                edits.push((path.clone(), edit));
            }
            self.compare(&path, &old_tree, &new_tree, edits)?;
        }
        Ok(())
    }

    fn below(&self, entry: Entry) -> Result<Tree> {
        match entry {
            Entry::Folder { tree, .. } => self.tree(tree),
            Entry::Unstored { reason: Reason::OwnData, .. } => {
                Ok(Tree { unscanned: Some(Reason::OwnData), entries: Vec::new() })
            }
            _ => Ok(Tree::default()),
        }
    }
}

/// Whether a file is left out for a new reason, but is otherwise the same.
fn only_coverage_differs(old: Entry, new: Entry) -> bool {
    match (old, new) {
        (
            Entry::Unstored { size, modified_ns, .. },
            Entry::Unstored { size: new_size, modified_ns: new_time, .. },
        ) => (size, modified_ns) == (new_size, new_time),
        _ => false,
    }
}
