//! Keeping a picture of a workspace up to date.
//!
//! A scan has two passes. `walk` looks at names and file times, so that a huge workspace is
//! noticed before anything is read. `seal` reads what changed and hashes the folders above it.

mod node;
mod rules;
mod seal;
mod walk;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rusqlite::OptionalExtension;

use self::node::{Folder, Paths};
use self::rules::Rules;
use self::seal::{Keep, Seal, storing};
use self::walk::{Stop, Walk};
use self::watch::Watcher;
use crate::objects::Objects;
use crate::path::resolve;
use crate::tree::Hash;
use crate::{Error, FilePath, Limits, Reason, Result, Store};

/// A file is held in memory, and stored as one value.
const MAX_OBJECT_BYTES: u64 = 512 << 20;
/// Past this many times the store's size, covering a part would be a long copy of little use.
const HOPELESS_SIZE_FACTOR: u64 = 4;
/// Reading less than this again is quicker than saving the stat cache.
const CACHE_WORTHY_BYTES: u64 = 256 << 10;

pub struct Scanner {
    pub workspace: FilePath,
    /// Set to make a scan stop soon.
    pub cancelled: Arc<AtomicBool>,
    limits: Limits,
    own_data: Vec<PathBuf>,
    outer_rules: Vec<Rules>,
    /// Why the workspace is not scanned, if it is not.
    unscanned: Option<Reason>,
    root: Folder,
    /// Paths that are covered even where the rules would leave them out.
    named: Paths,
    watcher: Watcher,
    /// The store's epoch when every hash in `root` was known to be in it.
    epoch: Option<i64>,
    started: bool,
}

impl Scanner {
    pub fn new(store: &Store, workspace: &Path, limits: Limits) -> Self {
        let workspace = resolve(workspace);
        let own_data: Vec<_> = store.own_data.iter().map(|dir| resolve(dir)).collect();
        let home = std::env::home_dir().map_or_else(|| "/".into(), |home| resolve(&home));
        let unscanned = if own_data.contains(&workspace) {
            Some(Reason::OwnData)
        } else {
            home.starts_with(&workspace).then_some(Reason::HugeWorkspace)
        };
        Self {
            outer_rules: Rules::around(&workspace),
            workspace: FilePath(workspace),
            cancelled: Arc::default(),
            limits: Limits {
                max_file_bytes: limits.max_file_bytes.min(MAX_OBJECT_BYTES),
                ..limits
            },
            own_data,
            unscanned,
            root: Folder::default(),
            named: Paths::default(),
            watcher: Watcher::default(),
            epoch: None,
            started: false,
        }
    }

    /// Covers a path from now on, and reads it at the next scan whatever its times say.
    pub fn cover(&mut self, path: &Path) {
        self.named.add(path);
        self.watcher.dirty.add(path).touched = true;
    }

    /// Hashes the workspace and stores nothing. The trees can be read from `objects`.
    pub fn look(mut self, objects: &mut Objects) -> Result<Hash> {
        self.load_cache(objects)?;
        self.watcher.refuse();
        let size_cutoff = self.walk()?;
        Seal::new(Keep::Trees(objects), size_cutoff, &self.cancelled)
            .folder(&self.workspace, &mut self.root)
    }

    /// Stores the workspace and pins it for `session`, unless `pinned` says that it already is.
    pub fn store(
        &mut self,
        objects: &mut Objects,
        session: &str,
        pinned: Option<Pinned>,
    ) -> Result<Pinned> {
        let first = !std::mem::replace(&mut self.started, true);
        if first {
            self.load_cache(objects)?;
        }
        let epoch = objects.epoch()?;
        // Taken, so that after a failure nothing is assumed to have been stored.
        if self.epoch.take() != Some(epoch) {
            let _reading = objects.read()?;
            self.root.forget_unstored(objects)?;
            self.watcher.dirty.deep = true;
        }
        let size_cutoff = self.walk()?;
        let ((tree, cost_bytes), batch) = storing(objects, epoch, |keep| {
            let mut seal = Seal::new(keep, size_cutoff, &self.cancelled);
            Ok((seal.folder(&self.workspace, &mut self.root)?, seal.cost_bytes))
        })?;
        let (now, save_cache) = (Pinned { tree, epoch }, first && cost_bytes > CACHE_WORTHY_BYTES);
        if pinned != Some(now) {
            let workspace = self.workspace.bytes();
            objects.store(batch, epoch, || {
                if save_cache {
                    let row = (workspace, epoch, postcard::to_stdvec(&self.root)?);
                    objects.db.execute("REPLACE INTO stat_caches VALUES (?, ?, ?)", row)?;
                }
                objects.pin(session, workspace, now.tree)
            })?;
            objects.keep_under(self.limits.max_total_bytes)?;
        }
        self.epoch = Some(epoch);
        Ok(now)
    }

    /// Changes when the list of what is not covered does.
    pub fn gaps(&self) -> Option<u64> {
        self.root.gaps
    }

    fn load_cache(&mut self, objects: &Objects) -> Result<()> {
        let sql = "SELECT epoch, data FROM stat_caches WHERE workspace = ?";
        let read = |row: &rusqlite::Row| {
            Ok((row.get(0)?, postcard::from_bytes(row.get_ref(1)?.as_blob()?).ok()))
        };
        let cache = objects.db.query_row(sql, [self.workspace.bytes()], read).optional()?;
        if let Some((epoch, Some(root))) = cache {
            (self.epoch, self.root) = (Some(epoch), root);
        }
        Ok(())
    }

    /// Brings `root` up to date but for contents. Returns the size of the largest file to read.
    fn walk(&mut self) -> Result<u64> {
        loop {
            let dirty = self.watcher.drain();
            let mut walk =
                Walk::new(self.limits, &self.own_data, &mut self.watcher, &self.cancelled);
            let walked = walk.workspace(
                &self.workspace,
                &mut self.root,
                self.unscanned,
                &self.outer_rules,
                (&dirty, &self.named),
            );
            let Walk { mut unread_sizes, met_hard_link, .. } = walk;
            let (totals, cap) = (self.root.totals, self.limits.max_total_bytes);
            let too_big = totals.entries > self.limits.max_files
                || totals.bytes > cap.saturating_mul(HOPELESS_SIZE_FACTOR);
            match walked {
                Err(Stop::Cancelled) => return Err(Error::Interrupted),
                Err(Stop::Unreadable(cause)) => {
                    return Err(crate::error::failed("scan", &self.workspace)(cause));
                }
                Ok(()) if self.unscanned.is_some() || !too_big => {
                    // A file's other names get no event when it is written.
                    if !met_hard_link || dirty.deep {
                        unread_sizes.sort_unstable();
                        return Ok(size_cutoff(&unread_sizes, totals.bytes.saturating_sub(cap)));
                    }
                }
                Ok(()) | Err(Stop::TooMany) => {
                    self.unscanned = Some(Reason::HugeWorkspace);
                    self.root = Folder::default();
                    self.watcher.refuse();
                }
            }
            self.watcher.dirty.deep = true;
        }
    }
}

/// A tree that was pinned, and the store's epoch at the time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pinned {
    pub tree: Hash,
    epoch: i64,
}

/// The size above which files are left out so as to shed `excess` bytes, largest first.
fn size_cutoff(sorted_sizes: &[u64], mut excess: u64) -> u64 {
    let mut cutoff = u64::MAX;
    for &size in sorted_sizes.iter().rev() {
        if excess == 0 {
            break;
        }
        excess = excess.saturating_sub(size);
        cutoff = size.saturating_sub(1);
    }
    cutoff
}
