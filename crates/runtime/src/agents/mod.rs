//! Sub-agents: ordinary sessions that a parent starts, watches over, pays for and answers for.

mod child;
mod seats;

use std::sync::Arc;

use belay_guidance::agents::Agent;
use belay_session::*;

use self::child::Child;
pub(crate) use self::seats::Children;
use self::seats::Seat;
use crate::actor::Tuning;
use crate::engine::new_session_id;
use crate::execution::{Run, cancelled};
use crate::jobs::Ending;
use crate::kit::Kit;
use crate::ledger::Ledger;
use crate::{Error, Result};

/// What a child takes from its parent.
pub(crate) struct Inheritance {
    pub kit: Arc<Kit>,
    pub tuning: Arc<Tuning>,
    pub agent: Agent,
    /// What is left of the parent's.
    pub budget_usd: Option<f64>,
    pub trace: belay_telemetry::Parent,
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
        let seat = match job {
            Some(_) => Some(Seat::take(&kit, &id)),
            None => run.cancel.run_until_cancelled(Seat::wait(&kit, &id)).await.map(Ok),
        };
        let opening = async {
            let seat = seat.ok_or_else(|| Error::Refused("the turn was cancelled".into()))??;
            // As it is after the wait, with what the others have spent meanwhile.
            let control = kit.feed.control().unwrap_or_default();
            let parent =
                inheritance(&kit, &run.tuning, &control, self.agent.clone(), run.span.as_parent());
            Child::open(parent, seat, Some(call), Some(self)).await
        };
        let child = match opening.await {
            Ok(child) => child,
            Err(cause) if run.call.agent.is_some() => {
                return CallResult::new(
                    CallStatus::Unknown,
                    format!("The sub-agent could not be resumed ({cause}): outcome unknown."),
                );
            }
            Err(_) if run.cancel.is_cancelled() => return cancelled(),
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
        let seat = Seat::take(kit, &id);
        kit.supervise(job.clone(), None, |stop| async move {
            let gone = || Error::NotFound("its session or its definition is gone".into());
            match async { Child::open(parent.ok_or_else(gone)?, seat?, None, None).await }.await {
                Ok(child) => ending(child.watch(stop).await),
                Err(cause) => Ending {
                    how: "outcome unknown".into(),
                    report: format!("It could not be resumed: {cause}"),
                },
            }
        });
    }
}
