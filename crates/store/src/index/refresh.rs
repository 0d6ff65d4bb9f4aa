//! Bringing the index up to date with the logs.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use rusqlite::{Connection, OptionalExtension, params};

use super::{Summarize, Summary, at, begin, summary_in, workspace_key};
use crate::error::{Doing, Error, Result};
use crate::{Position, Store};

/// Other processes get their turn between batches.
const SESSIONS_PER_COMMIT: usize = 256;

/// A summary and how much of which log it covers.
#[derive(Clone, PartialEq)]
struct Progress {
    summary: Summary,
    damage: Option<String>,
    position: Position,
    inode: u64,
    anchor: Option<u32>,
}

pub fn run(store: &Store, db: &Connection, summarizer: &impl Summarize) -> Result<()> {
    let mut select = db.prepare_cached("SELECT id FROM sessions")?;
    let indexed: HashSet<String> =
        select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let present: HashSet<String> = store.tidied_ids()?.into_iter().collect();
    let mut due = store.marked_ids()?;
    due.extend(present.symmetric_difference(&indexed).cloned());
    // What kept a log from being read may have passed.
    let mut damaged = db.prepare_cached("SELECT id FROM sessions WHERE damage IS NOT NULL")?;
    due.extend(damaged.query_map([], |row| row.get(0))?.collect::<Result<Vec<_>, _>>()?);
    due.sort();
    due.dedup();

    for batch in due.chunks(SESSIONS_PER_COMMIT) {
        let writing = begin(db)?;
        let stamps: Vec<_> = batch.iter().map(|id| stamp(store, id)).collect();
        for id in batch {
            update(store, db, summarizer, id)?;
        }
        writing.commit()?;
        // The markers are about the index on disk.
        if db.path().is_none_or(str::is_empty) {
            continue;
        }
        for (id, before) in batch.iter().zip(stamps) {
            // A writer locks or appends before it marks, so looking afterwards misses nothing.
            if !store.is_owned(id) {
                store.unmark(id);
            }
            if store.is_owned(id) || stamp(store, id) != before {
                store.mark_stale(id)?;
            }
        }
    }
    Ok(())
}

pub fn remove(db: &Connection, id: &str) -> Result<()> {
    for sql in ["DELETE FROM texts WHERE session = ?", "DELETE FROM sessions WHERE id = ?"] {
        db.prepare_cached(sql)?.execute([id])?;
    }
    Ok(())
}

/// Changes whenever the log does.
fn stamp(store: &Store, id: &str) -> Option<(u64, u64)> {
    let log = fs::metadata(store.log_path(id).ok()?).ok()?;
    Some((log.ino(), log.len()))
}

fn update(store: &Store, db: &Connection, summarizer: &impl Summarize, id: &str) -> Result<()> {
    let stored = load(db, id)?;
    let mut progress = stored.clone().unwrap_or_else(|| Progress::nothing(id));
    progress.damage = match progress.advance(store, db, summarizer) {
        Ok(()) => None,
        Err(Error::NotFound(_)) if stored.is_some() => return remove(db, id),
        Err(Error::NotFound(_)) => return Ok(()),
        Err(error @ Error::Index(_)) => return Err(error),
        Err(error) => Some(error.to_string()),
    };
    if stored.as_ref() != Some(&progress) {
        progress.save(db)?;
    }
    Ok(())
}

fn load(db: &Connection, id: &str) -> Result<Option<Progress>> {
    let mut select = db.prepare_cached("SELECT * FROM sessions WHERE id = ?")?;
    let progress = select.query_row([id], |row| {
        Ok(Progress {
            summary: summary_in(row)?,
            damage: row.get("damage")?,
            position: Position { offset: at(row, "log_offset")?, seq: at(row, "log_seq")? },
            inode: at(row, "log_inode")?,
            anchor: row.get("log_crc")?,
        })
    });
    Ok(progress.optional()?)
}

impl Progress {
    fn nothing(id: &str) -> Self {
        let summary = Summary { id: id.to_owned(), ..Summary::default() };
        Self { summary, damage: None, position: Position::START, inode: 0, anchor: None }
    }

    fn advance(&mut self, store: &Store, db: &Connection, meaning: &impl Summarize) -> Result<()> {
        let id = self.summary.id.clone();
        let log = store.open_reader(&id)?;
        let inode = log.file.metadata().doing("read", &log.path)?.ino();
        if self.position != Position::START
            && (inode, log.anchor(self.position)) != (self.inode, self.anchor)
        {
            remove(db, &id)?;
            *self = Self::nothing(&id);
        }
        self.inode = inode;
        let mut add_text = db.prepare_cached("INSERT INTO texts (session, text) VALUES (?, ?)")?;
        let mut scan = log.scan(self.position)?;
        while let Some(record) = scan.next_record()? {
            if self.position == Position::START {
                self.summary.created_at = record.at;
            }
            self.summary.updated_at = record.at;
            for event in record.iter() {
                let Some(text) = meaning.summarize(&mut self.summary, event) else { continue };
                add_text.execute((&id, text))?;
            }
            (self.position, self.anchor) = (record.end(), Some(record.crc));
        }
        Ok(())
    }

    fn save(&self, db: &Connection) -> Result<()> {
        let sql = "REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let summary = &self.summary;
        db.prepare_cached(sql)?.execute(params![
            summary.id,
            workspace_key(&summary.workspace),
            summary.parent,
            summary.title,
            summary.messages,
            summary.status,
            summary.cost_usd,
            summary.created_at.cast_signed(),
            summary.updated_at.cast_signed(),
            summary.extra,
            self.damage,
            self.position.offset.cast_signed(),
            self.position.seq.cast_signed(),
            self.inode.cast_signed(),
            self.anchor,
        ])?;
        Ok(())
    }
}
