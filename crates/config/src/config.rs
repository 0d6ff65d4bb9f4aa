//! The settings, after layering. A zero duration means "off"; a zero count means "refuse at once".

use std::collections::BTreeMap;
use std::path::PathBuf;

use belay_model::{ProviderKind, Settings};
use belay_policy::{Decision, HostPattern, Mode, Rule};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub model: ModelConfig,
    pub session: SessionConfig,
    pub execution: ExecutionConfig,
    pub durable: DurableConfig,
    pub permissions: PermissionsConfig,
    pub sandbox: SandboxConfig,
    pub snapshots: SnapshotsConfig,
    pub mcp: BTreeMap<String, McpServer>,
    pub hooks: HooksConfig,
    pub web: WebConfig,
    pub telemetry: TelemetryConfig,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelConfig {
    pub provider: Option<ProviderKind>,
    pub name: Option<String>,
    /// For `mock`, the absolute path of a script.
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub effort: Option<String>,
    pub idle_timeout_ms: u64,
    pub max_retries: u32,
    /// In US dollars per million tokens, like the other prices.
    pub input_price: Option<f64>,
    pub cached_input_price: Option<f64>,
    pub cache_write_price: Option<f64>,
    pub output_price: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SessionConfig {
    pub max_steps: u32,
    pub max_turn_time_ms: u64,
    pub max_batch_tool_calls: u32,
    pub max_queued_inputs: u32,
    pub max_cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExecutionConfig {
    /// How much of one command's output is kept.
    pub max_output_bytes: u64,
    pub default_timeout_ms: u64,
    pub max_concurrent_processes: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DurableConfig {
    /// See [`Loaded::sessions_dir`](crate::Loaded::sessions_dir).
    pub root: Option<PathBuf>,
    pub flush: Flush,
    pub checkpoint_every_events: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flush {
    Synced,
    Buffered,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PermissionsConfig {
    /// Unset means [`Mode::default_for`] the sandbox in force.
    pub mode: Option<Mode>,
    pub read_workspace: Option<Decision>,
    pub edit_workspace: Option<Decision>,
    pub bash: Option<Decision>,
    /// Without the rules saved by "always": those are in [`SavedRules`](crate::SavedRules).
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SandboxConfig {
    pub backend: Backend,
    /// Absolute, with `~` expanded. Links are not resolved, and the paths may not exist.
    pub writable: Vec<PathBuf>,
    pub blocked_hosts: Vec<HostPattern>,
    pub image: Option<String>,
    /// `docker`, `podman`, or a path to either.
    pub engine: Option<String>,
    pub memory: Option<Bytes>,
    pub cpus: Option<u32>,
    pub pids: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    #[default]
    Native,
    Container,
    Off,
}

/// A size, written as a number of bytes or as text such as `"512m"` or `"4 GiB"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bytes(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub struct SnapshotsConfig {
    pub enabled: bool,
    pub max_file_bytes: u64,
    pub max_total_bytes: u64,
    pub max_files: u64,
}

/// `${VAR}` is already expanded. A server that names an unset variable is left out, with a notice.
#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    pub transport: McpTransport,
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum McpTransport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String> },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HooksConfig {
    pub session_start: Vec<Hook>,
    pub prompt: Vec<Hook>,
    pub before_tool: Vec<Hook>,
    pub after_tool: Vec<Hook>,
    pub turn_end: Vec<Hook>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hook {
    /// A shell command line.
    pub command: String,
    /// The names of the tools that it runs for. Empty means all.
    pub tools: Vec<String>,
    pub timeout_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WebConfig {
    pub search: Option<SearchService>,
    /// Always set for SearXNG.
    pub search_url: Option<String>,
    /// `BRAVE_API_KEY` unless set, for Brave.
    pub search_api_key_env: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchService {
    Searxng,
    Brave,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TelemetryConfig {
    /// Telemetry is off without one.
    pub endpoint: Option<String>,
    /// `${VAR}` is already expanded.
    pub headers: BTreeMap<String, String>,
    pub include_content: bool,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            provider: None,
            name: None,
            base_url: None,
            api_key_env: None,
            context_window: None,
            max_output_tokens: None,
            effort: None,
            idle_timeout_ms: Settings::IDLE_TIMEOUT_MS,
            max_retries: Settings::MAX_RETRIES,
            input_price: None,
            cached_input_price: None,
            cache_write_price: None,
            output_price: None,
        }
    }
}

impl Default for SessionConfig {
    fn default() -> Self {
        Self {
            max_steps: 1000,
            max_turn_time_ms: 0,
            max_batch_tool_calls: 64,
            max_queued_inputs: 32,
            max_cost_usd: None,
        }
    }
}

impl Default for ExecutionConfig {
    fn default() -> Self {
        Self {
            max_output_bytes: 8 << 20,
            default_timeout_ms: 300_000,
            max_concurrent_processes: 32,
        }
    }
}

impl Default for DurableConfig {
    fn default() -> Self {
        Self { root: None, flush: Flush::Synced, checkpoint_every_events: 1000 }
    }
}

impl Default for SnapshotsConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            max_file_bytes: 16 << 20,
            max_total_bytes: 1 << 30,
            max_files: 200_000,
        }
    }
}

impl Backend {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Container => "container",
            Self::Off => "off",
        }
    }
}

impl std::str::FromStr for Backend {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found =
            [Self::Native, Self::Container, Self::Off].into_iter().find(|b| b.as_str() == text);
        found.ok_or_else(|| format!("`{text}` is not a sandbox; use native, container or off"))
    }
}
