//! Keeping count of a session's live sub-agents.

use std::collections::HashMap;
use std::sync::Arc;

use belay_session::Input;
use parking_lot::Mutex;

use crate::kit::Kit;
use crate::{Error, Leave, Result, Session};

const MAX_AT_ONCE: usize = 16;

/// The sub-agents that are at work, or starting.
#[derive(Default)]
pub(crate) struct Children(Mutex<HashMap<String, Option<Session>>>);

/// A sub-agent's place among them. Dropping it closes the sub-agent's session.
pub(super) struct Seat(Arc<Kit>, String);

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
    pub fn take(kit: &Arc<Kit>, id: &str) -> Result<Self> {
        let mut seats = kit.children.0.lock();
        if seats.len() >= MAX_AT_ONCE {
            return Err(Error::Refused(format!(
                "{MAX_AT_ONCE} sub-agents are already at work; wait for some to end"
            )));
        }
        seats.insert(id.into(), None);
        Ok(Self(kit.clone(), id.into()))
    }

    pub fn fill(&self, child: &Session) {
        self.0.children.0.lock().insert(self.1.clone(), Some(child.clone()));
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Some(child) = self.0.children.0.lock().remove(&self.1).flatten() {
            child.notify(|actor| actor.leave(Leave::Suspend));
        }
    }
}
