//! Pins, and the garbage collection that honours them.

use std::collections::{HashMap, HashSet};

use crate::objects::Objects;
use crate::tree::{Entry, Hash};
use crate::{Error, Result};

/// The session that pins a workspace's first scan, so that the next session can build on it.
pub const NO_SESSION: &str = "";
/// The two sides of the latest step are kept whatever their size.
const ALWAYS_KEPT_PINS: usize = 2;

impl Objects {
    /// Keeps `tree` for `session`, as the newest pin. The caller holds a write transaction.
    pub fn pin(&self, session: &str, workspace: &[u8], tree: Hash) -> Result<()> {
        let key = (session, workspace, tree.0);
        if session == NO_SESSION {
            let sql = "DELETE FROM pins WHERE session = ? AND workspace = ? AND tree != ?";
            self.db.execute(sql, key)?;
            self.db.execute("INSERT OR IGNORE INTO pins VALUES (NULL, ?, ?, ?)", key)?;
        } else {
            self.db.prepare_cached("REPLACE INTO pins VALUES (NULL, ?, ?, ?)")?.execute(key)?;
        }
        Ok(())
    }

    /// Drops the oldest snapshots if the store is over `cap`.
    pub fn keep_under(&self, cap: u64) -> Result<()> {
        // A store that could not be brought under its cap is not tried again at every step.
        let floor = self.number("SELECT bytes_after_collection FROM state")? as u64;
        if self.bytes()? > cap.max(floor + cap / 8) {
            self.collect(self.write()?, cap)?;
        }
        Ok(())
    }

    /// Keeps the newest pins that leave room to grow under `cap`, and removes every object that they do not need.
    pub fn collect(&self, writing: rusqlite::Transaction, cap: u64) -> Result<()> {
        let mut unneeded: HashMap<Hash, u32> = self
            .db
            .prepare("SELECT hash, size FROM objects")?
            .query_map([], |row| Ok((Hash(row.get(0)?), row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        let pins: Vec<(i64, Hash)> = self
            .db
            .prepare("SELECT id, tree FROM pins ORDER BY id DESC")?
            .query_map([], |row| Ok((row.get(0)?, Hash(row.get(1)?))))?
            .collect::<Result<_, _>>()?;

        let (mut kept_bytes, mut walked, mut budget) = (0, HashSet::new(), cap / 3 * 2);
        for (rank, (id, root)) in pins.into_iter().enumerate() {
            let needed = self.newly_reached(root, &mut walked)?;
            let sizes = needed.iter().filter_map(|hash| unneeded.get(hash));
            kept_bytes += sizes.map(|&size| u64::from(size)).sum::<u64>();
            if rank < ALWAYS_KEPT_PINS {
                // A workspace that alone fills the budget still keeps its recent steps.
                budget = budget.max(kept_bytes.midpoint(cap));
            } else if kept_bytes > budget {
                self.db.execute("DELETE FROM pins WHERE id <= ?", [id])?;
                break;
            }
            needed.iter().for_each(|hash| _ = unneeded.remove(hash));
        }

        let sql = "DELETE FROM bodies WHERE id = (SELECT body FROM objects WHERE hash = ?)";
        let mut remove_body = self.db.prepare(sql)?;
        let mut remove_object = self.db.prepare("DELETE FROM objects WHERE hash = ?")?;
        for hash in unneeded.keys() {
            remove_body.execute([hash.0])?;
            remove_object.execute([hash.0])?;
        }
        if !unneeded.is_empty() {
            self.db.execute("UPDATE state SET epoch = random()", [])?;
        }
        let sql = "DELETE FROM stat_caches WHERE workspace NOT IN (SELECT workspace FROM pins)";
        self.db.execute(sql, [])?;
        self.db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        self.db.execute("UPDATE state SET bytes_after_collection = ?", [self.bytes()? as i64])?;
        writing.commit()?;
        // Until this, what was removed is still in the file or its log.
        self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(())
    }

    fn bytes(&self) -> Result<u64> {
        Ok((self.number("PRAGMA page_count")? * self.number("PRAGMA page_size")?) as u64)
    }

    /// The objects under `root`, without entering trees that are in `walked` already.
    fn newly_reached(&self, root: Hash, walked: &mut HashSet<Hash>) -> Result<HashSet<Hash>> {
        let (mut reached, mut trees) = (HashSet::new(), vec![root]);
        while let Some(hash) = trees.pop() {
            if !walked.insert(hash) {
                continue;
            }
            let tree = match self.tree(hash) {
                Err(Error::Expired | Error::Damaged) => continue,
                tree => tree?,
            };
            reached.insert(hash);
            for (_, entry) in tree.entries {
                match entry {
                    Entry::Folder { tree, .. } => trees.push(tree),
                    other => reached.extend(crate::tree::State::from(other).content()),
                }
            }
        }
        Ok(reached)
    }
}
