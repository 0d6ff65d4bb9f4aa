//! The one place where a session's state changes while it is open.

mod handle;
mod life;
mod setup;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use belay_policy::Mode;
use belay_session::*;
use belay_telemetry::Span;
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinHandle};
use tokio_util::sync::CancellationToken;

pub use self::handle::{Leave, Session};
pub(crate) use self::life::{Beginning, Launch};
pub(crate) use self::setup::{Tuning, settings_folder};
use crate::execution::{Gatekeeper, Run, execute};
use crate::kit::Kit;
use crate::ledger::Ledger;
use crate::model::Encoded;
use crate::tools::Prepared;
use crate::{Error, Logged, Result, Standing, agents, brief, compactor};

/// Long enough for a request to be on its way before the warm-up competes with it.
const WARM_UP_DELAY: Duration = Duration::from_millis(2);

pub(crate) struct Actor {
    pub ledger: Ledger,
    pub kit: Arc<Kit>,
    pub tuning: Arc<Tuning>,
    /// False until someone asks for work: opening a session runs nothing.
    pub driving: bool,
    encoded: Option<Encoded>,
    activity: Option<(Seq, AbortHandle)>,
    /// Stops the calls of the current turn.
    cancel: CancellationToken,
    /// What is already running and waits for a person.
    askers: HashMap<ApprovalId, oneshot::Sender<Answer>>,
    turn_span: Span,
    trace_parent: belay_telemetry::Parent,
    checkpointing: Option<JoinHandle<()>>,
    warmed_up: bool,
    /// What session lists were last told.
    listed: (Standing, String),
    leaving: Option<life::Leaving>,
    /// Why the log can no longer be written.
    failure: Option<String>,
}

impl Actor {
    pub fn control(&self) -> &Control {
        &self.ledger.state.control
    }

    /// Decides, persists, commits, tells, and then acts.
    pub fn input(&mut self, input: Input) -> Result<()> {
        let (kit, limits, driving) = (&self.kit, &self.tuning.limits, self.driving);
        let hooks = &kit.loaded.config.hooks;
        let mut prepared = HashMap::new();
        let committed = self.ledger.commit(|state, now| {
            let gatekeeper = Gatekeeper::new(kit, &state.transcript, &input);
            let given = Circumstances {
                now,
                limits,
                owner: true,
                judge: driving.then_some(&gatekeeper as &dyn Judge),
                prompt_hooks: !hooks.prompt.is_empty() && kit.agent.is_none(),
                closing_hooks: (!hooks.turn_end.is_empty() && kit.agent.is_none())
                    || state.control.tree.is_some(),
                following_jobs: kit.snapshots.is_following_jobs(),
            };
            let decision = decide(&state.control, input.clone(), &given);
            prepared = gatekeeper.into_prepared();
            decision
        });
        self.publish();
        for effect in self.watch_storage(committed)? {
            match effect {
                Effect::Begin(seq, task) => self.begin(seq, task),
                Effect::Execute(call, execution) => {
                    self.execute(
                        call,
                        execution,
                        prepared.remove(&call).expect("a call is judged as it starts"),
                    );
                }
            }
        }
        self.checkpoint();
        Ok(())
    }

    /// For an input that nobody waits on. A stale one is dropped, and a failure to log it closes the session.
    pub fn report(&mut self, input: Input) {
        if let Err(failure @ (Error::Store(_) | Error::Storage(_))) = self.input(input) {
            self.failure.get_or_insert(failure.to_string());
        }
    }

    /// Lends the ledger to work that does not need the session to be open, and then acts on what it recorded.
    pub fn tend<T>(&mut self, work: impl FnOnce(&mut Ledger) -> Result<T>) -> Result<T> {
        self.ledger.has_live_agents = self.kit.jobs.any_live_agent();
        let result = work(&mut self.ledger);
        self.publish();
        let value = self.watch_storage(result)?;
        self.report(Input::Rejudge);
        Ok(value)
    }

    /// A turn cannot go on, or even be stopped in order, without its log.
    fn watch_storage<T>(&mut self, result: Result<T>) -> Result<T> {
        if let Err(failure @ Error::Store(_)) = &result
            && self.control().turn.is_some()
        {
            self.failure.get_or_insert(failure.to_string());
        }
        result
    }

    fn publish(&mut self) {
        let events: Arc<[Logged]> = std::mem::take(&mut self.ledger.fresh).into();
        if events.is_empty() {
            return;
        }
        events.iter().for_each(|logged| self.react(&logged.event));
        let control = &self.ledger.state.control;
        if self.kit.agent.is_none() {
            self.kit.permissions.grants.lock().set_for_session(&control.grants);
        }
        self.kit.snapshots.set_asking(!control.approvals.is_empty());
        if control.turn.as_ref().is_some_and(|turn| turn.stopping.is_some()) {
            self.cancel.cancel();
        }
        if let Some((_, task)) = self
            .activity
            .take_if(|(began, _)| control.activity.is_none_or(|(seq, _)| seq != *began))
        {
            task.abort();
        }
        if events.iter().any(|logged| {
            matches!(logged.event, Event::ApprovalAnswered { .. } | Event::Configured(_))
        }) {
            self.kit.children.rejudge();
        }
        self.kit.feed.recorded(events, control);
        if (self.listed.0, &self.listed.1) != (Standing::of(control), &control.title) {
            self.listed = (Standing::of(control), control.title.clone());
            self.kit.engine.announce_change(&self.kit.id);
        }
    }

