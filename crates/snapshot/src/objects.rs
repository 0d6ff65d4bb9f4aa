//! Content by hash, in one SQLite file, which makes commits atomic across processes.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use crate::error::{Error, Result};
use crate::tree::{Hash, Tree};

pub struct Objects {
    pub db: Connection,
    path: PathBuf,
    inode: Option<u64>,
    /// Objects that can be read already, but are not on disk until they are flushed.
    fresh: HashMap<Hash, Vec<u8>>,
    pub fresh_bytes: usize,
}

impl Objects {
    pub fn over(db: Connection, path: PathBuf) -> Self {
        Self { db, inode: inode(&path), path, fresh: HashMap::new(), fresh_bytes: 0 }
    }

    /// Whether someone deleted the file since it was opened.
    pub fn is_unlinked(&self) -> bool {
        inode(&self.path) != self.inode
    }

    pub fn write(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?)
    }

    /// Makes many small reads cheap, and consistent with each other.
    pub fn read(&self) -> Result<Transaction<'_>> {
        Ok(self.db.unchecked_transaction()?)
    }

    pub fn number(&self, sql: &str) -> Result<i64> {
        Ok(self.db.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
    }

    pub fn epoch(&self) -> Result<i64> {
        self.number("SELECT epoch FROM state")
    }

    pub fn add(&mut self, bytes: Vec<u8>) -> Hash {
        let hash = Hash::of(&bytes);
        self.fresh_bytes += bytes.len();
        self.fresh.insert(hash, bytes);
        hash
    }

    pub fn take_fresh(&mut self) -> HashMap<Hash, Vec<u8>> {
        self.fresh_bytes = 0;
        std::mem::take(&mut self.fresh)
    }

    /// Stores what was added, and runs `also` in the same commit. Fails with `Interrupted` if
    /// objects were removed since `epoch`.
    pub fn flush(&mut self, epoch: i64, also: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let fresh = self.take_fresh();
        let writing = self.write()?;
        if self.epoch()? != epoch {
            return Err(Error::Interrupted);
        }
        let mut add_body = self.db.prepare_cached("INSERT INTO bodies VALUES (NULL, ?)")?;
        let mut add_object = self.db.prepare_cached("INSERT INTO objects VALUES (?, ?, ?)")?;
        for (hash, bytes) in fresh {
            if !self.is_stored(hash)? {
                let packed = lz4_flex::block::compress_prepend_size(&bytes);
                add_object.execute((hash.0, packed.len() as i64, add_body.insert([&packed])?))?;
            }
        }
        also(self)?;
        Ok(writing.commit()?)
    }

    pub fn is_stored(&self, hash: Hash) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM objects WHERE hash = ?")?.exists([hash.0])?)
    }

    pub fn get(&self, hash: Hash) -> Result<Vec<u8>> {
        if let Some(bytes) = self.fresh.get(&hash) {
            return Ok(bytes.clone());
        }
        let sql = "SELECT data FROM objects JOIN bodies ON id = body WHERE hash = ?";
        let unpack = |row: &rusqlite::Row| {
            Ok(lz4_flex::block::decompress_size_prepended(row.get_ref(0)?.as_blob()?).ok())
        };
        let found = self.db.prepare_cached(sql)?.query_row([hash.0], unpack).optional()?;
        found.ok_or(Error::Expired)?.filter(|bytes| Hash::of(bytes) == hash).ok_or(Error::Damaged)
    }

    pub fn tree(&self, hash: Hash) -> Result<Tree> {
        Ok(postcard::from_bytes(&self.get(hash)?)?)
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.ino())
}
