use std::path::Path;

use rusqlite::{OptionalExtension, Row, Transaction, params};

use crate::database::Database;
use crate::entry::{USUAL_IMPORTANCE, check_importance, clean_text, now};
use crate::error::Fault;
use crate::{Draft, Entry, MemoryError, Patch, Scope, terms};

/// For each project, and for the global entries.
const MAX_ENTRIES: i64 = 10_000;
const COLUMNS: &str = "id, text, length(project) = 0, importance, updated_at, expires_at";
/// These take the project as `?1` and the time as `?2`.
const VISIBLE: &str = "project IN (?1, x'')";
const LIVE: &str = "(expires_at IS NULL OR expires_at > ?2)";

/// One project's view of the memory file. Making one touches nothing.
#[derive(Clone, Debug)]
pub struct Memory {
    database: Database,
    project: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Added {
    pub entry: Entry,
    /// The fact was already known, and `entry` is the one that held it.
    pub duplicate: bool,
}

impl Memory {
    /// `project` is the resolved path that names the project, such as its repository's root.
    pub fn new(database: &Path, project: &Path) -> Self {
        // The closing slash keeps even an empty path apart from the global scope.
        let project = project.components().as_path().as_os_str().as_encoded_bytes();
        Self { database: Database { path: database.to_owned() }, project: [project, b"/"].concat() }
    }

    /// Adds a fact. If its scope already has it, that entry is refreshed: it takes the new wording,
    /// the higher importance and the later expiry. A global entry is never changed for a project.
    pub fn add(&self, draft: &Draft) -> Result<Added, MemoryError> {
        let mut entry = Entry {
            id: 0,
            text: clean_text(&draft.text)?,
            scope: draft.scope,
            importance: check_importance(draft.importance.unwrap_or(USUAL_IMPORTANCE))?,
            updated_at: now(),
            expires_at: draft.expires_at,
        };
        self.write(|database| {
            let twin = self.twin(database, &entry.text, entry.scope)?;
            if let Some(twin) = &twin {
                entry.id = twin.id;
                entry.importance = twin.importance.max(draft.importance.unwrap_or(0));
                entry.expires_at = twin.expires_at.zip(entry.expires_at).map(|(a, b)| a.max(b));
            } else if let Some(global) = self.twin(database, &entry.text, Scope::Global)? {
                return Ok(Added { entry: global, duplicate: true });
            } else {
                let count = "SELECT count(*) FROM entries WHERE project = ?1";
                let count: i64 =
                    database.query_row(count, [self.key(entry.scope)], |r| r.get(0))?;
                if count >= MAX_ENTRIES {
                    return Err(MemoryError::Full(MAX_ENTRIES).into());
                }
            }
            Ok(Added { entry: self.save(database, entry)?, duplicate: twin.is_some() })
        })
    }

    /// Changes an entry of this project, or a global one.
    pub fn update(&self, id: i64, patch: &Patch) -> Result<Entry, MemoryError> {
        self.update_within(None, id, patch)
    }

    /// Removes an entry of this project, or a global one, and returns it.
    pub fn remove(&self, id: i64) -> Result<Entry, MemoryError> {
        self.remove_within(None, id)
    }

    /// Entries with any of the query's words, the best match first.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Entry>, MemoryError> {
        let Some(query) = terms::query(query) else { return Ok(Vec::new()) };
        self.database.read(|database| {
            let mut statement = database.prepare(&format!(
                "SELECT {COLUMNS} FROM search CROSS JOIN entries ON id = search.rowid
                 WHERE search MATCH ?3 AND {VISIBLE} AND {LIVE}
                 ORDER BY bm25(search) * (7 + importance), id DESC"
            ))?;
            let entries = statement.query_map(params![self.project, now(), query], from_row)?;
            Ok(entries.take(limit).collect::<Result<_, _>>()?)
        })
    }

    /// The most important entries first, and among those the newest.
    pub fn list(&self, limit: usize) -> Result<Vec<Entry>, MemoryError> {
        self.database.read(|database| {
            // Two scans in index order are merged, so nothing past the limit is read.
            let mut statement = database.prepare(&format!(
                "SELECT {COLUMNS} FROM entries WHERE project = ?1 AND {LIVE} UNION ALL
                 SELECT {COLUMNS} FROM entries WHERE project = x'' AND {LIVE}
                 ORDER BY importance DESC, updated_at DESC, id DESC"
            ))?;
            let entries = statement.query_map(params![self.project, now()], from_row)?;
            Ok(entries.take(limit).collect::<Result<_, _>>()?)
        })
    }

