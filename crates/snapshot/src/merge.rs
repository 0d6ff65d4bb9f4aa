//! Carrying one change to a path over to another version of it.

use crate::Result;
use crate::objects::Objects;
use crate::patch::is_binary;
use crate::tree::State;

impl Objects {
    /// Changes `ours` as `base` was changed into `theirs`. `None` if the two changes collide.
    /// Merged text is held by this connection, and not stored.
    pub(crate) fn merge(
        &mut self,
        base: State,
        ours: State,
        theirs: State,
    ) -> Result<Option<State>> {
        if let Some(state) = one_sided(base, ours, theirs) {
            return Ok(Some(state));
        }
        let [
            State::File { mode: base_mode, content: base },
            State::File { mode: our_mode, content: ours },
            State::File { mode: their_mode, content: theirs },
        ] = [base, ours, theirs]
        else {
            return Ok(None);
        };
        let mode = one_sided(base_mode, our_mode, their_mode).unwrap_or(our_mode);
        let content = match one_sided(base, ours, theirs) {
            Some(content) => Some(content),
            None => merge_text(&self.get(base)?, &self.get(ours)?, &self.get(theirs)?)
                .map(|text| self.hold(text)),
        };
        Ok(content.map(|content| State::File { mode, content }))
    }
}

fn one_sided<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if [base, ours, theirs].into_iter().any(is_binary) {
        return None;
    }
    let merge = similar::TextMerge::from_lines(base, ours, theirs);
    let mut text = Vec::new();
    (!merge.is_conflicted() && merge.to_writer(&mut text).is_ok()).then_some(text)
}
