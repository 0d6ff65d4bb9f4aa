//! Opening the store's SQLite file, for writing or so that nothing on disk changes.
//!
//! It has a write-ahead log, so a snapshot costs one sync and readers hold nobody up.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::ops::{Deref, DerefMut};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::error::{Error, Result, failed};
use crate::objects::Objects;

pub const FILE: &str = "objects.sqlite";
const SCHEMA: &str = include_str!("schema.sql");
const VERSION: i64 = 1;
const BUSY_WAIT: Duration = Duration::from_secs(60);

/// A process's connections share the log's index as the first of them opened it, so a writer must
/// not open while a reader has it read-only.
static OPENING: RwLock<()> = RwLock::new(());

pub struct ReadOnly {
    objects: Objects,
    _no_new_writers: RwLockReadGuard<'static, ()>,
}

impl Deref for ReadOnly {
    type Target = Objects;

    fn deref(&self) -> &Objects {
        &self.objects
    }
}

impl DerefMut for ReadOnly {
    fn deref_mut(&mut self) -> &mut Objects {
        &mut self.objects
    }
}

/// Opens the store in `dir`, making it if need be.
pub fn writable(dir: &Path) -> Result<Objects> {
    let _alone = OPENING.write().unwrap_or_else(PoisonError::into_inner);
    let path = dir.join(FILE);
    if !path.exists() {
        make_private(dir, &path).map_err(failed("create", &path))?;
    }
    let mut db = connect(&path, "mode=rw")?;
    let is_new = version(&db, &path)? == 0;
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST;
         PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2097152;
         PRAGMA temp_store = MEMORY",
    )?;
    if is_new {
        // SQLite does not wait its turn to change the journal mode.
        let turn = File::open(dir).and_then(|dir| dir.lock().map(|()| dir));
        let turn = turn.map_err(failed("lock", dir))?;
        let made = make_tables(&mut db, &path);
        let _ = turn.unlock();
        made?;
    }
    Ok(Objects::over(db, path))
}

/// A missing store reads as empty.
pub fn read_only(dir: &Path) -> Result<ReadOnly> {
    let _no_new_writers = OPENING.read().unwrap_or_else(PoisonError::into_inner);
    let path = dir.join(FILE);
    if path.exists() {
        // Only another program removes the log's index, and then SQLite has to make it again.
        let has_index = path.with_extension("sqlite-shm").exists();
        let db = connect(&path, if has_index { "mode=ro&readonly_shm=1" } else { "mode=ro" })?;
        if version(&db, &path)? == VERSION {
            return Ok(ReadOnly { objects: Objects::over(db, path), _no_new_writers });
        }
    }
    let db = Connection::open_in_memory()?;
    db.execute_batch(SCHEMA)?;
    Ok(ReadOnly { objects: Objects::over(db, path), _no_new_writers })
}

fn connect(path: &Path, options: &str) -> Result<Connection> {
    let escaped: String =
        path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let db =
        Connection::open_with_flags(format!("file:{escaped}?{options}"), OpenFlags::default())?;
    db.busy_timeout(BUSY_WAIT)?;
    // Closing is then instant, and leaves the files that a read-only connection needs.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(db)
}

fn version(db: &Connection, path: &Path) -> Result<i64> {
    match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
        version if version > VERSION => Err(Error::Newer { path: path.to_owned(), version }),
        version => Ok(version),
    }
}

fn make_tables(db: &mut Connection, path: &Path) -> Result<()> {
    if version(db, path)? == 0 {
        db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
        let writing = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        writing.execute_batch(SCHEMA)?;
        writing.pragma_update(None, "user_version", VERSION)?;
        writing.commit()?;
    }
    Ok(())
}

/// SQLite would make the file readable by all, and would not sync the new folder.
fn make_private(dir: &Path, file: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    match File::options().write(true).create_new(true).mode(0o600).open(file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
        made => drop(made?),
    }
    File::open(dir.join(".."))?.sync_all()
}
