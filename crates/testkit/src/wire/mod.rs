//! Each wire format's reading of a request, its rules, and its events.

mod chat;
mod messages;
mod responses;

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use crate::{Dialect, Request, Step};

/// Why a provider would answer 400.
type Verdict = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($reason)+));
        }
    };
}
use require;

pub(crate) trait Wire {
    fn entries(&self, body: &Value) -> Vec<Entry>;
    /// The rules of this wire alone.
    fn check(&self, request: &Request) -> Verdict;
    fn events(&self, answer: &Answer<'_>) -> Events;
}

pub(crate) fn of(dialect: Dialect) -> &'static dyn Wire {
    match dialect {
        Dialect::OpenAi => &responses::Responses,
        Dialect::Anthropic => &messages::Messages,
        _ => &chat::Chat,
    }
}

/// One piece of a history, whatever its wire.
pub(crate) enum Entry {
    Text { role: String, text: String },
    Image(String),
    Call { id: String, name: String, arguments: String },
    Result { id: String, text: String },
}

pub(crate) fn check(request: &Request) -> Verdict {
    let body = &request.json;
    require!(!text(&body["model"]).is_empty(), "the body is not JSON, or names no model");
    require!(body["stream"] == true, "only streaming requests are supported");
    require!(body["tools"] != Value::Array(Vec::new()), "tools may not be empty");
    require!(body["tool_choice"].is_null() || !body["tools"].is_null(), "tool_choice needs tools");
    of(request.dialect).check(request)?;

    let mut seen = HashSet::new();
    let mut pending = Vec::new();
    let mut spoke = false;
    for entry in request.entries() {
        match entry {
            Entry::Call { id, name, arguments } => {
                require!(is_plain(&name), "invalid tool name {name:?}");
                require!(seen.insert(id.clone()), "duplicate call id {id}");
                let parsed = serde_json::from_str::<Value>(&arguments);
                require!(
                    parsed.is_ok_and(|json| json.is_object()),
                    "the arguments of {id} are not an object"
                );
                pending.push(id);
            }
            Entry::Result { id, .. } => {
                require!(pending.contains(&id), "tool result {id} has no matching call");
                pending.retain(|open| *open != id);
            }
            Entry::Text { role, .. } if role == "user" => {
                require!(
                    pending.is_empty(),
                    "a user message comes before the results of {pending:?}"
                );
                spoke = true;
            }
            Entry::Text { .. } | Entry::Image(_) => {}
        }
    }
    require!(pending.is_empty(), "tool calls {pending:?} have no result");
    require!(spoke, "there is no user message");
    Ok(())
}

/// A step, as the answer to one request.
pub(crate) struct Answer<'a> {
    pub request: &'a Request,
    /// Unique among the server's answers.
    pub serial: usize,
    pub step: &'a Step,
}

/// A call as it is streamed.
struct Streamed<'a> {
    id: String,
    name: &'a str,
    pieces: Vec<&'a str>,
}

impl Answer<'_> {
    fn calls(&self) -> Vec<Streamed<'_>> {
        let calls = &self.step.calls;
        let streamed = calls.iter().enumerate().map(|(index, call)| {
            let mut pieces = halves(&call.arguments).to_vec();
            if self.step.length_cut && index + 1 == calls.len() {
                pieces.pop();
            }
            let id = call.id.clone().unwrap_or_else(|| format!("call_{}_{index}", self.serial));
            Streamed { id, name: &call.name, pieces }
        });
        streamed.collect()
    }

    /// Tokens of the whole prompt, of its cached part, and of the output.
    fn usage(&self) -> (u64, u64, u64) {
        let prompt = self.step.prompt_tokens.unwrap_or_else(|| self.request.prompt_tokens());
        let output = self.step.deltas.len() + 10 * self.step.calls.len();
        (prompt, self.step.cached_tokens, output as u64)
    }
}

/// The events of a response.
#[derive(Default)]
pub(crate) struct Events {
    all: Vec<String>,
    /// Where the pieces of text and arguments are.
    pieces: Vec<usize>,
}

impl Events {
    pub fn whole(body: String) -> Self {
        Self { all: vec![body], pieces: Vec::new() }
    }

    /// Splits before the last piece, or after the only one.
    pub fn halves(&self) -> (&[String], &[String]) {
        self.all.split_at(match self.pieces[..] {
            [] => 1,
            [only] => only + 1,
            [.., last] => last,
        })
    }

    /// Adds an event, named after its `type` if it has one.
    fn push(&mut self, data: Value) {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n"));
        self.all.push(format!("{}data: {data}\n\n", name.unwrap_or_default()));
    }

    fn push_piece(&mut self, data: Value) {
        self.pieces.push(self.all.len());
        self.push(data);
    }
}

/// A signature that holds only for this provider, this model and `signed`.
fn sign(request: &Request, signed: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    (request.dialect, text(&request.json["model"]), signed).hash(&mut hasher);
    format!("sig{:016x}", hasher.finish())
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// The entries of `content`, a string or a list of parts: `wrap` of its text, then its images.
fn content_entries(content: &Value, wrap: impl FnOnce(String) -> Entry) -> Vec<Entry> {
    let parts = list(content);
    let joined = std::iter::once(text(content)).chain(parts.iter().map(|part| text(&part["text"])));
    std::iter::once(wrap(joined.collect())).chain(parts.iter().filter_map(image)).collect()
}

fn image(part: &Value) -> Option<Entry> {
    let (url, source) = (&part["image_url"], &part["source"]);
    Some(Entry::Image(match text(&part["type"]) {
        "image_url" => text(&url["url"]).to_owned(),
        "input_image" => text(url).to_owned(),
        "image" => format!("data:{};base64,{}", text(&source["media_type"]), text(&source["data"])),
        _ => return None,
    }))
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A copy with no member named `key` at any depth.
pub(crate) fn without(value: &Value, key: &str) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| without(item, key)).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(name, _)| *name != key);
            kept.map(|(name, member)| (name.clone(), without(member, key))).collect()
        }
        other => other.clone(),
    }
}
