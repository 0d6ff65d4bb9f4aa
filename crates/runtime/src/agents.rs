//! Sub-agents: ordinary sessions that a parent starts, watches over, pays for and answers for.

use std::collections::HashMap;
use std::sync::Arc;

use belay_guidance::agents::Agent;
use belay_session::*;
use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::actor::{Beginning, Tuning};
use crate::engine::new_session_id;
use crate::execution::Run;
use crate::jobs::Ending;
use crate::kit::Kit;
use crate::ledger::Ledger;
use crate::{
    Error, Follower, Leave, Live, Logged, OnAsk, Options, Result, Session, Update, blocking,
    worktree,
};

const MAX_AT_ONCE: usize = 16;

/// What a child takes from its parent.
pub(crate) struct Inheritance {
    pub kit: Arc<Kit>,
    pub tuning: Arc<Tuning>,
    pub agent: Agent,
    /// What is left of the parent's.
    pub budget_usd: Option<f64>,
    pub trace: belay_telemetry::Parent,
}

/// The sub-agents that are at work, or starting.
#[derive(Default)]
pub(crate) struct Children(Mutex<HashMap<String, Option<Session>>>);

/// A sub-agent's place among them.
struct Seat(Arc<Kit>, String);

impl Children {
    /// Their open questions may have been answered by a rule or a change of mode.
    pub fn rejudge(&self) {
        self.0
            .lock()
            .values()
            .flatten()
            .for_each(|child| child.notify(|actor| actor.report(Input::Rejudge)));
    }
}

impl Seat {
    fn take(kit: &Arc<Kit>, id: &str) -> Result<Self> {
        let mut seats = kit.children.0.lock();
        if seats.len() >= MAX_AT_ONCE {
            return Err(Error::Refused(format!(
                "{MAX_AT_ONCE} sub-agents are already at work; wait for some to end"
            )));
        }
        seats.insert(id.into(), None);
        Ok(Self(kit.clone(), id.into()))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Some(child) = self.0.children.0.lock().remove(&self.1).flatten() {
            child.notify(|actor| actor.leave(Leave::Suspend));
        }
    }
}

pub(crate) struct Delegation {
    pub agent: Agent,
    pub prompt: String,
    pub worktree: bool,
}

impl Delegation {
    /// With `job_title`, it goes on in the background.
    pub async fn run(self, run: &mut Run, job_title: Option<String>) -> CallResult {
        let (kit, call) = (run.kit.clone(), run.call.id);
        let id = run.call.agent.clone().unwrap_or_else(new_session_id);
        let control = kit.feed.control().unwrap_or_default();
        if let Some(job) = control.jobs.iter().find(|record| record.job.agent.as_ref() == Some(&id))
        {
            return started_in_background(job.job.id);
        }
        let job =
            job_title.map(|title| Job { id: kit.jobs.next_id(), title, agent: Some(id.clone()) });
        let started = run.call.agent.is_none().then(|| Event::AgentStarted {
            call,
            agent: self.agent.name.clone(),
            session: id.clone(),
        });
        if let Err(cause) = kit.session.record(started.into_iter().collect()).await {
            return CallResult::error(cause);
        }
        let parent =
            inheritance(&kit, &run.tuning, &control, self.agent.clone(), run.span.as_parent());
        let child = match Child::open(parent, id, Some(call), Some(self)).await {
            Ok(child) => child,
            Err(cause) if run.call.agent.is_some() => {
                return CallResult::new(
                    CallStatus::Unknown,
                    format!("The sub-agent could not be resumed ({cause}): outcome unknown."),
                );
            }
            Err(cause) => {
                return CallResult::error(format!("The sub-agent could not start: {cause}"));
            }
        };
        let Some(job) = job else {
            let (status, text) = child.watch(run.cancel.clone()).await;
            return run.capped(status, &text);
        };
        if let Err(cause) = kit.session.record(vec![Event::JobStarted(job.clone())]).await {
            return CallResult::error(cause);
        }
        let result = started_in_background(job.id);
        kit.supervise(job, None, |stop| async move { ending(child.watch(stop).await) });
        result
    }
}

fn started_in_background(job: JobId) -> CallResult {
    CallResult::ok(format!(
        "The sub-agent runs as job {job}. You will be told its answer when it ends."
    ))
}

fn ending((status, report): (CallStatus, String)) -> Ending {
    let how = match status {
        CallStatus::Ok => "completed",
        CallStatus::Cancelled => "stopped",
        _ => "failed",
    };
    Ending { how: how.into(), report }
}

fn inheritance(
    kit: &Arc<Kit>,
    tuning: &Arc<Tuning>,
    control: &Control,
    agent: Agent,
    trace: belay_telemetry::Parent,
) -> Inheritance {
    let budget_usd = tuning.limits.max_cost_usd.map(|limit| limit - control.known_usd);
    Inheritance { kit: kit.clone(), tuning: tuning.clone(), agent, budget_usd, trace }
}

