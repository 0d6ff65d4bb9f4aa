//! The one list of keys: how each is read and shown, and what an untrusted file may do with it.

use serde_json::{Value, json};

use crate::Config;
use crate::tighten::Tightens::{self, *};
use crate::value::{Base, FromValue, check_url, check_variable, script_path};

pub(crate) struct KeySpec {
    pub name: &'static str,
    pub tightens: Tightens,
    pub get: fn(&Config) -> Value,
    pub reset: fn(&mut Config),
    set: fn(&mut Config, &Value, &Base) -> Result<(), String>,
}

impl KeySpec {
    pub fn find(name: &str) -> Option<&'static Self> {
        KEYS.iter().find(|key| key.name == name)
    }

    /// Whether this key's value only makes sense for the current value of `other`.
    pub fn depends_on(&self, other: &str) -> bool {
        let is_general = matches!(self.name, "model.idle_timeout_ms" | "model.max_retries");
        self.name != other
            && match other {
                "model.provider" => self.name.starts_with("model.") && !is_general,
                "model.name" => self.name.ends_with("_price"),
                "web.search" => self.name.starts_with("web."),
                "telemetry.endpoint" => self.name == "telemetry.headers",
                _ => false,
            }
    }

    pub fn set(&self, config: &mut Config, value: &Value, base: &Base) -> Result<(), String> {
        match value.as_str().map(str::trim) {
            Some(text) if self.name == "model.base_url" && check_url(text).is_err() => {
                return (self.set)(config, &script_path(value, base)?, base);
            }
            Some(text) if self.name.ends_with("_url") || self.name.ends_with(".endpoint") => {
                check_url(text)?;
            }
            Some(text) if self.name.ends_with("_env") => check_variable(text)?,
            _ => {}
        }
        (self.set)(config, value, base)
    }
}

/// A provider has no serde form of its own.
macro_rules! show {
    (provider, $value:expr) => {
        json!($value.map(|provider| provider.name()))
    };
    ($field:ident, $value:expr) => {
        json!($value)
    };
}

macro_rules! keys {
    ($($section:ident { $($field:ident: $tightens:expr),* $(,)? })*) => {
        pub(crate) static KEYS: &[KeySpec] = &[$($(KeySpec {
            name: concat!(stringify!($section), ".", stringify!($field)),
            tightens: $tightens,
            get: |config| show!($field, config.$section.$field),
            reset: |config| config.$section.$field = Config::default().$section.$field,
            set: |config, value, base| {
                config.$section.$field.overlay(FromValue::from_value(value, base)?);
                Ok(())
            },
        },)*)*];
    };
}

const DECISIONS: &[&str] = &["allow", "ask", "deny"];

keys! {
    model {
        provider: Never,
        name: Never,
        base_url: Never,
        api_key_env: Never,
        context_window: Never,
        max_output_tokens: Never,
        effort: Never,
        idle_timeout_ms: Never,
        max_retries: Never,
        input_price: Never,
        cached_input_price: Never,
        cache_write_price: Never,
        output_price: Never,
    }
    session {
        max_steps: WhenLower,
        max_turn_time_ms: WhenShorter,
        max_batch_tool_calls: WhenLower,
        max_queued_inputs: WhenLower,
        max_cost_usd: WhenLower,
    }
    execution {
        max_output_bytes: WhenLower,
        default_timeout_ms: WhenShorter,
        max_concurrent_processes: WhenLower,
    }
    durable {
        root: Never,
        flush: Along(&["buffered", "synced"]),
        checkpoint_every_events: Never,
    }
    permissions {
        mode: Along(&["bypass", "auto", "ask", "read-only"]),
        read_workspace: Along(DECISIONS),
        edit_workspace: Along(DECISIONS),
        bash: Along(DECISIONS),
        allow: Never,
        ask: Always,
        deny: Always,
    }
    sandbox {
        backend: Along(&["off", "native"]),
        writable: Never,
        blocked_hosts: Always,
        image: Never,
        engine: Never,
        memory: Never,
        cpus: Never,
        pids: Never,
    }
    snapshots {
        enabled: Never,
        max_file_bytes: Never,
        max_total_bytes: Never,
        max_files: Never,
    }
    hooks {
        session_start: Never,
        prompt: Never,
        before_tool: Never,
        after_tool: Never,
        turn_end: Never,
    }
    web {
        search: Never,
        search_url: Never,
        search_api_key_env: Never,
    }
    telemetry {
        endpoint: Never,
        headers: Never,
        include_content: Never,
    }
}
