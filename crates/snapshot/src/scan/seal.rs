//! The second pass of a scan: reading changed files and hashing the folders above them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use rustix::fs::{Mode, OFlags};

use super::node::{Folder, Leaf, Node, digest, permissions, settled_stamp};
use crate::objects::{Batch, Objects};
use crate::path::os;
use crate::tree::{Entry, Hash, Tree};
use crate::{Error, Reason, Result};

/// Bounds memory, and how long other processes wait for the store.
const BATCH_BYTES: usize = 4 << 20;
const COST_OF_OPENING_BYTES: u64 = 4096;
/// How much a file may have grown since the first pass.
const GROWTH_BYTES: u64 = 1 << 20;

/// Where what a scan reads goes.
pub enum Keep<'a> {
    /// Only the trees are kept, and only in memory.
    Trees(&'a mut Objects),
    /// All goes in the batch, which is handed over whenever it is full.
    All(&'a mut Batch, &'a mut dyn FnMut(Batch) -> Result<()>),
}

pub struct Seal<'a, 'k> {
    keep: Keep<'k>,
    size_cutoff: u64,
    cancelled: &'a AtomicBool,
    /// How much work the reading was.
    pub cost_bytes: u64,
}

/// Runs `read`, while another thread stores the batches that it fills. Returns the last, unfilled one.
pub fn storing<T>(
    objects: &mut Objects,
    epoch: i64,
    read: impl FnOnce(Keep) -> Result<T>,
) -> Result<(T, Batch)> {
    let (full, batches) = mpsc::sync_channel(0);
    let mut write = Some(move || {
        // Moved whole: a connection can go to another thread, but cannot be shared with one.
        let objects: &mut Objects = objects;
        batches.into_iter().try_for_each(|batch| objects.store(batch, epoch, || Ok(())))
    });
    std::thread::scope(|scope| {
        let (mut last, mut writer) = (Batch::default(), None);
        let mut hand_over = |batch| {
            // Most scans never fill one.
            if let Some(write) = write.take() {
                writer = std::thread::Builder::new().spawn_scoped(scope, write).ok();
            }
            full.send(batch).map_err(|_| Error::Interrupted)
        };
        let value = read(Keep::All(&mut last, &mut hand_over));
        drop(full);
        writer.map_or(Ok(()), |writer| writer.join().unwrap_or(Err(Error::Interrupted)))?;
        Ok((value?, last))
    })
}

impl<'a, 'k> Seal<'a, 'k> {
    pub fn new(keep: Keep<'k>, size_cutoff: u64, cancelled: &'a AtomicBool) -> Self {
        Self { keep, size_cutoff, cancelled, cost_bytes: 0 }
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
        let bytes = postcard::to_stdvec(&tree)?;
        Ok(*folder.tree.insert(match &mut self.keep {
            Keep::Trees(objects) => objects.hold(bytes),
            Keep::All(batch, _) => batch.add(&bytes),
        }))
    }

    fn leaf(&mut self, path: &Path, size: u64) -> Result<Leaf> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        if let Keep::All(batch, hand_over) = &mut self.keep
            && batch.bytes > BATCH_BYTES
        {
            hand_over(std::mem::take(batch))?;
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
        let entry = Entry::File { mode: permissions(&meta), content: self.content(&bytes) };
        Ok(Leaf { entry: Some(entry), size: meta.len(), stamp })
    }

    /// A link, or a file that would not open.
    fn read_other(&mut self, path: &Path) -> io::Result<Leaf> {
        let meta = fs::symlink_metadata(path)?;
        if !meta.is_symlink() {
            return Ok(Leaf::unstored(Reason::Unreadable, &meta));
        }
        let stamp = settled_stamp(&meta);
        let target = self.content(fs::read_link(path)?.as_os_str().as_bytes());
        Ok(Leaf { stamp, ..Leaf::known(Entry::Link { target }) })
    }

    fn content(&mut self, bytes: &[u8]) -> Hash {
        match &mut self.keep {
            Keep::Trees(_) => Hash::of(bytes),
            Keep::All(batch, _) => batch.add(bytes),
        }
    }
}
