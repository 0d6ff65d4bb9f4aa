//! The user's choice of model, and what follows from it.

use std::time::Duration;

use reqwest::Url;

use crate::table::{self, ModelInfo};
use crate::wire::{self, Wire};
use crate::{ModelError, ProviderKind};

const UNKNOWN_WINDOW: u64 = 128_000;
const OLLAMA_WINDOW: u64 = 32_768;
const DEFAULT_MAX_OUTPUT: u64 = 32_000;

/// How to reach a model. `None` means the provider's or the model's default.
#[derive(Clone)]
pub struct Settings {
    pub provider: ProviderKind,
    pub model: Option<String>,
    /// For `mock`, the path of a script file.
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// `off`, or a level that the model knows, such as `low`, `medium`, `high` or `max`.
    pub effort: Option<String>,
    /// How long a server may stay silent. Zero waits for ever.
    pub idle_timeout: Duration,
    pub max_retries: u32,
}

impl Settings {
    pub const IDLE_TIMEOUT_MS: u64 = 300_000;
    pub const MAX_RETRIES: u32 = 7;

    /// The defaults of a provider, with no key.
    pub fn new(provider: ProviderKind) -> Self {
        Self {
            provider,
            model: None,
            base_url: None,
            api_key: None,
            context_window: None,
            max_output_tokens: None,
            effort: None,
            idle_timeout: Duration::from_millis(Self::IDLE_TIMEOUT_MS),
            max_retries: Self::MAX_RETRIES,
        }
    }

    /// The URL that requests are posted to.
    pub(crate) fn endpoint(&self) -> Result<Url, ModelError> {
        let kind = self.provider;
        let base = non_blank(&self.base_url).or(kind.default_base_url()).ok_or_else(|| {
            ModelError::settings(format!(
                "provider {kind} needs a server: pass --base-url or set model.base_url, such as \
                 http://127.0.0.1:8080/v1"
            ))
        })?;
        let parsed = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = parsed.ok_or_else(|| {
            ModelError::settings(
                "the base URL is not an http:// or https:// URL; write it like \
                 http://127.0.0.1:8080/v1",
            )
        })?;
        let suffix = wire::of(kind).path();
        let path = url.path().trim_end_matches('/');
        let path = path.strip_suffix(suffix).unwrap_or(path);
        // Anthropic's own convention is to leave the version out of a base URL.
        let unversioned =
            path.is_empty() || kind == ProviderKind::Anthropic && !path.ends_with("/v1");
        let path = format!("{path}{}{suffix}", if unversioned { "/v1" } else { "" });
        url.set_path(&path);
        Ok(url)
    }

    /// The key to send. A server of the user's own may need none.
    pub(crate) fn key(&self) -> Result<Option<&str>, ModelError> {
        let kind = self.provider;
        let hosted =
            non_blank(&self.base_url).is_none_or(|url| Some(url) == kind.default_base_url());
        match (non_blank(&self.api_key), kind.key_variable()) {
            (None, Some(variable)) if hosted => Err(ModelError::settings(format!(
                "provider {kind} needs an API key: set {variable} or run `belay login`"
            ))),
            (key, _) => Ok(key),
        }
    }
}

/// A model with every default filled in: all that shapes a request's body.
pub(crate) struct Target {
    pub kind: ProviderKind,
    pub model: String,
    pub info: Option<ModelInfo>,
    pub context_window: u64,
    /// `None` leaves the limit to the server.
    pub max_output: Option<u64>,
    pub effort: Option<String>,
}

impl Target {
    pub fn new(settings: &Settings) -> Result<Self, ModelError> {
        let kind = settings.provider;
        let model = non_blank(&settings.model).or(kind.default_model()).ok_or_else(|| {
            ModelError::settings(format!(
                "provider {kind} has no default model: pass --model or set model.name"
            ))
        })?;
        let info = table::lookup(kind, model);
        let assumed = if kind == ProviderKind::Ollama { OLLAMA_WINDOW } else { UNKNOWN_WINDOW };
        let context_window =
            settings.context_window.unwrap_or(info.map_or(assumed, |info| info.context_window));
        // Anthropic demands a limit, and DeepSeek's own is too low for a reasoning model.
        let needs_limit = matches!(kind, ProviderKind::Anthropic | ProviderKind::DeepSeek);
        let ceiling = info.map_or(u64::MAX, |info| info.max_output_tokens).min(context_window / 4);
        let default_output = needs_limit.then_some(DEFAULT_MAX_OUTPUT.min(ceiling));
        let effort =
            non_blank(&settings.effort).map(|level| if level == "off" { "none" } else { level });
        Ok(Self {
            kind,
            model: model.to_owned(),
            info,
            context_window,
            max_output: settings.max_output_tokens.filter(|&limit| limit > 0).or(default_output),
            effort: effort.map(str::to_owned),
        })
    }

    pub fn wire(&self) -> &'static dyn Wire {
        wire::of(self.kind)
    }

    /// Unknown models are assumed to see: if one cannot, its refusal says so.
    pub fn takes_images(&self) -> bool {
        self.info.is_none_or(|info| info.images)
    }

    pub fn reasoning_off(&self) -> bool {
        self.effort.as_deref() == Some("none")
    }
}

fn non_blank(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}
