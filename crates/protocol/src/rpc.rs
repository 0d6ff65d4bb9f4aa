//! The JSON-RPC 2.0 envelope.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Event, SessionInfo};

/// The longest line that the server reads.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// `message` is written for a person: it names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: i32,
    pub message: String,
}

impl RpcError {
    pub const PARSE: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const UNKNOWN_METHOD: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL: i32 = -32603;
    /// No such session, turn, call, job, memory or rule.
    pub const NOT_FOUND: i32 = -32001;
    /// Another process owns the session.
    pub const OWNED: i32 = -32002;
    /// The session's state does not allow it: a full queue, a late answer, a running turn.
    pub const REFUSED: i32 = -32003;
    /// The configuration is wrong, or there is no provider or key.
    pub const CONFIG: i32 = -32004;
    /// The log is damaged, too new, or cannot be written.
    pub const STORAGE: i32 = -32005;

    pub fn new(code: i32, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }
}

/// What the server sends unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "method", content = "params")]
pub enum Notification {
    #[serde(rename = "event")]
    Event(Box<Event>),
    /// After `session.watch`: a session of this server appeared, or its status or title changed.
    #[serde(rename = "session.changed")]
    SessionChanged(SessionInfo),
    #[serde(rename = "session.deleted")]
    SessionDeleted { session_id: String },
}

/// The result of a method that has nothing to report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Done {}
