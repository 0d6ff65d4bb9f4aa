//! Finding sessions.

use std::path::Path;

use belay_store::{Filter, Index};

use super::Engine;
use crate::catalog::Summarizer;
use crate::{Error, Result};

impl Engine {
    /// Brings the index up to date, and asks it something. Blocks.
    pub fn query<T>(&self, ask: impl FnOnce(&Index) -> belay_store::Result<T>) -> Result<T> {
        let mut index = self.index.lock();
        // Opening afresh rebuilds an index that was deleted or damaged meanwhile.
        let refreshed =
            index.take().and_then(|mut open| open.refresh(&Summarizer).ok().map(|()| open));
        let current = refreshed.map_or_else(|| Index::open(&self.store, &Summarizer), Ok)?;
        Ok(ask(index.insert(current))?)
    }

    /// Takes an id, a unique prefix, or `last`: the newest session of `workspace`.
    pub fn resolve(&self, name: &str, workspace: Option<&Path>) -> Result<String> {
        if name != "last" {
            return Ok(self.store.resolve(name)?);
        }
        let folder = self.folder(workspace.unwrap_or(&self.directory))?;
        if let Some(id) = self.store.last(&folder) {
            return Ok(id);
        }
        let filter =
            Filter { workspace: Some(folder.clone()), limit: Some(1), ..Filter::default() };
        let newest = self.query(|index| index.list(&filter))?.pop().map(|row| row.summary.id);
        newest.ok_or_else(|| {
            Error::NotFound(format!("there is no session for {} yet; start one", folder.display()))
        })
    }
}
