//! What the agent changed, as patches.

use std::collections::{HashMap, HashSet};

use crate::history::Edit;
use crate::objects::Objects;
use crate::patch::{self, LINK_MODE, Side};
use crate::tree::{Hash, State};
use crate::{FilePath, Result, Step, Store, Uncovered};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Added,
    Modified,
    Deleted,
    Renamed,
}

impl Status {
    pub(crate) fn between(existed: bool, exists: bool) -> Option<Self> {
        match (existed, exists) {
            (false, false) => None,
            (false, true) => Some(Self::Added),
            (true, false) => Some(Self::Deleted),
            (true, true) => Some(Self::Modified),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    pub path: FilePath,
    /// Set for a rename.
    pub old_path: Option<FilePath>,
    pub status: Status,
    pub binary: bool,
    /// Lines.
    pub added: u64,
    pub removed: u64,
    /// As git writes modes (`0o100644`, or `0o120000` for a link), but with all permission bits.
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    /// In git's format, with its headers. Empty for a change of mode that git cannot express.
    pub patch: Vec<u8>,
    /// The user changed the same lines between two steps, so the patch holds their change too.
    pub includes_user_changes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    /// By path. Joined in this order, their patches apply with `git apply`.
    pub files: Vec<FileDiff>,
    pub uncovered: Vec<Uncovered>,
}

struct Net {
    path: FilePath,
    edit: Edit,
    includes_user_changes: bool,
}

impl Store {
    /// What `steps`, oldest first, changed, without what was changed between them. Each patch is
    /// against the file as the agent first found it. Writes nothing.
    pub fn diff(&self, steps: &[Step]) -> Result<Diff> {
        let mut objects = self.objects()?;
        let mut history = objects.history(steps)?;
        let mut nets = Vec::new();
        for (path, done) in std::mem::take(&mut history.paths) {
            match done.edits.iter().find_map(|edit| edit.unstored()) {
                Some(reason) => history.note(Uncovered { path, reason }),
                None => nets.push(net(&mut objects, path, &done.edits)?),
            }
        }
        let renames = renames(&nets);
        let sources: HashSet<_> = renames.values().collect();
        let mut files = Vec::new();
        for (index, new) in nets.iter().enumerate().filter(|(index, _)| !sources.contains(index)) {
            let old = renames.get(&index).map_or(new, |&source| &nets[source]);
            let before = side(&objects, &old.path, old.edit.before)?;
            let after = side(&objects, &new.path, new.edit.after)?;
            let includes_user_changes = new.includes_user_changes;
            let file = patch::render(before.as_ref(), after.as_ref());
            files.extend(file.map(|file| FileDiff { includes_user_changes, ..file }));
        }
        Ok(Diff { files, uncovered: history.uncovered })
    }
}

/// Plays a path's edits, of which there is at least one, onto its first state.
fn net(objects: &mut Objects, path: FilePath, edits: &[Edit]) -> Result<Net> {
    let mut net = Net { path, edit: edits[0], includes_user_changes: false };
    for edit in &edits[1..] {
        let merged = objects.merge(edit.before, net.edit.after, edit.after)?;
        net.includes_user_changes |= merged.is_none() && edit.after != State::Absent;
        net.edit.after = merged.unwrap_or(edit.after);
    }
    Ok(net)
}

/// Pairs each new file with a deleted one of the same content, by index.
fn renames(nets: &[Net]) -> HashMap<usize, usize> {
    let empty = Hash::of(b"");
    let content_of = |state, other| match (state, other) {
        (State::File { content, .. }, State::Absent) if content != empty => Some(content),
        _ => None,
    };
    let mut deleted: HashMap<Hash, Vec<usize>> = HashMap::new();
    for (index, net) in nets.iter().enumerate().rev() {
        if let Some(content) = content_of(net.edit.before, net.edit.after) {
            deleted.entry(content).or_default().push(index);
        }
    }
    let pairs = nets.iter().enumerate().filter_map(|(index, net)| {
        Some((index, deleted.get_mut(&content_of(net.edit.after, net.edit.before)?)?.pop()?))
    });
    pairs.collect()
}

fn side<'a>(objects: &Objects, path: &'a FilePath, state: State) -> Result<Option<Side<'a>>> {
    let (mode, content) = match state {
        State::File { mode, content } => (patch::FILE_KIND | mode, content),
        State::Link { target } => (LINK_MODE, target),
        _ => return Ok(None),
    };
    Ok(Some(Side { path, mode, bytes: objects.get(content)? }))
}
