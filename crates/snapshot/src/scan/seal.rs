//! The second pass of a scan: reading changed files and hashing the folders above them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{Mode, OFlags};

use super::node::{Folder, Leaf, Node, digest, permissions, settled_stamp};
use crate::objects::Objects;
use crate::path::os;
use crate::tree::{Entry, Hash, Tree};
use crate::{Error, Reason, Result};

/// Bounds memory, and how long other processes wait for the store.
const BATCH_BYTES: usize = 4 << 20;
const COST_OF_OPENING_BYTES: u64 = 4096;
/// How much a file may have grown since the first pass.
const GROWTH_BYTES: u64 = 1 << 20;

pub struct Seal<'a> {
    objects: &'a mut Objects,
    /// The store's epoch, or `None` to store nothing.
    epoch: Option<i64>,
    size_cutoff: u64,
    cancelled: &'a AtomicBool,
    /// How much work the reading was.
    pub cost_bytes: u64,
}

impl<'a> Seal<'a> {
    pub fn new(
        objects: &'a mut Objects,
        epoch: Option<i64>,
        size_cutoff: u64,
        cancelled: &'a AtomicBool,
    ) -> Self {
        Self { objects, epoch, size_cutoff, cancelled, cost_bytes: 0 }
    }

    pub fn folder(&mut self, path: &Path, folder: &mut Folder) -> Result<Hash> {
        if let Some(hash) = folder.tree {
            return Ok(hash);
        }
        let mut tree = Tree { unscanned: folder.unscanned, entries: Vec::new() };
        let mut gaps = folder.unscanned.map(digest);
        for (name, node) in &mut folder.children {
            let entry = match node {
                Node::Folder(below) => {
                    let tree = self.folder(&path.join(os(name)), below)?;
                    Entry::Folder { mode: below.mode, tree, has_gaps: below.gaps.is_some() }
                }
                Node::Leaf(Leaf { entry: Some(entry), .. }) => *entry,
                Node::Leaf(leaf) => {
                    *leaf = self.leaf(&path.join(os(name)), leaf.size)?;
                    leaf.entry.unwrap_or(Entry::Absent)
                }
            };
            let gap = match (node, entry) {
                (Node::Folder(below), _) => below.gaps,
                (_, Entry::Unstored { reason, .. }) if reason.is_worth_telling() => {
                    Some(digest(reason))
                }
                _ => None,
            };
            gaps = gap.map(|gap| digest((gaps, name, gap))).or(gaps);
            if entry != Entry::Absent || tree.unscanned.is_some() {
                tree.entries.push((name.clone(), entry));
            }
        }
        folder.gaps = gaps;
        Ok(*folder.tree.insert(self.objects.add(postcard::to_stdvec(&tree)?)))
    }

    fn leaf(&mut self, path: &Path, size: u64) -> Result<Leaf> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        if let Some(epoch) = self.epoch
            && self.objects.fresh_bytes > BATCH_BYTES
        {
            self.objects.flush(epoch, |_| Ok(()))?;
        }
        self.cost_bytes += size + COST_OF_OPENING_BYTES;
        Ok(match self.read_file(path, size).or_else(|_| self.read_other(path)) {
            Ok(leaf) => leaf,
            Err(error) if error.kind() == ErrorKind::NotFound => Leaf::known(Entry::Absent),
            Err(_) => Leaf::opaque(Reason::Unreadable),
        })
    }

    fn read_file(&mut self, path: &Path, size: u64) -> io::Result<Leaf> {
        // It may have become a link or a pipe since the first pass.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let meta = file.metadata()?;
        let stamp = settled_stamp(&meta);
        if !meta.is_file() || meta.len() > size + GROWTH_BYTES {
            return Ok(Leaf::unstored(Reason::Unreadable, &meta));
        }
        if size > self.size_cutoff {
            return Ok(Leaf { stamp, ..Leaf::unstored(Reason::NoRoom, &meta) });
        }
        let mut bytes = Vec::with_capacity(meta.len() as usize + 1);
        file.take(meta.len() + GROWTH_BYTES).read_to_end(&mut bytes)?;
        let entry = Entry::File { mode: permissions(&meta), content: self.keep(bytes) };
        Ok(Leaf { entry: Some(entry), size: meta.len(), stamp })
    }

    /// A link, or a file that would not open.
    fn read_other(&mut self, path: &Path) -> io::Result<Leaf> {
        let meta = fs::symlink_metadata(path)?;
        if !meta.is_symlink() {
            return Ok(Leaf::unstored(Reason::Unreadable, &meta));
        }
        let stamp = settled_stamp(&meta);
        let target = self.keep(fs::read_link(path)?.into_os_string().into_vec());
        Ok(Leaf { stamp, ..Leaf::known(Entry::Link { target }) })
    }

    fn keep(&mut self, bytes: Vec<u8>) -> Hash {
        if self.epoch.is_some() { self.objects.add(bytes) } else { Hash::of(&bytes) }
    }
}
