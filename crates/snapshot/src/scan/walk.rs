//! The first pass of a scan: names, kinds and times.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::node::{Folder, Leaf, NO_PATHS, Node, Paths, Totals, permissions, stamp};
use super::rules::{GENERATED_MARKS, RULES_FILE, Rules, Scope};
use super::watch::Watcher;
use crate::path::os;
use crate::tree::{Entry, Name};
use crate::{Limits, Reason};

/// Below this many entries a rescan is cheap, while a watcher is one of few that a user may have
/// and takes milliseconds to close.
const WATCH_FROM_ENTRIES: u64 = 200;
const MAX_IGNORED_FILE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 128;

pub enum Stop {
    Cancelled,
    TooMany,
    Unreadable(io::Error),
}

pub struct Walk<'a> {
    limits: Limits,
    own_data: &'a [PathBuf],
    watcher: &'a mut Watcher,
    cancelled: &'a AtomicBool,
    seen: u64,
    pub unread_sizes: Vec<u64>,
    pub met_hard_link: bool,
}

/// What a folder passes to its entries.
#[derive(Clone, Copy)]
struct Place<'a> {
    workspace: &'a Path,
    path: &'a Path,
    depth: usize,
    scope: Scope<'a>,
    unscanned: Option<Reason>,
    dirty: &'a Paths,
    named: &'a Paths,
    deep: bool,
}

/// Names to look at, each with what is there, if anything.
type Listing = BTreeMap<Name, Option<Metadata>>;

impl<'a> Walk<'a> {
    pub fn new(
        limits: Limits,
        own_data: &'a [PathBuf],
        watcher: &'a mut Watcher,
        cancelled: &'a AtomicBool,
    ) -> Self {
        let unread_sizes = Vec::new();
        Self { limits, own_data, watcher, cancelled, seen: 0, unread_sizes, met_hard_link: false }
    }

    pub fn workspace(
        &mut self,
        path: &Path,
        root: &mut Folder,
        unscanned: Option<Reason>,
        rules: &[Rules],
        (dirty, named): (&Paths, &Paths),
    ) -> Result<(), Stop> {
        let meta = fs::metadata(path).map_err(Stop::Unreadable)?;
        let (scope, deep) = (Scope::Around(rules), dirty.deep);
        let place = Place { workspace: path, path, depth: 0, scope, unscanned, dirty, named, deep };
        self.folder(root, &meta, place)
    }