    fn react(&mut self, event: &Event) {
        match event {
            Event::TurnStarted { prompt, .. } => self.enter_turn(&prompt.text),
            Event::TurnContinued => self.enter_turn(""),
            Event::CancelRequested | Event::LimitReached { .. } => self.kit.jobs.stop_agents(),
            Event::TurnEnded(end) => {
                self.cancel.cancel();
                let mut span = std::mem::take(&mut self.turn_span);
                span.output(&end.answer);
                match end.status {
                    TurnStatus::Completed => span.succeed(),
                    TurnStatus::Failed => span.fail("turn_failed"),
                    TurnStatus::Cancelled => {}
                }
            }
            Event::ApprovalAnswered { approval, answer } => {
                self.askers.remove(approval).map(|asker| asker.send(answer.clone()));
            }
            Event::ApprovalLapsed { approval } => drop(self.askers.remove(approval)),
            _ => {}
        }
    }

    fn enter_turn(&mut self, prompt: &str) {
        let (kit, provider) = (&self.kit, &self.tuning.model.provider);
        self.cancel = kit.closing.child_token();
        kit.permissions.hosts.lock().clear();
        let agent = kit.agent.as_ref().map_or("belay", |agent| &agent.name);
        let turn = belay_telemetry::Turn {
            session_id: &kit.id,
            agent,
            provider: provider.kind().name(),
            model: provider.model(),
        };
        self.turn_span = kit.engine.telemetry().turn(turn, &self.trace_parent);
        self.turn_span.input(prompt);
        agents::reattach_jobs(kit, &self.tuning, &self.ledger.state.control);
    }

    fn begin(&mut self, seq: Seq, task: Task) {
        let (kit, model, cancel) =
            (self.kit.clone(), self.tuning.model.clone(), self.cancel.clone());
        let State { control, transcript } = &self.ledger.state;
        match task {
            Task::Open(prompts) => {
                self.run_activity(seq, brief::open(kit, control.briefed, prompts, cancel))
            }
            Task::Request => {
                let max_output = control.output_tokens(&self.tuning.limits);
                let request = Encoded::request(
                    &mut self.encoded,
                    transcript,
                    &model,
                    &kit.blobs,
                    &kit.id,
                    max_output,
                );
                let span =
                    self.turn_span.chat(model.provider.kind().name(), model.provider.model());
                self.run_activity(seq, model.ask(request, kit.feed.clone(), span));
                self.warm_up();
            }
            Task::Compact(goal) => self.run_activity(
                seq,
                compactor::compact(transcript.clone(), goal, model, kit.blobs.clone()),
            ),
            Task::Close(answer) => self.run_activity(seq, brief::close(kit, answer, cancel)),
        }
    }

    fn run_activity(&mut self, seq: Seq, work: impl Future<Output = Finding> + Send + 'static) {
        let work = Box::pin(work);
        let task =
            self.kit.session.spawn_reporting(async move { Input::ActivityDone(seq, work.await) });
        self.activity = Some((seq, task));
    }

    /// The supervisor and the first snapshot get ready while the model answers.
    fn warm_up(&mut self) {
        if !self.warmed_up {
            let may_write = self.control().setup.mode != Mode::ReadOnly.as_str();
            self.warmed_up = may_write;
            let kit = self.kit.clone();
            tokio::spawn(async move {
                tokio::time::sleep(WARM_UP_DELAY).await;
                kit.executor.warm_up();
                if may_write {
                    kit.snapshots.warm_up();
                }
            });
        }
    }

    fn execute(&mut self, id: ToolCallId, execution: ExecutionId, prepared: Prepared) {
        let State { control, transcript } = &self.ledger.state;
        let call = control.call(id).expect("it has just started").clone();
        let run = Run {
            kit: self.kit.clone(),
            tuning: self.tuning.clone(),
            cancel: self.cancel.clone(),
            span: self.turn_span.tool(&call.request.tool, &call.request.provider_id),
            last_seen: prepared
                .tool
                .path()
                .and_then(|path| transcript.seen.get(&*path.as_path().to_string_lossy()).cloned()),

            max_text_bytes: self.tuning.max_text_bytes(control),
            confinement: prepared.confinement,
            news: Vec::new(),
            call,
        };
        self.kit.session.spawn_reporting(execute(prepared.tool, run, execution));
    }

    fn checkpoint(&mut self) {
        if self.checkpointing.as_ref().is_none_or(JoinHandle::is_finished)
            && let Some(write) =
                self.ledger.due_checkpoint(self.kit.loaded.config.durable.checkpoint_every_events)
        {
            self.checkpointing = Some(tokio::task::spawn_blocking(write));
        }
    }
}
