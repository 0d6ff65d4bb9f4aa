//! Sending a session's events, and changes to the list of sessions, to one client.

use belay_protocol::{Detail, Event, EventBody, Level, Notice, Notification};
use belay_runtime::{Change, Engine, Follower, Update, blocking, now};
use belay_session::Seq;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::jsonrpc::{Gone, Outbox};
use crate::projection;

pub(crate) struct Subscription {
    /// The last event that the client was sent.
    pub sent: watch::Receiver<Seq>,
    _task: AbortOnDropHandle<()>,
}

pub(crate) struct Forwarder {
    pub engine: Engine,
    pub outbox: Outbox,
    pub session_id: String,
    pub detail: Detail,
    pub with_state: bool,
}

impl Forwarder {
    pub fn start(self, follower: Follower) -> Subscription {
        let (progress, sent) = watch::channel(follower.cursor());
        Subscription {
            sent,
            _task: AbortOnDropHandle::new(tokio::spawn(async {
                drop(self.run(follower, progress).await)
            })),
        }
    }

    async fn run(self, mut follower: Follower, progress: watch::Sender<Seq>) -> Result<(), Gone> {
        let mut state_is_due = self.with_state;
        loop {
            let next = tokio::select! {
                biased;
                update = follower.next() => Some(update),
                // Only when no update is waiting, which merges quick changes. It yields, so that a
                // follower that is reading the log gets on.
                () = tokio::task::yield_now(), if state_is_due => None,
            };
            match next {
                None if !follower.is_current() => {}
                None => {
                    state_is_due = false;
                    self.send_state(follower.cursor()).await?;
                }
                Some(Ok(Update::Recorded(events))) => {
                    for logged in events.iter() {
                        if let Some(body) =
                            projection::event(&logged.event, logged.seq, self.detail)
                        {
                            let durable = !matches!(body, EventBody::Compacting);
                            self.send(durable.then_some(logged.seq), logged.at, body).await?;
                        }
                        progress.send_replace(logged.seq);
                    }
                    state_is_due = self.with_state;
                }
                Some(Ok(Update::Live(live))) => {
                    if let Some(body) = projection::live(&live, self.detail) {
                        self.send(None, now(), body).await?;
                    }
                }
                Some(Ok(Update::OwnerChanged(failure))) => {
                    if let Some(failure) = failure {
                        self.send_failure(format!("The session has stopped: {failure}")).await?;
                    }
                    state_is_due = self.with_state;
                }
                Some(Err(failure)) => {
                    return self
                        .send_failure(format!("The subscription has ended: {failure}"))
                        .await;
                }
            }
        }
    }

    /// A state that is ahead of the events is skipped: its events are about to come, and another with them.
    async fn send_state(&self, cursor: Seq) -> Result<(), Gone> {
        match projection::current_state(&self.engine, &self.session_id).await {
            Ok(state) if state.seq <= cursor => {
                self.send(None, now(), EventBody::State { state: Box::new(state) }).await
            }
            _ => Ok(()),
        }
    }

    async fn send_failure(&self, text: String) -> Result<(), Gone> {
        self.send(None, now(), EventBody::Notice(Notice { level: Level::Error, text })).await
    }

    async fn send(&self, seq: Option<Seq>, at: u64, body: EventBody) -> Result<(), Gone> {
        let event = Event { session_id: self.session_id.clone(), seq, at, body };
        self.outbox.notify(&Notification::Event(Box::new(event))).await
    }
}

pub(crate) fn watch_sessions(engine: Engine, outbox: Outbox) -> AbortOnDropHandle<()> {
    let mut changes = engine.watch_changes();
    AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let notifications = match changes.recv().await {
                Ok(Change::Deleted(session_id)) => {
                    vec![Notification::SessionDeleted { session_id }]
                }
                Ok(Change::Updated(id)) => changed(&engine, Some(id)).await,
                Err(RecvError::Lagged(_)) => changed(&engine, None).await,
                Err(RecvError::Closed) => return,
            };
            for notification in notifications {
                if outbox.notify(&notification).await.is_err() {
                    return;
                }
            }
        }
    }))
}

/// Of one session, or of all when it is not known which changed.
async fn changed(engine: &Engine, id: Option<String>) -> Vec<Notification> {
    let engine = engine.clone();
    let rows = blocking(move || {
        engine.query(|index| match &id {
            Some(id) => index.get(id).map(Vec::from_iter),
            None => index.list(&Default::default()),
        })
    });
    let rows =
        rows.await.unwrap_or_default().into_iter().filter(|row| row.summary.parent.is_none());
    rows.map(|row| Notification::SessionChanged(projection::listed(row))).collect()
}
