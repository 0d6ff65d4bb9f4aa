//! Reading a session's log as events, and replaying it. Nothing here writes.

use std::ops::ControlFlow;
use std::sync::Arc;

use belay_session::{Event, Fork, Millis, Origin, Seq, State};
use belay_store::{MAX_SEQ, Reader, Store};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result};

/// A checkpoint is a cache, so one from another version is ignored, not migrated.
const CHECKPOINT_VERSION: &str = concat!("1/", env!("CARGO_PKG_VERSION"));
/// Each source is an open file. This also ends a circle of forks in a damaged log.
pub(crate) const MAX_FORK_DEPTH: usize = 500;

#[derive(Clone, Debug)]
pub struct Logged {
    pub seq: Seq,
    pub at: Millis,
    pub event: Event,
}

/// A fork's history runs on from its source's, as if they were one log.
#[derive(Clone)]
pub struct History {
    author: String,
    reader: Reader,
    pub(crate) origin: Arc<Origin>,
    /// The source, and the last of its events that belongs to this history.
    source: Option<(Arc<History>, Seq)>,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint<S> {
    version: String,
    state: S,
}

pub(crate) struct Replayed {
    pub state: State,
    /// How many events had to be read, for want of a checkpoint.
    pub uncovered: u64,
}

pub(crate) fn checkpoint_bytes(state: &State) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Checkpoint { version: CHECKPOINT_VERSION.into(), state })
}

fn restored_by(logged: &Logged) -> Option<Seq> {
    logged.event.restores().filter(|point| *point < logged.seq)
}

impl History {
    pub(crate) fn open(store: &Store, id: &str) -> Result<Self> {
        let mut oldest = Self::alone(id, store.open_reader(id)?)?;
        let mut forks = Vec::new();
        while let Some(Fork { session, seq, .. }) = oldest.origin.fork.clone() {
            if forks.len() == MAX_FORK_DEPTH || seq > MAX_SEQ {
                return Err(Error::Storage(format!(
                    "session {id} is damaged: the sessions that it was forked from make no history; \
                     restore its folder from a backup, or delete it"
                )));
            }
            // The folder of `id` has links to the logs of all its sources.
            let source = Self::alone(&session, store.open_history(id, &session)?)?;
            forks.push((std::mem::replace(&mut oldest, source), seq));
        }
        let join = |source, (fork, seq)| Self { source: Some((Arc::new(source), seq)), ..fork };
        Ok(forks.into_iter().rfold(oldest, join))
    }

    fn alone(author: &str, reader: Reader) -> Result<Self> {
        let mut history =
            Self { author: author.into(), reader, source: None, origin: Arc::default() };
        if let Some(first) = history.reader.event(1)?
            && let Event::Created(origin) = history.decode(1, first.at, &first.json)?.event
        {
            history.origin = Arc::new(origin);
        }
        Ok(history)
    }

