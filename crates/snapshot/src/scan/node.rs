//! The picture of a workspace in memory. Saved as it is, it is also the stat cache.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::rules::Rules;
use crate::objects::Objects;
use crate::tree::{Entry, Hash, Name, State};
use crate::{Reason, Result};

#[derive(Serialize, Deserialize)]
pub enum Node {
    Leaf(Leaf),
    Folder(Box<Folder>),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    /// `None` until it is read.
    pub entry: Option<Entry>,
    /// Bytes that count against the store's size.
    pub size: u64,
    /// While the file still has this stamp, `entry` is right.
    pub stamp: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Folder {
    pub children: BTreeMap<Name, Node>,
    #[serde(skip)]
    pub mode: u32,
    #[serde(skip)]
    pub inode: u64,
    #[serde(skip)]
    pub unscanned: Option<Reason>,
    /// `None` when something in it changed since it was last sealed.
    #[serde(skip)]
    pub tree: Option<Hash>,
    /// A digest of what is not covered in and below it, if anything is.
    #[serde(skip)]
    pub gaps: Option<u64>,
    /// Changes to its own entries are reported.
    #[serde(skip)]
    pub watched: bool,
    /// Changes anywhere below it are reported, so a scan without any may pass it by.
    #[serde(skip)]
    pub quiet: bool,
    #[serde(skip)]
    pub rules: Option<Rules>,
    #[serde(skip)]
    pub totals: Totals,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub entries: u64,
    pub bytes: u64,
}

impl Leaf {
    pub fn known(entry: Entry) -> Self {
        Self { entry: Some(entry), size: 0, stamp: None }
    }

    pub fn unstored(reason: Reason, meta: &Metadata) -> Self {
        let modified_ns =
            meta.mtime().saturating_mul(1_000_000_000).saturating_add(meta.mtime_nsec());
        Self::known(Entry::Unstored { reason, size: meta.len(), modified_ns })
    }

    /// For something of which only the existence matters.
    pub fn opaque(reason: Reason) -> Self {
        Self::known(Entry::Unstored { reason, size: 0, modified_ns: 0 })
    }
}

impl Folder {
    /// Marks for reading every file whose content is no longer in the store.
    pub fn forget_unstored(&mut self, objects: &Objects) -> Result<()> {
        self.tree = None;
        for node in self.children.values_mut() {
            match node {
                Node::Folder(folder) => folder.forget_unstored(objects)?,
                Node::Leaf(leaf) => {
                    if let Some(hash) = leaf.entry.and_then(|entry| State::from(entry).content())
                        && !objects.is_stored(hash)?
                    {
                        (leaf.entry, leaf.stamp) = (None, None);
                    }
                }
            }
        }
        Ok(())
    }
}

pub fn permissions(meta: &Metadata) -> u32 {
    meta.mode() & 0o7777
}

/// Changes whenever the file does. A program can set the modification time, but not the change time.
pub fn stamp(meta: &Metadata) -> u64 {
    let times = [meta.mtime(), meta.mtime_nsec(), meta.ctime(), meta.ctime_nsec()];
    digest((meta.ino(), meta.len(), meta.mode(), times))
}

pub fn digest(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// The stamp of a file that is about to be read, unless it changed so lately that another write
/// could get the same time.
pub fn settled_stamp(meta: &Metadata) -> Option<u64> {
    let tick = Duration::from_millis(if meta.ctime_nsec() == 0 { 2000 } else { 25 });
    let changed = Duration::new(meta.ctime().try_into().ok()?, meta.ctime_nsec().try_into().ok()?);
    (SystemTime::UNIX_EPOCH.elapsed().ok()? > changed + tick).then(|| stamp(meta))
}

/// A set of paths, as a tree of names.
#[derive(Default)]
pub struct Paths {
    pub children: BTreeMap<Name, Paths>,
    /// Read this file again, whatever its stamp.
    pub touched: bool,
    /// Look at everything below.
    pub deep: bool,
}

pub static NO_PATHS: Paths = Paths { children: BTreeMap::new(), touched: false, deep: false };

impl Paths {
    pub fn add(&mut self, path: &Path) -> &mut Self {
        path.iter()
            .fold(self, |paths, name| paths.children.entry(name.as_bytes().into()).or_default())
    }

    pub fn get(&self, name: &[u8]) -> Option<&Self> {
        self.children.get(name)
    }
}
