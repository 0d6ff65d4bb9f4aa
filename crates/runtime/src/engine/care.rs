//! Changes to a session that run nothing, and so need no provider, sandbox or open session.

use std::time::{Duration, Instant};

use belay_config::SavedRules;
use belay_session::*;
use belay_store::Filter;

use super::{Change, Engine, new_session_id};
use crate::actor::settings_folder;
use crate::ledger::Ledger;
use crate::{
    Error, Leave, Outline, Result, RewindOutcome, RewindRequest, agents, blocking, brief, recovery,
    rewind, worktree,
};

const MAX_TITLE_CHARS: usize = 200;
/// How long a cancel from outside waits to see the turn end. It holds either way.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);
const CANCEL_POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
enum Rival {
    Refuses,
    /// The work only appends a request, which a living owner then notices.
    IsTold,
}

impl Engine {
    /// Works on the session's ledger: through its actor if it is open here, else as its owner for a moment.
    async fn tend<T: Send + 'static>(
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
        let attended = self.has_live_agents(id).await;
        let cancel = move |ledger: &mut Ledger| {
            ledger.record(Input::Cancel(named))?;
            if ledger.is_owner() && !attended && (named.is_none() || just_ended(ledger).is_some()) {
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

    async fn has_live_agents(&self, id: &str) -> bool {
        let Some(session) = self.opened(id).await else { return false };
        session.with(|actor| Ok(actor.kit.jobs.any_live_agent())).await.unwrap_or(false)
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

    pub async fn rewind(&self, id: &str, request: RewindRequest) -> Result<RewindOutcome> {
        let engine = self.clone();
        if request.dry_run {
            let id = id.to_owned();
            return blocking(move || rewind::preview(&engine, &id, &request)).await;
        }
        if self.has_live_agents(id).await {
            return Err(Error::Refused(
                "a sub-agent is still at work; wait for it, or stop its job".into(),
            ));
        }
        let rewind = move |ledger: &mut Ledger| {
            let outcome = rewind::perform(&engine, ledger, &request)?;
            agents::give_up_jobs(ledger).map(|()| outcome)
        };
        self.tend(id, Rival::Refuses, rewind).await
    }

    /// Blocks.
    pub fn fork(&self, id: &str, before: Option<TurnId>) -> Result<String> {
        let (history, control) = (self.history(id)?, self.control(id)?);
        let seq = match before.or(control.turn.as_ref().map(|turn| turn.id)) {
            Some(turn) => Outline::of(&history)?.turn(turn)?.seq - 1,
            None => control.seq,
        };
        let (fork, messages) = (new_session_id(), history.replay(seq)?.state.control.messages);
        let origin = Origin {
            parent: None,
            fork: Some(Fork { session: id.into(), seq, messages }),
            ..Origin::clone(&control.origin)
        };
        let title = format!("{} (fork)", control.title).trim_start().into();
        // With the model and mode of now: the user may since have left a looser mode.
        let mut events = vec![
            Event::Created(origin),
            Event::Renamed { title },
            Event::Configured(control.setup.clone()),
        ];
        events.extend(brief::mode_news(&history, seq, &control)?);
        if control.running_jobs().next().is_some() {
            events.push(Event::note(
                "This session was forked from another, whose background jobs do not run here.",
            ));
        }
        let writer = self.store.create(&fork, crate::now(), &events)?;
        let linked = self.store.link_history(id, &fork);
        drop(writer);
        linked.inspect_err(|_| drop(self.store.delete(&fork)))?;
        self.snapshot_store().share(id, &fork)?;
        self.store.set_last(settings_folder(&control), &fork)?;
        self.announce_change(&fork);
        Ok(fork)
    }

    /// Removes the session, its sub-agents' sessions, its worktree and its hold on snapshots.
    pub async fn delete(&self, id: &str) -> Result<()> {
        if self
            .open_control(id)
            .is_some_and(|control| is_running(&control) || control.origin.parent.is_some())
        {
            return Err(Rejection::Busy.into());
        }
        self.close(id, Leave::Suspend).await;
        let (engine, session) = (self.clone(), id.to_owned());
        blocking(move || engine.delete_closed(session)).await?;
        self.feed(id).owner_changed(None, Some("the session was deleted"));
        self.announce(|| Change::Deleted(id.into()));
        Ok(())
    }

    fn delete_closed(&self, id: String) -> Result<()> {
        if self.is_owned(&id) {
            // The store words the refusal.
            return Ok(self.store.delete(&id)?);
        }
        let children =
            self.query(|index| index.children(&id))?.into_iter().map(|row| row.summary.id);
        let family: Vec<_> = children.chain([id]).collect();
        // Whatever may refuse comes first. A damaged log must not stop a delete.
        for member in &family {
            let origin = self.history(member).map(|history| history.origin).unwrap_or_default();
            if let Some(worktree) = &origin.worktree
                && !self.others_work_in(worktree, &family)?
            {
                worktree::remove(worktree)?;
            }
        }
        for member in &family {
            self.store.delete(member)?;
            self.snapshot_store().release(member)?;
        }
        Ok(())
    }

    /// Forks and sub-agents share their source's worktree.
    fn others_work_in(&self, worktree: &Worktree, family: &[String]) -> Result<bool> {
        let filter =
            Filter { workspace: Some(worktree.source.clone().into()), ..Filter::default() };
        let mut others = self
            .query(|index| index.list(&filter))?
            .into_iter()
            .map(|row| row.summary.id)
            .filter(|id| !family.contains(id));
        Ok(others.any(|id| {
            self.history(&id)
                .is_ok_and(|history| history.origin.worktree.as_ref() == Some(worktree))
        }))
    }

    /// Blocks.
    pub fn merge_worktree(&self, id: &str) -> Result<belay_snapshot::Merge> {
        let (worktree, title) = self.resting_worktree(id)?;
        worktree::merge(&worktree, &title)
    }

    pub async fn remove_worktree(&self, id: &str) -> Result<()> {
        let (worktree, _) = self.resting_worktree(id)?;
        blocking(move || worktree::remove(&worktree)).await?;
        self.close(id, Leave::Suspend).await;
        Ok(())
    }

    fn resting_worktree(&self, id: &str) -> Result<(Worktree, String)> {
        let control = self.control(id)?;
        if is_running(&control) && self.is_owned(id) {
            return Err(Rejection::Busy.into());
        }
        let missing =
            || Error::Refused(format!("session {id} has no worktree; start one with --worktree"));
        Ok((control.origin.worktree.clone().ok_or_else(missing)?, control.title.clone()))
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
