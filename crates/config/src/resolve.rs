//! Chooses the provider, the model and the key.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use belay_model::{ProviderKind, Settings};
use belay_policy::env_pairs;
use url::{Host, Url};

use crate::credentials::{Credentials, KEY_FORM, is_key};
use crate::{Error, Loaded, ModelConfig, files};

#[derive(Clone, Debug, PartialEq)]
pub struct ResolvedModel {
    pub provider: ProviderKind,
    pub model: String,
    /// `None` for the provider's own address.
    pub base_url: Option<String>,
    pub key: Option<Key>,
}

#[derive(Clone, PartialEq)]
pub struct Key {
    pub value: String,
    pub source: KeySource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeySource {
    Variable(String),
    Login,
    EnvFile(PathBuf),
}

/// Every key that belay could use.
#[derive(Clone, Default, PartialEq)]
pub struct KnownKeys {
    /// To redact from output.
    pub values: Vec<String>,
    /// To hide from children.
    pub variables: Vec<String>,
}

impl ResolvedModel {
    /// The client's settings: this model, with the limits in `config`.
    pub fn settings(&self, config: &ModelConfig) -> Settings {
        Settings {
            provider: self.provider,
            model: Some(self.model.clone()),
            base_url: self.base_url.clone(),
            api_key: self.key.as_ref().map(|key| key.value.clone()),
            context_window: config.context_window,
            max_output_tokens: config.max_output_tokens,
            effort: config.effort.clone(),
            idle_timeout: Duration::from_millis(config.idle_timeout_ms),
            max_retries: config.max_retries,
        }
    }
}

/// With no provider configured, it follows the first key that is found. It is never `mock`.
pub fn resolve_model(loaded: &Loaded) -> Result<ResolvedModel, Error> {
    let config = &loaded.config.model;
    let provider = match config.provider {
        Some(provider) => provider,
        None => detect_provider(loaded)?,
    };
    let key = key_for(loaded, provider, config.api_key_env.as_deref())?;
    // A server at another address, such as a local one, may need no key.
    let is_hosted = config.base_url.is_none();
    let variable = config.api_key_env.as_deref().or(provider.key_variable().filter(|_| is_hosted));
    if let (None, Some(variable)) = (&key, variable)
        && provider != ProviderKind::Mock
    {
        let other_way = match config.api_key_env {
            Some(_) => "or remove `model.api_key_env`".to_owned(),
            None => format!("or run `belay login {provider}`"),
        };
        let hint = trust_hint(loaded);
        return Err(Error::NoModel(format!(
            "{provider} needs an API key: set {variable}, {other_way}.{hint}"
        )));
    }
    if provider == ProviderKind::OpenAiCompatible && config.base_url.is_none() {
        return Err(Error::NoModel(format!(
            "{provider} needs the server's address: pass --base-url, or set `model.base_url`."
        )));
    }
    let model = config.name.as_deref().or(provider.default_model()).ok_or_else(|| {
        let or_provider = match config.provider {
            Some(_) => "",
            None => " If the server stands in for a provider, name that with --provider instead.",
        };
        Error::NoModel(format!(
            "{provider} has no default model: pass --model, or set `model.name`.{or_provider}"
        ))
    })?;
    Ok(ResolvedModel { provider, model: model.to_owned(), base_url: config.base_url.clone(), key })
}

/// A provider's key: from the environment, `belay login`, or a trusted workspace's `.env`.
pub fn find_key(loaded: &Loaded, provider: ProviderKind) -> Result<Option<Key>, Error> {
    let config = &loaded.config.model;
    key_for(
        loaded,
        provider,
        config.api_key_env.as_deref().filter(|_| config.provider == Some(provider)),
    )
}

pub fn all_known_keys(loaded: &Loaded) -> KnownKeys {
    let search = loaded.config.web.search_api_key_env.as_deref();
    let variables: Vec<String> = key_variables(loaded)
        .chain(search)
        .chain(loaded.header_variables())
        .map(str::to_owned)
        .collect();
    let mut values: Vec<String> =
        variables.iter().filter_map(|name| loaded.env.get(name)).collect();
    if loaded.trust.is_trusted() {
        values.extend(env_file_keys(loaded).into_iter().map(|(_, value)| value));
    }
    // `resolve_model` reports a file that can't be read, and then none of its keys is in use.
    values.extend(Credentials::load(&loaded.dirs).unwrap_or_default().keys.into_values());
    KnownKeys { values, variables }
}

/// Adds a key in `.env` to what trust would enable.
pub(crate) fn offer_env_file(loaded: &mut Loaded) {
    let names: Vec<String> = env_file_keys(loaded).into_iter().map(|(name, _)| name).collect();
    if !names.is_empty() {
        let names = names.join(", ");
        loaded
            .trust
            .enables
            .push(format!("Use an API key from .env when no other is set: {names}"));
        loaded.trust.worth_asking |= !loaded.trust.is_trusted() && resolve_model(loaded).is_err();
    }
}

fn detect_provider(loaded: &Loaded) -> Result<ProviderKind, Error> {
    let config = &loaded.config.model;
    let hosted = ProviderKind::ALL.into_iter().filter(|kind| kind.key_variable().is_some());
    // A key that was merely found must not go to a stranger's server.
    if let Some(host) = config.base_url.as_deref().and_then(remote_host) {
        let owns = |kind: &ProviderKind| {
            kind.default_base_url().and_then(remote_host).is_some_and(|own| own == host)
        };
        match hosted.clone().find(owns) {
            Some(owner) => return Ok(owner),
            None if config.api_key_env.is_none() => return Ok(ProviderKind::OpenAiCompatible),
            None => {}
        }
    }
    let mut found = Vec::new();
    for provider in hosted {
        match &config.api_key_env {
            Some(variable) if provider.key_variable() == Some(variable) => return Ok(provider),
            Some(_) => {}
            None => {
                found.extend(key_for(loaded, provider, None)?.map(|key| (provider, key.source)))
            }
        }
    }
    let name = config.name.as_deref().unwrap_or_default();
    let best = found.into_iter().min_by_key(|(provider, source)| {
        (
            !serves(*provider, name),
            matches!(source, KeySource::EnvFile(_)),
            *source == KeySource::Login,
        )
    });
    match ProviderKind::detect(|provider| best.as_ref().is_some_and(|best| best.0 == provider)) {
        Ok(provider) => Ok(provider),
        Err(_) if config.base_url.is_some() => Ok(ProviderKind::OpenAiCompatible),
        Err(_) if config.api_key_env.is_some() => Err(Error::NoModel(
            "`model.api_key_env` is set, but not whose key it is: set `model.provider`.".to_owned(),
        )),
        Err(error) => Err(Error::NoModel(format!("{error}{}", trust_hint(loaded)))),
    }
}

/// The host of an address, unless it is this machine.
fn remote_host(address: &str) -> Option<Host> {
    let host = Url::parse(address).ok()?.host()?.to_owned();
    let is_local = match &host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    };
    (!is_local).then_some(host)
}