/// For when the user gives up on work that a crash cut off, so that nothing takes it up again.
pub(crate) fn give_up_jobs(ledger: &mut Ledger) -> Result<()> {
    let agents = ledger.state.control.running_jobs().filter(|job| job.agent.is_some());
    let news = agents.flat_map(|Job { id, title, .. }| {
        let how = "cut off when belay stopped, and not resumed; outcome unknown";
        [
            Event::JobEnded { job: *id, how: how.into() },
            Event::note(format!("Job {id} (`{title}`) was {how}.")),
        ]
    });
    ledger.record(Input::News(news.collect()))
}

/// Takes up again the background sub-agents that a crash cut off.
pub(crate) fn reattach_jobs(kit: &Arc<Kit>, tuning: &Arc<Tuning>, control: &Control) {
    for job in control.running_jobs().filter(|job| kit.jobs.get(job.id).is_err()) {
        let Some(id) = job.agent.clone() else { continue };
        let name = kit
            .engine
            .control(&id)
            .ok()
            .and_then(|child| Some(child.origin.parent.as_ref()?.agent.clone()));
        let agent =
            kit.agents.items.iter().find(|agent| Some(&agent.name) == name.as_ref()).cloned();
        let parent =
            agent.map(|agent| inheritance(kit, tuning, control, agent, Default::default()));
        kit.supervise(job.clone(), None, |stop| async move {
            let gone = || Error::NotFound("its session or its definition is gone".into());
            match async { Child::open(parent.ok_or_else(gone)?, id, None, None).await }.await {
                Ok(child) => ending(child.watch(stop).await),
                Err(cause) => Ending {
                    how: "outcome unknown".into(),
                    report: format!("It could not be resumed: {cause}"),
                },
            }
        });
    }
}

struct Child {
    parent: Arc<Kit>,
    id: String,
    name: Arc<str>,
    call: Option<ToolCallId>,
    session: Session,
    _seat: Seat,
    /// The parent's limit, which all its sub-agents draw on at once.
    max_cost_usd: Option<f64>,
    follower: Follower,
    origin: Arc<Origin>,
    /// If it had ended before its parent came back.
    end: Option<Arc<TurnEnd>>,
    steps: u32,
    relays: JoinSet<()>,
    asking: HashMap<ApprovalId, AbortHandle>,
}

impl Child {
    /// Makes the session if a crash left none, and gets its one turn going.
    async fn open(
        parent: Inheritance,
        id: String,
        call: Option<ToolCallId>,
        task: Option<Delegation>,
    ) -> Result<Self> {
        let (kit, name) = (parent.kit.clone(), Arc::from(parent.agent.name.as_str()));
        let (seat, max_cost_usd) = (Seat::take(&kit, &id)?, parent.tuning.limits.max_cost_usd);
        let beginning = match &task {
            Some(task) if !kit.engine.store.dir(&id)?.exists() => {
                Beginning::New(origin(&kit, &id, task).await?)
            }
            _ => Beginning::Existing,
        };
        let on_ask = if kit.permissions.on_ask == OnAsk::Wait { OnAsk::Wait } else { OnAsk::Deny };
        let session = kit
            .engine
            .launch(&id, beginning, Options { on_ask, ..Options::default() }, Some(parent))
            .await?;
        kit.children.0.lock().insert(id.clone(), Some(session.clone()));
        let (follower, control) = (kit.engine.follow(&id, None)?, kit.engine.control(&id)?);
        let (origin, relays, asking) = (control.origin.clone(), JoinSet::new(), HashMap::new());
        let mut child = Self {
            parent: kit,
            id,
            name,
            call,
            session,
            _seat: seat,
            max_cost_usd,
            follower,
            origin,
            end: None,
            steps: 0,
            relays,
            asking,
        };
        if let Some(turn) = &control.turn {
            child.steps = turn.steps;
            control
                .approvals
                .iter()
                .for_each(|approval| child.relay(approval.id, &approval.question));
            child.session.carry_on().await?;
        } else if let Some(task) = task.filter(|_| control.messages == 0) {
            child.session.submit(task.prompt, Vec::new(), false).await?;
        } else {
            let ended = |logged: Logged| {
                if let Event::TurnEnded(end) = logged.event { Some(end) } else { None }
            };
            let end = child.parent.engine.history(&child.id)?.find_last(ended)?;
            child.end =
                Some(end.ok_or_else(|| Error::NotFound("it was never given its task".into()))?);
        }
        Ok(child)
    }

