//! A session's state together with its log: validate, persist, commit.

use belay_session::{
    Circumstances, Decision, Effect, Event, Input, Limits, Millis, Rejection, State, decide,
};
use belay_store::{Store, Writer};

use crate::history::{Replayed, checkpoint_bytes};
use crate::{History, Logged, Result, now};

/// For decisions that start nothing, and so meet no limit.
const NO_LIMITS: Limits = Limits {
    max_steps: u32::MAX,
    max_turn_ms: None,
    max_batch_calls: usize::MAX,
    max_queued_inputs: usize::MAX,
    max_cost_usd: None,
    max_output_tokens: u64::MAX,
};

pub(crate) struct Ledger {
    pub id: String,
    pub state: State,
    pub history: History,
    pub writer: Writer,
    /// Applied, and not yet told to anyone.
    pub fresh: Vec<Logged>,
    /// Whether an actor is running the background sub-agents that the log names.
    pub has_live_agents: bool,
    store: Store,
    owner: bool,
    since_checkpoint: u64,
}

impl Ledger {
    pub fn create(store: &Store, id: &str, events: &[Event]) -> Result<Self> {
        Self::load(store, id, store.create(id, now(), events)?, true)
    }

    pub fn own(store: &Store, id: &str) -> Result<Self> {
        Self::load(store, id, store.open_owner(id)?, true)
    }

    /// For appending a request to a session that another process owns.
    pub fn visit(store: &Store, id: &str) -> Result<Self> {
        Self::load(store, id, store.open_outsider(id)?, false)
    }

    fn load(store: &Store, id: &str, writer: Writer, owner: bool) -> Result<Self> {
        let history = History::open(store, id)?;
        let last = history.inherited() + writer.position().seq - 1;
        let Replayed { state, uncovered } = history.replay(last)?;
        let (id, store) = (id.into(), store.clone());
        Ok(Self {
            id,
            state,
            history,
            writer,
            fresh: Vec::new(),
            has_live_agents: false,
            store,
            owner,
            since_checkpoint: uncovered,
        })
    }

    pub fn is_owner(&self) -> bool {
        self.owner
    }

    /// Records an input that starts nothing.
    pub fn record(&mut self, input: Input) -> Result<()> {
        let owner = self.owner;
        let quietly = |state: &State, now| {
            let given = Circumstances {
                now,
                limits: &NO_LIMITS,
                owner,
                judge: None,
                prompt_hooks: false,
                closing_hooks: false,
                following_jobs: false,
            };
            decide(&state.control, input.clone(), &given)
        };
        self.commit(quietly).map(drop)
    }

    /// When another process appended first, its events are applied and the decision is made again.
    pub fn commit(
        &mut self,
        mut decide: impl FnMut(&State, Millis) -> Result<Decision, Rejection>,
    ) -> Result<Vec<Effect>> {
        loop {
            let at = now();
            let Decision { events, effects } = decide(&self.state, at)?;
            let first = self.state.control.seq + 1;
            match self.writer.append(first - self.history.inherited(), at, &events) {
                Err(belay_store::Error::Conflict { .. }) => self.catch_up()?,
                Err(failure) => return Err(failure.into()),
                Ok(_) => {
                    (first..)
                        .zip(events)
                        .try_for_each(|(seq, event)| self.apply(Logged { seq, at, event }))?;
                    return Ok(effects);
                }
            }
        }
    }

    pub fn catch_up(&mut self) -> Result<()> {
        for event in self.writer.catch_up()? {
            self.apply(self.history.decode(event.seq, event.at, &event.json)?)?;
        }
        Ok(())
    }

    fn apply(&mut self, logged: Logged) -> Result<()> {
        self.state.apply(logged.seq, logged.at, &logged.event);
        self.since_checkpoint += 1;
        if let Some(source) = logged.event.restores() {
            self.state.adopt(self.history.replay(source)?.state);
            // Replaying this costs as much as the whole history.
            self.since_checkpoint = u64::MAX / 2;
        }
        self.fresh.push(logged);
        Ok(())
    }

    /// The work of writing a checkpoint, if one is due. It may run on any thread.
    pub fn due_checkpoint(&mut self, every: u64) -> Option<impl FnOnce() + Send + use<>> {
        if every == 0 || self.since_checkpoint < every {
            return None;
        }
        self.since_checkpoint = 0;
        let (store, id, state, position) =
            (self.store.clone(), self.id.clone(), self.state.clone(), self.writer.position());
        // Without it the next resume is only slower, and a full disk shows at the next append.
        Some(move || {
            drop(
                checkpoint_bytes(&state).map(|bytes| store.write_checkpoint(&id, position, &bytes)),
            )
        })
    }
}
