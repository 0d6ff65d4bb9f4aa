//! A random model, user, policy and machine around one session. A move appends at most once.

use std::collections::BTreeMap;
use std::sync::Arc;

use belay_session::*;
use fastrand::Rng;

use crate::harness::*;

/// Far more than a model that answers at once needs to finish a full queue.
const MOVES_TO_SETTLE: usize = 400;

#[derive(Clone)]
pub struct World {
    pub session: Scenario,
    pub dice: Rng,
    /// It may be smaller than the configured one.
    real_window: u64,
    /// What another process read of the log, perhaps long ago.
    rival: Option<Arc<State>>,
    /// Nothing goes wrong any more, and the model answers at once.
    calm: bool,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let (mut dice, mut session) = (Rng::with_seed(seed), Scenario::new());
        session.limits = Limits {
            max_steps: dice.u32(1..14),
            max_turn_ms: (dice.u8(..4) == 0).then(|| dice.u64(1..1000)),
            max_batch_calls: dice.usize(1..7),
            max_queued_inputs: dice.usize(0..4),
            max_cost_usd: (dice.u8(..8) == 0).then(|| dice.f64() / 5.0),
            max_output_tokens: 200,
        };
        (session.prompt_hooks, session.closing_hooks) = (dice.u8(..4) == 0, dice.u8(..4) == 0);
        let window = dice.u64(600..4000);
        session.hears([configured("small", window, "auto")]);
        let real_window = if dice.u8(..4) == 0 { dice.u64(20..window) } else { window };
        Self { session, dice, real_window, rival: None, calm: false }
    }

    fn one_in(&mut self, times: u8) -> bool {
        !self.calm && self.dice.u8(..times) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        self.dice.choice(items).cloned()
    }

    /// No two are alike, and some are bulky.
    fn text(&mut self) -> String {
        let padding = if self.one_in(4) { self.dice.usize(..3000) } else { 0 };
        format!("text {}{}", self.dice.u32(..), ".".repeat(padding))
    }

    pub fn make_a_move(&mut self) {
        self.session.now += self.dice.u64(..100);
        // Any move may be refused, and a refusal must change nothing.
        let before = self.session.log.last;
        let outcome = match self.dice.u8(..100) {
            _ if !self.session.alive => self.next_step(),
            0..12 => self.user_acts(),
            12..18 => self.rival_acts(),
            18..24 => self.news_arrives(),
            24..28 => self.owner_goes(),
            _ => self.next_step(),
        };
        assert!(!matches!(outcome, Err(Refusal::Rejected(_))) || self.session.log.last == before);
    }

    /// Lets everything that is open come to its end.
    pub fn settle(&mut self) {
        self.calm = true;
        if self.session.alive {
            self.session.input(Input::Rejudge);
        }
        for _ in 0..MOVES_TO_SETTLE {
            if self.session.alive && self.is_idle() {
                return self.session.witness.assert_nothing_is_unfinished();
            }
            let _ = self.next_step();
        }
        panic!("the session never comes to rest: {:#?}", self.session.state.control);
    }

    /// Damage and salvage. One more turn then shows whether what is left makes a valid request.
    pub fn lose_a_record(&mut self) {
        // The first two say what the session runs with, which an owner would record again.
        let index = self.dice.usize(2..self.session.log.records.len().max(3));
        if index < self.session.log.records.len() {
            self.session = self.session.without_record(index);
        }
        self.settle();
        self.session.user_says("after the salvage");
    }

    fn is_idle(&self) -> bool {
        let control = &self.session.state.control;
        control.turn.is_none()
            && control.queue.is_empty()
            && control.activity.is_none()
            && control.rewinding.is_none()
    }

    /// Whatever the session is waiting for.
    fn next_step(&mut self) -> Result<(), Refusal> {
        if !self.session.alive {
            return self.recover();
        }
        let control = &self.session.state.control;
        let (rewinding, approval) =
            (control.rewinding.is_some(), control.approvals.last().map(|open| open.id));
        if rewinding {
            self.session.try_input(Input::FinishRewind {
                text: "Rewound.".into(),
                files: vec![],
                news: vec![],
            })
        } else if let Some((_, task)) = self.session.activity.clone() {
            let finding = self.perform(task);
            self.session.try_report(finding)
        } else if let Some(call) = self.pick(&self.session.running()) {
            self.call_progresses(call)
        } else if self.is_idle() {
            if self.one_in(5) { self.tidy_up() } else { self.submit() }
        } else if let Some(approval) = approval.filter(|_| {
            self.session.state.control.seq == self.session.log.last && self.session.driving
        }) {
            let answer = self.answer();
            self.session.try_input(Input::Answer(approval, answer))
        } else {
            self.session.driving = true;
            self.session.try_input(Input::Rejudge)
        }
    }

    fn recover(&mut self) -> Result<(), Refusal> {
        self.session.take_over();
        let calls = self.session.state.control.calls().iter();
        let cut_off: Vec<_> = calls
            .filter(|call| call.is_running() && call.agent.is_none())
            .map(|call| call.id)
            .collect();
        let proven = cut_off.into_iter().filter(|_| self.one_in(4));
        let findings: BTreeMap<_, _> =
            proven.map(|call| (call, CallResult::ok("The file has the new content."))).collect();
        self.session.try_recover(findings)?;
        let recovered = self.session.log.last;
        self.session.try_recover(BTreeMap::new())?;
        assert_eq!(self.session.log.last, recovered, "recovering again found more to record");
        Ok(())
    }

    fn perform(&mut self, task: Task) -> Finding {
        match task {
            Task::Open(_) => {
                let blocked = self.session.prompt_hooks && self.one_in(5);
                self.session.opening(blocked.then_some("a hook objects"))
            }
            Task::Request => self.model_answers(),
            Task::Compact(_) => {
                let summary = (!self.one_in(3)).then(|| self.text());
                Finding::Compacted {
                    compaction: self.session.compaction(summary.as_deref()),
                    news: vec![],
                }
            }
            Task::Close(_) => {
                Finding::Closed { objection: self.one_in(2).then(|| self.text()), news: vec![] }
            }
        }
    }

    fn model_answers(&mut self) -> Finding {
        use FailureKind::*;
        let failed = |kind| Finding::Failed { kind, message: "refused".into() };
        if provider::tokens(self.session.request()) > self.real_window {
            return failed(Overflow(self.dice.bool().then_some(self.real_window)));
        }
        if self.one_in(7) {
            return failed(
                self.pick(&[
                    Overflow(None),
                    ReasoningRefused,
                    ImageRefused,
                    Refused,
                    Refused,
                    Other,
                ])
                .unwrap(),
            );
        }
        let batch = if self.calm || self.one_in(3) { 0 } else { self.dice.usize(1..6) };
        let calls = (0..batch).map(|index| {
            let tool = if self.dice.bool() {
                self.dice.usize(..2)
            } else {
                self.dice.usize(..TOOLS.len())
            };
            requested(index, &format!("{} {}", TOOLS[tool], self.dice.u8(..2)))
        });
        let calls = calls.collect();
        let stop = match batch == 0 && self.one_in(3) {
            true => self.pick(&[Stop::Cut, Stop::Cut, Stop::Refused]).unwrap(),
            false => Stop::Finished,
        };
        let text = if self.one_in(4) { String::new() } else { self.text() };
        let mut reply = self.session.reply(&text, stop);
        if self.one_in(10) {
            reply.usage = Usage { usd: None, ..Usage::default() };
        }
        Finding::Replied { reply, calls }
    }

    fn call_progresses(&mut self, id: ToolCallId) -> Result<(), Refusal> {
        let control = &self.session.state.control;
        if control.call(id).is_some_and(|call| call.lane == Lane::Delegate && call.agent.is_none())
        {
            let started = Event::AgentStarted {
                call: id,
                agent: "explorer".into(),
                session: format!("child {id}"),
            };
            return self.session.try_input(Input::News(vec![started]));
        }
        let status = match control.turn.as_ref().is_some_and(|turn| turn.stopping.is_some()) {
            true if self.dice.bool() => CallStatus::Cancelled,
            _ if self.one_in(3) => CallStatus::Error,
            _ => CallStatus::Ok,
        };
        let result = CallResult {
            images: Vec::from_iter(self.one_in(20).then(image)),
            ..CallResult::new(status, self.text())
        };
        let news = Vec::from_iter(self.one_in(4).then(|| self.news()));
        self.session.try_finish(id, result, news)
    }

    fn submit(&mut self) -> Result<(), Refusal> {
        let attachment = self.one_in(6).then(|| Attachment {
            seen: None,
            name: "a file".into(),
            text: self.text(),
            image: self.one_in(4).then(image),
        });
        let prompt =
            Arc::new(Prompt { text: self.text(), attachments: Vec::from_iter(attachment) });
        let was_driving = std::mem::replace(&mut self.session.driving, true);
        let outcome =
            self.session.try_input(Input::Submit { prompt, steer: self.dice.u8(..3) == 0 });
        if matches!(outcome, Err(Refusal::Rejected(_))) {
            self.session.driving = was_driving;
        }
        outcome
    }

    fn answer(&mut self) -> Answer {
        self.pick(&[
            Answer::Once,
            Answer::Once,
            Answer::Session,
            Answer::Always,
            Answer::Deny { feedback: None },
        ])
        .unwrap()
    }

    fn any_turn(&mut self) -> TurnId {
        TurnId(self.dice.u64(0..=self.session.state.control.last_input.0))
    }

    /// A cancel or an answer, which any process may give.
    fn request(&mut self, view: &State) -> Input {
        match self.pick(&view.control.approvals) {
            Some(approval) if !self.one_in(4) => Input::Answer(approval.id, self.answer()),
            _ => Input::Cancel(self.one_in(3).then(|| self.any_turn())),
        }
    }

    fn user_acts(&mut self) -> Result<(), Refusal> {
        let input = match self.dice.u8(..12) {
            0..6 => return self.submit(),
            6 => return self.tidy_up(),
            7 => Input::Withdraw(self.any_turn()),
            8 => Input::Abandon,
            9 => {
                self.session.policy = self
                    .pick(&[Policy::Usual, Policy::Wary, Policy::AllowAll, Policy::DenyAll])
                    .unwrap();
                Input::Rejudge
            }
            _ => self.request(&self.session.state.clone()),
        };
        self.session.try_input(input)
    }

    /// Compacts, rewinds or forks.
    fn tidy_up(&mut self) -> Result<(), Refusal> {
        let turn = self.any_turn();
        match self.session.log.before(turn) {
            Some(seq) if self.one_in(4) => {
                let crash = self.session.crash.take();
                (self.session, self.rival) = (Scenario { crash, ..self.session.fork(seq) }, None);
                Ok(())
            }
            Some(seq) if self.dice.bool() => {
                let rewind = Rewind { turn: Some(turn), conversation: Some(seq), files: None };
                self.session.try_input(Input::StartRewind(Arc::new(rewind)))
            }
            _ => self.session.try_input(Input::Compact { focus: None }),
        }
    }

    /// The owner is not told, so it finds out by losing its next append.
    fn rival_acts(&mut self) -> Result<(), Refusal> {
        let fresh = Arc::new(self.session.state.clone());
        let mut view = State::clone(
            &self.rival.replace(fresh.clone()).filter(|_| self.dice.bool()).unwrap_or(fresh),
        );
        let input = self.request(&view);
        self.session.try_outsider(&mut view, input)
    }

    fn news(&mut self) -> Event {
        let last_job = self.session.state.control.last_job;
        match self.dice.u8(..8) {
            0 => Event::note(self.text()),
            1 => Event::Noted(Note {
                text: self.text(),
                instructions: Some(format!("{}/AGENTS.md", self.dice.u8(..2))),
            }),
            2 | 3 => plan([(
                &self.text(),
                self.pick(&[StepStatus::Pending, StepStatus::Completed]).unwrap(),
            )]),
            4 => job(last_job.0 + 1, "a server"),
            5 => Event::JobEnded { job: last_job, how: "exit 0".into() },
            6 => Event::Charged(Usage { usd: Some(0.03), ..Usage::default() }),
            _ => configured(
                self.pick(&["small", "large"]).unwrap(),
                self.dice.u64(600..4000),
                "auto",
            ),
        }
    }

    fn news_arrives(&mut self) -> Result<(), Refusal> {
        let asker = self
            .session
            .state
            .control
            .approvals
            .iter()
            .find(|open| open.call.is_none())
            .map(|open| open.id);
        let input = match self.dice.u8(..6) {
            0 => asker.map_or_else(
                || Input::Ask(question("net", "example.org", "a new host")),
                Input::Unask,
            ),
            1 => Input::Tick,
            _ => Input::News(vec![self.news()]),
        };
        self.session.try_input(input)
    }

    fn owner_goes(&mut self) -> Result<(), Refusal> {
        let outcome = if self.one_in(3) { self.session.try_input(Input::Pause) } else { Ok(()) };
        self.session.die();
        outcome
    }
}
