//! Opening, changing and closing the session that is shown.

use belay_protocol::{
    Detail, RpcError, SessionClose, SessionCreate, SessionFork, SessionGet, SessionInfo,
    SessionInspect, SessionList, SessionRename, SessionResolve, SessionResume, SessionSearch,
    SessionStatus, SessionSubscribe, SessionTimeline, SessionUnsubscribe, TurnAbandon,
    TurnContinue, Unfinished, UnfinishedKind, WorkspacePrompts,
};

use super::{Flow, Stop, Ui, changes, refused, setup};
use crate::Start;
use crate::app::Action;
use crate::dialog::{Choice, Field, Picker};
use crate::format::{ago, count};
use crate::view::{DIM, Row, WARN, span};

const LISTED_SESSIONS: u32 = 10_000;
const LISTED_FILES: usize = 20;

/// What the command line asked for. An error here ends the program.
pub async fn start(ui: &Ui) -> Result<(), RpcError> {
    let (start, prompt) = ui.with(|app| (app.launch.start.clone(), app.launch.prompt.take()));
    let begin = async {
        let _order = ui.order.lock().await;
        setup::enter_workspace(ui).await?;
        match start {
            Start::New => Ok(()),
            Start::Resume(id) => open(ui, &id).await,
            Start::Pick => open(ui, &pick(ui).await?).await,
        }
    };
    match begin.await {
        Err(Stop::Failed(error)) => return Err(error),
        result => ui.report(result),
    }
    let interrupted = prompt.is_none() && interrupted(ui);
    ui.with(|app| app.actions.extend(prompt.map(|text| Action::Submit { text, steer: false })));
    ui.report(load_history(ui).await);
    if interrupted {
        ui.report(recover(ui, "").await);
    }
    Ok(())
}

async fn load_history(ui: &Ui) -> Flow {
    let prompts = ui.call(WorkspacePrompts { workspace: ui.workspace() }).await?.prompts;
    ui.with(|app| app.composer.history.extend(prompts));
    Ok(())
}

/// The open session, or else a new one. The caller holds `order`.
pub async fn current(ui: &Ui) -> Flow<String> {
    if let Ok(session_id) = ui.session_id() {
        return Ok(session_id);
    }
    let launch = ui.with(|app| app.launch.clone());
    let (worktree, options) = (Some(launch.worktree), Some(launch.options));
    let created = ui.call(SessionCreate { workspace: launch.workspace, worktree, options }).await?;
    show(ui, &created.session_id).await?;
    Ok(created.session_id)
}

/// As `current`, for a caller that holds nothing.
pub async fn needed(ui: &Ui) -> Flow<String> {
    let _order = ui.order.lock().await;
    current(ui).await
}

async fn show(ui: &Ui, id: &str) -> Flow {
    let state = ui.call(SessionGet { session_id: id.into() }).await?;
    let seq = state.seq;
    let timeline =
        SessionTimeline { session_id: id.into(), before_seq: Some(seq + 1), limit: None };
    let page = ui.call(timeline).await?;
    if let Some(worktree) = &state.worktree {
        ui.say(&format!(
            "Working in {} on {}. /merge brings it back.",
            worktree.path, worktree.branch
        ));
    }
    if page.next_before_seq.is_some() {
        ui.say(&format!(
            "This is the end of a longer session. For all of it: belay sessions export {id}"
        ));
    }
    ui.with(|app| {
        page.items.into_iter().for_each(|item| app.transcript.add(item));
        app.set_session(Some(state));
    });
    let (after_seq, detail) = (Some(seq), Some(Detail::Full));
    let subscribe =
        SessionSubscribe { session_id: id.into(), after_seq, detail, state: Some(true) };
    ui.call(subscribe).await.map(drop)
}

