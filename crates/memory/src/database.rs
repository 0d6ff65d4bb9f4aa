//! The SQLite file: its schema, and a transaction for each use.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use crate::MemoryError;
use crate::error::Fault;

const VERSION: i64 = 1;
const LOCK_WAIT: Duration = Duration::from_secs(20);

/// `project` is empty for a global entry. `search` holds each entry's terms under its id.
const SCHEMA: &str = "
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        project BLOB NOT NULL,
        text TEXT NOT NULL,
        identity TEXT NOT NULL,
        importance INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        expires_at INTEGER,
        UNIQUE (project, identity)
    );
    CREATE INDEX by_rank ON entries (project, importance DESC, updated_at DESC, id DESC);
    CREATE INDEX by_expiry ON entries (expires_at) WHERE expires_at IS NOT NULL;
    CREATE VIRTUAL TABLE search USING fts5 (terms, tokenize = 'porter unicode61 remove_diacritics 2');
    INSERT INTO search (search, rank) VALUES ('secure-delete', 1);
";

/// Closing any handle on a file drops all of a process's locks on it, so no thread may have the
/// database open while another creates it.
static CREATION: RwLock<()> = RwLock::new(());

#[derive(Clone, Debug)]
pub(crate) struct Database {
    pub path: PathBuf,
}

impl Database {
    /// Gives `T`'s default, and creates nothing, when nothing has been stored yet.
    pub fn read<T: Default>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, Fault>,
    ) -> Result<T, MemoryError> {
        if self.is_absent() {
            return Ok(T::default());
        }
        self.transact(TransactionBehavior::Deferred, |database, has_schema| {
            if has_schema { work(database) } else { Ok(T::default()) }
        })
    }

    pub fn write<T>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, Fault>,
    ) -> Result<T, MemoryError> {
        if self.is_absent() {
            self.create()
                .map_err(|source| MemoryError::Create { path: self.path.clone(), source })?;
        }
        self.transact(TransactionBehavior::Immediate, |database, has_schema| {
            // What the user removes must not linger in the file's free pages.
            database.pragma_update(None, "secure_delete", true)?;
            if !has_schema {
                database.execute_batch(SCHEMA)?;
                database.pragma_update(None, "user_version", VERSION)?;
            }
            work(database)
        })
    }

    fn is_absent(&self) -> bool {
        matches!(self.path.try_exists(), Ok(false))
    }

    /// SQLite itself would make the file readable by everyone.
    fn create(&self) -> io::Result<()> {
        let _alone = CREATION.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(folder) = self.path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction, bool) -> Result<T, Fault>,
    ) -> Result<T, MemoryError> {
        let _shared = CREATION.read().unwrap_or_else(PoisonError::into_inner);
        let attempt = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let mut connection = Connection::open_with_flags(&self.path, flags)?;
            connection.busy_timeout(LOCK_WAIT)?;
            let transaction = connection.transaction_with_behavior(behavior)?;
            let version = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version > VERSION {
                return Err(MemoryError::Newer { path: self.path.clone(), version }.into());
            }
            let result = work(&transaction, version == VERSION)?;
            transaction.commit()?;
            Ok(result)
        };
        attempt().map_err(|fault| match fault {
            Fault::Sql(source) => MemoryError::Database { path: self.path.clone(), source },
            Fault::Refused(error) => error,
        })
    }
}
