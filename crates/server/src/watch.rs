//! Sending changes in the list of sessions to one client.

use std::collections::HashSet;

use belay_protocol::{Notification, SessionInfo};
use belay_runtime::{Change, Engine, blocking};
use tokio::sync::broadcast::{Receiver, error::RecvError};
use tokio_util::task::AbortOnDropHandle;

use crate::jsonrpc::Outbox;
use crate::projection;

pub(crate) fn watch_sessions(engine: Engine, outbox: Outbox) -> AbortOnDropHandle<()> {
    let mut changes = engine.watch_changes();
    AbortOnDropHandle::new(tokio::spawn(async move {
        while let Some(Batch { updated, deleted }) = Batch::next(&mut changes).await {
            let engine = engine.clone();
            let changed = blocking(move || look_up(&engine, updated)).await;
            let changed = changed.into_iter().map(Notification::SessionChanged);
            let deleted =
                deleted.into_iter().map(|session_id| Notification::SessionDeleted { session_id });
            for notification in changed.chain(deleted) {
                if outbox.notify(&notification).await.is_err() {
                    return;
                }
            }
        }
    }))
}

/// All the changes that are waiting, since each look at the index costs as much as a list.
struct Batch {
    /// None when some changes were missed, so that any session may have had one.
    updated: Option<HashSet<String>>,
    deleted: Vec<String>,
}

impl Batch {
    async fn next(changes: &mut Receiver<Change>) -> Option<Self> {
        let mut batch = Self { updated: Some(HashSet::new()), deleted: Vec::new() };
        loop {
            match changes.recv().await {
                Ok(Change::Updated(id)) => drop(batch.updated.as_mut().map(|ids| ids.insert(id))),
                Ok(Change::Deleted(id)) => batch.deleted.push(id),
                Err(RecvError::Lagged(_)) => batch.updated = None,
                Err(RecvError::Closed) => return None,
            }
            if changes.is_empty() {
                return Some(batch);
            }
        }
    }
}

fn look_up(engine: &Engine, ids: Option<HashSet<String>>) -> Vec<SessionInfo> {
    let rows = match ids.as_ref().map(Vec::from_iter).as_deref() {
        Some([]) => return Vec::new(),
        Some([id]) => engine.query(|index| index.get(id).map(Vec::from_iter)),
        _ => engine.query(|index| index.list(&Default::default())),
    };
    (rows.unwrap_or_default().into_iter())
        .filter(|row| row.summary.parent.is_none())
        .filter(|row| ids.as_ref().is_none_or(|ids| ids.contains(&row.summary.id)))
        .map(projection::listed)
        .collect()
}