    /// The sessions that it was forked from, nearest first.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &str> {
        let chain = std::iter::successors(Some(self), |history| {
            history.source.as_ref().map(|(source, _)| &**source)
        });
        chain.skip(1).map(|history| history.author.as_str())
    }

    /// How many events come before the first of this session's own log.
    pub(crate) fn inherited(&self) -> Seq {
        self.source.as_ref().map_or(0, |(_, last)| *last)
    }

    pub fn last_seq(&self) -> Result<Seq> {
        Ok(self.inherited() + self.reader.end()?.seq - 1)
    }

    /// `number` is the event's place in this session's own log.
    pub(crate) fn decode(&self, number: u64, at: Millis, json: &RawValue) -> Result<Logged> {
        let event = serde_json::from_str(json.get()).map_err(|cause| {
            let id = &self.author;
            Error::Storage(format!("event {number} of session {id} is not one that this belay knows ({cause}); upgrade belay"))
        })?;
        Ok(Logged { seq: self.inherited() + number, at, event })
    }

    /// Visits the events after `after`, oldest first.
    pub fn forward<T>(
        &self,
        after: Seq,
        mut visit: impl FnMut(Logged) -> ControlFlow<T>,
    ) -> Result<Option<T>> {
        self.walk_forward(after, Seq::MAX, &mut visit)
    }

    /// Visits the events before `before`, newest first.
    pub fn backward<T>(
        &self,
        before: Seq,
        mut visit: impl FnMut(Logged) -> ControlFlow<T>,
    ) -> Result<Option<T>> {
        self.walk_backward(before, &mut visit)
    }

    fn walk_forward<T>(
        &self,
        after: Seq,
        last: Seq,
        visit: &mut dyn FnMut(Logged) -> ControlFlow<T>,
    ) -> Result<Option<T>> {
        if let Some((source, inherited)) = self.source.as_ref().filter(|_| after < self.inherited())
            && let Some(found) = source.walk_forward(after, last.min(*inherited), visit)?
        {
            return Ok(Some(found));
        }
        if last <= self.inherited() {
            return Ok(None);
        }
        let (after, last) =
            (after.saturating_sub(self.inherited()), last.saturating_sub(self.inherited()));
        let mut scan = self.reader.scan_from(after.saturating_add(1))?;
        while let Some(record) = scan.next_record()?.filter(|record| record.seq <= last) {
            for event in record.iter().filter(|event| after < event.seq && event.seq <= last) {
                if let ControlFlow::Break(found) =
                    visit(self.decode(event.seq, event.at, event.json)?)
                {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    fn walk_backward<T>(
        &self,
        before: Seq,
        visit: &mut dyn FnMut(Logged) -> ControlFlow<T>,
    ) -> Result<Option<T>> {
        let number = before.saturating_sub(self.inherited());
        let mut scan = self.reader.scan_back(number.max(1))?;
        while let Some(record) = scan.next_record()? {
            for event in record.iter().rev().filter(|event| event.seq < number) {
                if let ControlFlow::Break(found) =
                    visit(self.decode(event.seq, event.at, event.json)?)
                {
                    return Ok(Some(found));
                }
            }
        }
        match &self.source {
            Some((source, last)) => source.walk_backward(before.min(last + 1), visit),
            None => Ok(None),
        }
    }

    /// Visits every event, oldest first.
    pub fn each(&self, mut visit: impl FnMut(Logged)) -> Result<()> {
        let visit_all = |logged| {
            visit(logged);
            ControlFlow::<()>::Continue(())
        };
        self.forward(0, visit_all).map(drop)
    }

    /// The newest event for which `pick` gives something.
    pub fn find_last<T>(&self, mut pick: impl FnMut(Logged) -> Option<T>) -> Result<Option<T>> {
        self.backward(Seq::MAX, |logged| {
            pick(logged).map_or(ControlFlow::Continue(()), ControlFlow::Break)
        })
    }

    pub fn state(&self) -> Result<State> {
        Ok(self.replay(Seq::MAX)?.state)
    }

    /// The state after event `last`.
    pub(crate) fn replay(&self, last: Seq) -> Result<Replayed> {
        let last = last.min(self.last_seq()?);
        let mut state = self.checkpoint(last).unwrap_or_default();
        let mut covered = state.control.seq;
        if self.advance(&mut state, last)? {
            (state, covered) = (self.replay_with_rewinds(last)?, 0);
        }
        Ok(Replayed { uncovered: state.control.seq - covered, state })
    }

    /// The conversation rests on the last rewind, on the last one before the point that this
    /// returned to, and so on. What the other rewinds restored is never loaded.
    fn replay_with_rewinds(&self, last: Seq) -> Result<State> {
        let rewind = |logged: Logged| match restored_by(&logged) {
            Some(point) => ControlFlow::Break((point, logged.seq)),
            None => ControlFlow::Continue(()),
        };
        let (mut rewinds, mut earliest) = (Vec::new(), last);
        while let Some((point, seq)) = self.backward(earliest + 1, rewind)? {
            rewinds.push((point, seq));
            earliest = point;
        }
        let mut state = self.checkpoint(earliest).unwrap_or_default();
        for (point, seq) in rewinds.into_iter().rev() {
            self.advance(&mut state, point)?;
            let restored = state.clone();
            self.advance(&mut state, seq)?;
            state.adopt(restored);
        }
        self.advance(&mut state, last)?;
        Ok(state)
    }

    /// Applies the events up to `last`, and says whether any of them restores a conversation.
    fn advance(&self, state: &mut State, last: Seq) -> Result<bool> {
        let mut rewound = false;
        self.walk_forward(state.control.seq, last, &mut |logged| {
            state.apply(logged.seq, logged.at, &logged.event);
            rewound |= restored_by(&logged).is_some();
            ControlFlow::<()>::Continue(())
        })?;
        // A salvaged log may end in a gap.
        state.skip_to(last);
        Ok(rewound)
    }

    fn checkpoint(&self, last: Seq) -> Option<State> {
        let saved = self
            .reader
            .checkpoint()
            .filter(|saved| self.inherited() + saved.position.seq - 1 <= last)?;
        let checkpoint: Checkpoint<State> = serde_json::from_slice(&saved.state).ok()?;
        (checkpoint.version == CHECKPOINT_VERSION).then_some(checkpoint.state)
    }
}
