//! The words that scenarios are told in.

use std::collections::BTreeMap;
use std::sync::Arc;

use belay_session::compaction::{Compaction, Selection};
use belay_session::*;

use super::{Refusal, Scenario, provider};

pub fn configured(model: &str, window: u64, mode: &str) -> Event {
    let setup = Setup {
        provider: "test".into(),
        model: model.into(),
        window,
        mode: mode.into(),
        ..Setup::default()
    };
    Event::Configured(Arc::new(setup))
}

pub fn submit(text: &str, steer: bool) -> Input {
    Input::Submit { prompt: Arc::new(Prompt { text: text.into(), attachments: vec![] }), steer }
}

pub fn plan<const N: usize>(steps: [(&str, StepStatus); N]) -> Event {
    Event::PlanUpdated {
        steps: steps.map(|(text, status)| PlanStep { text: text.into(), status }).into(),
    }
}

pub fn job(id: u64, title: &str) -> Event {
    Event::JobStarted(Job { id: JobId(id), title: title.into(), agent: None })
}

pub fn image() -> Image {
    Image { media_type: "image/png".into(), blob: "0123".into() }
}

/// `line` is a tool's name, a space, and its arguments.
pub fn requested(index: usize, line: &str) -> RequestedCall {
    let (tool, arguments) = line.split_once(' ').unwrap_or((line, ""));
    // Providers reuse their ids from one reply to the next.
    RequestedCall {
        provider_id: format!("call_{index}"),
        tool: tool.into(),
        arguments: arguments.into(),
    }
}

impl Scenario {
    /// Its first request is on its way.
    pub fn working() -> Self {
        let mut session = Self::new();
        session.user_says("do the task");
        session
    }

    #[track_caller]
    pub fn input(&mut self, input: Input) {
        self.try_input(input).unwrap();
    }

    /// Also checks that nothing was logged.
    #[track_caller]
    pub fn refuses(&mut self, input: Input) -> Rejection {
        let last = self.log.last;
        let Err(Refusal::Rejected(rejection)) = self.try_input(input) else {
            panic!("it was accepted")
        };
        assert_eq!(self.log.last, last);
        rejection
    }

    pub fn hears(&mut self, news: impl IntoIterator<Item = Event>) {
        self.input(Input::News(news.into_iter().collect()));
    }

    pub fn waits(&mut self, time: Millis) {
        self.now += time;
        self.input(Input::Tick);
    }

    #[track_caller]
    pub fn user_says(&mut self, text: &str) -> TurnId {
        self.user_sends(submit(text, false))
    }

    #[track_caller]
    pub fn user_steers(&mut self, text: &str) -> TurnId {
        self.user_sends(submit(text, true))
    }

    #[track_caller]
    pub fn user_sends(&mut self, input: Input) -> TurnId {
        self.driving = true;
        self.input(input);
        if !self.prompt_hooks && matches!(self.activity, Some((_, Task::Open(_)))) {
            self.opens(None);
        }
        self.state.control.last_input
    }

    #[track_caller]
    pub fn user_answers(&mut self, call: ToolCallId, answer: Answer) {
        self.input(Input::Answer(self.approval(call).expect("it awaits approval"), answer));
    }

    pub fn opening(&self, blocked: Option<&str>) -> Finding {
        let brief = Brief { system: "You are a coding agent.".into(), tools: vec![] };
        let brief = (!self.state.control.briefed).then(|| Arc::new(brief));
        Finding::Opened { brief, news: vec![], blocked: blocked.map(Into::into) }
    }

    #[track_caller]
    pub fn opens(&mut self, blocked: Option<&str>) {
        assert!(matches!(self.activity, Some((_, Task::Open(_)))), "{:?}", self.activity);
        self.try_report(self.opening(blocked)).unwrap();
    }

    pub fn reply(&self, text: &str, stop: Stop) -> Reply {
        provider::reply(self.request(), text, stop)
    }

    #[track_caller]
    pub fn model_sends(&mut self, finding: Finding) {
        assert!(self.is_requesting(), "{:?}", self.activity);
        self.try_report(finding).unwrap();
    }

    #[track_caller]
    pub fn model_stops(&mut self, text: &str, stop: Stop) {
        self.model_sends(Finding::Replied { reply: self.reply(text, stop), calls: vec![] });
    }

    #[track_caller]
    pub fn model_says(&mut self, text: &str) {
        self.model_stops(text, Stop::Finished);
    }

