//! The pure state machine of a session.
//!
//! The caller runs [`decide`], syncs the events to the log, passes each to [`State::apply`], and
//! only then starts the effects. Replay calls `apply` alone, so it cannot repeat a side effect.

mod call;
pub mod compaction;
mod control;
mod decide;
mod event;
mod ids;
mod input;
mod model;
mod transcript;

use serde::{Deserialize, Serialize};

pub use call::*;
pub use control::*;
pub use decide::decide;
pub use event::*;
pub use ids::*;
pub use input::*;
pub use model::*;
pub use transcript::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Small, and all that a decision needs.
    pub control: Control,
    pub transcript: Transcript,
}

impl State {
    /// Never fails: a salvaged log may lack any record, and what is left must still make a valid request.
    pub fn apply(&mut self, seq: Seq, at: Millis, event: &Event) {
        self.skip_to(seq - 1);
        self.control.apply(seq, at, event);
        self.transcript.apply(seq, event);
    }

    /// Notes that the events up to `last` which were not applied are lost. `apply` sees a gap inside
    /// a salvaged log by itself, so this is for one at its end.
    pub fn skip_to(&mut self, last: Seq) {
        if last > self.control.seq {
            self.control.skip_to(last);
        }
    }

    /// Takes over the conversation of `source`. Call it right after an event that [`Event::restores`] one.
    pub fn adopt(&mut self, source: State) {
        self.control.plan = source.control.plan;
        self.control.meter.adopt(&source.control.meter);
        self.control.briefed = source.control.briefed;
        self.control.unopened = source.control.unopened;
        self.control.has_gap = source.control.has_gap;
        self.transcript.adopt(source.transcript);
    }
}
