//! Turns and approvals.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use belay_protocol::*;
use belay_runtime::{Engine, Logged, Update};
use belay_session::{self as log, Answer, ApprovalId, Control, Rejection, Seq, TurnId};

use super::Handle;
use super::sessions::policy_mode;
use crate::connection::Connection;
use crate::error::{Failure, Result};
use crate::projection;

/// After this much silence, a wait checks that something still drives its turn.
const STANDSTILL_CHECK: Duration = Duration::from_secs(1);

impl Handle for TurnStart {
    async fn handle(self, client: &Connection) -> Result<TurnAccepted> {
        let decode = |image: Image| {
            BASE64_STANDARD.decode(image.data).map_err(|cause| {
                Failure::invalid(format!("an image's `data` is not base64: {cause}"))
            })
        };
        let images = self.images.into_iter().flatten().map(decode).collect::<Result<_>>()?;
        let (turn, queued) = client
            .session(&self.session_id)
            .await?
            .submit(self.prompt, images, self.steer == Some(true))
            .await?;
        Ok(TurnAccepted { turn_id: turn.0, queued })
    }
}

impl Handle for TurnSteer {
    async fn handle(self, client: &Connection) -> Result<TurnAccepted> {
        TurnStart {
            session_id: self.session_id,
            prompt: self.prompt,
            images: self.images,
            steer: Some(true),
        }
        .handle(client)
        .await
    }
}

impl Handle for PlanApprove {
    async fn handle(self, client: &Connection) -> Result<TurnAccepted> {
        let session = client.session(&self.session_id).await?;
        let mode = match self.mode {
            Some(mode) => policy_mode(mode),
            None => session.working_mode().await?,
        };
        session.configure(Some(mode), None, None).await?;
        TurnStart {
            session_id: self.session_id,
            prompt: "The plan is approved. Carry it out.".into(),
            ..TurnStart::default()
        }
        .handle(client)
        .await
    }
}

impl Handle for TurnContinue {
    async fn handle(self, client: &Connection) -> Result<TurnAccepted> {
        Ok(TurnAccepted {
            turn_id: client.session(&self.session_id).await?.carry_on().await?.0,
            queued: false,
        })
    }
}

impl Handle for TurnWithdraw {
    async fn handle(self, client: &Connection) -> Result<Done> {
        client
            .engine()
            .withdraw(&client.session_id(&self.session_id)?, TurnId(self.turn_id))
            .await?;
        Ok(Done {})
    }
}

impl Handle for TurnCancel {
    async fn handle(self, client: &Connection) -> Result<TurnCancelled> {
        let turn = client
            .engine()
            .cancel(&client.session_id(&self.session_id)?, self.turn_id.map(TurnId))
            .await?;
        Ok(TurnCancelled { turn_id: turn.map(|turn| turn.0) })
    }
}

impl Handle for TurnAbandon {
    async fn handle(self, client: &Connection) -> Result<TurnCancelled> {
        let turn = client.engine().abandon(&client.session_id(&self.session_id)?).await?;
        Ok(TurnCancelled { turn_id: turn.map(|turn| turn.0) })
    }
}

impl Handle for TurnWait {
    async fn handle(self, client: &Connection) -> Result<TurnOutcome> {
        let id = client.session_id(&self.session_id)?;
        let (seq, outcome) = wait(client, &id, TurnId(self.turn_id)).await?;
        client.await_delivery(&id, seq).await;
        Ok(outcome)
    }
}

async fn wait(client: &Connection, id: &str, turn: TurnId) -> Result<(Seq, TurnOutcome)> {
    let engine = client.engine();
    let pauses = engine
        .opened(id)
        .await
        .is_some_and(|session| session.options.on_ask != belay_runtime::OnAsk::Wait);
    let mut control = projection::current_control(engine, id).await?;
    if turn > control.last_input {
        control = settled_control(engine, id).await?;
    }
    let is_open =
        control.turn.as_ref().is_some_and(|open| open.id == turn || open.joined.contains(&turn));
    if !is_open && !control.queue.iter().any(|queued| queued.turn == turn) {
        let known = (1..=control.last_input.0).contains(&turn.0);
        let found = if known { logged_ending(client, id, turn).await? } else { None };
        return found
            .ok_or_else(|| Failure::not_found(format!("there is no turn {turn} in this session")));
    }
    let mut follower = engine.follow(id, Some(control.seq))?;
    loop {
        if let Some(control) =
            engine.open_control(id).filter(|control| pauses && control.only_awaits_approval())
        {
            return Ok((control.seq, paused(&control, turn)));
        }
        let Ok(update) = tokio::time::timeout(STANDSTILL_CHECK, follower.next()).await else {
            if stands_still(engine, id).await? && follower.is_current() {
                return Err(Failure::refused(
                    "the turn was interrupted, and nothing drives it; carry it on with `turn.continue`, or close it with `turn.abandon`",
                ));
            }
            continue;
        };
        match update? {
            Update::Recorded(events) => {
                if let Some(found) = events.iter().find_map(|logged| ending(logged, turn)) {
                    return Ok(found);
                }
            }
            Update::OwnerChanged(Some(failure)) => {
                return Err(Failure::storage(format!("the session has stopped: {failure}")));
            }
            Update::OwnerChanged(None) if !engine.is_owned(id) => {
                return logged_ending(client, id, turn).await?.ok_or_else(|| {
                    Failure::refused(
                        "the session was closed before the turn ended; resume it to carry on",
                    )
                });
            }
            _ => {}
        }
    }
}

