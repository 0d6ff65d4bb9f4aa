//! The conversation as the model sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::compaction::{Compaction, Method};
use crate::*;

const LOST_RESULT: &str = "The record of this call's result was lost: outcome unknown.";
const WITHHELD: &str = "[Withheld: the provider refused a request that held this.]";
const IMAGE_DROPPED: &str = "\n[An image was here. The provider refused it.]";
/// An image takes about as much of the window as this many bytes of text.
const IMAGE_WEIGHT: usize = 6000;
/// The roles, ids and punctuation around a message or a call, in bytes.
pub(crate) const FRAMING: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub brief: Option<Arc<Brief>>,
    /// Between two `revision`s it only grows, so a request made of it extends the one before.
    pub entries: Vec<Arc<Entry>>,
    pub revision: u64,
    /// The inputs of the latest turn, which no compaction removes.
    pub current_inputs: Vec<TurnId>,
    /// What the model last saw of each file.
    pub seen: BTreeMap<String, String>,
    /// Results wait here until their batch is complete, so that they keep the order of the calls.
    batch: Vec<(ToolCallId, Entry)>,
    unanswered: Vec<ToolCallId>,
    /// News waits here for the next request: anywhere else it would split a call from its result,
    /// or slip in before reasoning that was made without it.
    news: Vec<Note>,
    /// How many entries the provider has accepted.
    accepted: usize,
    sacrifice: Option<Sacrifice>,
}

/// The history before it was last withheld or truncated, until a request shows whether that helped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sacrifice {
    entries: Vec<Arc<Entry>>,
    accepted: usize,
    /// How many entries took their place.
    replaced_by: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub role: Role,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User(TurnId),
    Attachment(TurnId),
    Note { instructions: Option<String> },
    Summary,
    Assistant { calls: Vec<Arc<RequestedCall>>, native: Option<Arc<Native>> },
    Result { provider_id: String, is_error: bool },
}

pub(crate) fn weight(text: &str, images: &[Image]) -> usize {
    text.len() + images.len() * IMAGE_WEIGHT
}

impl Entry {
    fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), images: Vec::new() }
    }

    /// Its share of the window, in bytes of text, without reasoning.
    pub fn weight(&self) -> usize {
        let calls = self.calls().iter().map(|call| FRAMING + call.arguments.len());
        FRAMING + weight(&self.text, &self.images) + calls.sum::<usize>()
    }

    /// Whether a pointer may take its place.
    pub(crate) fn is_movable(&self) -> bool {
        matches!(self.role, Role::Result { .. } | Role::Attachment(_))
    }

    pub fn calls(&self) -> &[Arc<RequestedCall>] {
        match &self.role {
            Role::Assistant { calls, .. } => calls,
            _ => &[],
        }
    }
}

impl Transcript {
    pub fn has_delivered(&self, path: &str) -> bool {
        let delivered = self.entries.iter().filter_map(|entry| match &entry.role {
            Role::Note { instructions } => instructions.as_deref(),
            _ => None,
        });
        delivered
            .chain(self.news.iter().filter_map(|note| note.instructions.as_deref()))
            .any(|known| known == path)
    }

    pub(crate) fn adopt(&mut self, source: Self) {
        *self = Self { revision: self.revision, ..source };
        self.close_batch();
    }

    pub(crate) fn apply(&mut self, seq: Seq, event: &Event) {
        let before = event.is_sacrifice().then(|| {
            self.close_batch();
            (self.entries.clone(), self.accepted)
        });
        self.take(seq, event);
        if event.settles_history() {
            let replaced_by = self.entries.len();
            self.sacrifice =
                before.map(|(entries, accepted)| Sacrifice { entries, accepted, replaced_by });
        }
    }

    fn take(&mut self, seq: Seq, event: &Event) {
        match event {
            Event::Briefed(brief) => {
                self.brief = Some(brief.clone());
                self.revision += 1;
            }
            Event::TurnStarted { turn, prompt } => {
                self.current_inputs.clear();
                self.take_prompt(*turn, prompt);
            }
            Event::TurnSteered { input, prompt } => self.take_prompt(*input, prompt),
            Event::PromptsBlocked { inputs } => {
                self.entries.retain(|entry| !matches!(entry.role, Role::User(id) | Role::Attachment(id) if inputs.contains(&id)));
                self.revision += 1;
            }
            Event::ModelRequested => self.deliver_news(),
            Event::ModelReplied(reply) => {
                self.close_batch();
                self.accepted = self.entries.len();
                self.push(Entry::new(
                    Role::Assistant { calls: vec![], native: reply.native.clone() },
                    &reply.text,
                ));
            }
            Event::CallProposed { request, .. } => self.take_call(ToolCallId(seq), request),
            Event::TurnEnded(_) => self.close_batch(),
            Event::Noted(note) => self.news.push(note.clone()),
            Event::Nudged { text, .. } => {
                self.news.push(Note { text: text.clone(), instructions: None })
            }
            Event::FileSeen { path, fingerprint } => {
                drop(self.seen.insert(path.clone(), fingerprint.clone()))
            }
            Event::Repaired(repair) => self.repair(*repair),
            Event::Compacted(compaction) => self.compact(compaction),
            _ if event.restores().is_some() => {
                *self = Self { revision: self.revision + 1, ..Self::default() }
            }
            _ => {
                if let Some((call, result)) = event.call_result() {
                    self.take_result(call, &result);
                }
            }
        }
    }

