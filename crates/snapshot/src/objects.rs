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
    /// Objects that can be read, but are never stored.
    passing: HashMap<Hash, Vec<u8>>,
}

/// Compressed objects that wait to be stored in one commit.
#[derive(Default)]
pub struct Batch {
    objects: Vec<(Hash, Vec<u8>)>,
    pub bytes: usize,
}

impl Batch {
    pub fn add(&mut self, bytes: &[u8]) -> Hash {
        let (hash, mut packed) = (Hash::of(bytes), lz4_flex::block::compress_prepend_size(bytes));
        packed.shrink_to_fit();
        self.bytes += packed.len();
        self.objects.push((hash, packed));
        hash
    }
}

impl Objects {
    pub fn over(db: Connection, path: PathBuf) -> Self {
        Self { db, inode: inode(&path), path, passing: HashMap::new() }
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

    /// Makes `bytes` readable through this connection, until [`Self::let_go`].
    pub fn hold(&mut self, bytes: Vec<u8>) -> Hash {
        let hash = Hash::of(&bytes);
        self.passing.insert(hash, bytes);
        hash
    }

    pub fn let_go(&mut self) {
        self.passing.clear();
    }

    /// Stores `batch`, and runs `also` in the same commit. Fails with `Interrupted` if objects were
    /// removed since `epoch`.
    pub fn store(&self, batch: Batch, epoch: i64, also: impl FnOnce() -> Result<()>) -> Result<()> {
        let writing = self.write()?;
        if self.epoch()? != epoch {
            return Err(Error::Interrupted);
        }
        let mut add_body = self.db.prepare_cached("INSERT INTO bodies VALUES (NULL, ?)")?;
        let mut add_object = self.db.prepare_cached("INSERT INTO objects VALUES (?, ?, ?)")?;
        for (hash, packed) in batch.objects {
            if !self.is_stored(hash)? {
                add_object.execute((hash.0, packed.len() as i64, add_body.insert([&packed])?))?;
            }
        }
        also()?;
        Ok(writing.commit()?)
    }

    pub fn is_stored(&self, hash: Hash) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM objects WHERE hash = ?")?.exists([hash.0])?)
    }

    pub fn get(&self, hash: Hash) -> Result<Vec<u8>> {
        if let Some(bytes) = self.passing.get(&hash) {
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
