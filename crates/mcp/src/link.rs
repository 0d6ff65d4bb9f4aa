//! One server's connection over time: made, watched, lost, and made again when next needed.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::Tool;
use rmcp::{Peer, RoleClient};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::connect::{Changes, Session, describe, list_tools};
use crate::{Launcher, Server};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// Keeps a server that announces changes without pause from costing a whole core.
const RELIST_PAUSE: Duration = Duration::from_millis(100);
/// How long a caller waits for a changed tool list before making do with the old one.
const RELIST_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Connecting,
    Ready { tools: usize },
    Failed { cause: String },
}

/// A live connection, and the tools last listed on it.
#[derive(Clone)]
pub(crate) struct Connection {
    pub peer: Peer<RoleClient>,
    /// Sorted by name, each name once.
    pub tools: Arc<[Tool]>,
    pub tools_may_change: bool,
    /// Tells this connection from earlier and later ones.
    generation: u64,
}

#[derive(Clone)]
pub(crate) enum State {
    Connecting,
    Ready(Connection),
    Failed { cause: String, retry_at: Instant },
}

pub(crate) struct Link {
    pub name: String,
    pub timeout: Duration,
    shared: Arc<Shared>,
    _keeper: AbortOnDropHandle<()>,
}

struct Shared {
    /// Callers write it too: `Connecting` asks the keeper to connect, and `Failed` to hang up.
    state: watch::Sender<State>,
    changes: Changes,
}

impl Link {
    pub fn start(server: Server, launcher: Arc<impl Launcher>) -> Self {
        let state = watch::Sender::new(State::Connecting);
        let shared = Arc::new(Shared { state, changes: Changes::default() });
        Self {
            name: server.name.clone(),
            timeout: match server.timeout {
                None => DEFAULT_TIMEOUT,
                Some(Duration::ZERO) => Duration::MAX,
                Some(timeout) => timeout,
            },
            shared: shared.clone(),
            _keeper: AbortOnDropHandle::new(tokio::spawn(shared.keep(server, launcher))),
        }
    }

    pub fn state(&self) -> State {
        self.shared.state.borrow().clone()
    }

    pub fn status(&self) -> Status {
        match self.state() {
            State::Connecting => Status::Connecting,
            State::Ready(connection) => Status::Ready { tools: connection.tools.len() },
            State::Failed { cause, .. } => Status::Failed { cause },
        }
    }

    /// Waits for the current attempt to connect, and for any changed tool list to be read.
    pub async fn settled(&self) {
        self.shared.until(|state| !matches!(state, State::Connecting)).await;
        if matches!(self.state(), State::Ready(_)) {
            let mut unread = self.shared.changes.subscribe();
            let _ = tokio::time::timeout(RELIST_WAIT, unread.wait_for(|count| *count == 0)).await;
        }
    }

    /// The connection, made anew if it was lost and the backoff has passed, or why there is none.
    pub async fn connection(&self) -> Result<Connection, String> {
        self.shared.state.send_if_modified(|state| {
            let due = match state {
                State::Connecting => false,
                State::Ready(connection) => connection.peer.is_transport_closed(),
                State::Failed { retry_at, .. } => *retry_at <= Instant::now(),
            };
            if due {
                *state = State::Connecting;
            }
            due
        });
        loop {
            self.settled().await;
            match self.state() {
                State::Connecting => {}
                State::Ready(connection) => return Ok(connection),
                State::Failed { cause, .. } => return Err(cause),
            }
        }
    }

    /// Gives up on `connection`, so that the next caller gets a new one.
    pub fn hang_up(&self, connection: &Connection, cause: String) {
        self.shared.fail(connection.generation, cause);
    }

    /// Why `connection` ended, once the keeper has found out.
    pub async fn cause_of_loss(&self, connection: &Connection) -> Option<String> {
        self.shared.until(|state| !state.is_generation(connection.generation)).await;
        match self.state() {
            State::Failed { cause, .. } => Some(cause),
            _ => None,
        }
    }
}

impl State {
    fn is_generation(&self, generation: u64) -> bool {
        matches!(self, Self::Ready(connection) if connection.generation == generation)
    }
}

impl Shared {
    /// Owns the server's process and connection for as long as the link lives.
    async fn keep(self: Arc<Self>, server: Server, launcher: Arc<impl Launcher>) {
        let mut backoff = Duration::ZERO;
        for generation in 0.. {
            match Session::open(&server.transport, &*launcher, &self.changes).await {
                Ok((session, tools)) => {
                    backoff = Duration::ZERO;
                    self.serve(session, tools, generation).await;
                }
                Err(cause) => {
                    let retry_at = Instant::now() + backoff;
                    backoff = (backoff * 2).clamp(FIRST_BACKOFF, MAX_BACKOFF);
                    self.state.send_replace(State::Failed { cause, retry_at });
                }
            }
            self.until(|state| matches!(state, State::Connecting)).await;
        }
    }

    /// Returns when the connection is lost or a caller has given up on it.
    async fn serve(&self, session: Session, tools: Arc<[Tool]>, generation: u64) {
        let peer = session.peer().clone();
        let tools_may_change = session.tools_may_change();
        let connection = Connection { peer: peer.clone(), tools, tools_may_change, generation };
        self.state.send_replace(State::Ready(connection));
        let cause = tokio::select! {
            cause = session.closed() => cause,
            cause = self.follow_tools(&peer) => cause,
            () = self.until(|state| !state.is_generation(generation)) => return,
        };
        self.fail(generation, cause);
    }

    /// Lists the tools again after each announcement, until the connection fails.
    async fn follow_tools(&self, peer: &Peer<RoleClient>) -> String {
        loop {
            let _ = self.changes.subscribe().wait_for(|count| *count > 0).await;
            let read = *self.changes.borrow();
            match list_tools(peer).await {
                Ok(tools) => self.state.send_modify(|state| {
                    if let State::Ready(connection) = state {
                        connection.tools = tools;
                    }
                }),
                Err(error @ rmcp::ServiceError::TransportSend(_)) => return describe(&error),
                // The old list serves better than ending the calls that are under way.
                Err(_) => {}
            }
            self.changes.send_modify(|count| *count -= read);
            tokio::time::sleep(RELIST_PAUSE).await;
        }
    }

    fn fail(&self, generation: u64, cause: String) {
        self.state.send_if_modified(|state| {
            let current = state.is_generation(generation);
            if current {
                *state = State::Failed { cause, retry_at: Instant::now() };
            }
            current
        });
    }

    async fn until(&self, condition: impl FnMut(&State) -> bool) {
        // The wait cannot fail, since `self` holds the sender.
        let _ = self.state.subscribe().wait_for(condition).await;
    }
}
