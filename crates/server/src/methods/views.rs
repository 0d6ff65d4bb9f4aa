//! Looking at sessions. None of these writes to a log.

use std::path::Path;

use belay_protocol::*;
use belay_session::{Seq, TurnId};
use belay_store::Filter;

use super::Handle;
use crate::connection::Connection;
use crate::error::{Failure, Result};
use crate::projection;
use crate::subscription::Forwarder;
use crate::watch::watch_sessions;

const USUAL_PAGE_ITEMS: u32 = 200;
const MAX_PAGE_ITEMS: u32 = 2000;
const USUAL_SEARCH_HITS: u32 = 50;

impl Handle for SessionList {
    async fn handle(self, client: &Connection) -> Result<Sessions> {
        let workspace =
            self.workspace.map(|folder| client.engine().folder(Path::new(&folder))).transpose()?;
        let filter = Filter { workspace, limit: self.limit, offset: self.offset.unwrap_or(0) };
        let rows =
            client.offload(move |engine| Ok(engine.query(|index| index.list(&filter))?)).await?;
        Ok(Sessions { sessions: rows.into_iter().map(projection::listed).collect() })
    }
}

impl Handle for AgentList {
    async fn handle(self, client: &Connection) -> Result<Sessions> {
        let id = client.session_id(&self.session_id)?;
        let rows =
            client.offload(move |engine| Ok(engine.query(|index| index.children(&id))?)).await?;
        Ok(Sessions { sessions: rows.into_iter().map(projection::listed).collect() })
    }
}

impl Handle for SessionSearch {
    async fn handle(self, client: &Connection) -> Result<SearchHits> {
        let limit = self.limit.unwrap_or(USUAL_SEARCH_HITS);
        let hits = client
            .offload(move |engine| Ok(engine.query(|index| index.search(&self.query, limit))?))
            .await?;
        let hits = hits
            .into_iter()
            .map(|hit| SearchHit { session: projection::listed(hit.row), snippet: hit.snippet });
        Ok(SearchHits { hits: hits.collect() })
    }
}

impl Handle for SessionWatch {
    async fn handle(self, client: &Connection) -> Result<Done> {
        *client.watching.lock() =
            Some(watch_sessions(client.engine().clone(), client.outbox.clone()));
        Ok(Done {})
    }
}

impl Handle for SessionGet {
    async fn handle(self, client: &Connection) -> Result<SessionState> {
        projection::current_state(client.engine(), &client.session_id(&self.session_id)?).await
    }
}

impl Handle for SessionInspect {
    async fn handle(self, client: &Connection) -> Result<SessionState> {
        let id = client.session_id(&self.session_id)?;
        let inspect = move |engine: &belay_runtime::Engine| {
            let (control, findings) = engine.inspect(&id)?;
            Ok(projection::state(engine, &id, &control, &findings))
        };
        client.offload(inspect).await
    }
}

impl Handle for SessionContext {
    async fn handle(self, client: &Connection) -> Result<ContextBreakdown> {
        let id = client.session_id(&self.session_id)?;
        client.offload(move |engine| Ok(projection::context(&engine.history(&id)?.state()?))).await
    }
}

impl Handle for SessionExport {
    async fn handle(self, client: &Connection) -> Result<Exported> {
        let id = client.session_id(&self.session_id)?;
        let markdown = client
            .offload(move |engine| {
                projection::markdown(&engine.history(&id)?, &id, &*engine.control(&id)?)
            })
            .await?;
        Ok(Exported { markdown })
    }
}

impl Handle for SessionTimeline {
    async fn handle(self, client: &Connection) -> Result<TimelinePage> {
        let (id, limit) = (
            client.session_id(&self.session_id)?,
            self.limit.unwrap_or(USUAL_PAGE_ITEMS).min(MAX_PAGE_ITEMS),
        );
        client
            .offload(move |engine| {
                projection::page(
                    &engine.history(&id)?,
                    self.before_seq.unwrap_or(Seq::MAX),
                    limit as usize,
                )
            })
            .await
    }
}

impl Handle for CallGet {
    async fn handle(self, client: &Connection) -> Result<CallDetail> {
        let (id, offset) = (client.session_id(&self.session_id)?, self.offset.unwrap_or(0));
        client
            .offload(move |engine| {
                projection::call_detail(
                    &engine.history(&id)?,
                    &engine.session_dir(&id)?,
                    self.call_id,
                    offset,
                )
            })
            .await
    }
}

impl Handle for TurnImages {
    async fn handle(self, client: &Connection) -> Result<Images> {
        let (id, input) = (client.session_id(&self.session_id)?, TurnId(self.turn_id));
        let images = client.offload(move |engine| projection::images(engine, &id, input)).await?;
        Ok(Images { images })
    }
}

impl Handle for SessionSubscribe {
    async fn handle(self, client: &Connection) -> Result<Subscribed> {
        let (engine, session_id) = (client.engine().clone(), client.session_id(&self.session_id)?);
        let (detail, with_state) = (self.detail.unwrap_or_default(), self.state == Some(true));
        if with_state && detail != Detail::Full {
            return Err(Failure::invalid(
                r#"the state names commands and files, so `state` needs `"detail":"full"`"#,
            ));
        }
        let follower = engine.follow(&session_id, self.after_seq)?;
        let seq = follower.last_seq()?;
        let forwarder = Forwarder {
            engine,
            outbox: client.outbox.clone(),
            session_id: session_id.clone(),
            detail,
            with_state,
        };
        client.subscriptions.lock().insert(session_id, forwarder.start(follower));
        Ok(Subscribed { seq })
    }
}

impl Handle for SessionUnsubscribe {
    async fn handle(self, client: &Connection) -> Result<Done> {
        // The session may have been deleted meanwhile.
        let id = client.session_id(&self.session_id).unwrap_or(self.session_id);
        client.subscriptions.lock().remove(&id);
        Ok(Done {})
    }
}

impl Connection {
    /// Lets an answer come after the events that led to it.
    pub(super) async fn await_delivery(&self, id: &str, seq: Seq) {
        let sent = self.subscriptions.lock().get(id).map(|subscription| subscription.sent.clone());
        if let Some(mut sent) = sent {
            let _ = sent.wait_for(|sent| *sent >= seq).await;
        }
    }
}
