//! `belay login` and `belay models`.

use std::io::IsTerminal;

use belay_config::Env;
use belay_protocol::*;
use belay_tui::format::tokens;

use crate::failure::{Failure, Result};
use crate::input::{ask, ask_secret, can_ask, read_all};
use crate::output::{columns, note, print_json, print_line, print_lines};
use crate::service::Service;

pub async fn login(service: &Service, provider: Option<String>, remove: bool) -> Result {
    let ProviderInfo { name: provider, key_env, .. } = choose(service, provider).await?;
    if remove {
        service.call(ProviderLogin { provider: provider.clone(), key: None }).await?;
        return print_line(format!("No key is stored for {provider} now.")).await;
    }
    let key = if std::io::stdin().is_terminal() {
        ask_secret(&format!("API key for {provider} (not shown): ")).await?
    } else {
        read_all("the key")?
    };
    if key.trim().is_empty() {
        return Err(Failure::usage("no key was given; type it at a terminal, or pipe it to stdin"));
    }
    service
        .call(ProviderLogin { provider: provider.clone(), key: Some(key.trim().into()) })
        .await?;
    print_line(format!("Stored the key for {provider}, readable only by you.")).await?;
    if let Some(variable) = key_env.filter(|name| Env::Process.get(name).is_some()) {
        note(format!("{variable} is set, and is used instead until you unset it.")).await;
    }
    let info = service.call(WorkspaceGet { workspace: service.workspace() }).await?;
    if info.provider.as_ref() != Some(&provider) {
        note(format!("To make it the provider in use: belay config set model.provider {provider}"))
            .await;
    } else if let Some(error) = info.model_error {
        note(error).await;
    }
    Ok(())
}

/// Checked before the key is asked for. A wrong name is not repeated, since it may be the key.
async fn choose(service: &Service, given: Option<String>) -> Result<ProviderInfo> {
    let mut providers = service.call(ProviderList {}).await?.providers;
    providers.retain(|it| it.name != "mock");
    let list = providers.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ");
    let chosen = match given {
        None if can_ask() => ask(&format!("Which provider? ({list}): ")).await,
        given => given,
    };
    let chosen = chosen.unwrap_or_default().trim().to_lowercase();
    providers.into_iter().find(|it| it.name == chosen).ok_or_else(|| {
        Failure::usage(format!("name a provider, as in `belay login PROVIDER`: {list}"))
    })
}

pub async fn models(service: &Service, provider: Option<String>, json: bool) -> Result {
    let models = service.call(ModelList { provider }).await?.models;
    if json {
        return print_json(&models).await;
    }
    if models.is_empty() {
        note("belay has no list for this provider. Any name that it serves works with --model.")
            .await;
        return Ok(());
    }
    let providers = service.call(ProviderList {}).await?.providers;
    let price = |usd: Option<f64>| usd.map_or_else(|| "unknown".into(), |usd| format!("{usd:.2}"));
    let row = |model: ModelInfo| {
        let is_default = providers
            .iter()
            .any(|it| it.name == model.provider && it.default_model.as_ref() == Some(&model.name));
        let name = if is_default { format!("{} (default)", model.name) } else { model.name };
        [
            model.provider,
            name,
            tokens(model.context_window),
            price(model.input_price),
            price(model.output_price),
        ]
    };
    let heading = ["PROVIDER", "MODEL", "CONTEXT", "$/M IN", "$/M OUT"].map(String::from);
    print_lines(columns([heading].into_iter().chain(models.into_iter().map(row)))).await
}
