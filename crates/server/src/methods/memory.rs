//! Long-term memory.

use belay_memory::{Draft, Entry, Patch, Scope, days_from_now};
use belay_protocol::*;

use super::Handle;
use super::workspace::surroundings;
use crate::connection::Connection;
use crate::error::{Failure, Result};

const MAX_LISTED: usize = 10_000;

fn memory(entry: Entry) -> Memory {
    let expires_at = entry.expires_at.map(|seconds| seconds as u64 * 1000);
    Memory {
        memory_id: entry.id,
        text: entry.text,
        global: entry.scope == Scope::Global,
        importance: entry.importance,
        expires_at,
    }
}

impl Connection {
    async fn with_memory<T: Send + 'static>(
        &self,
        workspace: String,
        work: impl FnOnce(belay_memory::Memory) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload(move |engine| work(surroundings(engine, &workspace)?.memory())).await
    }
}

impl Handle for MemoryList {
    async fn handle(self, client: &Connection) -> Result<Memories> {
        let list = |store: belay_memory::Memory| match self.query.filter(|it| !it.trim().is_empty())
        {
            Some(query) => Ok(store.search(&query, MAX_LISTED)?),
            None => Ok(store.list(MAX_LISTED)?),
        };
        Ok(Memories {
            memories: client
                .with_memory(self.workspace, list)
                .await?
                .into_iter()
                .map(memory)
                .collect(),
        })
    }
}

impl Handle for MemorySave {
    async fn handle(self, client: &Connection) -> Result<Memory> {
        let Self { workspace, memory_id, text, global, importance, expires_in_days } = self;
        let scope = global.map(|global| if global { Scope::Global } else { Scope::Project });
        let expires_at = expires_in_days.map(days_from_now);
        let save = move |store: belay_memory::Memory| match (memory_id, text) {
            (Some(id), text) => {
                Ok(store.update(id, &Patch { text, scope, importance, expires_at })?)
            }
            (None, Some(text)) => Ok(store
                .add(&Draft {
                    text,
                    scope: scope.unwrap_or_default(),
                    importance,
                    expires_at: expires_at.flatten(),
                })?
                .entry),
            (None, None) => Err(Failure::invalid("a new memory needs `text`")),
        };
        client.with_memory(workspace, save).await.map(memory)
    }
}

impl Handle for MemoryRemove {
    async fn handle(self, client: &Connection) -> Result<Done> {
        client
            .with_memory(self.workspace, move |store| {
                Ok(store.remove(self.memory_id).map(|_| Done {})?)
            })
            .await
    }
}
