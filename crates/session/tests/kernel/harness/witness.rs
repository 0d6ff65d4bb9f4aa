//! The world outside the process. It sees every append and every effect, survives every crash, and
//! judges them by its own books, never by the state machine's.

use std::collections::BTreeMap;
use std::sync::Arc;

use belay_session::*;

use super::{Log, Record, provider};

/// Generous: the state machine's own bounds add up to less.
const MAX_TASKS_WITHOUT_A_REPLY: u32 = 40;

#[derive(Clone, Default)]
pub struct Witness {
    /// A record was lost, so the books no longer match the log, and only effects are judged.
    pub salvaged: bool,
    /// The last event that anyone was told of.
    pub acknowledged: Seq,
    pub last_request: Option<Arc<Transcript>>,
    calls: BTreeMap<ToolCallId, Facts>,
    batch: Vec<ToolCallId>,
    questions: BTreeMap<ApprovalId, (Option<ToolCallId>, Arc<Question>)>,
    last_input: TurnId,
    waiting: Vec<Queued>,
    turn: Option<TurnFacts>,
    prefix_may_break: bool,
}

#[derive(Clone)]
struct Facts {
    lane: Lane,
    agreed: Option<Arc<Question>>,
    start_logged: bool,
    /// A sub-agent is a session of its own, so its call may attach to it again.
    delegated: bool,
    ran: bool,
    /// What the present owner knows of how it ended.
    known: Option<CallStatus>,
    result: Option<Arc<CallResult>>,
}

#[derive(Clone, Default)]
struct TurnFacts {
    id: TurnId,
    prompts: Vec<Arc<Prompt>>,
    cancelled: bool,
    steps: u32,
    tasks_without_a_reply: u32,
}

impl Witness {
    pub fn result(&self, call: ToolCallId) -> Option<&CallResult> {
        self.calls[&call].result.as_deref()
    }

    pub fn owner_learns(&mut self, call: ToolCallId, status: CallStatus) {
        self.calls.entry(call).and_modify(|facts| facts.known = Some(status));
    }

    pub fn owner_dies(&mut self) {
        self.calls.values_mut().for_each(|facts| facts.known = None);
    }

    pub fn assert_nothing_is_unfinished(&self) {
        assert!(self.salvaged || self.turn.is_none(), "a turn never ended");
        assert!(self.salvaged || self.waiting.is_empty(), "queued input never ran");
    }

    pub fn sees_append(&mut self, record: &Record, limits: &Limits) {
        for (seq, event) in (record.seq..).zip(&record.events) {
            self.follow_calls(seq, event);
            if !self.salvaged {
                self.follow_turns(event);
                self.follow_results(event);
            }
        }
        assert!(
            self.salvaged || self.waiting.len() <= limits.max_queued_inputs,
            "the queue outgrew its limit"
        );
    }

    fn follow_calls(&mut self, seq: Seq, event: &Event) {
        match event {
            Event::CallProposed { lane, .. } => {
                let facts = Facts {
                    lane: *lane,
                    agreed: None,
                    start_logged: false,
                    delegated: false,
                    ran: false,
                    known: None,
                    result: None,
                };
                self.calls.insert(ToolCallId(seq), facts);
                self.batch.push(ToolCallId(seq));
            }
            Event::CallStarted { call } => self.facts(*call).start_logged = true,
            Event::AgentStarted { call, .. } => self.facts(*call).delegated = true,
            Event::ApprovalRequested { call, question } => {
                self.questions.insert(ApprovalId(seq), (*call, question.clone()));
            }
            Event::ApprovalAnswered { approval, .. } | Event::ApprovalLapsed { approval } => {
                let open = self.questions.remove(approval);
                assert!(self.salvaged || open.is_some(), "approval {approval} was closed twice");
                if let (Some((Some(call), question)), Event::ApprovalAnswered { answer, .. }) =
                    (open, event)
                {
                    self.facts(call).agreed =
                        Some(question).filter(|_| !matches!(answer, Answer::Deny { .. }));
                }
            }
            _ => {}
        }
    }

    fn facts(&mut self, call: ToolCallId) -> &mut Facts {
        self.calls.get_mut(&call).unwrap_or_else(|| panic!("the log never proposed call {call}"))
    }

    fn follow_turns(&mut self, event: &Event) {
        match event {
            Event::InputQueued(queued) => {
                self.number(queued.turn);
                self.waiting.push(queued.clone());
            }
            Event::InputWithdrawn { turn } => self.waiting.retain(|queued| queued.turn != *turn),
            Event::TurnStarted { turn, prompt } => {
                assert!(self.turn.is_none(), "turn {turn} started inside another");
                match self.waiting.is_empty() {
                    true => self.number(*turn),
                    false => {
                        assert_eq!(self.waiting.remove(0).turn, *turn, "an input jumped the queue")
                    }
                }
                self.turn = Some(TurnFacts {
                    id: *turn,
                    prompts: vec![prompt.clone()],
                    ..TurnFacts::default()
                });
            }
            Event::TurnSteered { input, prompt } => {
                let first =
                    self.waiting.iter().position(|queued| queued.steer).expect("nobody steered");
                assert_eq!(self.waiting.remove(first).turn, *input, "an input jumped the queue");
                self.turn().prompts.push(prompt.clone());
                self.turn().tasks_without_a_reply = 0;
            }
            Event::TurnContinued => self.turn().tasks_without_a_reply = 0,
            Event::CancelRequested => self.turn().cancelled = true,
            Event::ModelReplied(_) => {
                self.turn().steps += 1;
                self.turn().tasks_without_a_reply = 0;
            }
            Event::TurnEnded(end) => {
                let turn = self.turn.take().expect("a turn ended twice");
                assert_eq!((end.turn, end.steps), (turn.id, turn.steps));
                assert!(
                    !turn.cancelled || end.status == TurnStatus::Cancelled,
                    "a cancel did not hold"
                );
                assert!(
                    self.questions.values().all(|(call, _)| call.is_none()),
                    "a question outlived its turn"
                );
            }
            _ => {}
        }
    }

