//! History in a form that belongs to no provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// One entry of a conversation.
#[derive(Clone, Debug)]
pub enum Message {
    User {
        text: String,
        images: Vec<Image>,
    },
    /// An earlier [`Reply`](crate::Reply). With `native: None` it is sent without reasoning.
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
        native: Option<Native>,
    },
    /// Answers the first unanswered call of the last assistant message that has this id.
    ToolResult {
        call_id: String,
        text: String,
        images: Vec<Image>,
        is_error: bool,
    },
}

impl Message {
    /// A user message with no images.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }
}

/// An encoded picture: PNG, JPEG, GIF or WebP.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes, not base64.
    pub data: Vec<u8>,
}

/// A call that the model proposed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Never empty in a reply, but providers may repeat it.
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
}

/// What a provider wants back with a reply: its reasoning, signatures and item ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Native {
    /// The [`ProviderKind`](crate::ProviderKind)'s name.
    pub provider: String,
    pub model: String,
    pub json: Box<RawValue>,
}

/// A tool that the model is offered.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments object.
    pub parameters: Value,
}
