//! What sessions share, and opening and closing them.

mod care;
mod changes;
mod family;
mod listing;

use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use belay_config::{Config, Dirs, Loaded, Overrides, Sources};
use belay_exec::ProcessLimit;
use belay_session::{Control, Origin, Parent, Seq};
use belay_store::{Flush, Index, Store};
use belay_telemetry::Telemetry;
use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::actor::{Beginning, Launch};
use crate::agents::Inheritance;
use crate::feed::Feed;
use crate::{Error, Follower, History, Leave, Options, Result, Session, blocking, worktree};

const BUFFERED_CHANGES: usize = 1024;

/// Where the user's settings come from.
#[derive(Clone)]
pub struct Home {
    pub dirs: Dirs,
    /// `--config`.
    pub config_file: Option<PathBuf>,
}

impl Home {
    pub fn load(&self, workspace: &Path, overrides: &Overrides) -> Result<Loaded> {
        let (workspace, config_file, overrides) =
            (workspace.into(), self.config_file.clone(), overrides.clone());
        Ok(Config::load(
            &self.dirs,
            &Sources { workspace, config_file, overrides, ..Sources::default() },
        )?)
    }
}

/// Something that a list of sessions shows has changed.
#[derive(Clone, Debug)]
pub enum Change {
    Updated(String),
    Deleted(String),
}

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    pub home: Home,
    /// The folder that the engine was started for. Its settings say where sessions are stored.
    pub directory: PathBuf,
    /// Holds the sessions and their snapshots.
    pub(crate) root: PathBuf,
    pub(crate) store: Store,
    feeds: Mutex<HashMap<String, Weak<Feed>>>,
    changes: OnceLock<broadcast::Sender<Change>>,
    index: Mutex<Option<Index>>,
    processes: OnceLock<ProcessLimit>,
    telemetry: Telemetry,
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

pub(crate) fn new_session_id() -> String {
    // Random from the first character, so that a short prefix is unique. From the system, since
    // a generator that is seeded by the clock repeats in processes that start together.
    format!("{:016x}", getrandom::u64().expect("the system has random bytes"))
}

impl Engine {
    /// Reads the configuration, and writes nothing.
    pub fn new(home: Home, directory: &Path) -> Result<Self> {
        let Loaded { config, workspace, .. } = home.load(directory, &Overrides::default())?;
        let flush = match config.durable.flush {
            belay_config::Flush::Synced => Flush::Synced,
            belay_config::Flush::Buffered => Flush::Buffered,
        };
        let telemetry = match config.telemetry {
            belay_config::TelemetryConfig {
                endpoint: Some(endpoint),
                headers,
                include_content,
            } => Telemetry::start(belay_telemetry::Settings { endpoint, headers, include_content })
                .map_err(Error::config)?,
            _ => Telemetry::off(),
        };
        let root = config.durable.root.unwrap_or_else(|| home.dirs.data.clone());
        Ok(Self(Arc::new(Shared {
            store: Store::new(&root).with_flush(flush),
            root,
            directory: workspace,
            feeds: Mutex::default(),
            changes: OnceLock::new(),
            index: Mutex::default(),
            processes: OnceLock::new(),
            telemetry,
            home,
        })))
    }

    pub(crate) fn telemetry(&self) -> &Telemetry {
        &self.telemetry
    }

    pub(crate) fn process_limit(&self, loaded: &Loaded) -> ProcessLimit {
        self.processes
            .get_or_init(|| {
                ProcessLimit::new(loaded.config.execution.max_concurrent_processes as usize)
            })
            .clone()
    }

    pub fn watch_changes(&self) -> broadcast::Receiver<Change> {
        self.changes.get_or_init(|| broadcast::Sender::new(BUFFERED_CHANGES)).subscribe()
    }

    pub(crate) fn announce_change(&self, id: &str) {
        self.announce(|| Change::Updated(id.into()));
    }

    fn announce(&self, change: impl FnOnce() -> Change) {
        self.changes.get().map(|changes| changes.send(change()));
    }

