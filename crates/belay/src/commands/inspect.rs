//! `belay inspect` and `belay recover`.

use belay_protocol::*;
use belay_tui::format::{ago, count, tokens};
use belay_tui::text::harmless_line;
use serde::Serialize;

use super::sessions::status_name;
use crate::failure::Result;
use crate::output::{columns, print_json, print_lines};
use crate::service::Service;
use crate::words::{self, headline};

const PROMPT_CHARS: usize = 60;

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    state: SessionState,
    turns: Vec<TurnRecord>,
    context: ContextBreakdown,
}

pub async fn inspect(service: &Service, id: String, json: bool) -> Result {
    let session_id = service.resolve(id).await?;
    let report = Report {
        state: service.call(SessionInspect { session_id: session_id.clone() }).await?,
        turns: service.call(TurnList { session_id: session_id.clone() }).await?.turns,
        context: service.call(SessionContext { session_id }).await?,
    };
    if json {
        return print_json(&report).await;
    }
    let Report { state, turns, context } = &report;
    let mut lines = overview(state);
    section(&mut lines, "Turns", columns(turns.iter().map(turn_row)));
    section(
        &mut lines,
        "Plan",
        words::plan(&state.plan).map(|line| line.trim_start().into()).collect(),
    );
    let filled = words::percent(context.tokens, context.window);
    let heading = format!(
        "Context: {} of {} tokens ({filled}%)",
        tokens(context.tokens),
        tokens(context.window)
    );
    let parts = context.parts.iter().map(|part| [part.name.clone(), tokens(part.tokens)]);
    section(&mut lines, &heading, columns(parts));
    section(&mut lines, "Jobs", columns(state.jobs.iter().map(job_row)));
    unfinished(service, &mut lines, state);
    print_lines(lines).await
}

pub async fn recover(service: &Service, id: String) -> Result {
    let session_id = service.resolve(id).await?;
    let Recovered { actions: mut lines, state } =
        service.call(SessionRecover { session_id }).await?;
    if lines.is_empty() {
        lines.push("There was nothing to record or repair.".into());
    }
    unfinished(service, &mut lines, &state);
    print_lines(lines).await
}

fn overview(state: &SessionState) -> Vec<String> {
    let info = &state.info;
    let open = if state.owner == Owner::AnotherProcess { ", open in another process" } else { "" };
    let status =
        format!("{}{open}, last active {}", status_name(info.status), ago(info.updated_at));
    let messages = count(info.messages as usize, "message");
    let worktree =
        state.worktree.as_ref().map(|it| format!("{}, on branch {}", it.path, it.branch));
    let rows = [
        ("Session", Some(info.session_id.clone())),
        ("Title", Some(info.title.clone()).filter(|title| !title.is_empty())),
        ("Sub-agent of", info.parent_id.clone()),
        ("Workspace", Some(info.workspace.clone())),
        ("Worktree", worktree),
        ("Status", Some(status)),
        ("Model", Some(format!("{} from {}", state.model, state.provider))),
        ("Mode", Some(format!("{}, sandbox {}", state.mode.name(), state.sandbox.name))),
        ("Usage", Some(format!("{messages} · {}", words::usage(&state.usage)))),
    ];
    columns(rows.into_iter().filter_map(|(name, value)| Some([name.into(), value?])))
}

fn turn_row(turn: &TurnRecord) -> [String; 4] {
    let status = match turn.status {
        Some(TurnStatus::Completed) => "completed",
        Some(TurnStatus::Failed) => "failed",
        Some(TurnStatus::Cancelled) => "cancelled",
        Some(TurnStatus::Paused) | None => "open",
    };
    let files = if turn.changed_files { ", changed files" } else { "" };
    let rewound = if turn.rewound { ", rewound" } else { "" };
    let status = format!("{status}{files}{rewound}");
    [
        turn.turn_id.to_string(),
        status,
        words::usage(&turn.usage),
        headline(&turn.prompt, PROMPT_CHARS),
    ]
}

fn job_row(job: &Job) -> [String; 3] {
    let state = job.ended.clone().unwrap_or_else(|| "no end recorded".into());
    [job.job_id.to_string(), state, headline(&job.title, PROMPT_CHARS)]
}

/// What is unfinished, and the commands that deal with it.
fn unfinished(service: &Service, lines: &mut Vec<String>, state: &SessionState) {
    if state.unfinished.is_empty() {
        lines.push("\nNothing is unfinished.".into());
        return;
    }
    let mut items = Vec::new();
    for item in &state.unfinished {
        items.push(format!("- {}", harmless_line(&item.text)));
        let files = item.changed_files.iter();
        items.extend(
            files.map(|path| format!("    changed since it started: {}", harmless_line(path))),
        );
    }
    section(lines, "Unfinished", items);

    let (id, unowned) = (&state.info.session_id, state.owner == Owner::Nobody);
    let (in_turn, queued) = (state.turn_id.is_some(), !state.queued.is_empty());
    let remedies = [
        (!state.approvals.is_empty(), "approve", "answer the request"),
        (unowned && (in_turn || queued), "run --session", "carry on"),
        (unowned && in_turn, "abandon-turn", "close the turn, and run nothing"),
        (!unowned && in_turn, "cancel", "stop the turn"),
    ];
    let apt = remedies.into_iter().filter(|(applies, ..)| *applies);
    section(
        lines,
        "Next",
        columns(apt.map(|(_, command, effect)| {
            [service.command(&format!("{command} {id}")), effect.into()]
        })),
    );
}

fn section(lines: &mut Vec<String>, heading: &str, body: Vec<String>) {
    if !body.is_empty() {
        lines.push(format!("\n{heading}"));
        lines.extend(body.iter().map(|line| format!("  {line}")));
    }
}
