//! What comes back from a model.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Message, Native, ToolCall};

/// News of a request under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    Text(&'a str),
    Thinking(&'a str),
    /// The attempt failed, and all text and thinking reported so far is void. `attempt` counts
    /// retries from 1.
    Retry {
        attempt: u32,
        wait: Duration,
        reason: &'a str,
    },
}

/// A response that arrived whole.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    /// For showing only: what goes back to the provider is in `native`.
    pub thinking: String,
    /// Not empty exactly when `stop` is [`Stop::ToolUse`].
    pub calls: Vec<ToolCall>,
    /// `None` when text and calls are all that the provider needs back.
    pub native: Option<Native>,
    /// All zero if the server reported none.
    pub usage: Usage,
    pub reported_cost_usd: Option<f64>,
    pub stop: Stop,
}

impl From<Reply> for Message {
    fn from(reply: Reply) -> Self {
        Self::Assistant { text: reply.text, calls: reply.calls, native: reply.native }
    }
}

/// Why the model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    EndTurn,
    ToolUse,
    /// The output token limit cut the reply.
    Length,
    /// The provider paused the turn; push the reply and ask again.
    Pause,
    /// The model or a content filter declined.
    Refusal,
}

/// Token counts of one request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// All output, reasoning included.
    pub output: u64,
}

impl Usage {
    /// The size of the whole prompt.
    pub fn prompt_tokens(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}
