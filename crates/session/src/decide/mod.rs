//! Turns an input into events and effects.

mod batch;
mod progress;
mod reply;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::*;

pub fn decide(
    control: &Control,
    input: Input,
    given: &Circumstances,
) -> Result<Decision, Rejection> {
    // After a rewind the caller has a conversation to adopt before anything is built on it.
    let starts_nothing =
        matches!(input, Input::Pause | Input::Recover(_) | Input::FinishRewind { .. });
    let given = &Circumstances { judge: given.judge.filter(|_| !starts_nothing), ..*given };
    let mut draft = Draft { control: control.clone(), given, decision: Decision::default() };
    draft.take(input)?;
    draft.advance();
    Ok(draft.decision)
}

/// A decision in the making. `control` has the events so far applied, so one input can carry the
/// turn as far as it goes in one record.
struct Draft<'a> {
    control: Control,
    given: &'a Circumstances<'a>,
    decision: Decision,
}

impl Draft<'_> {
    fn record(&mut self, event: Event) -> Seq {
        self.control.apply(self.control.seq + 1, self.given.now, &event);
        self.decision.events.push(event);
        self.control.seq
    }

    fn record_news(&mut self, news: Vec<Event>) {
        for event in news {
            assert!(event.is_news(), "only the state machine may decide {event:?}");
            self.record(event);
        }
    }

    fn begin(&mut self, event: Event, task: Task) {
        let seq = self.record(event);
        self.decision.effects.push(Effect::Begin(seq, task));
    }

    fn take(&mut self, input: Input) -> Result<(), Rejection> {
        match input {
            Input::Tick => {}
            Input::Submit { prompt, steer } => self.submit(prompt, steer)?,
            Input::Withdraw(turn) => {
                self.control
                    .queue
                    .iter()
                    .find(|queued| queued.turn == turn)
                    .ok_or(Rejection::NotQueued(turn))?;
                self.record(Event::InputWithdrawn { turn });
            }
            Input::Cancel(named) => self.cancel(named),
            Input::Abandon => self.close_suspended_turn()?,
            Input::Pause => {
                if self.control.calls().iter().any(Call::is_running) {
                    return Err(Rejection::Busy);
                }
                self.suspend(false);
            }
            Input::Recover(findings) => self.recover(findings),
            Input::Answer(approval, answer) => self.answer(approval, answer)?,
            Input::Ask(question) => {
                self.record(Event::ApprovalRequested { call: None, question });
            }
            Input::Unask(approval) => self.lapse(|open| open.id == approval),
            Input::Rejudge => self.rejudge_waiting_calls(),
            Input::Compact { focus } => {
                if self.control.turn.is_some() || !self.is_quiet() {
                    return Err(Rejection::Busy);
                }
                self.begin_compaction(focus, true);
            }
            Input::StartRewind(rewind) => {
                self.close_suspended_turn()?;
                if !self.is_quiet() {
                    return Err(Rejection::Busy);
                }
                self.record(Event::RewindStarted(rewind));
            }
            Input::FinishRewind { text, files, news } => {
                let rewind = self.control.rewinding.clone().ok_or(Rejection::Stale)?;
                self.record(Event::Rewound { rewind, text, files });
                self.record_news(news);
            }
            Input::News(news) => self.record_news(news),
            Input::CallDone { execution, result, news } => {
                let running = Progress::Running(execution);
                let call = self.control.calls().iter().find(|call| call.progress == running);
                let call = call.ok_or(Rejection::Stale)?.id;
                self.record(Event::CallFinished { call, result });
                self.record_news(news);
            }
            Input::ActivityDone(began, finding) => {
                // After a cancel the activity is dropped, whatever it found.
                let stopping =
                    self.control.turn.as_ref().is_some_and(|turn| turn.stopping.is_some());
                // Without a judge its calls could not be logged, so the request is made again later.
                let unjudged = self.given.judge.is_none()
                    && matches!(&finding, Finding::Replied { calls, .. } if !calls.is_empty());
                if stopping || unjudged || self.control.activity.is_none_or(|(seq, _)| seq != began)
                {
                    return Err(Rejection::Stale);
                }
                self.take_finding(finding);
            }
        }
        Ok(())
    }

    fn is_quiet(&self) -> bool {
        self.control.activity.is_none() && self.control.rewinding.is_none()
    }

    fn submit(&mut self, prompt: Arc<Prompt>, steer: bool) -> Result<(), Rejection> {
        let turn = TurnId(self.control.last_input.0.saturating_add(1));
        if self.control.turn.as_ref().is_some_and(|turn| turn.suspended && !steer) {
            self.close_suspended_turn()?;
        }
        let idle = self.control.turn.is_none() && self.is_quiet();
        if idle && self.control.queue.is_empty() {
            self.record(match self.given.following_jobs {
                true => Event::InputQueued(Queued { turn, prompt, steer }),
                false => Event::TurnStarted { turn, prompt },
            });
            return Ok(());
        }
        // When idle, the oldest input leaves the queue in this same decision.
        let waiting = self.control.queue.len() - usize::from(idle);
        if waiting >= self.given.limits.max_queued_inputs {
            return Err(Rejection::QueueFull(waiting));
        }
        self.record(Event::InputQueued(Queued { turn, prompt, steer }));
        Ok(())
    }

    fn cancel(&mut self, named: Option<TurnId>) {
        match &self.control.turn {
            Some(turn)
                if turn.stopping.is_none()
                    && named.is_none_or(|id| id == turn.id || turn.joined.contains(&id)) =>
            {
                self.record(Event::CancelRequested);
            }
            None if named.is_none() && self.control.activity.is_some() => {
                self.record(Event::CompactionDropped);
            }
            _ => {}
        }
    }

    fn close_suspended_turn(&mut self) -> Result<(), Rejection> {
        match &self.control.turn {
            None => {}
            Some(turn) if turn.suspended => {
                self.drop_unstarted_calls();
                self.end_turn(
                    TurnStatus::Cancelled,
                    Some("the interrupted turn was abandoned".into()),
                );
            }
            Some(_) => return Err(Rejection::Busy),
        }
        Ok(())
    }

    fn suspend(&mut self, crashed: bool) {
        if self.control.turn.as_ref().is_some_and(|turn| !turn.suspended) {
            self.record(Event::TurnSuspended { crashed });
        }
        self.lapse(|approval| approval.call.is_none());
    }

    fn recover(&mut self, mut findings: BTreeMap<ToolCallId, CallResult>) {
        self.suspend(true);
        if self.control.activity.is_some() {
            self.record(Event::CompactionDropped);
        }
        let running: Vec<_> = self
            .control
            .calls()
            .iter()
            .filter(|call| call.is_running())
            .map(|call| call.id)
            .collect();
        for call in running {
            let result = findings.remove(&call).unwrap_or_else(|| CallResult::unknown(None));
            self.record(Event::CallFinished { call, result });
        }
        let commands: Vec<_> =
            self.control.running_jobs().filter(|job| job.agent.is_none()).cloned().collect();
        for Job { id, title, .. } in commands {
            self.record(Event::JobEnded {
                job: id,
                how: "ended when belay stopped; outcome unknown".into(),
            });
            self.record(Event::note(format!(
                "Job {id} (`{title}`) is no longer running: it ended when belay stopped, outcome unknown."
            )));
        }
    }

    fn answer(&mut self, id: ApprovalId, answer: Answer) -> Result<(), Rejection> {
        let call = self.control.approval(id).ok_or(Rejection::NotOpen(id))?.call;
        self.record(Event::ApprovalAnswered { approval: id, answer: answer.clone() });
        match (answer, call) {
            (Answer::Deny { feedback }, Some(call)) => {
                self.refuse(call, Event::DeniedByUser { call, feedback })
            }
            (Answer::Session | Answer::Always, _) => self.rejudge_waiting_calls(),
            _ => {}
        }
        Ok(())
    }

    fn lapse(&mut self, which: impl Fn(&Approval) -> bool) {
        let ids: Vec<_> =
            self.control.approvals.iter().filter(|open| which(open)).map(|open| open.id).collect();
        for approval in ids {
            self.record(Event::ApprovalLapsed { approval });
        }
    }

    fn end_turn(&mut self, status: TurnStatus, error: Option<String>) {
        let Some(turn) = &self.control.turn else { return };
        let end = TurnEnd {
            turn: turn.id,
            joined: turn.joined.clone(),
            status,
            answer: if status == TurnStatus::Completed {
                turn.answer.to_string()
            } else {
                String::new()
            },
            error,
            usage: turn.usage,
            steps: turn.steps,
            duration_ms: turn
                .active_ms
                .saturating_add(self.control.time_since_last_event(self.given.now)),
        };
        self.record(Event::TurnEnded(Arc::new(end)));
    }

    fn fail(&mut self, cause: String) {
        self.end_turn(TurnStatus::Failed, Some(cause));
    }
}
