//! Follows `cd` through a script, as the set of directories that a step may run in.

use crate::file::Located;
use crate::shell::Group;

const MAX_PLACES: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Place {
    Known(Located),
    /// Somewhere under `$TMPDIR`.
    Temp,
    Unknown,
}

pub(super) struct Places {
    pub current: Vec<Place>,
    open: Vec<OpenGroup>,
}

struct OpenGroup {
    group: Group,
    entered_in: Vec<Place>,
    /// Where the shell may be if the rest of the group is skipped.
    may_end_in: Vec<Place>,
}

impl Places {
    pub fn new(start: Place) -> Self {
        Self { current: vec![start], open: Vec::new() }
    }

    pub fn open(&mut self, group: Group) {
        self.open.push(OpenGroup {
            group,
            entered_in: self.current.clone(),
            may_end_in: Vec::new(),
        });
    }

    pub fn may_stop(&mut self) {
        if let Some(open) = self.open.last_mut() {
            merge(&mut open.may_end_in, &self.current);
        }
    }

    /// Returns false if a loop moved, since its steps were judged only where it began.
    pub fn close(&mut self) -> bool {
        let Some(open) = self.open.pop() else { return true };
        let is_unsettled_loop = open.group == Group::Loop && self.current != open.entered_in;
        match open.group {
            Group::Subshell => self.current = open.entered_in,
            Group::Branch | Group::Loop => merge(&mut self.current, &open.may_end_in),
        }
        !is_unsettled_loop
    }

    /// A `cd`. One that `may_fail` leaves the shell where it was, but then skips what it guards.
    pub fn move_to(&mut self, destinations: &[Place], may_fail: bool, guards_rest: bool) {
        if may_fail && guards_rest {
            self.may_stop();
        }
        if !may_fail || guards_rest {
            self.current.clear();
        }
        merge(&mut self.current, destinations);
    }
}

fn merge(into: &mut Vec<Place>, more: &[Place]) {
    for place in more {
        let place =
            if into.len() < MAX_PLACES || into.contains(place) { place } else { &Place::Unknown };
        if !into.contains(place) {
            into.push(place.clone());
        }
    }
}