    fn push(&mut self, entry: Entry) {
        self.entries.push(Arc::new(entry));
    }

    fn take_prompt(&mut self, input: TurnId, prompt: &Prompt) {
        self.deliver_news();
        self.current_inputs.push(input);
        for Attachment { text, image, seen, .. } in &prompt.attachments {
            self.seen.extend(seen.clone());
            self.push(Entry {
                role: Role::Attachment(input),
                text: text.clone(),
                images: Vec::from_iter(image.clone()),
            });
        }
        self.push(Entry::new(Role::User(input), &prompt.text));
    }

    fn take_call(&mut self, id: ToolCallId, request: &Arc<RequestedCall>) {
        // A call is always in the same record as its reply.
        if let Some(Entry { role: Role::Assistant { calls, .. }, .. }) =
            self.entries.last_mut().map(Arc::make_mut)
        {
            calls.push(request.clone());
            let role = Role::Result { provider_id: request.provider_id.clone(), is_error: true };
            self.batch.push((id, Entry::new(role, LOST_RESULT)));
            self.unanswered.push(id);
        }
    }

    fn take_result(&mut self, call: ToolCallId, result: &CallResult) {
        let Some((_, entry)) = self.batch.iter_mut().find(|(id, _)| *id == call) else { return };
        if let Role::Result { is_error, .. } = &mut entry.role {
            *is_error = result.status != CallStatus::Ok;
        }
        entry.text.clone_from(&result.text);
        entry.images.clone_from(&result.images);
        self.unanswered.retain(|id| *id != call);
        if self.unanswered.is_empty() {
            self.close_batch();
        }
    }

    fn close_batch(&mut self) {
        self.unanswered.clear();
        self.entries.extend(self.batch.drain(..).map(|(_, entry)| Arc::new(entry)));
    }

    fn deliver_news(&mut self) {
        self.close_batch();
        for Note { text, instructions } in std::mem::take(&mut self.news) {
            // Calls that ran side by side may each have found the same file.
            if instructions.as_ref().is_none_or(|path| !self.has_delivered(path)) {
                self.push(Entry::new(Role::Note { instructions }, text));
            }
        }
    }

    /// Providers tie reasoning to all that precedes it, so it cannot outlive a change to history.
    fn revise(&mut self) {
        self.revision += 1;
        for entry in &mut self.entries {
            if matches!(entry.role, Role::Assistant { native: Some(_), .. })
                && let Role::Assistant { native, .. } = &mut Arc::make_mut(entry).role
            {
                *native = None;
            }
        }
    }

    fn repair(&mut self, repair: Repair) {
        if let Some(before) = self.sacrifice.take().filter(|_| repair == Repair::Undo) {
            self.entries.splice(..before.replaced_by, before.entries);
            self.accepted = before.accepted;
        }
        self.revise();
        if matches!(repair, Repair::DropImages | Repair::Withhold) {
            for entry in
                self.entries.iter_mut().filter(|entry| !entry.images.is_empty()).map(Arc::make_mut)
            {
                entry.images.clear();
                entry.text.push_str(IMAGE_DROPPED);
            }
        }
        if repair == Repair::Withhold {
            let current = self.entries.iter().position(|entry| {
                matches!(entry.role, Role::User(id) | Role::Attachment(id) if self.current_inputs.contains(&id))
            });
            let suspects = self.entries.iter_mut().take(current.unwrap_or(0)).skip(self.accepted);
            for entry in suspects.map(Arc::make_mut) {
                entry.text = WITHHELD.into();
                if let Role::Assistant { calls, .. } = &mut entry.role {
                    calls.iter_mut().for_each(|call| Arc::make_mut(call).arguments = "{}".into());
                }
            }
        }
    }

    /// Whether it stays, in its place, when the history around it goes.
    pub(crate) fn is_pinned(&self, entry: &Entry) -> bool {
        match &entry.role {
            Role::User(input) | Role::Attachment(input) => self.current_inputs.contains(input),
            Role::Note { instructions } => instructions.is_some(),
            _ => false,
        }
    }

    fn compact(&mut self, compaction: &Compaction) {
        // In a salvaged log a batch may be open and the indexes may be off.
        self.close_batch();
        self.revise();
        for (index, text) in &compaction.offloaded {
            if let Some(entry) =
                self.entries.get_mut(*index).filter(|entry| entry.is_movable()).map(Arc::make_mut)
            {
                entry.text.clone_from(text);
                entry.images.clear();
            }
        }
        if compaction.method != Method::Offload {
            let mut cut = compaction.keep_from.min(self.entries.len());
            cut += self.entries[cut..]
                .iter()
                .take_while(|entry| matches!(entry.role, Role::Result { .. }))
                .count();
            let kept = self.entries.split_off(cut);
            let older = std::mem::take(&mut self.entries);
            self.push(Entry::new(Role::Summary, &compaction.summary));
            let pinned: Vec<_> = older.into_iter().filter(|entry| self.is_pinned(entry)).collect();
            self.accepted = match self.accepted.checked_sub(cut) {
                Some(accepted_and_kept) => 1 + pinned.len() + accepted_and_kept,
                None => 1,
            };
            self.entries.extend(pinned.into_iter().chain(kept));
        }
    }
}
