//! Sending input, and answering what a turn asks.

use std::time::Instant;

use belay_protocol::{
    ApprovalGet, ApprovalRespond, Decision, Mode, PlanApprove, RpcError, SessionCompact,
    SessionShell, TurnCancel, TurnStart, TurnWithdraw, WorkspaceFiles,
};

use super::{Flow, Stop, Ui, commands, refused, session, setup};
use crate::app::Answer;
use crate::composer::Query;
use crate::dialog::{Choice, Field, Picker};

/// Text that could not be sent goes back to the composer.
pub async fn submit(ui: &Ui, text: String, steer: bool) -> Flow {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
    let name = word.strip_prefix('/').filter(|name| !name.contains(['/', '.']));
    if let Some(command) = name.and_then(commands::find) {
        return (command.run)(ui, rest.trim()).await;
    }
    let result = match (text.strip_prefix('!'), name) {
        (Some(command), _) => shell(ui, command.trim()).await,
        (None, Some(name)) => skill(ui, name, &text, steer).await,
        (None, None) => prompt(ui, &text, steer).await,
    };
    result.inspect_err(|_| ui.with(|app| app.composer.restore(&text)))
}

pub async fn prompt(ui: &Ui, text: &str, steer: bool) -> Flow {
    let send = async {
        let _order = ui.order.lock().await;
        let session_id = session::current(ui).await?;
        let steer = steer.then_some(true);
        ui.call(TurnStart { session_id, prompt: text.into(), images: None, steer }).await
    };
    ui.chore("Working", send).await.map(drop)
}

async fn skill(ui: &Ui, name: &str, text: &str, steer: bool) -> Flow {
    if !setup::refresh(ui).await?.skills.iter().any(|skill| skill.name == name) {
        return Err(refused(format!(
            "There is no command or skill /{name}. /help lists commands. To send it as text, start with a space."
        )));
    }
    prompt(ui, text, steer).await
}

async fn shell(ui: &Ui, command: &str) -> Flow {
    if command.is_empty() {
        return Err(Stop::Nothing("Type a command after the !"));
    }
    let session_id = session::needed(ui).await?;
    // The user is there to press Esc, so it has no time limit.
    let (command_line, timeout_ms) = (command.into(), Some(0));
    let run =
        ui.call(SessionShell { session_id, command: command_line, sandboxed: None, timeout_ms });
    ui.chore(&format!("Running {command}"), run).await.map(drop)
}

pub async fn compact(ui: &Ui, focus: &str) -> Flow {
    let focus = (!focus.is_empty()).then(|| focus.into());
    let compact = ui.call(SessionCompact { session_id: ui.session_id()?, focus });
    ui.chore("Compacting", compact).await.map(drop)
}

pub async fn cancel(ui: &Ui) -> Flow {
    let _order = ui.order.lock().await;
    ui.call(TurnCancel { session_id: ui.session_id()?, turn_id: None }).await.map(drop)
}

pub async fn withdraw(ui: &Ui, turn_id: u64, text: String) -> Flow {
    ui.call(TurnWithdraw { session_id: ui.session_id()?, turn_id }).await?;
    ui.with(|app| app.composer.restore(&text));
    Ok(())
}

pub async fn show_approval(ui: &Ui, approval_id: u64) -> Flow {
    match ui.call(ApprovalGet { session_id: ui.session_id()?, approval_id }).await {
        Ok(approval) => ui.with(|app| app.show_approval(approval, Instant::now())),
        // It was settled meanwhile.
        Err(Stop::Failed(RpcError { code: RpcError::NOT_FOUND | RpcError::REFUSED, .. })) => {}
        Err(stop) => return Err(stop),
    }
    Ok(())
}

/// If no answer gets through, the question comes back.
pub async fn respond(ui: &Ui, approval_id: u64, answer: Answer) -> Flow {
    let send = async {
        let (decision, feedback) = match answer {
            Answer::Decide(decision) => (decision, None),
            Answer::Explain => {
                let text = ui.ask(Field::new("What should it do instead?", "")).await?;
                (Decision::Deny, Some(text).filter(|text| !text.is_empty()))
            }
        };
        ui.call(ApprovalRespond { session_id: ui.session_id()?, approval_id, decision, feedback })
            .await
    };
    let result = send.await;
    if result.is_err() {
        show_approval(ui, approval_id).await?;
    }
    result.map(drop)
}

pub async fn plan(ui: &Ui, task: &str) -> Flow {
    let (mode, planning) = ui.with(|app| (app.mode(), app.planning.is_some()));
    if planning && task.is_empty() {
        return offer_plan(ui).await;
    }
    if !planning {
        setup::set_mode(ui, Mode::ReadOnly).await?;
        let afterwards = mode.filter(|mode| *mode != Mode::ReadOnly).unwrap_or(Mode::Ask);
        ui.with(|app| app.planning = Some(afterwards));
    }
    if task.is_empty() {
        return Err(Stop::Nothing(
            "Planning first: nothing is changed until you approve the plan.",
        ));
    }
    prompt(ui, task, false).await.inspect_err(|_| ui.with(|app| app.composer.restore(task)))
}

pub async fn offer_plan(ui: &Ui) -> Flow {
    let session_id = ui.session_id()?;
    let usual = ui.with(|app| app.planning).ok_or(Stop::Dismissed)?;
    let modes = [usual, if usual == Mode::Ask { Mode::Auto } else { Mode::Ask }];
    let carry_out =
        |mode: Mode| Choice::new(format!("Yes, in {} mode", mode.name()), setup::about(mode));
    let choices = modes.map(carry_out).into_iter().chain([Choice::new("No, keep planning", "")]);
    let chosen = ui.pick(Picker::new("Carry out this plan?", choices).offered()).await?;
    let mode = Some(*modes.get(chosen).ok_or(Stop::Dismissed)?);
    ui.call(PlanApprove { session_id, mode }).await?;
    ui.with(|app| (app.planning, app.launch.options.mode) = (None, mode));
    Ok(())
}

/// One call at a time, until the answer is for what is typed.
pub async fn complete_files(ui: &Ui) -> Flow {
    let mut answered = None;
    while let Some(Query::File(query)) = ui.with(|app| app.composer.query.clone())
        && answered.as_ref() != Some(&query)
    {
        let workspace = ui.with(|app| app.directory());
        let found =
            ui.call(WorkspaceFiles { workspace, query: query.clone(), limit: Some(30) }).await;
        let paths = found.inspect_err(|_| ui.with(|app| app.completing = false))?.paths;
        let choices = paths.into_iter().map(|label| Choice { label, detail: String::new() });
        ui.with(|app| app.composer.offer(Query::File(query.clone()), choices.collect()));
        answered = Some(query);
    }
    ui.with(|app| app.completing = false);
    Ok(())
}

pub async fn search_history(ui: &Ui) -> Flow {
    let history = ui.with(|app| app.composer.history.clone());
    if history.is_empty() {
        return Err(Stop::Nothing("There are no earlier prompts here."));
    }
    let choices = history.iter().map(|prompt| Choice::new(prompt.replace('\n', " "), ""));
    let chosen = ui.pick(Picker::new("Earlier prompts", choices).searchable()).await?;
    ui.with(|app| app.composer.set(&history[chosen]));
    Ok(())
}
