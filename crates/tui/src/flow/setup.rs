//! Trust, the provider and its key, the model and the mode.

use belay_protocol::{
    Level, Mode, ModelInfo, ModelList, ProviderInfo, ProviderList, ProviderLogin, SessionConfigure,
    SettingsGet, SettingsSet, Trust, WorkspaceGet, WorkspaceInfo, WorkspaceTrust,
};

use super::{Flow, Stop, Ui, refused};
use crate::dialog::{Choice, Field, Picker};
use crate::format::tokens;
use crate::view::{DIM, Row};

pub async fn refresh(ui: &Ui) -> Flow<WorkspaceInfo> {
    let info = ui.call(WorkspaceGet { workspace: ui.workspace() }).await?;
    ui.with(|app| (app.launch.workspace, app.workspace) = (info.path.clone(), Some(info.clone())));
    Ok(info)
}

/// Asks what a first run has to ask. Closing a question skips it.
pub async fn enter_workspace(ui: &Ui) -> Flow {
    let mut info = refresh(ui).await?;
    if info.trust == Trust::Untrusted {
        ui.report(ask_trust(ui, &info).await);
        info = refresh(ui).await?;
    }
    info.notices.iter().for_each(|notice| ui.notice(Level::Warning, notice));
    let from_flags = ui.with(|app| app.launch.options.provider.is_some());
    if let Some(error) = info.model_error.filter(|_| !from_flags) {
        if info.provider.is_some() {
            ui.notice(Level::Warning, &error);
        }
        ui.report(login(ui, "").await);
    }
    Ok(())
}

async fn ask_trust(ui: &Ui, info: &WorkspaceInfo) -> Flow {
    let grants =
        info.trust_grants.iter().map(|grant| Row::from(grant.as_str()).marked("  • ", DIM));
    ui.print("This folder has settings that take effect only if you trust it", grants);
    let options = [
        ("Not now", "work here without them", false),
        ("Trust it", "asked again if they change", true),
    ];
    if ui.choose("Trust this folder?", &options).await? {
        ui.call(WorkspaceTrust { workspace: info.path.clone(), trusted: true }).await?;
    }
    Ok(())
}

async fn providers(ui: &Ui) -> Flow<Vec<ProviderInfo>> {
    let mut providers = ui.call(ProviderList {}).await?.providers;
    providers.retain(|provider| provider.name != "mock");
    Ok(providers)
}

/// Nothing is saved until every question has its answer.
pub async fn login(ui: &Ui, _: &str) -> Flow {
    let providers = providers(ui).await?;
    let settings = ui.call(SettingsGet { workspace: None }).await?;
    let saved = |key: &str| {
        let setting = settings.settings.iter().find(|setting| setting.key == key);
        setting.and_then(|setting| setting.value.as_str())
    };
    let current =
        providers.iter().position(|info| Some(info.name.as_str()) == saved("model.provider"));
    let picker = Picker::new("Choose a provider", providers.iter().map(provider_choice));
    let chosen = ui.pick(picker.searchable().starting_at(current)).await?;
    let provider = &providers[chosen];
    // The settings of another provider must not carry over: its address would get this one's key.
    let kept = |key: &str| saved(key).filter(|_| current == Some(chosen)).map(str::to_owned);

    let mut base_url = kept("model.base_url");
    if provider.needs_base_url {
        let field = Field::new("The server's address", "http://localhost:8080/v1");
        base_url = Some(required(ui, field, base_url).await?);
    }
    let key = ask_key(ui, provider).await?;
    let mut model = kept("model.name");
    if provider.default_model.is_none() {
        model = Some(required(ui, Field::new("The model's name", ""), model).await?);
    }

    if key.is_some() {
        ui.call(ProviderLogin { provider: provider.name.clone(), key }).await?;
    }
    let values = [
        ("model.base_url", base_url),
        ("model.api_key_env", kept("model.api_key_env")),
        ("model.name", model),
        ("model.provider", Some(provider.name.clone())),
    ];
    for (key, value) in values.into_iter().filter(|(key, value)| saved(key) != value.as_deref()) {
        ui.call(SettingsSet { key: key.into(), value: value.into() }).await?;
    }
    let open = ui.with(|app| {
        let options = &mut app.launch.options;
        (options.provider, options.model, options.base_url) = (None, None, None);
        app.session.is_some()
    });
    let when = if open { " New sessions use it; /model changes this one." } else { "" };
    ui.say(&format!("Saved {} in {}.{when}", provider.name, settings.user_config));
    refresh(ui).await?.model_error.map_or(Ok(()), |error| Err(refused(error)))
}

fn provider_choice(provider: &ProviderInfo) -> Choice {
    let key = match (&provider.key_env, provider.has_key) {
        _ if provider.needs_base_url => "any server, by its address",
        (None, _) => "needs no key",
        (Some(_), true) => "key found",
        (Some(_), false) => "needs a key",
    };
    let model = provider.default_model.iter().map(|model| format!(" · {model}"));
    Choice::new(&provider.name, model.fold(key.to_owned(), |detail, model| detail + &model))
}

