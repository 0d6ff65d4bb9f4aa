//! A log in memory, with the store's contract: a record is whole or absent, and a stale writer loses.

use std::sync::Arc;

use belay_session::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: Seq,
    pub at: Millis,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub records: Vec<Arc<Record>>,
    /// Numbers are not given out again, even if their record is lost.
    pub last: Seq,
}

impl Log {
    pub fn append(&mut self, record: Arc<Record>) {
        self.last = record.seq + record.events.len() as u64 - 1;
        self.records.push(record);
    }

    pub fn after(&self, after: Seq) -> impl Iterator<Item = (Seq, Millis, &Event)> {
        let first = self.records.partition_point(|record| record.seq <= after).saturating_sub(1);
        let events = self.records[first..].iter().flat_map(|record| {
            (record.seq..).zip(&record.events).map(|(seq, event)| (seq, record.at, event))
        });
        events.filter(move |(seq, ..)| *seq > after)
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.after(0).map(|(.., event)| event)
    }

    /// Applies what `state` has not seen, as a living process does.
    pub fn catch_up(&self, state: &mut State) {
        for (seq, at, event) in self.after(state.control.seq) {
            state.apply(seq, at, event);
            if let Some(source) = event.restores() {
                state.adopt(self.replay(source));
            }
        }
        state.skip_to(self.last);
    }

    /// The state after event `last`, as a new process finds it: only the last rewind is loaded.
    pub fn replay(&self, last: Seq) -> State {
        let events = || self.after(0).take_while(|(seq, ..)| *seq <= last);
        let rewind = events().filter_map(|(seq, _, event)| Some((seq, event.restores()?))).last();
        let mut state = State::default();
        for (seq, at, event) in events() {
            state.apply(seq, at, event);
            if let Some((_, source)) = rewind.filter(|(rewound, _)| *rewound == seq) {
                state.adopt(self.replay(source));
            }
        }
        state.skip_to(last);
        state
    }

    /// What a fork inherits. It may end inside a record.
    pub fn until(&self, last: Seq) -> Self {
        let mut log = Self::default();
        for record in self.records.iter().filter(|record| record.seq <= last) {
            let events = record.events.iter().take((last + 1 - record.seq) as usize);
            log.append(Arc::new(Record { events: events.cloned().collect(), ..**record }));
        }
        log
    }

    /// The last event before `turn` started.
    pub fn before(&self, turn: TurnId) -> Option<Seq> {
        self.after(0).find_map(|(seq, _, event)| {
            matches!(event, Event::TurnStarted { turn: started, .. } if *started == turn)
                .then(|| seq - 1)
        })
    }
}