    fn feed(&self, id: &str) -> Arc<Feed> {
        let mut feeds = self.feeds.lock();
        feeds.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
            feeds.retain(|_, feed| feed.strong_count() > 0);
            let feed = Arc::new(Feed::new(id));
            feeds.insert(id.into(), Arc::downgrade(&feed));
            feed
        })
    }

    /// By default, from now on.
    pub fn follow(&self, id: &str, after: Option<Seq>) -> Result<Follower> {
        Follower::new(self.feed(id), &self.store, after)
    }

    pub fn history(&self, id: &str) -> Result<History> {
        History::open(&self.store, id)
    }

    /// None unless this process has the session open.
    pub fn open_control(&self, id: &str) -> Option<Arc<Control>> {
        self.feeds.lock().get(id)?.upgrade()?.control()
    }

    pub fn control(&self, id: &str) -> Result<Arc<Control>> {
        self.open_control(id).map_or_else(|| Ok(Arc::new(self.history(id)?.state()?.control)), Ok)
    }

    pub fn is_owned(&self, id: &str) -> bool {
        self.store.is_owned(id)
    }

    pub fn session_dir(&self, id: &str) -> Result<PathBuf> {
        Ok(self.store.dir(id)?)
    }

    pub fn blob(&self, id: &str, hash: &str) -> Result<Vec<u8>> {
        Ok(self.store.blobs(id)?.get(hash)?)
    }

    pub async fn create(
        &self,
        workspace: &Path,
        in_worktree: bool,
        options: Options,
    ) -> Result<String> {
        let (id, folder) = (new_session_id(), self.folder(workspace)?);
        let origin = if in_worktree {
            let (home, folder, id) = (self.home.clone(), folder.clone(), id.clone());
            blocking(move || worktree::create(&home, &folder, &id)).await?
        } else {
            Origin { workspace: folder.to_string_lossy().into(), ..Origin::default() }
        };
        if let Err(cause) = self.launch(&id, Beginning::New(origin.clone()), options, None).await {
            blocking(move || origin.worktree.as_ref().map(worktree::remove)).await;
            return Err(cause);
        }
        self.store.set_last(&folder, &id)?;
        Ok(id)
    }

    /// An absolute folder with its links resolved. A relative one starts from the engine's directory.
    pub fn folder(&self, path: &Path) -> Result<PathBuf> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::Config(format!("cannot use {} as a workspace: {cause}", path.display()))
        };
        let path = path
            .strip_prefix("~")
            .ok()
            .zip(self.home.dirs.home.as_ref())
            .map_or(path.into(), |(rest, home)| home.join(rest));
        match self.directory.join(path).canonicalize() {
            Ok(folder) if !folder.is_dir() => Err(unusable(&"it is not a folder")),
            Ok(folder) if folder.to_str().is_none() => {
                Err(unusable(&"its path is not UTF-8; rename it"))
            }
            found => found.map_err(|cause| unusable(&cause)),
        }
    }

    /// Opens the session, unless it is open and `options` are the defaults or what it was opened with.
    pub async fn open(&self, id: &str, options: Options) -> Result<Session> {
        if let Some(session) = self.opened(id).await {
            if options == Options::default() || options == *session.options {
                return Ok(session);
            }
            if self.open_control(id).is_some_and(|control| {
                care::is_running(&control) || control.running_jobs().next().is_some()
            }) {
                return Err(Error::Refused("the session is at work with other options; use `session.configure`, or close it first".into()));
            }
            self.close(id, Leave::Suspend).await;
        }
        if let Some(Parent { session: parent, .. }) = &self.history(id)?.origin.parent {
            return Err(Error::Refused(format!(
                "session {id} is a sub-agent's, and runs only under its parent; resume {parent}"
            )));
        }
        let session = self.launch(id, Beginning::Existing, options, None).await?;
        if let Some(control) = self.open_control(id) {
            self.store.set_last(crate::actor::settings_folder(&control), id)?;
        }
        Ok(session)
    }

    pub async fn opened(&self, id: &str) -> Option<Session> {
        self.feed(id).session.lock().await.clone().filter(|session| !session.is_closed())
    }

    pub(crate) async fn launch(
        &self,
        id: &str,
        beginning: Beginning,
        options: Options,
        parent: Option<Inheritance>,
    ) -> Result<Session> {
        let feed = self.feed(id);
        let mut slot = feed.session.lock().await;
        if let Some(session) = slot.as_ref().filter(|session| !session.is_closed()) {
            return Ok(session.clone());
        }
        let launch =
            Launch { engine: self.clone(), feed: feed.clone(), beginning, options, parent };
        Ok(slot.insert(launch.start().await?).clone())
    }

    pub async fn close(&self, id: &str, leave: Leave) {
        let feed = self.feed(id);
        let mut slot = feed.session.lock().await;
        if let Some(session) = slot.take() {
            session.close(leave).await;
        }
    }

    /// Closes every session. The error is worth a warning: telemetry was lost.
    pub async fn shut_down(&self, leave: Leave) -> Result<()> {
        let feeds: Vec<_> = self.feeds.lock().values().filter_map(Weak::upgrade).collect();
        let roots = feeds
            .iter()
            .filter(|feed| feed.control().is_none_or(|control| control.origin.parent.is_none()));
        futures_util::future::join_all(roots.map(|feed| self.close(&feed.id, leave))).await;
        self.telemetry.flush().map_err(Error::config)
    }
}