async fn required(ui: &Ui, field: Field, known: Option<String>) -> Flow<String> {
    let answer = ui.ask(field.holding(&known.unwrap_or_default())).await?;
    if answer.is_empty() {
        return Err(Stop::Nothing(
            "That needs an answer, so nothing was saved. /login starts again.",
        ));
    }
    Ok(answer)
}

async fn ask_key(ui: &Ui, provider: &ProviderInfo) -> Flow<Option<String>> {
    let placeholder = match &provider.key_env {
        _ if provider.has_key => "leave empty to keep the one that was found".into(),
        _ if provider.needs_base_url => "leave empty if it needs none".into(),
        Some(variable) => format!("paste it, or leave empty and set {variable}"),
        None => return Ok(None),
    };
    let title = format!("API key for {} (stored privately, apart from settings)", provider.name);
    let key = ui.ask(Field::new(title, placeholder).secret()).await?;
    Ok(Some(key).filter(|key| !key.is_empty()))
}

pub async fn model(ui: &Ui, name: &str) -> Flow {
    let (provider, current) = ui.with(|app| {
        let (provider, model) = app.model();
        (provider.map(str::to_owned), model.map(str::to_owned))
    });
    let providers = providers(ui).await?;
    let usable = |name: &str| {
        Some(name) == provider.as_deref()
            || providers.iter().any(|info| info.name == name && info.has_key)
    };
    let mut models = ui.call(ModelList { provider: None }).await?.models;
    models.retain(|model| usable(&model.provider));
    models.sort_by_key(|model| Some(&model.provider) != provider.as_ref());
    let named = |name: &str| models.iter().position(|model| model.name == name);

    let (chosen, typed) = if name.is_empty() {
        let choices = models.iter().map(model_choice);
        let picker = Picker::new("Choose a model (/login adds providers)", choices);
        let picker = picker.starting_at(current.as_deref().and_then(named));
        ui.pick_with_query(picker.or_other("Another model…")).await?
    } else {
        (named(name).unwrap_or(models.len()), name.into())
    };
    let (new_provider, model) = match models.get(chosen) {
        Some(info) => (Some(info.provider.clone()), info.name.clone()),
        None if name.is_empty() => {
            (None, required(ui, Field::new("The model's name", ""), Some(typed)).await?)
        }
        None => (None, typed),
    };
    let (provider, model) =
        (new_provider.filter(|new| Some(new) != provider.as_ref()), Some(model));
    configure(ui, SessionConfigure { provider, model, ..SessionConfigure::default() }).await
}

fn model_choice(model: &ModelInfo) -> Choice {
    let mut detail = format!("{} · {}", model.provider, tokens(model.context_window));
    let prices = model.input_price.zip(model.output_price);
    detail.extend(prices.map(|(input, output)| format!(" · ${input} in, ${output} out")));
    Choice::new(&model.name, detail)
}

/// Changes the open session, and those that this run opens later.
async fn configure(ui: &Ui, change: SessionConfigure) -> Flow {
    let _order = ui.order.lock().await;
    if let Ok(session_id) = ui.session_id() {
        ui.call(SessionConfigure { session_id, ..change.clone() }).await?;
    }
    ui.with(|app| {
        let options = &mut app.launch.options;
        if change.provider.is_some() {
            (options.provider, options.base_url) = (change.provider, None);
        }
        options.model = change.model.or(options.model.take());
        options.mode = change.mode.or(options.mode);
    });
    Ok(())
}

pub fn about(mode: Mode) -> &'static str {
    match mode {
        Mode::ReadOnly => "looks, and changes nothing",
        Mode::Ask => "asks before edits and commands",
        Mode::Auto => "works in the sandbox; asks if risky",
        Mode::Bypass => "never asks",
    }
}

pub async fn mode(ui: &Ui, name: &str) -> Flow {
    let chosen = if name.is_empty() {
        let current = ui.with(|app| Mode::ALL.iter().position(|mode| Some(*mode) == app.mode()));
        let choices = Mode::ALL.map(|mode| Choice::new(mode.name(), about(mode)));
        Mode::ALL[ui.pick(Picker::new("Choose a mode", choices).starting_at(current)).await?]
    } else {
        let unknown =
            || refused(format!("There is no mode {name}. Use read-only, ask, auto or bypass."));
        Mode::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(unknown)?
    };
    set_mode(ui, chosen).await
}

/// Never `bypass`: that takes more than a stray key.
pub async fn next_mode(ui: &Ui) -> Flow {
    let next = match ui.with(|app| app.mode()) {
        Some(Mode::Auto | Mode::Bypass) => Mode::Ask,
        Some(Mode::Ask) | None => Mode::ReadOnly,
        Some(Mode::ReadOnly) => Mode::Auto,
    };
    set_mode(ui, next).await
}

pub async fn set_mode(ui: &Ui, mode: Mode) -> Flow {
    configure(ui, SessionConfigure { mode: Some(mode), ..SessionConfigure::default() }).await?;
    ui.with(|app| app.planning = None);
    Ok(())
}
