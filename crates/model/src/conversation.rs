//! A history kept as the bytes that will be sent.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::history::Encoder;
use crate::mock::Position;
use crate::settings::Target;
use crate::{Message, Provider, ProviderKind, ToolSpec};

/// History is sealed into shared blocks of about this size; a request copies only the rest.
const BLOCK_BYTES: usize = 32 * 1024;
const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: usize = 1600;

/// An append-only history for one provider and model. The same messages give the same bytes.
pub struct Conversation {
    target: Arc<Target>,
    /// The body up to the opening bracket of the history.
    head: Bytes,
    /// The `tools` member with a comma before it, or nothing.
    tools: Bytes,
    sealed: Vec<Bytes>,
    end: End,
    mock: Position,
}

/// The part of a conversation that appending changes.
#[derive(Clone, Default)]
struct End {
    encoder: Encoder,
    unsealed: Vec<u8>,
    has_items: bool,
}

/// A request ready to send. It shares its bytes with the conversation.
#[derive(Clone)]
pub struct Request {
    /// The body, but for the members that may change between attempts and the closing brace.
    parts: Vec<Bytes>,
    pub(crate) no_tools: bool,
    pub(crate) max_output: Option<u64>,
    pub(crate) estimated_tokens: u64,
    pub(crate) mock: Position,
}

impl Conversation {
    /// `cache_key` names the session to the provider's prompt cache.
    pub fn new(provider: &Provider, system: &str, tools: &[ToolSpec], cache_key: &str) -> Self {
        let target = provider.target();
        let wire = target.wire();
        let cache_key: String = cache_key.chars().take(64).collect();
        let system = Some(system).filter(|system| !system.trim().is_empty());
        let opening = wire.opening(&target, system, &cache_key);
        let model = Value::from(target.model.as_str());
        let members = members(&opening.members);
        let head =
            format!(r#"{{"model":{model},"stream":true{members},"{}":["#, opening.history_key);
        let tools = match tools {
            [] => String::new(),
            _ => format!(
                r#","tools":{}"#,
                Value::from_iter(tools.iter().map(|tool| wire.tool(tool)))
            ),
        };
        let mut end = End::default();
        end.write(opening.first_item);
        let (sealed, mock) = Default::default();
        Self { target, head: head.into(), tools: tools.into(), sealed, end, mock }
    }

    /// Serializes `message`, once.
    pub fn push(&mut self, message: &Message) {
        let items = self.end.encoder.encode(&self.target, message);
        self.end.write(items);
        if self.target.kind == ProviderKind::Mock {
            self.mock.advance(message);
        }
        if self.end.unsealed.len() >= BLOCK_BYTES {
            self.sealed.push(std::mem::take(&mut self.end.unsealed).into_boxed_slice().into());
        }
    }

    /// The size of a request's body, to within a few dozen bytes.
    pub fn byte_len(&self) -> usize {
        let sealed: usize = self.sealed.iter().map(Bytes::len).sum();
        let end = self.end.unsealed.len() + self.end.encoder.held_bytes();
        self.head.len() + self.tools.len() + sealed + end
    }

    /// A guess at the prompt's tokens that, unlike [`byte_len`](Self::byte_len), is not swollen
    /// by images.
    pub fn estimated_tokens(&self) -> u64 {
        let Encoder { images, image_bytes, .. } = self.end.encoder;
        ((self.byte_len() - image_bytes) / BYTES_PER_TOKEN + images * TOKENS_PER_IMAGE) as u64
    }

    /// The request for the assistant's next message. `max_output` lowers the output limit.
    pub fn request(&self, max_output: Option<u64>) -> Request {
        let target = &*self.target;
        let mut end = self.end.clone();
        let closing = end.encoder.hand_over(target);
        end.write(closing);
        end.unsealed.push(b']');

        let mut parts = vec![self.head.clone()];
        parts.extend(self.sealed.iter().cloned());
        parts.extend([end.unsealed.into(), self.tools.clone()]);
        Request {
            parts,
            no_tools: self.tools.is_empty(),
            max_output: max_output.into_iter().chain(target.max_output).min(),
            estimated_tokens: self.estimated_tokens(),
            mock: self.mock.clone(),
        }
    }
}

impl End {
    fn write(&mut self, items: impl IntoIterator<Item = Value>) {
        for item in items {
            if std::mem::replace(&mut self.has_items, true) {
                self.unsealed.push(b',');
            }
            serde_json::to_writer(&mut self.unsealed, &item).expect("a JSON value serializes");
        }
    }
}

impl Request {
    pub(crate) fn body(&self, target: &Target) -> Vec<Bytes> {
        let limits = members(&target.wire().limits(target, self.max_output));
        self.parts.iter().cloned().chain([Bytes::from(limits + "}")]).collect()
    }
}

/// The members of an object, each with a comma before it.
fn members(object: &Value) -> String {
    let members = object.as_object().into_iter().flat_map(Map::iter);
    members.map(|(key, value)| format!(r#","{key}":{value}"#)).collect()
}
