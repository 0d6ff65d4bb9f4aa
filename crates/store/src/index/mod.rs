//! A SQLite cache of what the logs say, for listing and searching. It can always be rebuilt.

mod refresh;
mod search;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, Params, Transaction, TransactionBehavior};
use serde_json::value::RawValue;

use crate::error::{Doing, Error, Result};
use crate::{Event, Store, files};

pub use search::Hit;

const FILE: &str = "index.sqlite";
const VERSION: i64 = 1;
const BUSY_WAIT: Duration = Duration::from_secs(60);

/// What a list shows of one session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub id: String,
    pub workspace: PathBuf,
    /// Set for a sub-agent's session.
    pub parent: Option<String>,
    pub title: String,
    pub messages: u32,
    pub status: String,
    pub cost_usd: Option<f64>,
    /// Unix milliseconds of the first record.
    pub created_at: u64,
    /// Unix milliseconds of the last record.
    pub updated_at: u64,
    /// Anything else that the summarizer needs from one event to the next.
    pub extra: String,
}

/// Tells the index what events mean.
pub trait Summarize {
    /// Folds one event into `summary`, whose id and times are already set, and returns any text
    /// of the event that a search should find. Events come in order, each once.
    fn summarize(&self, summary: &mut Summary, event: Event<&RawValue>) -> Option<String>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub summary: Summary,
    /// Whether an owner lives.
    pub owned: bool,
    /// Why the log could not be read to its end. The summary covers what came before.
    pub damage: Option<String>,
}

/// Which sessions to list. Those of sub-agents never are.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub workspace: Option<PathBuf>,
    pub limit: Option<u32>,
    pub offset: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    pub path: PathBuf,
    pub sessions: u32,
    pub updated_at: u64,
}

/// Queries answer from the last [`Index::refresh`], by this process or another.
#[derive(Debug)]
pub struct Index {
    store: Store,
    db: Connection,
}

impl Index {
    /// Opens the index and brings it up to date, rebuilding it if it is missing or corrupt.
    /// On a full disk it is built in memory, so that sessions can still be listed and deleted.
    pub fn open(store: &Store, summarizer: &impl Summarize) -> Result<Self> {
        match Self::open_on_disk(store, summarizer) {
            Err(Error::Index(error)) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
                let db = Connection::open_in_memory()?;
                db.execute_batch(include_str!("schema.sql"))?;
                refresh::run(store, &db, summarizer)?;
                Ok(Self { store: store.clone(), db })
            }
            opened => opened,
        }
    }

    fn open_on_disk(store: &Store, summarizer: &impl Summarize) -> Result<Self> {
        let db = match connect(store) {
            Err(error) if is_corrupt(&error) => start_afresh(store)?,
            db => db?,
        };
        let mut index = Self { store: store.clone(), db };
        index.refresh(summarizer)?;
        Ok(index)
    }

    /// Reads what was appended to logs since they were last indexed.
    pub fn refresh(&mut self, summarizer: &impl Summarize) -> Result<()> {
        if !path(&self.store).exists() {
            self.db = connect(&self.store)?;
        }
        match refresh::run(&self.store, &self.db, summarizer) {
            Err(error) if is_corrupt(&error) => {
                self.db = start_afresh(&self.store)?;
                refresh::run(&self.store, &self.db, summarizer)
            }
            done => done,
        }
    }

    /// Newest first.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Row>> {
        let workspace = filter.workspace.as_deref().map(workspace_key);
        let limit = filter.limit.map_or(-1, i64::from);
        self.rows(
            "WHERE (?1 IS NULL OR workspace = ?1) AND parent IS NULL
             ORDER BY updated_at DESC, id DESC LIMIT ?2 OFFSET ?3",
            (workspace, limit, filter.offset),
        )
    }

    pub fn get(&self, id: &str) -> Result<Option<Row>> {
        Ok(self.rows("WHERE id = ?", [id])?.pop())
    }

    /// The sessions whose parent is `id`, oldest first.
    pub fn children(&self, id: &str) -> Result<Vec<Row>> {
        self.rows("WHERE parent = ? ORDER BY created_at, id", [id])
    }

    /// Newest first, not counting sub-agents.
    pub fn recent_workspaces(&self, limit: u32) -> Result<Vec<Workspace>> {
        let sql = "SELECT workspace, count(*), max(updated_at) FROM sessions
                   WHERE parent IS NULL AND length(workspace) > 0
                   GROUP BY workspace ORDER BY 3 DESC LIMIT ?";
        self.query(sql, [limit], |row| {
            Ok(Workspace { path: path_at(row, 0)?, sessions: row.get(1)?, updated_at: at(row, 2)? })
        })
    }

    fn rows(&self, clauses: &str, params: impl Params) -> Result<Vec<Row>> {
        let owned = self.owned_ids()?;
        self.query(&format!("SELECT * FROM sessions {clauses}"), params, |row| row_in(row, &owned))
    }

    fn owned_ids(&self) -> Result<HashSet<String>> {
        Ok(self.store.marked_ids()?.into_iter().filter(|id| self.store.is_owned(id)).collect())
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let run = || {
            Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
        };
        // Corruption that only this query met is cured by the next refresh.
        run().inspect_err(|error| {
            if is_corrupt(error) {
                let _ = discard(&self.store);
            }
        })
    }
}

