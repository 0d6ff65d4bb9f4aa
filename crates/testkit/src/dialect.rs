//! The providers that the server can play, and their errors.

use serde_json::{Value, json};

/// A provider's wire format and habits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Responses.
    OpenAi,
    /// Messages.
    Anthropic,
    DeepSeek,
    OpenRouter,
    Gemini,
    Ollama,
    /// Plain Chat Completions, with llama.cpp's overflow error.
    Compatible,
}

impl Dialect {
    pub const ALL: [Self; 7] = [
        Self::OpenAi,
        Self::Anthropic,
        Self::DeepSeek,
        Self::OpenRouter,
        Self::Gemini,
        Self::Ollama,
        Self::Compatible,
    ];

    /// One dialect for each wire format.
    pub const WIRES: [Self; 3] = [Self::OpenAi, Self::Anthropic, Self::Compatible];

    /// The provider's name in belay's config.
    pub fn provider(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::DeepSeek => "deepseek",
            Self::OpenRouter => "openrouter",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Compatible => "openai-compatible",
        }
    }

    pub(crate) fn path(self) -> String {
        let endpoint = match self {
            Self::OpenAi => "responses",
            Self::Anthropic => "messages",
            _ => "chat/completions",
        };
        format!("/{}/v1/{endpoint}", self.provider())
    }

    pub(crate) fn error(self, status: u16, message: &str) -> Value {
        let anthropic = self == Self::Anthropic;
        let kind = match status {
            401 => "authentication_error",
            402 => "billing_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. if anthropic => "api_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        match self {
            Self::Anthropic => {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            Self::Gemini => json!([{"error": {"code": status, "message": message}}]),
            Self::OpenRouter => json!({"error": {"code": status, "message": message}}),
            _ => json!({"error": {"type": kind, "code": null, "message": message}}),
        }
    }

    /// The body of a 400 if a prompt of `tokens` does not fit.
    pub(crate) fn overflow(self, tokens: u64, max_output: u64, window: u64) -> Option<Value> {
        let counts_output = matches!(self, Self::DeepSeek | Self::OpenRouter);
        let requested = tokens + if counts_output { max_output } else { 0 };
        if requested <= window {
            return None;
        }
        let message = match self {
            Self::OpenAi => "Your input exceeds the context window of this model.".to_owned(),
            Self::Anthropic => format!("prompt is too long: {tokens} tokens > {window} maximum"),
            Self::DeepSeek | Self::OpenRouter => format!(
                "This model's maximum context length is {window} tokens. However, you requested \
                 {requested} tokens ({tokens} in the messages, {max_output} in the completion)."
            ),
            Self::Gemini => format!(
                "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."
            ),
            Self::Ollama => format!(
                "prompt too long; exceeded max context length by {} tokens",
                tokens - window
            ),
            Self::Compatible => "the request exceeds the available context size".to_owned(),
        };
        let mut body = self.error(400, &message);
        match self {
            Self::OpenAi => body["error"]["code"] = "context_length_exceeded".into(),
            Self::OpenRouter => {
                body["error"]["metadata"] = json!({"error_type": "context_length_exceeded"})
            }
            Self::Compatible => {
                body["error"]["type"] = "exceed_context_size_error".into();
                body["error"]["n_prompt_tokens"] = tokens.into();
                body["error"]["n_ctx"] = window.into();
            }
            _ => {}
        }
        Some(body)
    }
}
