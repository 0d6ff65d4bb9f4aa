//! Watching over one sub-agent: passing its cost, progress and questions up, and a cancel down.

use std::collections::HashMap;
use std::sync::Arc;

use belay_session::*;
use tokio::task::{AbortHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::seats::Seat;
use super::{Delegation, Inheritance};
use crate::actor::Beginning;
use crate::kit::Kit;
use crate::{
    Error, Follower, Leave, Live, Logged, OnAsk, Options, Result, Session, Update, blocking,
    worktree,
};

pub(super) struct Child {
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
    pub async fn open(
        parent: Inheritance,
        seat: Seat,
        call: Option<ToolCallId>,
        task: Option<Delegation>,
    ) -> Result<Self> {
        let (kit, name) = (parent.kit.clone(), Arc::from(parent.agent.name.as_str()));
        let (id, max_cost_usd) = (seat.child.clone(), parent.tuning.limits.max_cost_usd);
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
        seat.fill(&session);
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

    pub async fn watch(mut self, stop: CancellationToken) -> (CallStatus, String) {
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