/// Once the session has dealt with all that was sent to it before.
async fn settled_control(engine: &Engine, id: &str) -> Result<Arc<Control>> {
    if let Some(session) = engine.opened(id).await {
        // Any request would do, since they are served in order.
        let _ = session.working_mode().await;
    }
    projection::current_control(engine, id).await
}

async fn stands_still(engine: &Engine, id: &str) -> Result<bool> {
    if engine.opened(id).await.is_none() {
        return Ok(!engine.is_owned(id));
    }
    let control = settled_control(engine, id).await?;
    let is_busy = control.activity.is_some() || control.rewinding.is_some();
    let is_due = control.turn.as_ref().map_or(!control.queue.is_empty(), |turn| turn.suspended);
    Ok(is_due && !is_busy && control.approvals.is_empty())
}

async fn logged_ending(
    client: &Connection,
    id: &str,
    input: TurnId,
) -> Result<Option<(Seq, TurnOutcome)>> {
    let id = id.to_owned();
    client.offload(move |engine| Ok(engine.history(&id)?.find_last(|it| ending(&it, input))?)).await
}

fn ending(logged: &Logged, input: TurnId) -> Option<(Seq, TurnOutcome)> {
    let outcome = match &logged.event {
        log::Event::TurnEnded(end) if end.turn == input || end.joined.contains(&input) => {
            projection::outcome(end)
        }
        log::Event::InputWithdrawn { turn } if *turn == input => {
            unanswered(input, TurnStatus::Cancelled, "it was withdrawn")
        }
        _ => return None,
    };
    Some((logged.seq, outcome))
}

fn unanswered(turn: TurnId, status: TurnStatus, why: &str) -> TurnOutcome {
    TurnOutcome {
        turn_id: turn.0,
        status,
        text: String::new(),
        error: Some(why.into()),
        usage: Usage::default(),
        steps: 0,
        duration_ms: 0,
    }
}

fn paused(control: &Control, input: TurnId) -> TurnOutcome {
    let outcome = unanswered(input, TurnStatus::Paused, "it is waiting for an approval");
    match &control.turn {
        Some(turn) => TurnOutcome {
            usage: projection::usage(&turn.usage),
            steps: turn.steps,
            duration_ms: turn.active_ms,
            ..outcome
        },
        None => outcome,
    }
}

impl Handle for ApprovalGet {
    async fn handle(self, client: &Connection) -> Result<Approval> {
        let session_id = client.session_id(&self.session_id)?;
        let control = projection::current_control(client.engine(), &session_id).await?;
        let id = ApprovalId(self.approval_id);
        let open = control.approval(id).ok_or(Rejection::NotOpen(id))?;
        let log::Question { title, input, diff, reason, risk_reasons, rules, .. } =
            log::Question::clone(&open.question);
        Ok(Approval {
            summary: projection::approval(id, open.call, &open.question),
            title,
            input,
            diff,
            reason,
            risk_reasons,
            rules,
        })
    }
}

impl Handle for ApprovalRespond {
    async fn handle(self, client: &Connection) -> Result<Done> {
        let answer = match (self.decision, self.feedback.filter(|text| !text.trim().is_empty())) {
            (Decision::Deny, feedback) => Answer::Deny { feedback },
            (_, Some(_)) => {
                return Err(Failure::invalid(
                    "feedback goes only with a denial; to add to an approval, steer the turn",
                ));
            }
            (Decision::Once, None) => Answer::Once,
            (Decision::Session, None) => Answer::Session,
            (Decision::Always, None) => Answer::Always,
        };
        client
            .engine()
            .answer(&client.session_id(&self.session_id)?, ApprovalId(self.approval_id), answer)
            .await?;
        Ok(Done {})
    }
}

impl Handle for TurnList {
    async fn handle(self, client: &Connection) -> Result<Turns> {
        let id = client.session_id(&self.session_id)?;
        let turns = client
            .offload(move |engine| Ok(belay_runtime::Outline::of(&engine.history(&id)?)?.turns))
            .await?;
        let turns = turns.into_iter().map(|turn| TurnRecord {
            turn_id: turn.id.0,
            prompt: turn.prompt,
            started_at: turn.started_at,
            status: turn.status.map(projection::turn_status),
            usage: projection::usage(&turn.usage),
            changed_files: turn.changed_files,
            rewound: turn.rewound,
        });
        Ok(Turns { turns: turns.collect() })
    }
}