/// Removes deleted sessions' rows and text, leaving no trace in the file.
pub(crate) fn forget(store: &Store, ids: &[&str]) -> Result<()> {
    if !path(store).exists() {
        return Ok(());
    }
    let remove = || {
        let db = connect(store)?;
        let writing = begin(&db)?;
        ids.iter().try_for_each(|id| refresh::remove(&db, id))?;
        Ok(writing.commit()?)
    };
    // An index that cannot be edited must not keep the text either.
    remove().or_else(|_: Error| discard(store))
}

fn path(store: &Store) -> PathBuf {
    store.root.join(FILE)
}

fn connect(store: &Store) -> Result<Connection> {
    let path = path(store);
    files::make_dir(&store.root, store.flush)?;
    // SQLite would make it readable by all. Opening and closing a file that it already has open
    // would drop its locks, so only a new one is touched.
    let _ = files::private().create_new(true).open(&path);
    let db = Connection::open(&path)?;
    db.busy_timeout(BUSY_WAIT)?;
    // A write-ahead log would keep deleted text, so the default rollback journal stays.
    db.execute_batch("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")?;
    let version = || db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
    if version()? == 0 {
        let writing = begin(&db)?;
        if version()? == 0 {
            db.execute_batch(include_str!("schema.sql"))?;
            db.pragma_update(None, "user_version", VERSION)?;
        }
        writing.commit()?;
    }
    match version()? {
        VERSION => Ok(db),
        version => Err(Error::Newer { path, version: version as u64 }),
    }
}

fn begin(db: &Connection) -> rusqlite::Result<Transaction<'_>> {
    Transaction::new_unchecked(db, TransactionBehavior::Immediate)
}

fn discard(store: &Store) -> Result<()> {
    for path in [path(store).with_extension("sqlite-journal"), path(store)] {
        files::if_present(fs::remove_file(&path)).doing("remove", &path)?;
    }
    Ok(())
}

fn start_afresh(store: &Store) -> Result<Connection> {
    discard(store)?;
    connect(store)
}

fn is_corrupt(error: &Error) -> bool {
    let Error::Index(error) = error else { return false };
    match error {
        rusqlite::Error::InvalidColumnType(..) | rusqlite::Error::Utf8Error(..) => true,
        _ => matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        ),
    }
}

fn workspace_key(workspace: &Path) -> Vec<u8> {
    workspace.components().collect::<PathBuf>().into_os_string().into_encoded_bytes()
}

/// Reads a row that starts with the columns of `sessions`.
fn row_in(row: &rusqlite::Row, owned: &HashSet<String>) -> rusqlite::Result<Row> {
    let summary = summary_in(row)?;
    Ok(Row { owned: owned.contains(&summary.id), damage: row.get(10)?, summary })
}

fn summary_in(row: &rusqlite::Row) -> rusqlite::Result<Summary> {
    Ok(Summary {
        id: row.get(0)?,
        workspace: path_at(row, 1)?,
        parent: row.get(2)?,
        title: row.get(3)?,
        messages: row.get(4)?,
        status: row.get(5)?,
        cost_usd: row.get(6)?,
        created_at: at(row, 7)?,
        updated_at: at(row, 8)?,
        extra: row.get(9)?,
    })
}

fn path_at(row: &rusqlite::Row, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(OsStr::from_bytes(row.get_ref(column)?.as_blob()?).into())
}

/// SQLite's integers are signed.
fn at(row: &rusqlite::Row, column: impl rusqlite::RowIndex) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
