//! The server itself: settings, providers, models and saved rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    ReadOnly,
    Ask,
    Auto,
    Bypass,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::ReadOnly, Self::Ask, Self::Auto, Self::Bypass];

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Ask => "ask",
            Self::Auto => "auto",
            Self::Bypass => "bypass",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Sandbox {
    /// What is in force: `native`, `landlock`, `seatbelt`, `container`, `off` or `unavailable`.
    pub name: String,
    pub description: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ServerInfo {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Capabilities {
    pub version: String,
    pub protocol_version: u32,
    pub methods: Vec<String>,
    pub max_message_bytes: u64,
    /// The server's current directory.
    pub directory: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SettingsGet {
    pub workspace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Setting {
    /// Such as `permissions.mode`.
    pub key: String,
    /// Null when unset. Headers and a server's variables are hidden, and `${VAR}` is not filled in.
    pub value: serde_json::Value,
    /// `default`, a flag, or a file.
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Settings {
    pub settings: Vec<Setting>,
    /// The file that `settings.set` writes.
    pub user_config: String,
    pub notices: Vec<String>,
}

/// Writes the user's config; null unsets. It takes effect in sessions that are opened afterwards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SettingsSet {
    pub key: String,
    pub value: serde_json::Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ProviderList {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ProviderInfo {
    pub name: String,
    pub default_model: Option<String>,
    /// The variable that holds its key. None when it needs no key.
    pub key_env: Option<String>,
    pub has_key: bool,
    pub needs_base_url: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Providers {
    pub providers: Vec<ProviderInfo>,
}

/// Stores a key, private to the user and apart from the settings. Null removes it. No method returns one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ProviderLogin {
    pub provider: String,
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ModelList {
    pub provider: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ModelInfo {
    pub provider: String,
    pub name: String,
    pub context_window: u64,
    /// USD per million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Models {
    pub models: Vec<ModelInfo>,
}

/// The rules that "always" saved for a workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct RuleList {
    pub workspace: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Rules {
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct RuleRemove {
    pub workspace: String,
    pub rule: String,
}
