//! Telling followers what a session does. A slow follower never holds it up: it falls back to the log.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use belay_session::{Control, Event, Seq, ToolCallId};
use belay_store::Store;
use parking_lot::Mutex;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::{History, Logged, Result, Session};

const BUFFERED_UPDATES: usize = 256;
const KEPT_OUTPUT_BYTES: usize = 8192;
const EVENTS_PER_READ: usize = 64;
/// How often a log that no actor of this process writes is checked for news.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub enum Update {
    Recorded(Arc<[Logged]>),
    Live(Live),
    /// The session was opened or closed, here or elsewhere. With the cause, if it had to stop.
    OwnerChanged(Option<Arc<str>>),
}

/// News that bypasses the log.
#[derive(Clone, Debug)]
pub enum Live {
    Text(Arc<str>),
    Thinking(Arc<str>),
    /// The text and thinking so far are void.
    Reset,
    Retry {
        attempt: u32,
        wait: Duration,
        reason: Arc<str>,
    },
    Output {
        call: ToolCallId,
        text: Arc<str>,
    },
    Agent {
        call: ToolCallId,
        agent: Arc<str>,
        steps: u32,
        activity: Arc<str>,
    },
}

/// One for each session that something in this process has open or follows.
pub(crate) struct Feed {
    pub id: String,
    /// Held while the session is opened, closed or looked after, so that those take turns.
    pub session: tokio::sync::Mutex<Option<Session>>,
    updates: broadcast::Sender<Update>,
    present: Mutex<Present>,
}

#[derive(Default)]
struct Present {
    /// While an actor has the session open.
    control: Option<Arc<Control>>,
    text: String,
    thinking: String,
    /// The tail of each running call's output, or its sub-agent's latest progress.
    calls: BTreeMap<ToolCallId, Live>,
}

impl Feed {
    pub fn new(id: &str) -> Self {
        let updates = broadcast::Sender::new(BUFFERED_UPDATES);
        Self { id: id.into(), session: Default::default(), updates, present: Default::default() }
    }

    pub fn control(&self) -> Option<Arc<Control>> {
        self.present.lock().control.clone()
    }

    fn last_seq(&self, store: &Store) -> Result<Seq> {
        self.control()
            .map_or_else(|| History::open(store, &self.id)?.last_seq(), |control| Ok(control.seq))
    }

    pub fn owner_changed(&self, control: Option<&Control>, failure: Option<&str>) {
        let mut present = self.present.lock();
        *present = Present { control: control.cloned().map(Arc::new), ..Present::default() };
        let _ = self.updates.send(Update::OwnerChanged(failure.map(Arc::from)));
    }

    pub fn recorded(&self, events: Arc<[Logged]>, control: &Control) {
        let mut present = self.present.lock();
        present.control = Some(Arc::new(control.clone()));
        present.calls.retain(|id, _| control.call(*id).is_some_and(|call| call.is_running()));
        let ends_reply = |event: &Event| {
            matches!(
                event,
                Event::ModelRequested
                    | Event::ModelReplied(_)
                    | Event::RequestFailed { .. }
                    | Event::TurnEnded(_)
            )
        };
        if events.iter().any(|logged| ends_reply(&logged.event)) {
            (present.text, present.thinking) = Default::default();
        }
        let _ = self.updates.send(Update::Recorded(events));
    }

    pub fn live(&self, live: Live) {
        let mut present = self.present.lock();
        match &live {
            Live::Text(text) => present.text.push_str(text),
            Live::Thinking(text) => present.thinking.push_str(text),
            Live::Reset => (present.text, present.thinking) = Default::default(),
            Live::Retry { .. } => {}
            // It comes from another thread, so it can trail the call's result.
            Live::Output { call, .. }
                if !present
                    .control
                    .as_ref()
                    .and_then(|control| control.call(*call))
                    .is_some_and(|call| call.is_running()) =>
            {
                return;
            }
            Live::Output { call, text } => {
                let whole = match present.calls.get(call) {
                    Some(Live::Output { text: earlier, .. }) => format!("{earlier}{text}"),
                    _ => text.to_string(),
                };
                let tail = &whole
                    [whole.ceil_char_boundary(whole.len().saturating_sub(KEPT_OUTPUT_BYTES))..];
                present.calls.insert(*call, Live::Output { call: *call, text: tail.into() });
            }
            Live::Agent { call, .. } => drop(present.calls.insert(*call, live.clone())),
        }
        let _ = self.updates.send(Update::Live(live));
    }
}

/// Yields every durable event after a starting point, once and in order, with live news between.
pub struct Follower {
    feed: Arc<Feed>,
    store: Store,
    /// The last event yielded.
    cursor: Seq,
    updates: broadcast::Receiver<Update>,
    /// The last event that `updates` told of. Live news from before `cursor` is stale.
    told: Seq,
    behind: bool,
    missed_live_news: bool,
    has_joined: bool,
    owned: bool,
    ready: VecDeque<Update>,
}