    async fn watch(mut self, stop: CancellationToken) -> (CallStatus, String) {
        let outcome = self.follow(stop).await;
        self.parent.engine.close(&self.id, Leave::Cancel).await;
        let (status, mut text) = match outcome {
            Ok(end) => match end.status {
                TurnStatus::Completed => (CallStatus::Ok, end.answer.clone()),
                TurnStatus::Cancelled if self.budget_is_spent() => (
                    CallStatus::Cancelled,
                    "The sub-agent was stopped by session.max_cost_usd.".into(),
                ),
                TurnStatus::Cancelled => {
                    (CallStatus::Cancelled, "The sub-agent was cancelled.".into())
                }
                TurnStatus::Failed => (
                    CallStatus::Error,
                    format!("The sub-agent failed: {}", end.error.as_deref().unwrap_or_default()),
                ),
            },
            Err(cause) => (
                CallStatus::Unknown,
                format!("The sub-agent's session stopped ({cause}): outcome unknown."),
            ),
        };
        if let Some(worktree) = self.own_worktree().cloned() {
            text += &blocking(move || worktree::hand_over(&worktree)).await;
        }
        (status, text)
    }

    fn budget_is_spent(&self) -> bool {
        self.max_cost_usd
            .zip(self.parent.feed.control())
            .is_some_and(|(limit, parent)| parent.known_usd >= limit)
    }

    fn own_worktree(&self) -> Option<&Worktree> {
        self.origin.worktree.as_ref().filter(|worktree| worktree::belongs_to(worktree, &self.id))
    }

    async fn follow(&mut self, stop: CancellationToken) -> Result<Arc<TurnEnd>> {
        let mut stopping = false;
        loop {
            if let Some(end) = self.end.take() {
                return Ok(end);
            }
            let update = tokio::select! {
                update = self.follower.next() => update?,
                () = stop.cancelled(), if !stopping => {
                    stopping = true;
                    self.session.with(|actor| actor.input(Input::Cancel(None))).await?;
                    continue;
                }
            };
            match update {
                Update::Recorded(events) => {
                    let news: Vec<_> =
                        events.iter().filter_map(|logged| self.take(logged)).collect();
                    if !news.is_empty() {
                        self.parent.session.record(news).await?;
                    }
                    if self.budget_is_spent() {
                        self.parent.jobs.stop_agents();
                    }
                }
                Update::OwnerChanged(Some(failure)) => {
                    return Err(Error::Storage(failure.to_string()));
                }
                Update::OwnerChanged(None)
                    if self.parent.engine.open_control(&self.id).is_none() =>
                {
                    return Err(Error::Closed);
                }
                _ => {}
            }
        }
    }

    /// Returns what the parent's log has to hold of it.
    fn take(&mut self, logged: &Logged) -> Option<Event> {
        match &logged.event {
            Event::ModelReplied(reply) => {
                self.steps += 1;
                return Some(Event::Charged(reply.usage));
            }
            Event::Charged(_) | Event::Noticed { .. } => return Some(logged.event.clone()),
            Event::CallProposed { request, title, .. } => {
                let (agent, activity) =
                    (self.name.clone(), format!("{} {title}", request.tool).into());
                self.parent.feed.live(Live::Agent {
                    call: self.call?,
                    agent,
                    steps: self.steps,
                    activity,
                });
            }
            Event::ApprovalRequested { question, .. } => {
                self.relay(ApprovalId(logged.seq), question)
            }
            Event::ApprovalAnswered { approval, .. } | Event::ApprovalLapsed { approval } => {
                self.asking.remove(approval)?.abort()
            }
            Event::TurnEnded(end) => self.end = Some(end.clone()),
            _ => {}
        }
        None
    }

    /// Puts the child's question to the person at the root. Lasting answers are kept there, and bind both.
    fn relay(&mut self, approval: ApprovalId, question: &Question) {
        let question = Question { agent: Some(self.name.to_string()), ..question.clone() };
        let (parent, child) = (self.parent.session.clone(), self.session.clone());
        while self.relays.try_join_next().is_some() {}
        let relay = self.relays.spawn(async move {
            let answer = match parent.options.on_ask {
                OnAsk::Wait => parent.ask_person(question).await,
                _ => Answer::Deny { feedback: None },
            };
            let answer = if matches!(answer, Answer::Deny { .. }) { answer } else { Answer::Once };
            let _ = child
                .with(move |actor| {
                    actor.tend(|ledger| ledger.record(Input::Answer(approval, answer)))
                })
                .await;
        });
        self.asking.insert(approval, relay);
    }
}

async fn origin(kit: &Kit, id: &str, task: &Delegation) -> Result<Origin> {
    let parents = kit.feed.control().unwrap_or_default().origin.clone();
    let mut origin = if task.worktree {
        let (home, folder, id) =
            (kit.engine.home.clone(), kit.workspace.root().to_owned(), id.to_owned());
        blocking(move || worktree::create(&home, &folder, &id)).await?
    } else {
        Origin { fork: None, ..Origin::clone(&parents) }
    };
    origin.parent = Some(Parent { session: kit.id.clone(), agent: task.agent.name.clone() });
    Ok(origin)
}
