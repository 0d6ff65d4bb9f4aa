//! Sending a session's events to one client.

use belay_protocol::{Detail, Event, EventBody, Level, Notice, Notification};
use belay_runtime::{Engine, Follower, Update, now};
use belay_session::Seq;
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