    fn folder(&mut self, folder: &mut Folder, meta: &Metadata, mut at: Place) -> Result<(), Stop> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Stop::Cancelled);
        }
        at.deep |= folder.inode != meta.ino();
        (folder.inode, folder.mode) = (meta.ino(), permissions(meta));
        let marks_changed = GENERATED_MARKS.iter().any(|mark| at.dirty.get(mark).is_some());
        let whole = at.deep || !folder.watched || at.unscanned.is_some() || marks_changed;

        let mut listing = if whole { self.list(folder, &mut at)? } else { changed_in(folder, at) };
        if folder.unscanned != at.unscanned {
            (folder.unscanned, folder.tree, at.deep) = (at.unscanned, None, true);
        }
        if whole || listing.contains_key(RULES_FILE) {
            let file = listing.get(RULES_FILE).map(|_| at.path.join(os(RULES_FILE)));
            let rules = file.and_then(|file| Rules::read(at.path, &file));
            if rules.as_ref().map(|new| &new.text) != folder.rules.as_ref().map(|old| &old.text) {
                (folder.rules, at.deep) = (rules, true);
                if !whole {
                    return self.folder(folder, meta, at);
                }
            }
        }
        if whole {
            for name in folder.children.keys() {
                if !listing.contains_key(name) {
                    listing.insert(name.clone(), None);
                }
            }
        }

        let outer = at.scope;
        let scope = folder.rules.as_ref().map_or(outer, |rules| Scope::Inside(rules, &outer));
        for (name, meta) in listing {
            if self.entry(&mut folder.children, name, meta, Place { scope, ..at })? {
                folder.tree = None;
            }
        }
        sum_up(folder);
        Ok(())
    }

    /// Everything that is covered in a folder. Finds out on the way whether it can be scanned.
    fn list(&mut self, folder: &mut Folder, at: &mut Place) -> Result<Listing, Stop> {
        if at.unscanned.is_none() {
            folder.watched = self.watcher.watch(at.workspace, at.path);
            match self.read_folder(at.path)? {
                Some(all) if at.depth == 0 || !is_generated(&all) => return Ok(all),
                Some(_) => at.unscanned = Some(Reason::Ignored),
                None => at.unscanned = Some(Reason::Unreadable),
            }
        }
        folder.watched = false;
        let named = at.named.children.keys().filter(|_| at.unscanned != Some(Reason::OwnData));
        Ok(named.filter_map(|name| look_up(at.path, name)).collect())
    }

    fn read_folder(&mut self, path: &Path) -> Result<Option<Listing>, Stop> {
        let Ok(entries) = fs::read_dir(path) else { return Ok(None) };
        let mut found = Vec::new();
        for entry in entries {
            self.seen += 1;
            if self.seen > self.limits.max_files {
                return Err(Stop::TooMany);
            }
            let Ok(entry) = entry else { return Ok(None) };
            match entry.metadata() {
                Ok(meta) => found.push((entry.file_name().into_vec().into(), Some(meta))),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => return Ok(None),
            }
        }
        if self.seen > WATCH_FROM_ENTRIES {
            self.watcher.switch_on();
        }
        Ok(Some(found.into_iter().collect()))
    }

    /// Updates one entry of the folder `at`, and says whether its tree must be written again.
    fn entry(
        &mut self,
        children: &mut BTreeMap<Name, Node>,
        name: Name,
        meta: Option<Metadata>,
        at: Place,
    ) -> Result<bool, Stop> {
        let (dirty, named) = (at.dirty.get(&name).unwrap_or(&NO_PATHS), at.named.get(&name));
        let path = || at.path.join(os(&name));
        let old = match children.get(&name) {
            Some(Node::Leaf(leaf)) => Some(*leaf),
            _ => None,
        };
        let leaf = match meta {
            None if at.unscanned.is_some() && named.is_some() && at.is_missing(&name) => {
                Leaf::known(Entry::Absent)
            }
            None => return Ok(children.remove(&name).is_some()),
            Some(_) if *name == *b".git" => Leaf::opaque(Reason::Repository),
            Some(meta) if meta.is_dir() => {
                let path = &path();
                if self.own_data.contains(path) {
                    Leaf::opaque(Reason::OwnData)
                } else {
                    let unscanned = (at.unscanned)
                        .or_else(|| at.scope.ignores(path, true).then_some(Reason::Ignored))
                        .or((at.depth >= MAX_DEPTH).then_some(Reason::Unreadable));
                    let (depth, deep) = (at.depth + 1, at.deep || dirty.deep);
                    let named = named.unwrap_or(&NO_PATHS);
                    let below = Place { path, depth, unscanned, dirty, named, deep, ..at };
                    return self.subfolder(children, name, &meta, below);
                }
            }
            Some(meta) if !meta.is_file() && !meta.is_symlink() => Leaf::opaque(Reason::Special),
            Some(meta) if meta.len() > self.limits.max_file_bytes => {
                Leaf::unstored(Reason::TooLarge, &meta)
            }
            Some(meta)
                if meta.len() > MAX_IGNORED_FILE_BYTES
                    && named.is_none()
                    && at.scope.ignores(&path(), false) =>
            {
                Leaf::unstored(Reason::Ignored, &meta)
            }
            Some(meta) => match old {
                Some(old) if !dirty.touched && old.stamp == Some(stamp(&meta)) => old,
                _ => {
                    self.met_hard_link |= meta.nlink() > 1;
                    self.unread_sizes.push(meta.len());
                    Leaf { entry: None, size: meta.len(), stamp: None }
                }
            },
        };
        if old != Some(leaf) {
            children.insert(name, Node::Leaf(leaf));
        }
        Ok(old != Some(leaf) || leaf.entry.is_none())
    }

    fn subfolder(
        &mut self,
        children: &mut BTreeMap<Name, Node>,
        name: Name,
        meta: &Metadata,
        at: Place,
    ) -> Result<bool, Stop> {
        let mut folder = match children.remove(&name) {
            Some(Node::Folder(folder)) => folder,
            _ => Box::default(),
        };
        let mode = folder.mode;
        self.folder(&mut folder, meta, at)?;
        let changed = folder.tree.is_none() || folder.mode != mode;
        // An ignored folder changes only in the paths named inside it.
        folder.quiet |= at.unscanned == Some(Reason::Ignored) && at.named.children.is_empty();
        children.insert(name, Node::Folder(folder));
        Ok(changed)
    }
}

impl Place<'_> {
    fn is_missing(&self, name: &[u8]) -> bool {
        matches!(look_up(self.path, name), Some((_, None)))
    }
}

/// The entries of a watched folder that were reported, or that nothing reports on.
fn changed_in(folder: &Folder, at: Place) -> Listing {
    let unreported = folder.children.iter().filter(|_| !folder.quiet).filter_map(|(name, node)| {
        matches!(node, Node::Folder(below) if !below.quiet).then_some(name)
    });
    at.dirty.children.keys().chain(unreported).filter_map(|name| look_up(at.path, name)).collect()
}

/// `None` if it cannot be told whether the name exists.
fn look_up(folder: &Path, name: &[u8]) -> Option<(Name, Option<Metadata>)> {
    match fs::symlink_metadata(folder.join(os(name))) {
        Ok(meta) => Some((name.into(), Some(meta))),
        Err(error) => (error.kind() == ErrorKind::NotFound).then(|| (name.into(), None)),
    }
}

fn is_generated(listing: &Listing) -> bool {
    GENERATED_MARKS.iter().any(|&mark| listing.contains_key(mark))
}

fn sum_up(folder: &mut Folder) {
    (folder.totals, folder.quiet) = (Totals::default(), folder.watched);
    for node in folder.children.values() {
        folder.totals.entries += 1;
        match node {
            Node::Leaf(leaf) => folder.totals.bytes += leaf.size,
            Node::Folder(below) => {
                folder.totals.entries += below.totals.entries;
                folder.totals.bytes += below.totals.bytes;
                folder.quiet &= below.quiet;
            }
        }
    }
}
