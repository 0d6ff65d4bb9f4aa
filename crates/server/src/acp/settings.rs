//! The mode, the model and the commands that an editor offers in its menus.

use agent_client_protocol_schema::v1 as acp;
use belay_protocol::*;

use super::session::Link;

pub(super) const MODE: &str = "mode";
const MODEL: &str = "model";

pub(super) const COMPACT: &str = "compact";
pub(super) const CONTINUE: &str = "continue";

fn label(mode: Mode) -> (&'static str, &'static str) {
    match mode {
        Mode::ReadOnly => ("Read only", "Reads and plans, and changes nothing"),
        Mode::Ask => ("Ask", "Asks before each edit and command"),
        Mode::Auto => {
            ("Auto", "Edits the workspace and runs commands in the sandbox; asks for the rest")
        }
        Mode::Bypass => ("Bypass", "Allows all that no rule stops"),
    }
}

/// The mode is offered twice, because some editors know only the older `modes`.
pub(super) async fn choices(
    link: &Link,
) -> Result<(acp::SessionModeState, Vec<acp::SessionConfigOption>), RpcError> {
    let state = link.state().await?;
    let modes = Mode::ALL
        .map(|mode| acp::SessionMode::new(mode.name(), label(mode).0).description(label(mode).1));
    let mode_values = Mode::ALL.map(|mode| {
        acp::SessionConfigSelectOption::new(mode.name(), label(mode).0).description(label(mode).1)
    });

    let known = link.client.call(ModelList { provider: Some(state.provider) }).await?.models;
    let mut models: Vec<_> = known.into_iter().map(|model| model.name).collect();
    if !models.contains(&state.model) {
        models.insert(0, state.model.clone());
    }
    let models: Vec<_> = models
        .into_iter()
        .map(|name| acp::SessionConfigSelectOption::new(name.clone(), name))
        .collect();

    let options = vec![
        acp::SessionConfigOption::select(MODE, "Mode", state.mode.name(), mode_values.to_vec())
            .category(acp::SessionConfigOptionCategory::Mode),
        acp::SessionConfigOption::select(MODEL, "Model", state.model, models)
            .category(acp::SessionConfigOptionCategory::Model),
    ];
    Ok((acp::SessionModeState::new(state.mode.name(), modes.into()), options))
}

pub(super) async fn set(link: &Link, option: &str, value: &str) -> Result<(), RpcError> {
    let invalid = |message: String| RpcError::new(RpcError::INVALID_PARAMS, message);
    let mut change =
        SessionConfigure { session_id: link.id.clone(), ..SessionConfigure::default() };
    match option {
        MODEL => change.model = Some(value.into()),
        MODE => {
            let unknown = || {
                invalid(format!(
                    "there is no mode `{value}`; use one of {}",
                    Mode::ALL.map(Mode::name).join(", ")
                ))
            };
            change.mode =
                Some(Mode::ALL.into_iter().find(|mode| mode.name() == value).ok_or_else(unknown)?);
        }
        _ => {
            return Err(invalid(format!(
                "there is no option `{option}`; use `{MODE}` or `{MODEL}`"
            )));
        }
    }
    link.client.call(change).await.map(drop)
}

pub(super) fn commands(skills: Vec<Skill>) -> acp::SessionUpdate {
    let hint = |hint: &str| {
        acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new(hint))
    };
    let mut commands = vec![
        acp::AvailableCommand::new(COMPACT, "Summarise the conversation to free up context")
            .input(hint("what to keep")),
        acp::AvailableCommand::new(CONTINUE, "Carry on a turn that was interrupted"),
    ];
    let skills =
        skills.into_iter().filter(|skill| ![COMPACT, CONTINUE].contains(&skill.name.as_str()));
    commands.extend(skills.map(|skill| {
        acp::AvailableCommand::new(skill.name, skill.description).input(hint("what to do"))
    }));
    acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands))
}