impl Follower {
    pub(crate) fn new(feed: Arc<Feed>, store: &Store, after: Option<Seq>) -> Result<Self> {
        let updates = feed.updates.subscribe();
        let cursor = match (after, feed.last_seq(store)?) {
            // A client may have been sent, from the log, what the actor has yet to tell of.
            (Some(after), told) if after > told => {
                after.min(History::open(store, &feed.id)?.last_seq()?)
            }
            (after, told) => after.unwrap_or(told),
        };
        let (store, owned, ready) = (store.clone(), store.is_owned(&feed.id), VecDeque::new());
        let mut follower = Self {
            feed,
            store,
            cursor,
            updates,
            told: 0,
            behind: true,
            missed_live_news: false,
            has_joined: false,
            owned,
            ready,
        };
        follower.rejoin();
        Ok(follower)
    }

    pub fn cursor(&self) -> Seq {
        self.cursor
    }

    pub fn last_seq(&self) -> Result<Seq> {
        self.feed.last_seq(&self.store)
    }

    /// Whether nothing more is waiting.
    pub fn is_current(&self) -> bool {
        !self.behind && self.ready.is_empty() && self.updates.is_empty()
    }

    /// Safe to drop: nothing is lost.
    pub async fn next(&mut self) -> Result<Update> {
        loop {
            if let Some(update) = self.ready.pop_front() {
                return Ok(update);
            }
            if self.behind {
                tokio::task::yield_now().await;
                self.read_log()?;
                continue;
            }
            let open_here = self.feed.present.lock().control.is_some();
            tokio::select! {
                received = self.updates.recv() => self.take(received),
                () = tokio::time::sleep(POLL_INTERVAL), if !open_here => self.poll(),
            }
        }
    }

    fn take(&mut self, received: Result<Update, RecvError>) {
        match received {
            Ok(Update::Recorded(events)) => {
                let (first, last) = (events[0].seq, events[events.len() - 1].seq);
                self.told = last;
                if first == self.cursor + 1 {
                    self.cursor = last;
                    self.ready.push_back(Update::Recorded(events));
                } else {
                    self.behind = last > self.cursor;
                }
            }
            Ok(Update::Live(_)) if self.told < self.cursor => {}
            Ok(Update::Live(live)) => self.ready.push_back(Update::Live(live)),
            Ok(changed @ Update::OwnerChanged(_)) => {
                self.owned = self.store.is_owned(&self.feed.id);
                // What a new owner recorded on opening is in the log alone.
                match self.feed.control() {
                    Some(control) if control.seq == self.cursor => self.told = control.seq,
                    _ => self.behind = true,
                }
                self.ready.push_back(changed);
            }
            Err(_) => (self.behind, self.missed_live_news) = (true, true),
        }
    }

    fn poll(&mut self) {
        self.behind = true;
        let owned = self.store.is_owned(&self.feed.id);
        if std::mem::replace(&mut self.owned, owned) != owned {
            self.ready.push_back(Update::OwnerChanged(None));
        }
    }

    fn read_log(&mut self) -> Result<()> {
        // Opened afresh, since a salvage replaces the file.
        let history = History::open(&self.store, &self.feed.id)?;
        let (end, mut events) = (history.last_seq()?, Vec::new());
        let more = history.forward(self.cursor, |logged| {
            events.push(logged);
            if events.len() < EVENTS_PER_READ {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        self.cursor = events.last().map_or(self.cursor, |last| last.seq);
        if !events.is_empty() {
            self.ready.push_back(Update::Recorded(events.into()));
        }
        if more.is_none() {
            // Past any numbers that damage took from the end.
            self.cursor = self.cursor.max(end);
            self.rejoin();
        }
        Ok(())
    }

    fn log_has_more(&self) -> bool {
        History::open(&self.store, &self.feed.id)
            .and_then(|log| log.last_seq())
            .is_ok_and(|last| last > self.cursor)
    }

    /// Goes back to following the actor, unless it has got ahead again.
    fn rejoin(&mut self) {
        let present = self.feed.present.lock();
        self.told = match &present.control {
            Some(control) if control.seq > self.cursor => return,
            Some(control) => control.seq,
            None if self.log_has_more() => return,
            None => self.cursor,
        };
        self.behind = false;
        self.updates = self.feed.updates.subscribe();
        let streaming =
            self.told == self.cursor && !(present.text.is_empty() && present.thinking.is_empty());
        if std::mem::take(&mut self.missed_live_news) || streaming {
            self.ready.push_back(Update::Live(Live::Reset));
        }
        if !std::mem::replace(&mut self.has_joined, true) {
            self.ready.extend(present.calls.values().cloned().map(Update::Live));
        }
        if streaming && !present.thinking.is_empty() {
            self.ready.push_back(Update::Live(Live::Thinking(present.thinking.as_str().into())));
        }
        if streaming && !present.text.is_empty() {
            self.ready.push_back(Update::Live(Live::Text(present.text.as_str().into())));
        }
    }
}
