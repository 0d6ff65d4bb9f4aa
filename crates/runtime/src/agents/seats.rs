//! Keeping count of a session's live sub-agents.

use std::collections::HashMap;
use std::sync::Arc;

use belay_session::Input;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::kit::Kit;
use crate::{Error, Leave, Result, Session};

const MAX_AT_ONCE: usize = 16;

pub(crate) struct Children {
    free_seats: Arc<Semaphore>,
    at_work: Mutex<HashMap<String, Session>>,
}

/// A sub-agent's place among them. Dropping it closes the sub-agent's session.
pub(super) struct Seat {
    parent: Arc<Kit>,
    pub child: String,
    _place: OwnedSemaphorePermit,
}

impl Default for Children {
    fn default() -> Self {
        Self { free_seats: Arc::new(Semaphore::new(MAX_AT_ONCE)), at_work: Mutex::default() }
    }
}

impl Children {
    /// Their open questions may have been answered by a rule or a change of mode.
    pub fn rejudge(&self) {
        let at_work = self.at_work.lock();
        at_work.values().for_each(|child| child.notify(|actor| actor.report(Input::Rejudge)));
    }
}

impl Seat {
    pub async fn wait(parent: &Arc<Kit>, child: &str) -> Self {
        let place = parent.children.free_seats.clone().acquire_owned().await;
        Self { parent: parent.clone(), child: child.into(), _place: place.expect("never closed") }
    }

    pub fn take(parent: &Arc<Kit>, child: &str) -> Result<Self> {
        let _place = parent.children.free_seats.clone().try_acquire_owned().map_err(|_| {
            Error::Refused(format!(
                "{MAX_AT_ONCE} sub-agents are already at work; wait for some to end"
            ))
        })?;
        Ok(Self { parent: parent.clone(), child: child.into(), _place })
    }

    pub fn fill(&self, session: &Session) {
        self.parent.children.at_work.lock().insert(self.child.clone(), session.clone());
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Some(child) = self.parent.children.at_work.lock().remove(&self.child) {
            child.notify(|actor| actor.leave(Leave::Suspend));
        }
    }
}