/// The session that was open is closed only once the other is ours. The caller holds `order`.
async fn open(ui: &Ui, id: &str) -> Flow {
    let resolve = SessionResolve { session_id: id.into(), workspace: Some(ui.workspace()) };
    let session_id = ui.call(resolve).await?.session_id;
    if ui.session_id().is_ok_and(|open| open == session_id) {
        return Err(Stop::Nothing("That session is already open."));
    }
    let options = Some(ui.with(|app| app.launch.options.clone()));
    ui.call(SessionResume { session_id: session_id.clone(), options }).await?;
    close(ui).await?;
    let info = ui.call(SessionGet { session_id: session_id.clone() }).await?.info;
    ui.print(&format!("── {} ──", title(&info)), []);
    if info.workspace != ui.workspace() {
        ui.say(&format!("This session works in {}", info.workspace));
        ui.with(|app| app.launch.workspace = info.workspace);
        ui.report(setup::refresh(ui).await.map(drop));
    }
    show(ui, &session_id).await
}

pub async fn close(ui: &Ui) -> Flow {
    let Ok(session_id) = ui.session_id() else { return Ok(()) };
    let jobs = ui.with(|app| {
        let jobs =
            if app.launch.options.keep_jobs == Some(true) { 0 } else { app.running_jobs().count() };
        app.transcript.settle();
        app.transcript.details.clear();
        app.set_session(None);
        jobs
    });
    let stopped =
        if jobs > 0 { format!("Stopped {}. ", count(jobs, "job")) } else { String::new() };
    ui.say(&format!("{stopped}To come back: belay resume {session_id}"));
    ui.call(SessionUnsubscribe { session_id: session_id.clone() }).await?;
    ui.call(SessionClose { session_id }).await.map(drop)
}

pub fn idle(ui: &Ui) -> Flow {
    if ui.with(|app| app.busy()) {
        return Err(refused("A turn is running. Wait for it, or cancel it with Esc."));
    }
    Ok(())
}

pub async fn new(ui: &Ui, _: &str) -> Flow {
    idle(ui)?;
    let _order = ui.order.lock().await;
    close(ui).await?;
    ui.print("── New session ──", []);
    Ok(())
}

pub async fn resume(ui: &Ui, id: &str) -> Flow {
    idle(ui)?;
    let id = if id.is_empty() { pick(ui).await? } else { id.into() };
    switch(ui, &id).await
}

async fn switch(ui: &Ui, id: &str) -> Flow {
    let order = ui.order.lock().await;
    open(ui, id).await?;
    drop(order);
    if interrupted(ui) { recover(ui, "").await } else { Ok(()) }
}

pub fn title(info: &SessionInfo) -> &str {
    if info.title.is_empty() { "Untitled" } else { &info.title }
}

pub fn choice(info: &SessionInfo) -> Choice {
    let state = match info.status {
        SessionStatus::Idle => count(info.messages as usize, "message"),
        SessionStatus::Running => "running".into(),
        SessionStatus::NeedsApproval => "needs approval".into(),
        SessionStatus::NeedsRecovery => "interrupted".into(),
        SessionStatus::Damaged => "damaged".into(),
    };
    Choice::new(title(info), format!("{} · {state}", ago(info.updated_at)))
}

async fn pick(ui: &Ui) -> Flow<String> {
    let list =
        SessionList { workspace: Some(ui.workspace()), limit: Some(LISTED_SESSIONS), offset: None };
    let mut sessions = ui.call(list).await?.sessions;
    let open = ui.session_id().ok();
    sessions.retain(|info| Some(&info.session_id) != open.as_ref());
    let picker = Picker::new("Resume a session", sessions.iter().map(choice));
    let (chosen, typed) =
        ui.pick_with_query(picker.or_other("Search the text of all sessions…")).await?;
    if let Some(info) = sessions.get(chosen) {
        return Ok(info.session_id.clone());
    }
    let query =
        ui.ask(Field::new("Search all sessions", "words that were said").holding(&typed)).await?;
    let mut hits = ui.call(SessionSearch { query, limit: Some(100) }).await?.hits;
    if hits.is_empty() {
        return Err(Stop::Nothing("No session has those words."));
    }
    let choices = hits.iter().map(|hit| Choice::new(title(&hit.session), &hit.snippet));
    let chosen = ui.pick(Picker::new("Resume a session", choices).searchable()).await?;
    Ok(hits.swap_remove(chosen).session.session_id)
}

