//! Turns any run of neutral messages into items that every provider accepts.
//!
//! All repairs depend only on earlier messages, so appending never changes what was encoded.

use std::collections::HashSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use crate::settings::Target;
use crate::wire::{Call, Content, Outcome, Picture};
use crate::{Image, Message, Native, ToolCall};

/// Stands in for the user where a provider would refuse to go on without one.
const GO_ON: &str = "Continue.";
const NO_RESULT: &str = "No result was recorded for this call, so its outcome is unknown.";
const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct Encoder {
    /// Shared, so that a copy made to end a request is cheap.
    used_ids: Arc<HashSet<Box<str>>>,
    /// The last assistant message's calls, until all are answered: wires want results together.
    batch: Vec<OpenCall>,
    assistant_may_speak: bool,
    pub images: usize,
    pub image_bytes: usize,
}

#[derive(Clone)]
struct OpenCall {
    given_id: String,
    wire_id: String,
    result: Option<(Content, bool)>,
}

impl Encoder {
    /// The wire items that `message` completes.
    pub fn encode(&mut self, target: &Target, message: &Message) -> Vec<Value> {
        match message {
            Message::User { text, images } => self.user(target, text, images),
            Message::Assistant { text, calls, native } => {
                self.assistant(target, text, calls, native.as_ref())
            }
            Message::ToolResult { call_id, text, images, is_error } => {
                let open = |call: &OpenCall| call.result.is_none() && call.given_id == *call_id;
                let Some(position) = self.batch.iter().position(open) else {
                    return self.user(
                        target,
                        &format!("Result of an earlier call:\n{text}"),
                        images,
                    );
                };
                let content = self.content(target, text, images, "(no output)");
                self.batch[position].result = Some((content, *is_error));
                let complete = self.batch.iter().all(|call| call.result.is_some());
                if complete { self.close_batch(target) } else { Vec::new() }
            }
        }
    }

    /// The items needed before it is the assistant's turn.
    pub fn hand_over(&mut self, target: &Target) -> Vec<Value> {
        let items = self.close_batch(target);
        if self.assistant_may_speak { items } else { self.user(target, GO_ON, &[]) }
    }

    /// Bytes of results that wait for the rest of their batch.
    pub fn held_bytes(&self) -> usize {
        let contents = self.batch.iter().filter_map(|call| call.result.as_ref());
        contents.map(|(content, _)| content.byte_len()).sum()
    }

    fn user(&mut self, target: &Target, text: &str, images: &[Image]) -> Vec<Value> {
        let mut items = self.close_batch(target);
        items.push(target.wire().user(self.content(target, text, images, "(no text)")));
        self.assistant_may_speak = true;
        items
    }

    fn assistant(
        &mut self,
        target: &Target,
        text: &str,
        calls: &[ToolCall],
        native: Option<&Native>,
    ) -> Vec<Value> {
        let mut items = self.hand_over(target);
        let text = if text.trim().is_empty() { "" } else { text };
        if text.is_empty() && calls.is_empty() {
            return items;
        }
        let calls: Vec<Call> = calls.iter().map(|call| self.open(target, call)).collect();
        let native = native
            .filter(|native| native.provider == target.kind.name() && native.model == target.model)
            .and_then(|native| serde_json::from_str(native.json.get()).ok());
        items.extend(target.wire().assistant(target, text, calls, native));
        self.assistant_may_speak = false;
        items
    }

    fn open(&mut self, target: &Target, call: &ToolCall) -> Call {
        let used = Arc::make_mut(&mut self.used_ids);
        let mut id = call.id.clone();
        let mut serial = used.len();
        while !(target.wire().accepts_id(&id) && used.insert(id.as_str().into())) {
            id = format!("call_belay_{serial}");
            serial += 1;
        }
        self.batch.push(OpenCall { given_id: call.id.clone(), wire_id: id.clone(), result: None });
        let (arguments, input) = match serde_json::from_str::<Map<_, _>>(&call.arguments) {
            Ok(input) => (call.arguments.clone(), Value::Object(input)),
            Err(_) => {
                let input = json!({"invalid_arguments": call.arguments});
                (input.to_string(), input)
            }
        };
        Call { id, name: legal_name(&call.name), arguments, input }
    }

    fn close_batch(&mut self, target: &Target) -> Vec<Value> {
        if self.batch.is_empty() {
            return Vec::new();
        }
        self.assistant_may_speak = true;
        let outcomes = self.batch.drain(..).map(|call| {
            let unknown = || (Content { text: NO_RESULT.to_owned(), pictures: Vec::new() }, true);
            let (content, is_error) = call.result.unwrap_or_else(unknown);
            Outcome { call_id: call.wire_id, content, is_error }
        });
        target.wire().results(outcomes.collect())
    }

    fn content(
        &mut self,
        target: &Target,
        text: &str,
        images: &[Image],
        if_blank: &str,
    ) -> Content {
        let mut text = if text.trim().is_empty() { if_blank } else { text }.to_owned();
        let mut pictures = Vec::new();
        for image in images {
            if let Some(reason) = unsendable(target, image) {
                text.push_str(&format!("\n[An image was left out: {reason}.]"));
                continue;
            }
            let base64 = BASE64_STANDARD.encode(&image.data);
            self.images += 1;
            self.image_bytes += base64.len();
            pictures.push(Picture { media_type: image.media_type.clone(), base64 });
        }
        Content { text, pictures }
    }
}

fn unsendable(target: &Target, image: &Image) -> Option<&'static str> {
    if !target.takes_images() {
        Some("this model cannot see images")
    } else if image.data.is_empty() || !MEDIA_TYPES.contains(&image.media_type.as_str()) {
        Some("it is not a PNG, JPEG, GIF or WebP file")
    } else if image.data.len() > target.kind.image_limits().max_bytes {
        Some("it is too large")
    } else {
        None
    }
}

/// Models invent tool names that their own provider then refuses in a history.
fn legal_name(name: &str) -> String {
    if name.is_empty() {
        return "unnamed".to_owned();
    }
    let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    name.chars().take(MAX_NAME_CHARS).map(legal).collect()
}