    fn turn(&mut self) -> &mut TurnFacts {
        self.turn.as_mut().expect("no turn is open")
    }

    fn number(&mut self, input: TurnId) {
        assert!(input > self.last_input, "input number {input} was given out twice");
        self.last_input = input;
    }

    fn follow_results(&mut self, event: &Event) {
        if let Some((call, result)) = event.call_result() {
            let facts = self.facts(call);
            assert!(facts.result.is_none(), "call {call} got a second result");
            if facts.start_logged {
                let truth = facts.known.unwrap_or(CallStatus::Unknown);
                assert_eq!(result.status, truth, "the outcome of call {call} was guessed");
            } else {
                let ran = matches!(result.status, CallStatus::Ok | CallStatus::Unknown);
                assert!(!ran, "call {call} never started, yet is {:?}", result.status);
            }
            facts.result = Some(Arc::new(result.into_owned()));
        }
        if matches!(event, Event::ModelRequested | Event::CompactionStarted | Event::TurnEnded(_)) {
            for call in &self.batch {
                assert!(self.result(*call).is_some(), "call {call} was left without a result");
            }
        }
        let breaks =
            matches!(event, Event::Compacted(_) | Event::Repaired(_)) || event.restores().is_some();
        self.prefix_may_break |= breaks;
        if breaks || matches!(event, Event::ModelReplied(_)) {
            self.batch.clear();
        }
    }

    pub fn sees_task(&mut self, seq: Seq, task: &Task, log: &Log, state: &State, limits: &Limits) {
        assert!(seq <= log.last, "a task began before its start was in the log");
        if let Some(turn) = self.turn.as_mut().filter(|_| !self.salvaged) {
            assert!(!turn.cancelled, "a task began after a cancel");
            turn.tasks_without_a_reply += 1;
            assert!(
                turn.tasks_without_a_reply <= MAX_TASKS_WITHOUT_A_REPLY,
                "a turn goes round without end"
            );
        }
        if *task == Task::Request {
            provider::assert_valid(&state.transcript);
            if !self.salvaged {
                self.check_request(&state.transcript, limits);
            }
            self.last_request = Some(Arc::new(state.transcript.clone()));
        }
    }

    fn check_request(&mut self, request: &Transcript, limits: &Limits) {
        let turn = self.turn.as_ref().expect("a request belongs to a turn");
        assert!(turn.steps < limits.max_steps, "a turn outran its limit of steps");
        for prompt in &turn.prompts {
            let holds = |entry: &Arc<Entry>| {
                matches!(entry.role, Role::User(_)) && entry.text == prompt.text
            };
            assert!(request.entries.iter().any(holds), "the request lacks {:?}", prompt.text);
        }
        let results =
            request.entries.iter().rev().filter(|entry| matches!(entry.role, Role::Result { .. }));
        for (call, sent) in self.batch.iter().rev().zip(results) {
            assert_eq!(
                self.result(*call).map(|result| &result.text),
                Some(&sent.text),
                "the model is not told the result of call {call}"
            );
        }
        let may_break = std::mem::take(&mut self.prefix_may_break);
        if let Some(last) = &self.last_request {
            let extends = request.brief == last.brief && request.entries.starts_with(&last.entries);
            assert!(extends || may_break, "a request does not extend the one before");
            assert!(
                extends || request.revision != last.revision,
                "history changed within a revision"
            );
        }
    }

    /// `gate` is what the policy says of the call now.
    pub fn sees_start(&mut self, call: ToolCallId, gate: Gate, limits: &Limits) {
        let facts = self.calls.get(&call).filter(|facts| facts.start_logged);
        let facts =
            facts.unwrap_or_else(|| panic!("call {call} ran before its start was in the log"));
        assert!(!facts.ran || facts.delegated, "call {call} ran twice");
        match gate {
            Gate::Allow => {}
            Gate::Ask(question) if facts.agreed.as_ref() == Some(&question) => {}
            refusal => panic!("call {call} ran although the policy said {refusal:?}"),
        }
        if !self.salvaged {
            assert!(facts.result.is_none(), "call {call} ran after its result");
            assert!(
                self.turn.as_ref().is_some_and(|turn| !turn.cancelled),
                "call {call} ran after a cancel"
            );
            let earlier = || {
                self.batch
                    .iter()
                    .take_while(|other| **other != call)
                    .map(|other| &self.calls[other])
            };
            assert!(earlier().count() < limits.max_batch_calls, "a batch outran its limit");
            let beside = |other: &Facts| other.lane == facts.lane && facts.lane != Lane::Write;
            assert!(
                earlier().all(|other| other.result.is_some() || beside(other)),
                "call {call} overtook one that it may depend on"
            );
        }
        self.facts(call).ran = true;
    }
}