pub async fn fork(ui: &Ui, _: &str) -> Flow {
    idle(ui)?;
    let session_id = ui.session_id()?;
    let turns = changes::turns(ui).await?;
    let before = turns
        .iter()
        .map(|turn| Choice::new(format!("Before: {}", turn.prompt), ago(turn.started_at)));
    let choices = [Choice::new("From here", "files stay as they are")].into_iter().chain(before);
    let chosen = ui.pick(Picker::new("Fork the conversation", choices).searchable()).await?;
    let turn = chosen.checked_sub(1).map(|index| &turns[index]);
    let forked =
        ui.call(SessionFork { session_id, turn_id: turn.map(|turn| turn.turn_id) }).await?;
    switch(ui, &forked.session_id).await?;
    ui.say("This is the fork. The first session is unchanged.");
    ui.with(|app| turn.inspect(|turn| app.composer.restore(&turn.prompt)));
    Ok(())
}

pub async fn rename(ui: &Ui, title: &str) -> Flow {
    let session_id = ui.session_id()?;
    let title =
        if title.is_empty() { ui.ask(Field::new("Title", "")).await? } else { title.into() };
    ui.call(SessionRename { session_id, title: title.clone() }).await?;
    ui.say(&format!("Renamed to {title}"));
    Ok(())
}

fn interrupted(ui: &Ui) -> bool {
    let status = ui.with(|app| app.session.as_ref().map(|session| session.info.status));
    status == Some(SessionStatus::NeedsRecovery)
}

/// Shows what a crash left unknown, and asks what to do. Nothing runs until then.
pub async fn recover(ui: &Ui, _: &str) -> Flow {
    let session_id = ui.session_id()?;
    if !interrupted(ui) {
        return ui.call(TurnContinue { session_id }).await.map(drop);
    }
    let state = ui.call(SessionInspect { session_id: session_id.clone() }).await?;
    let open = state.unfinished.iter().filter(|entry| entry.kind != UnfinishedKind::TurnInFlight);
    let rows: Vec<Row> = open.flat_map(unfinished).map(Row::indented).collect();
    if !rows.is_empty() {
        ui.print("Unfinished", rows);
    }
    let choices = [
        Choice::new("Continue", "the model is told what is unknown"),
        Choice::new("Rewind", "take the turn back, after a preview"),
        Choice::new("Abandon", "close the turn; files stay as they are"),
    ];
    match ui
        .pick(Picker::new("What should happen to the interrupted turn?", choices).offered())
        .await?
    {
        0 => ui.call(TurnContinue { session_id }).await.map(drop),
        1 => changes::take_back(ui, state.turn_id).await,
        _ => ui.call(TurnAbandon { session_id }).await.map(drop),
    }
}

fn unfinished(entry: &Unfinished) -> Vec<Row> {
    let unknown = entry.kind == UnfinishedKind::OutcomeUnknown;
    let (mark, style) = if unknown { ("? ", WARN) } else { ("· ", DIM) };
    let mut files = entry.changed_files.iter().take(LISTED_FILES).cloned().collect::<Vec<_>>();
    let others = entry.changed_files.len() - files.len();
    files.extend((others > 0).then(|| count(others, "other")));
    let evidence = span(format!("changed since: {}", files.join(", ")), DIM);
    let evidence = (!files.is_empty()).then(|| Row::words(evidence).indented());
    std::iter::once(Row::from(entry.text.as_str()).marked(mark, style)).chain(evidence).collect()
}