    pub(crate) fn update_within(
        &self,
        scope: Option<Scope>,
        id: i64,
        patch: &Patch,
    ) -> Result<Entry, MemoryError> {
        if *patch == Patch::default() {
            return Err(MemoryError::Invalid("give a new text, importance or expiry".into()));
        }
        let text = patch.text.as_deref().map(clean_text).transpose()?;
        let importance = patch.importance.map(check_importance).transpose()?;
        self.write(|database| {
            let old = self.get(database, scope, id)?;
            let entry = Entry {
                id,
                text: text.unwrap_or(old.text),
                scope: patch.scope.unwrap_or(old.scope),
                importance: importance.unwrap_or(old.importance),
                updated_at: now(),
                expires_at: patch.expires_at.unwrap_or(old.expires_at),
            };
            match self.twin(database, &entry.text, entry.scope)? {
                Some(twin) if twin.id != id => Err(MemoryError::Duplicate(twin.id).into()),
                _ => self.save(database, entry),
            }
        })
    }

    pub(crate) fn remove_within(
        &self,
        scope: Option<Scope>,
        id: i64,
    ) -> Result<Entry, MemoryError> {
        self.write(|database| {
            let entry = self.get(database, scope, id)?;
            delete(database, "id = ?1", id)?;
            Ok(entry)
        })
    }

    /// Expired entries are hidden from readers at once, and deleted by the next write.
    fn write<T>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, Fault>,
    ) -> Result<T, MemoryError> {
        self.database.write(|database| {
            delete(database, "expires_at <= ?1", now())?;
            work(database)
        })
    }

    fn key(&self, scope: Scope) -> &[u8] {
        if scope == Scope::Global { b"" } else { &self.project }
    }

    /// With a `scope`, an entry of the other scope is refused.
    fn get(&self, database: &Transaction, scope: Option<Scope>, id: i64) -> Result<Entry, Fault> {
        let sql = format!("SELECT {COLUMNS} FROM entries WHERE {VISIBLE} AND id = ?2");
        let entry = database.query_row(&sql, params![self.project, id], from_row).optional()?;
        let entry = entry.ok_or(MemoryError::Unknown(id))?;
        let problem = match entry.scope {
            _ if scope.is_none_or(|scope| scope == entry.scope) => return Ok(entry),
            Scope::Global => "is global; call again with `global` set to true",
            Scope::Project => "belongs to this project; call again without `global`",
        };
        Err(MemoryError::Invalid(format!("memory #{id} {problem}")).into())
    }

    fn twin(
        &self,
        database: &Transaction,
        text: &str,
        scope: Scope,
    ) -> Result<Option<Entry>, Fault> {
        let sql = format!("SELECT {COLUMNS} FROM entries WHERE project = ?1 AND identity = ?2");
        let values = params![self.key(scope), terms::identity(text)];
        Ok(database.query_row(&sql, values, from_row).optional()?)
    }

    /// Stores `entry`, under a new id if its own is 0.
    fn save(&self, database: &Transaction, mut entry: Entry) -> Result<Entry, Fault> {
        entry.id = database.query_row(
            "REPLACE INTO entries (id, project, text, identity, importance, updated_at, expires_at)
             VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7) RETURNING id",
            params![
                entry.id,
                self.key(entry.scope),
                entry.text,
                terms::identity(&entry.text),
                entry.importance,
                entry.updated_at,
                entry.expires_at
            ],
            |row| row.get(0),
        )?;
        let index = "REPLACE INTO search (rowid, terms) VALUES (?1, ?2)";
        database.execute(index, params![entry.id, terms::indexed(&entry.text)])?;
        Ok(entry)
    }
}

fn delete(database: &Transaction, condition: &str, value: i64) -> rusqlite::Result<usize> {
    let terms =
        format!("DELETE FROM search WHERE rowid IN (SELECT id FROM entries WHERE {condition})");
    database.execute(&terms, [value])?;
    database.execute(&format!("DELETE FROM entries WHERE {condition}"), [value])
}

fn from_row(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry {
        id: row.get(0)?,
        text: row.get(1)?,
        scope: if row.get(2)? { Scope::Global } else { Scope::Project },
        importance: row.get(3)?,
        updated_at: row.get(4)?,
        expires_at: row.get(5)?,
    })
}
