//! The server itself: settings, providers, models and saved rules.

use std::path::Path;

use belay_config::SavedRules;
use belay_model::ProviderKind;
use belay_protocol::*;

use super::Handle;
use super::workspace::surroundings;
use crate::connection::Connection;
use crate::error::{Failure, Result};

fn provider_named(name: &str) -> Result<ProviderKind> {
    name.parse().map_err(Failure::invalid)
}

impl Handle for ServerInfo {
    async fn handle(self, client: &Connection) -> Result<Capabilities> {
        Ok(Capabilities {
            version: env!("CARGO_PKG_VERSION").into(),
            protocol_version: PROTOCOL_VERSION,
            methods: METHODS.iter().map(ToString::to_string).collect(),
            max_message_bytes: MAX_MESSAGE_BYTES as u64,
            directory: client.engine().directory.to_string_lossy().into(),
        })
    }
}

impl Handle for SettingsGet {
    async fn handle(self, client: &Connection) -> Result<Settings> {
        let loaded =
            surroundings(client.engine(), self.workspace.as_deref().unwrap_or("."))?.loaded;
        let settings = loaded.settings().into_iter().map(|it| Setting {
            key: it.key,
            value: it.value,
            source: it.source.to_string(),
        });
        let user_config = loaded.dirs.user_config().to_string_lossy().into();
        Ok(Settings { settings: settings.collect(), user_config, notices: loaded.notices.clone() })
    }
}

impl Handle for SettingsSet {
    async fn handle(self, client: &Connection) -> Result<Done> {
        let dirs = &client.engine().home.dirs;
        match self.value {
            serde_json::Value::Null => belay_config::unset_user_value(dirs, &self.key)?,
            value => belay_config::set_user_value(dirs, &self.key, &value)?,
        }
        Ok(Done {})
    }
}

impl Handle for ProviderList {
    async fn handle(self, client: &Connection) -> Result<Providers> {
        let loaded = surroundings(client.engine(), ".")?.loaded;
        let real = ProviderKind::ALL.into_iter().filter(|kind| *kind != ProviderKind::Mock);
        let providers = real.map(|kind| {
            Ok(ProviderInfo {
                name: kind.name().into(),
                default_model: kind.default_model().map(Into::into),
                key_env: kind.key_variable().map(Into::into),
                has_key: belay_config::find_key(&loaded, kind)?.is_some(),
                needs_base_url: kind.default_base_url().is_none(),
            })
        });
        Ok(Providers { providers: providers.collect::<Result<_>>()? })
    }
}

impl Handle for ProviderLogin {
    async fn handle(self, client: &Connection) -> Result<Done> {
        let (dirs, provider) = (&client.engine().home.dirs, provider_named(&self.provider)?);
        match self.key {
            Some(key) => belay_config::store_key(dirs, provider, &key)?,
            None => drop(belay_config::remove_key(dirs, provider)?),
        }
        Ok(Done {})
    }
}

impl Handle for ModelList {
    async fn handle(self, _: &Connection) -> Result<Models> {
        let only = self.provider.as_deref().map(provider_named).transpose()?;
        let providers =
            ProviderKind::ALL.into_iter().filter(|kind| only.is_none_or(|only| only == *kind));
        let models = providers.flat_map(|kind| {
            belay_model::list(kind).map(move |model| ModelInfo {
                provider: kind.name().into(),
                name: model.name.into(),
                context_window: model.context_window,
                input_price: model.prices.map(|prices| prices.base.input),
                output_price: model.prices.map(|prices| prices.base.output),
            })
        });
        Ok(Models { models: models.collect() })
    }
}

impl Connection {
    fn saved_rules(&self, workspace: &str) -> Result<SavedRules> {
        Ok(SavedRules::load(
            &self.engine().home.dirs,
            &self.engine().folder(Path::new(workspace))?,
        )?)
    }
}

impl Handle for RuleList {
    async fn handle(self, client: &Connection) -> Result<Rules> {
        Ok(Rules {
            rules: client
                .saved_rules(&self.workspace)?
                .list()
                .iter()
                .map(ToString::to_string)
                .collect(),
        })
    }
}

impl Handle for RuleRemove {
    async fn handle(self, client: &Connection) -> Result<Done> {
        let removed = client
            .saved_rules(&self.workspace)?
            .remove(&self.rule.parse().map_err(Failure::invalid)?)?;
        removed.then_some(Done {}).ok_or_else(|| {
            Failure::not_found(format!("`{}` is not a saved rule of this workspace", self.rule))
        })
    }
}