/// Whether a model's name belongs to the provider, to choose among several keys.
fn serves(provider: ProviderKind, model: &str) -> bool {
    let family = |name: &str| name.split('-').next().map(str::to_owned);
    match provider {
        _ if model.contains('/') => provider == ProviderKind::OpenRouter,
        _ => provider.default_model().is_some_and(|default| family(default) == family(model)),
    }
}

fn key_for(
    loaded: &Loaded,
    provider: ProviderKind,
    named: Option<&str>,
) -> Result<Option<Key>, Error> {
    let variable = named.or(provider.key_variable());
    let key = |value, source| Some(Key { value, source });
    let mut found =
        variable.and_then(|name| key(loaded.env.get(name)?, KeySource::Variable(name.to_owned())));
    // Naming another variable means that the provider's stored key is not meant for this server.
    if found.is_none() && variable == provider.key_variable() {
        let stored = Credentials::load(&loaded.dirs)?.keys.remove(&provider.to_string());
        found = stored.and_then(|value| key(value, KeySource::Login));
    }
    if found.is_none() && loaded.trust.is_trusted() {
        let pair =
            env_file_keys(loaded).into_iter().rfind(|(name, _)| Some(name.as_str()) == variable);
        found = pair
            .and_then(|(_, value)| key(value, KeySource::EnvFile(loaded.workspace.join(".env"))));
    }
    match found {
        Some(Key { value, source }) if !is_key(&value) => Err(Error::NoModel(format!(
            "the {provider} key from {source} can't be used: {KEY_FORM}."
        ))),
        found => Ok(found),
    }
}

fn key_variables(loaded: &Loaded) -> impl Iterator<Item = &str> {
    let known = ProviderKind::key_variables().map(|name| -> &str { name });
    let configured = loaded.config.model.api_key_env.as_deref();
    known.filter(move |name| Some(*name) != configured).chain(configured)
}

/// The provider keys in the workspace's `.env`. Nothing else in it is ever loaded.
fn env_file_keys(loaded: &Loaded) -> Vec<(String, String)> {
    // It is the project's file, not belay's: it may well be a directory, or unreadable.
    let bytes =
        files::read_bytes(&loaded.workspace.join(".env")).ok().flatten().unwrap_or_default();
    env_pairs(&String::from_utf8_lossy(&bytes))
        .filter(|(name, value)| {
            !value.trim().is_empty() && key_variables(loaded).any(|known| known == *name)
        })
        .map(|(name, value)| (name.to_owned(), value.trim().to_owned()))
        .collect()
}

fn trust_hint(loaded: &Loaded) -> &'static str {
    if loaded.trust.is_trusted() || env_file_keys(loaded).is_empty() {
        return "";
    }
    " This workspace's .env holds a key; run `belay trust` to use it."
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Key").field("source", &self.source).finish_non_exhaustive()
    }
}

impl fmt::Display for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(name),
            Self::Login => f.write_str("`belay login`"),
            Self::EnvFile(path) => write!(f, "{}", path.display()),
        }
    }
}
