//! Settings and permissions: init, config, trust and rules.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

use belay_protocol::*;
use serde_json::Value;

use crate::failure::{Failure, Result};
use crate::output::{columns, note, print_json, print_line, print_lines, warn};
use crate::service::Service;
use crate::words;

#[derive(clap::Subcommand)]
pub enum ConfigAction {
    /// Set a key in the user's config
    Set {
        /// Such as permissions.mode
        key: String,
        /// Plain text, or a TOML value such as 100, true or '["a", "b"]'
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Remove a key from the user's config
    Unset { key: String },
}

#[derive(clap::Subcommand)]
pub enum RulesAction {
    /// Remove a saved rule
    Remove {
        /// As `belay rules` lists it
        rule: String,
    },
}

pub async fn init() -> Result {
    let dirs = belay_config::Dirs::discover()?;
    let path = dirs.user_config();
    let unwritable = || Failure::cannot(format!("write {}", path.display()));
    DirBuilder::new().recursive(true).mode(0o700).create(&dirs.config).map_err(unwritable())?;
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            print_line(format!("{} is already there, and was left as it is.", path.display())).await
        }
        opened => {
            opened
                .and_then(|mut file| file.write_all(belay_config::TEMPLATE.as_bytes()))
                .map_err(unwritable())?;
            print_line(format!("Wrote {}\nNext, `belay login` stores an API key.", path.display()))
                .await
        }
    }
}

pub async fn config(service: &Service, action: Option<ConfigAction>, json: bool) -> Result {
    let changed = match action {
        None => None,
        Some(ConfigAction::Set { key, value }) => {
            service.call(SettingsSet { key: key.clone(), value: typed(&value) }).await?;
            Some(key)
        }
        Some(ConfigAction::Unset { key }) => {
            service.call(SettingsSet { key: key.clone(), value: Value::Null }).await?;
            Some(key)
        }
    };
    let Settings { mut settings, user_config, notices } =
        service.call(SettingsGet { workspace: Some(service.workspace()) }).await?;
    if let Some(key) = changed {
        note(format!("Updated {user_config}. In force here:")).await;
        settings
            .retain(|setting| setting.key == key || setting.key.starts_with(&format!("{key}.")));
    }
    warn(notices).await;
    if json {
        return print_json(&settings).await;
    }
    let row = |Setting { key, value, source }| {
        [key, if value.is_null() { "unset".into() } else { value.to_string() }, source]
    };
    print_lines(columns(settings.into_iter().map(row))).await
}

/// No setting is a date, so what looks like one is text.
fn typed(text: &str) -> Value {
    let parsed = text.parse::<toml::Value>().ok().filter(|value| !value.is_datetime());
    parsed.and_then(|value| serde_json::to_value(value).ok()).unwrap_or_else(|| text.into())
}

pub async fn trust(service: &Service, revoke: bool) -> Result {
    let info =
        service.call(WorkspaceTrust { workspace: service.workspace(), trusted: !revoke }).await?;
    // What was ignored for want of trust is no news to someone who has just revoked it.
    warn(info.notices.iter().filter(|_| !revoke)).await;
    let (path, grants) = (&info.path, words::trust_grants(&info));
    let text = if revoke {
        format!("{path} is not trusted. Its settings can only tighten yours.")
    } else if grants.is_empty() {
        format!("{path} has no settings that need trust. If it gets some, belay will ask.")
    } else {
        format!("Trusted {path}, until its settings change. This enables:{grants}")
    };
    print_line(text).await
}

pub async fn rules(service: &Service, action: Option<RulesAction>) -> Result {
    let workspace = service.workspace();
    if let Some(RulesAction::Remove { rule }) = action {
        service.call(RuleRemove { workspace, rule: rule.clone() }).await?;
        return print_line(format!("Removed {rule}")).await;
    }
    let rules = service.call(RuleList { workspace }).await?.rules;
    if rules.is_empty() {
        note("No rules are saved for this workspace. Answering \"always\" saves one.").await;
    }
    print_lines(rules).await
}
