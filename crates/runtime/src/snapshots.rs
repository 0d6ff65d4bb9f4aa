//! One session's use of the snapshot store.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use belay_config::{Loaded, SnapshotsConfig};
use belay_session::{Control, Event, FileStep};
use belay_snapshot::{Change, Limits, Snapshot, Store, Tracker, TreeId};

use crate::actor::settings_folder;
use crate::{Engine, Error, Result, blocking};

pub(crate) struct Snapshots {
    pub store: Store,
    pub workspace: PathBuf,
    config: SnapshotsConfig,
    session: String,
    tracker: OnceLock<Tracker>,
}

impl Engine {
    pub(crate) fn snapshot_store(&self) -> Store {
        let dirs = &self.home.dirs;
        Store::new(&self.root)
            .never_covering(&dirs.data)
            .never_covering(&dirs.config)
            .never_covering(&dirs.cache)
    }
}

impl From<belay_snapshot::Error> for Error {
    fn from(cause: belay_snapshot::Error) -> Self {
        Self::Refused(cause.to_string())
    }
}

impl Snapshots {
    pub fn new(engine: &Engine, loaded: &Loaded, session: &str, workspace: &Path) -> Self {
        Self {
            store: engine.snapshot_store(),
            workspace: workspace.into(),
            config: loaded.config.snapshots.clone(),
            session: session.into(),
            tracker: OnceLock::new(),
        }
    }

    /// For a session that need not be open.
    pub fn of_session(engine: &Engine, id: &str, control: &Control) -> Result<Self> {
        let loaded = engine.home.load(settings_folder(control), &Default::default())?;
        Ok(Self::new(engine, &loaded, id, Path::new(&control.origin.workspace)))
    }

    pub fn enabled(&self) -> bool {
        self.config.enabled
    }

    fn limits(&self) -> Limits {
        let SnapshotsConfig { max_file_bytes, max_total_bytes, max_files, .. } = self.config;
        Limits { max_file_bytes, max_total_bytes, max_files }
    }

    fn tracker(&self) -> &Tracker {
        self.tracker.get_or_init(|| Tracker::start(&self.store, &self.workspace, self.limits()))
    }

    pub fn warm_up(&self) {
        if self.enabled() {
            self.tracker();
        }
    }

    /// Blocks. `named` paths are covered even where they are ignored.
    pub fn take(&self, named: &[PathBuf]) -> Result<TreeId> {
        Ok(self.tracker().snapshot(&self.session, named)?.id)
    }

    pub async fn take_aside(&self, named: &[PathBuf]) -> belay_snapshot::Result<Snapshot> {
        let (tracker, session, named) =
            (self.tracker().clone(), self.session.clone(), named.to_vec());
        blocking(move || tracker.snapshot(&session, &named)).await
    }

    /// The files that differ from `tree` now, if that can be told. Writes nothing.
    pub fn changed_since(&self, tree: &str) -> Option<Vec<Change>> {
        let scan =
            || self.store.changed_since(&self.workspace, &TreeId(tree.into()), self.limits()).ok();
        self.enabled().then(scan).flatten()
    }
}

pub(crate) fn changed(before: TreeId, after: TreeId, by_command: bool) -> Option<Event> {
    (before != after).then_some(Event::FilesChanged(FileStep {
        before: before.0,
        after: after.0,
        by_command,
        except: Vec::new(),
    }))
}
