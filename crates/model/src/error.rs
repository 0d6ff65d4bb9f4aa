//! Why a request failed, for people and for the caller.

/// A request that failed for good, after any retries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ErrorKind,
    /// Names the cause and the remedy. Never holds the API key.
    pub message: String,
}

impl ModelError {
    pub(crate) fn settings(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Settings, message: message.into() }
    }
}

/// What the caller can do about a [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request is too large. `limit` is the real window in tokens, if the provider named it.
    ContextOverflow {
        limit: Option<u64>,
    },
    /// Earlier reasoning was refused: send the history again with every `native` removed.
    ReasoningRejected,
    /// An image was refused: send the history again without images.
    ImageRejected,
    /// Refused for another reason; the same request will be refused again.
    InvalidRequest,
    Auth,
    Billing,
    /// The provider, model, key or URL is missing or wrong.
    Settings,
    /// Unreachable, overloaded, rate-limited, cut off or stalled; it may work later.
    Unavailable,
}
