//! Drives one turn without a screen: opens the session, starts the turn and follows it to its end.

use belay_protocol::*;
use tokio::sync::mpsc;

use crate::failure::{Failure, Result};
use crate::signals::Stop;

pub struct Request {
    pub workspace: String,
    pub session: Session,
    /// None carries on the unfinished turn, and then the queued input.
    pub prompt: Option<String>,
    pub options: SessionOptions,
}

pub enum Session {
    New {
        worktree: bool,
    },
    /// An id, a unique prefix or `last`.
    Earlier(String),
}

pub enum Update {
    Opened {
        session_id: String,
    },
    Event(Box<Event>),
    /// An approval that was requested before this process opened the session.
    StillOpen {
        approval_id: u64,
    },
    /// Comes last, after every event of the turn.
    Ended(Result<TurnOutcome>),
}

pub struct Turn {
    notifications: mpsc::Receiver<Notification>,
    milestones: mpsc::UnboundedReceiver<Update>,
    /// Held back until the events before it have been taken.
    ending: Option<Update>,
}

impl Turn {
    /// The turn runs, and obeys `stop`, however slowly its updates are taken.
    pub fn start(channel: Channel, request: Request, stop: Stop) -> Self {
        let (client, notifications) = Client::connect(channel);
        let (reached, milestones) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let report = |update| drop(reached.send(update));
            report(Update::Ended(conduct(&client, request, stop, report).await));
        });
        Self { notifications, milestones, ending: None }
    }

    /// Safe to drop: nothing is lost.
    pub async fn next(&mut self) -> Update {
        loop {
            let notification = match self.ending.take() {
                // The server answers `turn.wait` after it has sent the turn's events.
                Some(ending) => {
                    let Ok(notification) = self.notifications.try_recv() else { return ending };
                    self.ending = Some(ending);
                    notification
                }
                None => tokio::select! {
                    biased;
                    milestone = self.milestones.recv() => match milestone {
                        Some(ending @ Update::Ended(_)) => {
                            self.ending = Some(ending);
                            continue;
                        }
                        Some(update) => return update,
                        None => return Update::Ended(Err(Failure::new("the server has gone"))),
                    },
                    Some(notification) = self.notifications.recv() => notification,
                },
            };
            if let Notification::Event(event) = notification {
                return Update::Event(event);
            }
        }
    }
}

async fn conduct(
    client: &Client,
    request: Request,
    mut stop: Stop,
    report: impl Fn(Update),
) -> Result<TurnOutcome> {
    let Request { workspace, session, prompt, options } = request;
    let session_id = open(client, workspace, session, options, &report).await?;
    let id = || session_id.clone();
    if stop.is_asked() {
        return Err(Failure::cancelled());
    }
    let (turn_id, earlier) = match prompt {
        Some(prompt) => {
            let start = TurnStart { session_id: id(), prompt, ..TurnStart::default() };
            match client.call(start).await? {
                TurnAccepted { turn_id, queued: false } => (turn_id, None),
                TurnAccepted { turn_id, queued: true } => {
                    (turn_id, Some(client.call(SessionGet { session_id: id() }).await?))
                }
            }
        }
        None => {
            let state = client.call(SessionGet { session_id: id() }).await?;
            let first = client.call(TurnContinue { session_id: id() }).await?.turn_id;
            let last = state.queued.iter().rfind(|input| !input.steer);
            (last.map_or(first, |input| input.turn_id), Some(state))
        }
    };
    for approval in earlier.iter().flat_map(|state| &state.approvals) {
        report(Update::StillOpen { approval_id: approval.approval_id });
    }

    let mut wait = std::pin::pin!(client.call(TurnWait { session_id: id(), turn_id }));
    tokio::select! {
        outcome = &mut wait => return Ok(outcome?),
        () = stop.asked() => {}
    }
    match client.call(TurnCancel { session_id: id(), turn_id: None }).await?.turn_id {
        // An earlier turn was running, and ours stays queued.
        Some(other) if other != turn_id => {
            Ok(client.call(TurnWait { session_id: id(), turn_id: other }).await?)
        }
        _ => Ok(wait.await?),
    }
}

async fn open(
    client: &Client,
    workspace: String,
    session: Session,
    options: SessionOptions,
    report: &impl Fn(Update),
) -> Result<String> {
    let subscribe = |session_id: &str, after_seq| {
        report(Update::Opened { session_id: session_id.into() });
        let (session_id, detail) = (session_id.into(), Some(Detail::Full));
        client.call(SessionSubscribe { session_id, after_seq, detail, ..Default::default() })
    };
    let options = Some(options);
    match session {
        Session::New { worktree } => {
            let create = SessionCreate { workspace, worktree: Some(worktree), options };
            let session_id = client.call(create).await?.session_id;
            // Notices about ignored settings were logged at the opening.
            subscribe(&session_id, Some(0)).await?;
            Ok(session_id)
        }
        Session::Earlier(session_id) => {
            let resolve = SessionResolve { session_id, workspace: Some(workspace) };
            let session_id = client.call(resolve).await?.session_id;
            // First, to hear what recovery records.
            subscribe(&session_id, None).await?;
            Ok(client.call(SessionResume { session_id, options }).await?.session_id)
        }
    }
}
