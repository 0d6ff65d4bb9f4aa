//! Sessions that share history or a worktree: forking, bringing work back, and deleting.

use belay_session::*;
use belay_store::Filter;

use super::care::is_running;
use super::{Change, Engine, new_session_id};
use crate::actor::settings_folder;
use crate::history::MAX_FORK_DEPTH;
use crate::{Error, Leave, Outline, Result, blocking, brief, worktree};

impl Engine {
    /// Blocks.
    pub fn fork(&self, id: &str, before: Option<TurnId>) -> Result<String> {
        let (history, control) = (self.history(id)?, self.control(id)?);
        if history.sources().count() == MAX_FORK_DEPTH {
            return Err(Error::Refused(format!(
                "session {id} is already {MAX_FORK_DEPTH} forks deep; fork one of its sources, or start a new session"
            )));
        }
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
        linked.inspect_err(|_| drop(self.store.delete(&[&fork])))?;
        self.snapshot_store().share(id, &fork)?;
        self.store.set_last(settings_folder(&control), &fork)?;
        self.announce_change(&fork);
        Ok(fork)
    }

    /// Removes the session, its sub-agents' sessions, its worktree and its hold on snapshots.
    /// Returns its forks, which keep its log on disk.
    pub async fn delete(&self, id: &str) -> Result<Vec<String>> {
        if self
            .open_control(id)
            .is_some_and(|control| is_running(&control) || control.origin.parent.is_some())
        {
            return Err(Rejection::Busy.into());
        }
        self.close(id, Leave::Suspend).await;
        let (engine, session) = (self.clone(), id.to_owned());
        let delete = move || {
            engine.delete_closed(&session)?;
            Ok::<_, Error>(engine.store.forks_of(&session)?)
        };
        let forks = blocking(delete).await?;
        self.feed(id).owner_changed(None, Some("the session was deleted"));
        self.announce(|| Change::Deleted(id.into()));
        Ok(forks)
    }

    fn delete_closed(&self, id: &str) -> Result<()> {
        if self.is_owned(id) {
            // The store words the refusal.
            return Ok(self.store.delete(&[id])?);
        }
        let children = self.query(|index| index.children(id))?;
        let family: Vec<_> = children.iter().map(|row| &*row.summary.id).chain([id]).collect();
        // Whatever may refuse comes first. A damaged log must not stop a delete.
        for member in &family {
            let origin = self.history(member).map(|history| history.origin).unwrap_or_default();
            if let Some(worktree) = &origin.worktree
                && !self.others_work_in(worktree, &family)?
            {
                worktree::remove(worktree)?;
            }
        }
        self.store.delete(&family)?;
        Ok(self.snapshot_store().release(&family)?)
    }

    /// Forks and sub-agents share their source's worktree.
    fn others_work_in(&self, worktree: &Worktree, family: &[&str]) -> Result<bool> {
        let filter =
            Filter { workspace: Some(worktree.source.clone().into()), ..Filter::default() };
        let mut others = self
            .query(|index| index.list(&filter))?
            .into_iter()
            .map(|row| row.summary.id)
            .filter(|id| !family.contains(&&**id));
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
