//! The record of one request.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::Value;

use crate::Dialect;
use crate::wire::{self, Entry, without};

const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: usize = 1000;

/// A request that the server received.
#[derive(Debug)]
pub struct Request {
    pub dialect: Dialect,
    /// Names are lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// The parsed body, or null if it is not JSON.
    pub json: Value,
    pub arrived: Instant,
    /// Which of the server's connections it came on, from 0.
    pub connection: usize,
    /// Why the server refused it, if it did. An overflow counts; a scripted status does not.
    pub rejected: Option<String>,
}

impl Request {
    /// The tool results in the history, oldest first.
    pub fn results(&self) -> Vec<String> {
        self.pick(|entry| if let Entry::Result { text, .. } = entry { Some(text) } else { None })
    }

    /// The name and arguments of each call in the history.
    pub fn calls(&self) -> Vec<(String, String)> {
        self.pick(|entry| match entry {
            Entry::Call { name, arguments, .. } => Some((name, arguments)),
            _ => None,
        })
    }

    /// What user and assistant said, oldest first.
    pub fn texts(&self) -> Vec<String> {
        self.said_by(&["user", "assistant"])
    }

    pub fn user_texts(&self) -> Vec<String> {
        self.said_by(&["user"])
    }

    pub fn system(&self) -> String {
        self.said_by(&["system", "developer"]).concat()
    }

    /// Whether the system prompt, a message or a result holds `needle`.
    pub fn mentions(&self, needle: &str) -> bool {
        self.entries().iter().any(|entry| match entry {
            Entry::Text { text, .. } | Entry::Result { text, .. } => text.contains(needle),
            _ => false,
        })
    }

    /// Each image as a `data:` URL.
    pub fn images(&self) -> Vec<String> {
        self.pick(|entry| if let Entry::Image(url) = entry { Some(url) } else { None })
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<String> {
        let name =
            |tool: &Value| wire::text(&tool.get("function").unwrap_or(tool)["name"]).to_owned();
        wire::list(&self.json["tools"]).iter().map(name).collect()
    }

    /// Whether it asks for a summary: it offers no tools, or forbids their use.
    pub fn is_summary(&self) -> bool {
        let choice = &self.json["tool_choice"];
        wire::list(&self.json["tools"]).is_empty() || choice == "none" || choice["type"] == "none"
    }

    /// The size that the server reports, and compares with its window: body bytes / 4, with a
    /// fixed price for each image.
    pub fn prompt_tokens(&self) -> u64 {
        let images = self.images();
        let text_bytes = self.body.len().saturating_sub(images.iter().map(String::len).sum());
        (text_bytes / BYTES_PER_TOKEN + images.len() * TOKENS_PER_IMAGE) as u64
    }

    /// Whether tools, system prompt and history are those of `earlier`, unchanged but for cache
    /// marks, with messages appended.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.prompt().starts_with(&earlier.prompt())
    }

    fn prompt(&self) -> Vec<String> {
        let history = self.json.get("messages").unwrap_or(&self.json["input"]);
        let fixed = ["tools", "system", "instructions"].map(|key| &self.json[key]);
        let parts = fixed.into_iter().chain(wire::list(history));
        parts.map(|part| without(part, "cache_control").to_string()).collect()
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        wire::of(self.dialect).entries(&self.json)
    }

    fn pick<T>(&self, choose: impl Fn(Entry) -> Option<T>) -> Vec<T> {
        self.entries().into_iter().filter_map(choose).collect()
    }

    fn said_by(&self, roles: &[&str]) -> Vec<String> {
        self.pick(|entry| match entry {
            Entry::Text { role, text } if roles.contains(&role.as_str()) => Some(text),
            _ => None,
        })
    }
}
