//! Showing what a session changed, and taking it back.

use belay_session::TurnId;
use belay_snapshot::Diff;

use super::Engine;
use super::care::Rival;
use crate::ledger::Ledger;
use crate::{Error, Outline, Result, RewindOutcome, RewindRequest, agents, blocking, rewind};

impl Engine {
    /// What one turn changed, or the whole session.
    pub async fn diff(&self, id: &str, turn: Option<TurnId>) -> Result<Diff> {
        self.jobs_logged(id).await;
        let (engine, session) = (self.clone(), id.to_owned());
        let is_cut_off = move || {
            !engine.is_owned(&session) && engine.control(&session).is_ok_and(|it| it.tree.is_some())
        };
        if blocking(is_cut_off).await {
            // Recovery is what records the step that a crash left open.
            self.tend(id, Rival::IsTold, |_| Ok(())).await?;
        }
        let (engine, id) = (self.clone(), id.to_owned());
        blocking(move || {
            let steps = Outline::of(&engine.history(&id)?)?.steps(turn)?;
            Ok(engine.snapshot_store().diff(&steps)?)
        })
        .await
    }

    /// A turn that was cancelled or failed does not wait for the steps of its jobs.
    async fn jobs_logged(&self, id: &str) {
        if self.open_control(id).is_some_and(|control| control.turn.is_none())
            && let Some(session) = self.opened(id).await
            && let Ok(kit) = session.with(|actor| Ok(actor.kit.clone())).await
        {
            kit.snapshots.jobs_logged().await;
        }
    }

    pub async fn rewind(&self, id: &str, request: RewindRequest) -> Result<RewindOutcome> {
        self.jobs_logged(id).await;
        let engine = self.clone();
        if request.dry_run {
            let id = id.to_owned();
            return blocking(move || rewind::preview(&engine, &id, &request)).await;
        }
        let rewind = move |ledger: &mut Ledger| {
            if ledger.has_live_agents {
                return Err(Error::Refused(
                    "a sub-agent is still at work; wait for it, or stop its job".into(),
                ));
            }
            let outcome = rewind::perform(&engine, ledger, &request)?;
            agents::give_up_jobs(ledger).map(|()| outcome)
        };
        self.tend(id, Rival::Refuses, rewind).await
    }
}
