//! The three wire formats. Each turns repaired messages into JSON, and events into a reply.

mod chat;
mod chat_stream;
mod messages;
mod messages_stream;
mod responses;
mod responses_stream;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use crate::failure::Failure;
use crate::settings::Target;
use crate::sse::Flow;
use crate::{ProviderKind, Reply, Stop, ToolSpec, Usage};

/// The most calls, blocks or items that one reply may have.
const MAX_PARTS: usize = 4096;

pub(crate) fn of(kind: ProviderKind) -> &'static dyn Wire {
    match kind {
        ProviderKind::OpenAi => &responses::Responses,
        ProviderKind::Anthropic => &messages::Messages,
        _ => &chat::Chat,
    }
}

pub(crate) trait Wire: Sync {
    /// What follows the base URL.
    fn path(&self) -> &'static str;
    fn opening(&self, target: &Target, system: Option<&str>, cache_key: &str) -> Opening;
    /// An object of the body's members that limit output and reasoning.
    fn limits(&self, target: &Target, max_output: Option<u64>) -> Value;
    fn tool(&self, tool: &ToolSpec) -> Value;
    fn accepts_id(&self, id: &str) -> bool;
    fn user(&self, content: Content) -> Value;
    /// There is text or a call. `native` is what this wire's decoder returned for this model.
    fn assistant(
        &self,
        target: &Target,
        text: &str,
        calls: Vec<Call>,
        native: Option<Value>,
    ) -> Vec<Value>;
    fn results(&self, outcomes: Vec<Outcome>) -> Vec<Value>;
    fn decoder(&self) -> Box<dyn Decoder>;
}

pub(crate) trait Decoder: Send {
    /// Takes one event's data. It only appends to the reply's text and thinking.
    fn event(&mut self, data: &str, reply: &mut Reply) -> Flow;
    /// Fails unless the reply is whole. Adds its calls, and returns its native form.
    fn finish(self: Box<Self>, reply: &mut Reply) -> Result<Option<Value>, Failure>;
}

/// The part of a body that stays the same for a whole conversation.
pub(crate) struct Opening {
    pub members: Value,
    pub history_key: &'static str,
    pub first_item: Option<Value>,
}

/// Text that is not blank, and pictures that the model takes.
#[derive(Clone)]
pub(crate) struct Content {
    pub text: String,
    pub pictures: Vec<Picture>,
}

impl Content {
    pub fn byte_len(&self) -> usize {
        self.text.len() + self.pictures.iter().map(|picture| picture.base64.len()).sum::<usize>()
    }

    /// A plain string, which every server takes, unless there are pictures.
    fn into_json(self, text_type: &str, picture: impl Fn(&Picture) -> Value) -> Value {
        if self.pictures.is_empty() {
            return self.text.into();
        }
        let text = serde_json::json!({"type": text_type, "text": self.text});
        std::iter::once(text).chain(self.pictures.iter().map(picture)).collect()
    }
}

#[derive(Clone)]
pub(crate) struct Picture {
    pub media_type: String,
    pub base64: String,
}

impl Picture {
    fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// A call with a unique, legal id and name. `arguments` is the text of the object `input`.
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub input: Value,
}

pub(crate) struct Outcome {
    pub call_id: String,
    pub content: Content,
    pub is_error: bool,
}

/// A string that is borrowed from the event unless it has escapes.
#[derive(Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

fn str_of<'a>(text: &'a Option<Str<'_>>) -> &'a str {
    text.as_ref().map_or("", |text| &text.0)
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(Failure::malformed)
}

fn text_at<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

/// Appends to the string member `key` of `object`, which is made if need be.
fn append(object: &mut serde_json::Map<String, Value>, key: &str, more: &str) {
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(more),
        _ => drop(object.insert(key.to_owned(), more.into())),
    }
}

fn check_room(parts: usize) -> Result<(), Failure> {
    if parts < MAX_PARTS {
        return Ok(());
    }
    Err(Failure::malformed(format_args!("more than {MAX_PARTS} calls or blocks")))
}

/// Whether the reply may stop in the middle of a call, so that none of its calls may run.
fn is_cut_short(stop: Stop) -> bool {
    matches!(stop, Stop::Length | Stop::Refusal)
}

fn is_plain_id(id: &str) -> bool {
    (1..=64).contains(&id.len())
        && id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}

/// The native parts of a reply, if they are objects with a part of type `call_type` for each call.
fn native_parts(native: Option<Value>, call_type: &str, calls: usize) -> Option<Vec<Value>> {
    let Value::Array(parts) = native? else { return None };
    let native_calls = parts.iter().filter(|part| part["type"] == call_type).count();
    (native_calls == calls && !parts.is_empty() && parts.iter().all(Value::is_object))
        .then_some(parts)
}

/// Reads OpenAI's usage object, whose input count includes the cached tokens.
fn openai_usage(usage: &Value, input: &str, output: &str) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let prompt = count(&usage[format!("{input}_tokens")]);
    let details = &usage[format!("{input}_tokens_details")];
    let cache_read = count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"]));
    let cache_write = count(&details["cache_write_tokens"]);
    // Gemini counts reasoning only in the total.
    let beyond_prompt = count(&usage["total_tokens"]).saturating_sub(prompt);
    Usage {
        input: prompt.saturating_sub(cache_read).saturating_sub(cache_write),
        cache_read,
        cache_write,
        output: count(&usage[format!("{output}_tokens")]).max(beyond_prompt),
    }
}
