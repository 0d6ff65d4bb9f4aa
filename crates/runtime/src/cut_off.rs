//! The step that a crash left open, and which of the changes since then are its own.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use belay_session::{Control, Event, FileStep};
use belay_snapshot::{Change, TreeId};

use crate::snapshots::Snapshots;
use crate::steps::HEARTBEAT;
use crate::{Engine, Result};

/// How long after its last heartbeat a command may still have been writing.
const LAST_BREATH: Duration = Duration::from_millis(150);

/// Making one writes nothing.
pub(crate) struct CutOffStep {
    snapshots: Snapshots,
    before: String,
    /// All that differs from when it began.
    pub changes: Vec<Change>,
    /// The one file that it could have changed, if it was a file tool's.
    written: Option<PathBuf>,
    died_by: Duration,
}

impl CutOffStep {
    pub fn of(engine: &Engine, id: &str, control: &Control) -> Option<Self> {
        let before = control.tree.clone()?;
        let snapshots = Snapshots::of_session(engine, id, control).ok()?;
        let heartbeat =
            engine.store.dir(id).ok()?.join(HEARTBEAT).metadata().and_then(|file| file.modified());
        let heartbeat = heartbeat
            .ok()
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
            .unwrap_or_default();
        let write = control
            .calls()
            .iter()
            .filter(|call| call.is_running())
            .find_map(|call| call.write.as_ref());
        Some(Self {
            changes: snapshots.changed_since(&before)?,
            written: write
                .filter(|_| control.running_jobs().next().is_none())
                .map(|write| write.path.clone().into()),
            died_by: heartbeat.max(Duration::from_millis(control.updated_at)) + LAST_BREATH,
            snapshots,
            before,
        })
    }

    /// Nothing tells when a file was deleted, and bringing one back loses nothing.
    fn is_agents(&self, change: &Change) -> bool {
        let path = self.snapshots.workspace.join(&*change.path);
        let changed_at = path
            .symlink_metadata()
            .map(|file| Duration::new(file.ctime() as u64, file.ctime_nsec() as u32));
        self.written.as_ref().is_none_or(|written| *written == path)
            && changed_at.unwrap_or_default() <= self.died_by
    }

    pub fn agents_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| self.is_agents(change))
    }

    /// Stores the workspace as it is now, and returns what to log.
    pub fn close(self) -> Option<Event> {
        self.agents_changes().next()?;
        Some(self.record().map_or_else(
            |cause| Event::NotCovered {
                notes: vec![format!("What the cut-off step changed was not recorded: {cause}.")],
            },
            Event::FilesChanged,
        ))
    }

    fn record(&self) -> Result<FileStep> {
        // Named, since some may be covered only because a file tool once wrote them.
        let covered = self.agents_changes().filter(|change| change.covered);
        let named: Vec<_> = covered.map(|change| change.path.0.clone()).collect();
        let after = self.snapshots.take(&named)?;
        // Not `self.changes`: the user may have saved another file since.
        let changes = self.snapshots.store.changes(&TreeId(self.before.clone()), &after)?;
        let users = changes.iter().filter(|change| !self.is_agents(change));
        Ok(FileStep {
            before: self.before.clone(),
            after: after.0,
            by_command: self.written.is_none(),
            except: users.map(|change| change.path.to_string()).collect(),
        })
    }
}
