//! Taking snapshots of one workspace.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use crate::collect::NO_SESSION;
use crate::database;
use crate::objects::Objects;
use crate::path::{inside, resolve};
use crate::scan::{Pinned, Scanner};
use crate::tree::Hash;
use crate::{Error, FilePath, Limits, Reason, Result, Store, TreeId, Uncovered};

/// The first request to the model gets the processor and the disk before the first scan does.
const HEAD_START: Duration = Duration::from_millis(20);
/// A scan starts over if another process collects garbage meanwhile.
const MAX_ATTEMPTS: usize = 5;

static TRACKERS: Mutex<Vec<Weak<Handle>>> = Mutex::new(Vec::new());

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub id: TreeId,
    /// At most 50 gaps in the workspace, and any extra path outside it.
    pub uncovered: Vec<Uncovered>,
}

/// Cheap to clone. Dropping the last clone stops any scan and does not wait for it.
#[derive(Clone)]
pub struct Tracker(Arc<Handle>);

struct Handle(Arc<Shared>);

struct Shared {
    store: Store,
    workspace: PathBuf,
    limits: Limits,
    cancelled: Arc<AtomicBool>,
    live: Mutex<Option<Live>>,
}

struct Live {
    scanner: Scanner,
    objects: Objects,
    /// Each session's latest pin.
    pinned: HashMap<String, Pinned>,
    gaps: (Option<u64>, Vec<Uncovered>),
}

impl Tracker {
    /// Returns at once, and scans on a thread of its own. Callers with the same arguments share
    /// one tracker.
    pub fn start(store: &Store, workspace: &Path, limits: Limits) -> Self {
        let mut trackers = TRACKERS.lock().unwrap_or_else(PoisonError::into_inner);
        trackers.retain(|tracker| tracker.strong_count() > 0);
        let running = trackers.iter().filter_map(Weak::upgrade).find(|handle| {
            (&handle.0.store, &*handle.0.workspace, handle.0.limits) == (store, workspace, limits)
        });
        if let Some(handle) = running {
            return Self(handle);
        }
        let (store, workspace) = (store.clone(), workspace.to_owned());
        let (cancelled, live) = Default::default();
        let shared = Arc::new(Shared { store, workspace, limits, cancelled, live });
        let handle = Arc::new(Handle(shared.clone()));
        trackers.push(Arc::downgrade(&handle));
        // Without the thread, or after an error on it, the first snapshot does the work.
        let _ = std::thread::Builder::new().name("snapshot".into()).spawn(move || {
            std::thread::sleep(HEAD_START);
            shared.warm_up();
        });
        Self(handle)
    }

    /// Records the workspace as it is now, durably, and keeps it for `session`. Waits for the
    /// first scan if that is still running.
    ///
    /// `extra_paths`, absolute or relative to the workspace, are covered from now on even if they
    /// are ignored. Name a file here before a tool changes it.
    pub fn snapshot(&self, session: &str, extra_paths: &[PathBuf]) -> Result<Snapshot> {
        let shared = &self.0.0;
        let mut live = shared.live.lock().unwrap_or_else(PoisonError::into_inner);
        let live = shared.ready(&mut live)?;
        let mut uncovered = Vec::new();
        for path in extra_paths {
            let workspace = live.scanner.workspace.clone();
            // A tool may replace a link or write through it.
            let ends = [path.clone(), resolve(&workspace.join(path))];
            let ends: Vec<_> = ends.iter().map(|end| inside(&workspace, end)).collect();
            ends.iter().flatten().for_each(|end| live.scanner.cover(end));
            if ends[1].is_none() {
                uncovered.push(Uncovered { path: FilePath(path.clone()), reason: Reason::Outside });
            }
        }
        let tree = live.store(session)?;
        if live.gaps.0 != live.scanner.gaps() {
            live.gaps = (live.scanner.gaps(), live.objects.gaps(tree)?);
        }
        uncovered.extend_from_slice(&live.gaps.1);
        Ok(Snapshot { id: TreeId(tree.to_string()), uncovered })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
        // Closing a watcher takes milliseconds, which the caller should not wait for.
        let live = self.0.live.try_lock().ok().and_then(|mut live| live.take());
        if let Some(live) = live {
            let _ = std::thread::Builder::new().spawn(move || drop(live));
        }
    }
}

impl Shared {
    fn warm_up(&self) {
        let Ok(mut live) = self.live.try_lock() else { return };
        if live.is_none() && !self.cancelled.load(Ordering::Relaxed) {
            let _ = self.ready(&mut live).and_then(|live| live.store(NO_SESSION));
        }
    }

    fn ready<'a>(&self, slot: &'a mut Option<Live>) -> Result<&'a mut Live> {
        let live = match slot {
            Some(live) => live,
            None => {
                let objects = database::writable(&self.store.dir)?;
                let mut scanner = Scanner::new(&self.store, &self.workspace, self.limits);
                scanner.cancelled = self.cancelled.clone();
                let (pinned, gaps) = Default::default();
                slot.insert(Live { scanner, objects, pinned, gaps })
            }
        };
        if live.objects.is_unlinked() {
            live.objects = database::writable(&self.store.dir)?;
        }
        Ok(live)
    }
}

impl Live {
    fn store(&mut self, session: &str) -> Result<Hash> {
        let pinned = self.pinned.get(session).copied();
        for _ in 0..MAX_ATTEMPTS {
            match self.scanner.store(&mut self.objects, session, pinned) {
                Err(Error::Interrupted) if !self.scanner.cancelled.load(Ordering::Relaxed) => {}
                stored => {
                    let stored = stored?;
                    self.pinned.insert(session.to_owned(), stored);
                    return Ok(stored.tree);
                }
            }
        }
        Err(Error::Interrupted)
    }
}
