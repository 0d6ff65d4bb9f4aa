//! A session's owner, its rivals and their crashes, with no I/O.

mod log;
mod policy;
pub mod provider;
mod script;
mod witness;

use std::collections::BTreeMap;
use std::sync::Arc;

use belay_session::*;

pub use self::log::{Log, Record};
pub use self::policy::{Policy, TOOLS, question};
pub use self::script::*;
use self::witness::Witness;

/// Where the process dies at its next append.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crash {
    BeforeWrite,
    /// With this share of the record's bytes written, in 256ths.
    Torn(u8),
    BeforeEffects,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Rejected(Rejection),
    Crashed,
}

#[derive(Clone)]
pub struct Scenario {
    pub log: Log,
    pub witness: Witness,
    pub now: Millis,
    pub limits: Limits,
    pub policy: Policy,
    pub prompt_hooks: bool,
    pub closing_hooks: bool,
    pub crash: Option<Crash>,

    /// The rest is the owner's, and dies with it.
    pub alive: bool,
    pub driving: bool,
    pub state: State,
    pub activity: Option<(Seq, Task)>,
    pub running: BTreeMap<ToolCallId, ExecutionId>,
}

impl Scenario {
    pub fn new() -> Self {
        let limits = Limits {
            max_steps: 1000,
            max_turn_ms: None,
            max_batch_calls: 16,
            max_queued_inputs: 4,
            max_cost_usd: None,
            max_output_tokens: 1000,
        };
        let mut session = Self {
            log: Log::default(),
            witness: Witness::default(),
            now: 1_800_000_000_000,
            limits,
            policy: Policy::Usual,
            prompt_hooks: false,
            closing_hooks: false,
            crash: None,
            alive: true,
            driving: false,
            state: State::default(),
            activity: None,
            running: BTreeMap::new(),
        };
        let origin = Origin { workspace: "/project".into(), ..Origin::default() };
        session.hears([Event::Created(origin), configured("small", 100_000, "auto")]);
        session
    }

    /// Decides, persists, commits, and then acts.
    pub fn try_input(&mut self, input: Input) -> Result<(), Refusal> {
        assert!(self.alive, "the test forgot to reopen the session");
        let mut state = std::mem::take(&mut self.state);
        let effects = self.commit(&mut state, input, true);
        self.state = state;
        if effects == Err(Refusal::Crashed) {
            self.die();
        }
        let current = self.state.control.activity.map(|(seq, _)| seq);
        self.activity.take_if(|(began, _)| current != Some(*began));
        effects?.into_iter().for_each(|effect| self.act(effect));
        Ok(())
    }

    /// A request from another process, which knows only as much as `view`.
    pub fn try_outsider(&mut self, view: &mut State, input: Input) -> Result<(), Refusal> {
        let effects = self.commit(view, input, false)?;
        assert_eq!(effects, [], "an outsider started work");
        Ok(())
    }

    fn commit(
        &mut self,
        state: &mut State,
        input: Input,
        owner: bool,
    ) -> Result<Vec<Effect>, Refusal> {
        let Decision { events, effects } = loop {
            let given = Circumstances {
                now: self.now,
                limits: &self.limits,
                owner,
                judge: (owner && self.driving).then_some(&self.policy as &dyn Judge),
                prompt_hooks: self.prompt_hooks,
                closing_hooks: self.closing_hooks,
                following_jobs: false,
            };
            let decision =
                decide(&state.control, input.clone(), &given).map_err(Refusal::Rejected)?;
            if state.control.seq == self.log.last {
                break decision;
            }
            self.log.catch_up(state);
        };
        if !events.is_empty() {
            self.persist(Record { seq: state.control.seq + 1, at: self.now, events })?;
            self.log.catch_up(state);
            self.witness.acknowledged = state.control.seq;
        }
        Ok(effects)
    }

    fn persist(&mut self, record: Record) -> Result<(), Refusal> {
        let crash = self.crash.take();
        let written = match crash {
            Some(Crash::BeforeWrite) => None,
            Some(Crash::Torn(share)) => {
                let line = serde_json::to_vec(&record).unwrap();
                serde_json::from_slice(&line[..line.len() * usize::from(share) / 256]).ok()
            }
            Some(Crash::BeforeEffects) | None => Some(record),
        };
        if let Some(record) = written {
            self.witness.sees_append(&record, &self.limits);
            self.log.append(Arc::new(record));
        }
        crash.map_or(Ok(()), |_| Err(Refusal::Crashed))
    }

    fn act(&mut self, effect: Effect) {
        match effect {
            Effect::Begin(seq, task) => {
                assert!(
                    self.activity.is_none() && self.running.is_empty(),
                    "{task:?} began beside other work"
                );
                self.witness.sees_task(seq, &task, &self.log, &self.state, &self.limits);
                self.activity = Some((seq, task));
            }
            Effect::Execute(call, execution) => {
                let control = &self.state.control;
                let request =
                    &control.call(call).expect("a call that starts is in the batch").request;
                self.witness.sees_start(
                    call,
                    self.policy.judge(control, call, request, true).gate,
                    &self.limits,
                );
                assert!(
                    self.running.insert(call, execution).is_none(),
                    "call {call} runs beside itself"
                );
            }
        }
    }

    pub fn die(&mut self) {
        (self.alive, self.driving, self.activity) = (false, false, None);
        self.running.clear();
        self.witness.owner_dies();
    }

    /// A new process takes the lock and replays. It has yet to recover.
    pub fn take_over(&mut self) {
        assert!(self.log.last >= self.witness.acknowledged, "an acknowledged fact was lost");
        let mut replayed = self.log.replay(self.state.control.seq);
        assert!(replayed == self.state, "replay differs from what the last owner knew");
        self.log.catch_up(&mut replayed);
        (self.state, self.alive) = (replayed, true);
    }

    /// `findings` are the calls whose outcome the new owner can prove.
    pub fn try_recover(
        &mut self,
        findings: BTreeMap<ToolCallId, CallResult>,
    ) -> Result<(), Refusal> {
        findings.iter().for_each(|(call, result)| self.witness.owner_learns(*call, result.status));
        self.try_input(Input::Recover(findings))
    }

    pub fn try_finish(
        &mut self,
        call: ToolCallId,
        result: CallResult,
        news: Vec<Event>,
    ) -> Result<(), Refusal> {
        let execution = self.running.remove(&call).expect("the call is running");
        self.witness.owner_learns(call, result.status);
        self.try_input(Input::CallDone { execution, result, news })
    }

    pub fn try_report(&mut self, finding: Finding) -> Result<(), Refusal> {
        let (began, _) = self.activity.take().expect("an activity is under way");
        self.try_input(Input::ActivityDone(began, finding))
    }

    /// The session as salvage leaves it when record `index` was damaged. It has no owner.
    pub fn without_record(&self, index: usize) -> Self {
        let mut session = self.clone();
        session.die();
        session.log.records.remove(index);
        session.witness.salvaged = true;
        session.state = State::default();
        session
    }

    /// A new session that inherits the events up to `seq`.
    pub fn fork(&self, seq: Seq) -> Self {
        let mut fork =
            Self { log: self.log.until(seq), witness: Witness::default(), ..self.clone() };
        fork.die();
        let origin = Origin {
            fork: Some(Fork { session: "source".into(), seq, messages: 0 }),
            ..Origin::clone(&self.state.control.origin)
        };
        fork.log.append(Arc::new(Record {
            seq: seq + 1,
            at: self.now,
            events: vec![Event::Created(origin)],
        }));
        fork.state = State::default();
        fork.reopen();
        fork
    }
}
