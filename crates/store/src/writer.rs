//! Appending to a log.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::doorbell::{self, Doorbell};
use crate::error::{Doing, Error, Result};
use crate::lock::{Ownership, TailLock};
use crate::record::{self, Event, Position};
use crate::{Reader, Store, files};

/// The right to append to a log, as its owner or as an outsider.
#[derive(Debug)]
pub struct Writer {
    store: Store,
    /// Has a description of the file to itself, since that is what holds the tail lock.
    log: Reader,
    inode: u64,
    /// How far this writer's caller has been told.
    seen: Position,
    /// The end of the file when this writer last left it whole.
    end: Position,
    set_aside: Option<PathBuf>,
    ownership: Option<Ownership>,
}

impl Writer {
    pub(crate) fn open(store: &Store, id: &str, ownership: Option<Ownership>) -> Result<Self> {
        let log = store.open_log(id, File::options().read(true).append(true))?;
        let inode = log.file.metadata().doing("read", &log.path)?.ino();
        store.mark_stale(id)?;
        let (store, seen, end) = (store.clone(), Position::START, Position::START);
        let mut writer = Self { store, log, inode, seen, end, set_aside: None, ownership };
        let file = writer.log.file.clone();
        let _lock = TailLock::write(&file).doing("lock", &writer.log.path)?;
        writer.settle()?;
        writer.seen = writer.end;
        Ok(writer)
    }

    /// The place after the last record that this writer found on opening, wrote or caught up with.
    /// Its `seq` is what the next append should expect.
    pub fn position(&self) -> Position {
        self.seen
    }

    /// Where the bytes of a torn last line went, if this writer repaired one.
    pub fn set_aside(&self) -> Option<&std::path::Path> {
        self.set_aside.as_deref()
    }

    /// Writes `events` as one record whose first event is `expected_seq`, and syncs it.
    ///
    /// On any error, [`Error::Conflict`] included, the log is as it was and may be tried again.
    /// No events make no record.
    pub fn append(
        &mut self,
        expected_seq: u64,
        at: u64,
        events: &[impl Serialize],
    ) -> Result<Position> {
        if events.is_empty() {
            return Ok(self.seen);
        }
        let mut line = Vec::with_capacity(1024);
        record::encode(&mut line, expected_seq, at, events)?;

        let file = self.log.file.clone();
        let lock = TailLock::write(&file).doing("lock", &self.log.path)?;
        self.settle()?;
        if self.end.seq != expected_seq {
            return Err(Error::Conflict { expected: expected_seq, actual: self.end.seq });
        }
        if let Err(cause) = (&*file).write_all(&line).and_then(|()| self.store.flush.file(&file)) {
            // Should this fail too, the next append finds a torn line and sets it aside.
            let _ = file.set_len(self.end.offset).and_then(|()| self.store.flush.file(&file));
            return Err(cause).doing("append to", &self.log.path);
        }
        drop(lock);

        self.end.offset += line.len() as u64;
        self.end.seq += events.len() as u64;
        self.seen = self.end;
        if self.ownership.is_none() {
            // The index keeps a mark only for an owner. The record stands even if this fails.
            let _ = self.store.mark_stale(&self.log.id);
        }
        Ok(self.seen)
    }

    /// The events that others appended after [`Self::position`], which then moves past them.
    pub fn catch_up(&mut self) -> Result<Vec<Event<Box<RawValue>>>> {
        let mut events = Vec::new();
        let mut scan = self.log.scan(self.seen)?;
        while let Some(record) = scan.next_record()? {
            events.extend(record.iter().map(Event::kept));
        }
        self.seen = scan.position();
        Ok(events)
    }

    /// For the owner: something to poll for outsiders' rings. Catch up once after getting it.
    pub fn doorbell(&self) -> Result<Doorbell> {
        Doorbell::install(files::parent(&self.log.path))
    }

    /// For an outsider: tells the owner to catch up. Returns whether one was listening.
    pub fn ring(&self) -> bool {
        doorbell::ring(files::parent(&self.log.path))
    }

    /// Finds the end of the log and leaves it ready for a record. The caller holds the tail lock,
    /// so a torn line can only be a dead writer's.
    fn settle(&mut self) -> Result<()> {
        let path = &self.log.path;
        let now = fs::metadata(path).doing("append to", path)?;
        if now.ino() != self.inode || now.len() < self.end.offset {
            return Err(Error::Replaced(path.clone()));
        }
        if now.len() == self.end.offset {
            return Ok(());
        }
        let torn = self.log.torn_tail()?;
        let mut end = self.log.position_at(torn.start)?;
        if !torn.is_empty() {
            self.set_aside = Some(self.cut_off(torn)?);
        }
        end.offset += end_line(&self.log.file, end.offset).doing("repair", path)?;
        self.end = end;
        Ok(())
    }

    fn cut_off(&self, torn: Range<u64>) -> Result<PathBuf> {
        let (mut file, path) = (&*self.log.file, &self.log.path);
        let aside = files::unused_name(path, "torn");
        files::replace(&aside, self.store.flush, |out| {
            file.seek(SeekFrom::Start(torn.start))?;
            io::copy(&mut file.take(torn.end - torn.start), out).map(drop)
        })?;
        file.set_len(torn.start)
            .and_then(|()| self.store.flush.file(file))
            .doing("repair", path)?;
        Ok(aside)
    }
}

/// Adds a line break unless the file has one before `len`, and says how many bytes that took.
fn end_line(mut file: &File, len: u64) -> io::Result<u64> {
    let mut last = [0];
    file.read_exact_at(&mut last, len - 1)?;
    if last == *b"\n" { Ok(0) } else { file.write_all(b"\n").map(|()| 1) }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.ownership.is_some() {
            doorbell::remove(files::parent(&self.log.path));
        }
    }
}
