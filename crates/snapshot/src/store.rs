use std::path::{Path, PathBuf};

use crate::collect::NO_SESSION;
use crate::database::{self, ReadOnly};
use crate::objects::Objects;
use crate::scan::Scanner;
use crate::{Change, Limits, Result, TreeId};

/// The snapshots of all sessions and workspaces. Cheap to clone; holds nothing open.
///
/// Only trackers, [`Self::release`] and [`Self::share`] write to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    pub(crate) dir: PathBuf,
    pub(crate) own_data: Vec<PathBuf>,
}

impl Store {
    /// The store in `data_dir/snapshots`. `data_dir` is never covered, though a workspace inside
    /// it is. Touches nothing on disk.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        let data_dir = data_dir.into();
        Self { dir: data_dir.join("snapshots"), own_data: vec![data_dir] }
    }

    /// Leaves out one more folder of belay's own, such as that of its config and keys.
    pub fn never_covering(mut self, dir: impl Into<PathBuf>) -> Self {
        self.own_data.push(dir.into());
        self
    }

    /// The files and links that differ between two snapshots, by path. A path that one of them
    /// knows nothing about is left out.
    pub fn changes(&self, before: &TreeId, after: &TreeId) -> Result<Vec<Change>> {
        self.objects()?.changes(before.hash()?, after.hash()?)
    }

    /// The files that differ between a snapshot and the workspace as it is now. Writes nothing.
    pub fn changed_since(
        &self,
        workspace: &Path,
        since: &TreeId,
        limits: Limits,
    ) -> Result<Vec<Change>> {
        let (mut objects, since) = (self.objects()?, since.hash()?);
        let mut scanner = Scanner::new(self, workspace, limits);
        objects.named_in(since)?.iter().for_each(|path| scanner.cover(path));
        let now = scanner.look(&mut objects)?;
        objects.changes(since, now)
    }

    /// Lets a fork keep the snapshots of the session that it came from.
    pub fn share(&self, from_session: &str, to_session: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO pins (session, workspace, tree)
                   SELECT ?2, workspace, tree FROM pins WHERE session = ?1 ORDER BY id";
        if let Some(objects) = self.existing()? {
            objects.db.execute(sql, [from_session, to_session])?;
        }
        Ok(())
    }

    /// Removes the content that only these sessions' snapshots needed.
    pub fn release(&self, sessions: &[&str]) -> Result<()> {
        let Some(objects) = self.existing()? else { return Ok(()) };
        let writing = objects.write()?;
        let sql = "DELETE FROM pins WHERE session IN (?1, ?2)
                   AND workspace IN (SELECT workspace FROM pins WHERE session = ?1)";
        let unpin = |session: &&str| objects.db.execute(sql, [session, NO_SESSION]);
        if sessions.iter().map(unpin).sum::<Result<usize, _>>()? > 0 {
            objects.collect(writing, u64::MAX)?;
        }
        Ok(())
    }

    pub(crate) fn objects(&self) -> Result<ReadOnly> {
        database::read_only(&self.dir)
    }

    fn existing(&self) -> Result<Option<Objects>> {
        self.dir.join(database::FILE).exists().then(|| database::writable(&self.dir)).transpose()
    }
}