    #[track_caller]
    pub fn model_calls<const N: usize>(&mut self, lines: [&str; N]) -> [ToolCallId; N] {
        let calls = lines.iter().enumerate().map(|(index, line)| requested(index, line)).collect();
        let before = self.log.last;
        self.model_sends(Finding::Replied { reply: self.reply("", Stop::Finished), calls });
        let proposals = self
            .log
            .after(before)
            .filter(|(.., event)| matches!(event, Event::CallProposed { .. }));
        proposals.map(|(seq, ..)| ToolCallId(seq)).collect::<Vec<_>>().try_into().unwrap()
    }

    #[track_caller]
    pub fn request_fails(&mut self, kind: FailureKind) {
        self.model_sends(Finding::Failed { kind, message: "the provider's words".into() });
    }

    #[track_caller]
    pub fn finishes(&mut self, call: ToolCallId, result: CallResult) {
        self.try_finish(call, result, vec![]).unwrap();
    }

    /// One call, and its result.
    #[track_caller]
    pub fn steps(&mut self, line: &str, result: CallResult) {
        let [call] = self.model_calls([line]);
        self.finishes(call, result);
    }

    #[track_caller]
    pub fn compaction(&self, summary: Option<&str>) -> Option<Compaction> {
        let Some((_, Task::Compact(goal))) = &self.activity else {
            panic!("not compacting: {:?}", self.activity)
        };
        let selection = Selection::new(&self.state.transcript, goal);
        let pointers =
            selection.offload.iter().map(|index| format!("[moved out: {index}]")).collect();
        selection.finish(pointers, summary)
    }

    #[track_caller]
    pub fn compacts(&mut self, summary: Option<&str>) -> Option<Compaction> {
        let compaction = self.compaction(summary);
        self.try_report(Finding::Compacted { compaction: compaction.clone(), news: vec![] })
            .unwrap();
        compaction
    }

    pub fn rewinds_to(&mut self, seq: Seq) {
        self.input(Input::StartRewind(Arc::new(Rewind {
            turn: None,
            conversation: Some(seq),
            files: None,
        })));
        self.input(Input::FinishRewind { text: "Rewound.".into(), files: vec![], news: vec![] });
    }

    pub fn reopen(&mut self) {
        self.take_over();
        self.try_recover(BTreeMap::new()).unwrap();
    }

    pub fn crash_and_reopen(&mut self) {
        self.die();
        self.reopen();
    }

    pub fn carry_on(&mut self) {
        self.driving = true;
        self.input(Input::Rejudge);
    }

    /// Another process opens the session and appends a request.
    pub fn outsider(&mut self, input: Input) -> Result<(), Refusal> {
        self.try_outsider(&mut self.log.replay(self.log.last), input)
    }

    pub fn is_requesting(&self) -> bool {
        matches!(self.activity, Some((_, Task::Request)))
    }

    pub fn is_compacting(&self) -> bool {
        matches!(self.activity, Some((_, Task::Compact(_))))
    }

    pub fn running(&self) -> Vec<ToolCallId> {
        self.running.keys().copied().collect()
    }

    pub fn approval(&self, call: ToolCallId) -> Option<ApprovalId> {
        self.state.control.approvals.iter().find(|open| open.call == Some(call)).map(|open| open.id)
    }

    pub fn outcome(&self, call: ToolCallId) -> Option<CallStatus> {
        self.witness.result(call).map(|result| result.status)
    }

    pub fn request(&self) -> &Transcript {
        self.witness.last_request.as_ref().expect("a request was made")
    }

    /// The text of each entry of the last request.
    pub fn sent(&self) -> Vec<&str> {
        self.request().entries.iter().map(|entry| &*entry.text).collect()
    }

    pub fn last_sent(&self) -> &str {
        &self.request().entries.last().unwrap().text
    }

    pub fn was_sent(&self, text: &str) -> bool {
        self.sent().iter().any(|sent| sent.contains(text))
    }

    pub fn ends(&self) -> Vec<&TurnEnd> {
        self.log
            .events()
            .filter_map(|event| if let Event::TurnEnded(end) = event { Some(&**end) } else { None })
            .collect()
    }

    /// How the latest turn ended, which it must have.
    #[track_caller]
    pub fn end(&self) -> &TurnEnd {
        assert!(self.state.control.turn.is_none(), "the turn goes on");
        self.ends().pop().expect("a turn has ended")
    }

    #[track_caller]
    pub fn assert_failed(&self, cause: &str) {
        let end = self.end();
        assert!(
            end.status == TurnStatus::Failed
                && end.error.as_ref().is_some_and(|error| error.contains(cause)),
            "{end:?}"
        );
    }
}
