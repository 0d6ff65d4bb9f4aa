//! The providers that belay knows, and their defaults.

use std::fmt;
use std::str::FromStr;

use crate::ModelError;

/// A provider, which fixes the wire format and its dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProviderKind {
    OpenAi,
    Anthropic,
    DeepSeek,
    OpenRouter,
    Gemini,
    Ollama,
    OpenAiCompatible,
    Mock,
}

/// The largest picture that a provider takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLimits {
    /// Pixels along the longer side.
    pub max_side: u32,
    /// Size of the encoded file, before base64.
    pub max_bytes: usize,
}

impl ProviderKind {
    /// Every provider, in the order that [`detect`](Self::detect) tries them.
    pub const ALL: [Self; 8] = [
        Self::DeepSeek,
        Self::Anthropic,
        Self::OpenAi,
        Self::OpenRouter,
        Self::Gemini,
        Self::Ollama,
        Self::OpenAiCompatible,
        Self::Mock,
    ];

    /// The name used in config and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::DeepSeek => "deepseek",
            Self::OpenRouter => "openrouter",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::OpenAiCompatible => "openai-compatible",
            Self::Mock => "mock",
        }
    }

    /// `None` where only the user knows which models the server has.
    pub fn default_model(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("gpt-6.2-sol"),
            Self::Anthropic => Some("claude-sonnet-5-6"),
            Self::DeepSeek => Some("deepseek-flash"),
            Self::OpenRouter => Some("anthropic/claude-sonnet-5.6"),
            Self::Gemini => Some("gemini-flash-latest"),
            Self::Mock => Some("mock"),
            Self::Ollama | Self::OpenAiCompatible => None,
        }
    }

    pub fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com/v1"),
            Self::DeepSeek => Some("https://api.deepseek.com/v1"),
            Self::OpenRouter => Some("https://openrouter.ai/api/v1"),
            Self::Gemini => Some("https://generativelanguage.googleapis.com/v1beta/openai"),
            Self::Ollama => Some("http://127.0.0.1:11434/v1"),
            Self::OpenAiCompatible | Self::Mock => None,
        }
    }

    /// The environment variable that holds the key. `None` for providers that need no key.
    pub fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::DeepSeek => Some("DEEPSEEK_API_KEY"),
            Self::OpenRouter => Some("OPENROUTER_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Ollama | Self::OpenAiCompatible | Self::Mock => None,
        }
    }

    /// Every known key variable, for keeping them from child processes.
    pub fn key_variables() -> impl Iterator<Item = &'static str> {
        Self::ALL.into_iter().filter_map(Self::key_variable)
    }

    /// The first provider that needs a key and for which `has_key` holds. Never `mock`.
    pub fn detect(has_key: impl Fn(Self) -> bool) -> Result<Self, ModelError> {
        let found =
            Self::ALL.into_iter().find(|&kind| kind.key_variable().is_some() && has_key(kind));
        found.ok_or_else(|| {
            ModelError::settings(format!(
                "no model is set up. Set one of {}, or run `belay login`. For a local model, pass \
                 `--provider ollama --model NAME`, or `--provider openai-compatible --base-url URL \
                 --model NAME`. `belay demo` needs no model.",
                Self::key_variables().collect::<Vec<_>>().join(", ")
            ))
        })
    }

    pub fn image_limits(self) -> ImageLimits {
        // Five million bytes as base64 is Anthropic's limit, and the lowest that is published.
        let max_bytes = 3_750_000;
        match self {
            Self::OpenAi => ImageLimits { max_side: 2048, max_bytes },
            Self::Gemini => ImageLimits { max_side: 3072, max_bytes },
            _ => ImageLimits { max_side: 2000, max_bytes },
        }
    }

    /// What a user of this provider should be told once.
    pub fn warning(self) -> Option<&'static str> {
        (self == Self::Ollama).then_some(
            "Ollama's context is often only 4,096 tokens, and it drops older messages silently. \
             Start it with OLLAMA_CONTEXT_LENGTH=32768 or more, and set model.context_window to \
             the same number.",
        )
    }
}

impl fmt::Display for ProviderKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ProviderKind {
    type Err = ModelError;

    fn from_str(name: &str) -> Result<Self, ModelError> {
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            ModelError::settings(format!("unknown provider {name:?}; choose one of {known}"))
        })
    }
}
