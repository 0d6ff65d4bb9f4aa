//! Cases in which deleting a file that the agent added would lose the only copy of it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Step;
use crate::history::History;
use crate::tree::{Hash, State};

/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// Tells a file that was moved in, from an ignored folder or from outside, from one that was made.
pub struct Arrivals {
    born_before: Option<SystemTime>,
    /// Those that arrived, and that the rewind does not put back elsewhere.
    contents: HashSet<Hash>,
}

impl Arrivals {
    pub fn new(steps: &[Step], history: &History) -> Self {
        let restored = history.paths.values().filter_map(|path| path.edits[0].before.content());
        Self {
            born_before: steps.first().and_then(|step| step.not_before.checked_sub(CLOCK_SLACK)),
            contents: &history.arrived - &restored.collect(),
        }
    }

    pub fn was_moved_in(&self, file: &Path, now: State) -> bool {
        let is_old = |born| self.born_before.is_some_and(|limit| born < limit);
        now.content().is_some_and(|content| self.contents.contains(&content))
            && file
                .symlink_metadata()
                .is_ok_and(|it| it.nlink() == 1 && it.created().is_ok_and(is_old))
    }
}

/// The names in folders as they are spelled. Where case is ignored, a file that was renamed from
/// `a` to `A` is still found as `a`, which would look as if it needed no restoring.
#[derive(Default)]
pub struct Spellings(HashMap<PathBuf, HashSet<OsString>>);

impl Spellings {
    pub fn is_exact(&mut self, workspace: &Path, path: &Path) -> bool {
        let mut parts = path.ancestors().filter_map(|part| part.parent().zip(part.file_name()));
        parts.all(|(folder, name)| {
            let list = || {
                let entries = workspace.join(folder).read_dir().into_iter().flatten().flatten();
                entries.map(|entry| entry.file_name()).collect()
            };
            self.0.entry(folder.into()).or_insert_with(list).contains(name)
        })
    }
}
