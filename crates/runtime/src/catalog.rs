//! What the session index keeps of each event.

use belay_session::{Control, Event, title_of};
use belay_store::{Summarize, Summary};
use serde_json::value::RawValue;

/// Where a session stands by its log alone. Whether an open turn is running depends on its owner being alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Idle,
    InTurn,
    Suspended,
    AwaitingApproval,
}

const IN_TURN: &str = "in_turn";
const SUSPENDED: &str = "suspended";

impl Standing {
    pub fn of(control: &Control) -> Self {
        match &control.turn {
            _ if !control.approvals.is_empty() => Self::AwaitingApproval,
            Some(turn) if turn.suspended => Self::Suspended,
            Some(_) => Self::InTurn,
            None => Self::Idle,
        }
    }

    pub fn of_summary(summary: &Summary) -> Self {
        match summary.status.as_str() {
            _ if open_approvals(summary) > 0 => Self::AwaitingApproval,
            IN_TURN => Self::InTurn,
            SUSPENDED => Self::Suspended,
            _ => Self::Idle,
        }
    }
}

fn open_approvals(summary: &Summary) -> u32 {
    summary.extra.parse().unwrap_or(0)
}

pub(crate) struct Summarizer;

impl Summarize for Summarizer {
    fn summarize(
        &self,
        summary: &mut Summary,
        event: belay_store::Event<&RawValue>,
    ) -> Option<String> {
        let charge = |summary: &mut Summary, usd: Option<f64>| {
            summary.cost_usd = summary.cost_usd.zip(usd).map(|(before, more)| before + more);
        };
        match serde_json::from_str(event.json.get()).ok()? {
            Event::Created(origin) => {
                summary.workspace =
                    origin.worktree.map_or(origin.workspace, |worktree| worktree.source).into();
                summary.parent = origin.parent.map(|parent| parent.session);
                summary.cost_usd = Some(0.0);
                summary.messages = origin.fork.map_or(0, |fork| fork.messages as u32);
            }
            Event::Renamed { title } => {
                summary.title.clone_from(&title);
                return Some(title);
            }
            Event::TurnStarted { prompt, .. } | Event::TurnSteered { prompt, .. } => {
                if summary.title.is_empty() {
                    summary.title = title_of(&prompt);
                }
                summary.status = IN_TURN.into();
                summary.messages += 1;
                return Some(prompt.text.clone());
            }
            Event::ModelReplied(reply) => {
                summary.messages += 1;
                charge(summary, reply.usage.usd);
                return Some(reply.text.clone()).filter(|text| !text.is_empty());
            }
            Event::CallProposed { title, .. } => return Some(title),
            Event::Charged(usage) => charge(summary, usage.usd),
            Event::TurnSuspended { .. } => summary.status = SUSPENDED.into(),
            Event::TurnContinued => summary.status = IN_TURN.into(),
            Event::TurnEnded(_) => summary.status.clear(),
            Event::ApprovalRequested { .. } => {
                summary.extra = (open_approvals(summary) + 1).to_string()
            }
            Event::ApprovalAnswered { .. } | Event::ApprovalLapsed { .. } => {
                summary.extra = open_approvals(summary).saturating_sub(1).to_string();
            }
            _ => {}
        }
        None
    }
}
