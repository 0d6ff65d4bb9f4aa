//! Changes to a session that run nothing, and so need no provider, sandbox or open session.

use std::time::{Duration, Instant};

use belay_config::SavedRules;
use belay_session::*;

use super::Engine;
use crate::actor::settings_folder;
use crate::ledger::Ledger;
use crate::{Error, Result, agents, blocking, recovery};

const MAX_TITLE_CHARS: usize = 200;
/// How long a cancel from outside waits to see the turn end. It holds either way.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);
const CANCEL_POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rival {
    Refuses,
    /// The work only appends a request, which a living owner then notices.
    IsTold,
}

impl Engine {
    /// Works on the session's ledger: through its actor if it is open here, else as its owner for a moment.
    pub(super) async fn tend<T: Send + 'static>(
        &self,
        id: &str,
        rival: Rival,
        work: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let feed = self.feed(id);
        let slot = feed.session.lock().await;
        if let Some(session) = slot.clone().filter(|session| !session.is_closed()) {
            drop(slot);
            return session.with(|actor| actor.tend(work)).await;
        }
        let (engine, session) = (self.clone(), id.to_owned());
        let result = blocking(move || match Ledger::own(&engine.store, &session) {
            Ok(mut ledger) => {
                recovery::recover(&engine, &mut ledger)?;
                work(&mut ledger)
            }
            Err(Error::Store(belay_store::Error::Owned { .. })) if rival == Rival::IsTold => {
                let mut ledger = Ledger::visit(&engine.store, &session)?;
                let value = work(&mut ledger)?;
                ledger.writer.ring();
                Ok(value)
            }
            Err(cause) => Err(cause),
        });
        let result = result.await;
        feed.owner_changed(None, None);
        self.announce_change(id);
        result
    }

    /// Returns the turn that it stopped.
    pub async fn cancel(&self, id: &str, named: Option<TurnId>) -> Result<Option<TurnId>> {
        if let Some(session) = self.opened(id).await.filter(|_| named.is_none()) {
            session.notify(|actor| {
                actor.kit.jobs.stop_user_commands();
                actor.kit.jobs.stop_agents();
            });
        }

        let cancel = move |ledger: &mut Ledger| {
            ledger.record(Input::Cancel(named))?;
            if ledger.is_owner()
                && !ledger.has_live_agents
                && (named.is_none() || just_ended(ledger).is_some())
            {
                agents::give_up_jobs(ledger)?;
            }
            let stopping = |ledger: &Ledger| {
                ledger
                    .state
                    .control
                    .turn
                    .as_ref()
                    .filter(|turn| turn.stopping.is_some())
                    .map(|turn| turn.id)
            };
            let turn = stopping(ledger).or(just_ended(ledger));
            let deadline = Instant::now() + CANCEL_PATIENCE;
            if !ledger.is_owner() && ledger.writer.ring() {
                while turn.is_some() && stopping(ledger) == turn && Instant::now() < deadline {
                    std::thread::sleep(CANCEL_POLL);
                    ledger.catch_up()?;
                }
            }
            Ok(turn)
        };
        self.tend(id, Rival::IsTold, cancel).await
    }

    pub async fn abandon(&self, id: &str) -> Result<Option<TurnId>> {
        let abandon = |ledger: &mut Ledger| {
            ledger.record(Input::Abandon)?;
            just_ended(ledger).map(|turn| agents::give_up_jobs(ledger).map(|()| turn)).transpose()
        };
        self.tend(id, Rival::Refuses, abandon).await
    }

    pub async fn withdraw(&self, id: &str, input: TurnId) -> Result<()> {
        self.tend(id, Rival::Refuses, move |ledger| ledger.record(Input::Withdraw(input))).await
    }

    pub async fn answer(&self, id: &str, approval: ApprovalId, answer: Answer) -> Result<()> {
        let dirs = self.home.dirs.clone();
        let record = move |ledger: &mut Ledger| {
            let control = &ledger.state.control;
            // First, so that the very next call finds the rules.
            if let Some(open) = control.approval(approval).filter(|_| answer == Answer::Always) {
                let rules: Vec<_> =
                    open.question.rules.iter().filter_map(|rule| rule.parse().ok()).collect();
                SavedRules::load(&dirs, settings_folder(control))?.add(&rules)?;
            }
            ledger.record(Input::Answer(approval, answer))
        };
        self.tend(id, Rival::IsTold, record).await?;
        self.opened(id).await.inspect(|session| session.notify(|actor| actor.resume_driving()));
        Ok(())
    }

    pub async fn rename(&self, id: &str, title: &str) -> Result<()> {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        if title.is_empty() || title.chars().count() > MAX_TITLE_CHARS {
            return Err(Error::BadInput(format!(
                "a title needs 1 to {MAX_TITLE_CHARS} characters"
            )));
        }
        self.tend(id, Rival::Refuses, |ledger| {
            ledger.record(Input::News(vec![Event::Renamed { title }]))
        })
        .await
    }

    /// Returns what it recorded or repaired, a sentence each.
    pub async fn recover(&self, id: &str) -> Result<Vec<String>> {
        let feed = self.feed(id);
        let _turn_taking = feed.session.lock().await;
        if let Some(control) = feed.control() {
            // Opening it recovered it.
            return if is_running(&control) { Err(Rejection::Busy.into()) } else { Ok(Vec::new()) };
        }
        let (engine, session) = (self.clone(), id.to_owned());
        let actions = blocking(move || recovery::salvage_and_recover(&engine, &session)).await;
        feed.owner_changed(None, None);
        self.announce_change(id);
        actions
    }

    /// Checks the whole log, and gives the calls that a crash cut off their results, without writing. Blocks.
    pub fn inspect(
        &self,
        id: &str,
    ) -> Result<(Control, std::collections::BTreeMap<ToolCallId, CallResult>)> {
        self.store.verify(id)?;
        let control = self.history(id)?.state()?.control;
        let findings = if self.is_owned(id) {
            Default::default()
        } else {
            recovery::preview(self, id, &control)
        };
        Ok((control, findings))
    }
}

pub(super) fn is_running(control: &Control) -> bool {
    control.turn.as_ref().is_some_and(|turn| !turn.suspended)
}

fn just_ended(ledger: &Ledger) -> Option<TurnId> {
    ledger.fresh.iter().find_map(|logged| {
        if let Event::TurnEnded(end) = &logged.event { Some(end.turn) } else { None }
    })
}
