//! Where a session stands.

use std::collections::BTreeMap;
use std::sync::Arc;

use belay_protocol::*;
use belay_runtime::{Engine, Standing, blocking, first_line};
use belay_session::{self as log, CallStatus, Control, Progress};
use belay_store::Row;

use super::{approval, plan, queued, usage};
use crate::error::Result;

/// What a crash left of the calls that were running.
type Findings = BTreeMap<log::ToolCallId, log::CallResult>;

/// Of a session that is not open here, it is replayed off the server's thread.
pub(crate) async fn current_control(engine: &Engine, id: &str) -> Result<Arc<Control>> {
    if let Some(control) = engine.open_control(id) {
        return Ok(control);
    }
    let (engine, id) = (engine.clone(), id.to_owned());
    Ok(blocking(move || engine.control(&id)).await?)
}

pub(crate) async fn current_state(engine: &Engine, id: &str) -> Result<SessionState> {
    let control = current_control(engine, id).await?;
    Ok(state(engine, id, &control, &Findings::new()))
}

pub(crate) fn state(
    engine: &Engine,
    id: &str,
    control: &Control,
    findings: &Findings,
) -> SessionState {
    let owner = match engine.open_control(id) {
        Some(_) => Owner::ThisServer,
        None if engine.is_owned(id) => Owner::AnotherProcess,
        None => Owner::Nobody,
    };
    let (owned, origin, setup) = (owner != Owner::Nobody, &control.origin, &control.setup);
    // A question from something that was running died with its process.
    let answerable = control.approvals.iter().filter(|open| owned || open.call.is_some());
    SessionState {
        info: SessionInfo {
            session_id: id.into(),
            title: control.title.clone(),
            workspace: origin
                .worktree
                .as_ref()
                .map_or(&origin.workspace, |worktree| &worktree.source)
                .clone(),
            parent_id: origin.parent.as_ref().map(|parent| parent.session.clone()),
            status: status(Standing::of(control), owned),
            messages: control.messages,
            cost_usd: control.usage.usd,
            created_at: control.created_at,
            updated_at: control.updated_at,
        },
        seq: control.seq,
        owner,
        provider: setup.provider.clone(),
        model: setup.model.clone(),
        mode: mode_named(&setup.mode),
        sandbox: Sandbox {
            name: setup.sandbox.clone(),
            description: setup.sandbox_description.clone(),
        },
        turn_id: control.turn.as_ref().map(|turn| turn.id.0),
        approvals: answerable.map(|open| approval(open.id, open.call, &open.question)).collect(),
        queued: control.queue.iter().map(queued).collect(),
        unfinished: unfinished(control, owned, findings),
        plan: plan(&control.plan),
        jobs: control.jobs.iter().map(|record| job(record, owned)).collect(),
        usage: usage(&control.usage),
        context_tokens: control.meter.tokens(),
        context_window: control.window(),
        worktree: origin.worktree.as_ref().map(|worktree| Worktree {
            path: origin.workspace.clone(),
            branch: worktree.branch.clone(),
        }),
    }
}

pub(crate) fn mode_named(name: &str) -> Mode {
    Mode::ALL.into_iter().find(|mode| mode.name() == name).unwrap_or(Mode::Ask)
}

pub(crate) fn listed(row: Row) -> SessionInfo {
    let status = if row.damage.is_some() {
        SessionStatus::Damaged
    } else {
        status(Standing::of_summary(&row.summary), row.owned)
    };
    let summary = row.summary;
    SessionInfo {
        session_id: summary.id,
        title: summary.title,
        workspace: summary.workspace.to_string_lossy().into(),
        parent_id: summary.parent,
        status,
        messages: summary.messages.into(),
        cost_usd: summary.cost_usd,
        created_at: summary.created_at,
        updated_at: summary.updated_at,
    }
}

fn status(standing: Standing, owned: bool) -> SessionStatus {
    match standing {
        Standing::Idle => SessionStatus::Idle,
        Standing::AwaitingApproval => SessionStatus::NeedsApproval,
        Standing::InTurn if owned => SessionStatus::Running,
        Standing::InTurn | Standing::Suspended => SessionStatus::NeedsRecovery,
    }
}

fn job(record: &log::JobRecord, owned: bool) -> Job {
    let cut_off = match record.job.agent {
        Some(_) => "cut off when belay stopped; it goes on with the session's next turn",
        None => "ended when belay stopped; outcome unknown",
    };
    Job {
        job_id: record.job.id.0,
        title: record.job.title.clone(),
        agent_session_id: record.job.agent.clone(),
        started_at: record.started_at,
        ended: record.ended.clone().or((!owned).then(|| cut_off.into())),
    }
}

fn unfinished(control: &Control, owned: bool, findings: &Findings) -> Vec<Unfinished> {
    let entry = |kind, id, text| Unfinished { kind, id, text, changed_files: Vec::new() };
    let mut work = Vec::new();
    if let Some(turn) = &control.turn {
        let how = match () {
            () if turn.stopping.is_some() => "is being stopped",
            () if control.only_awaits_approval() => "is waiting for an approval",
            () if owned && !turn.suspended => "is running",
            () => "was interrupted; it can be continued or abandoned",
        };
        work.push(entry(
            UnfinishedKind::TurnInFlight,
            turn.id.0,
            format!("Turn {} {how}.", turn.id),
        ));
    }
    for open in control.approvals.iter().filter(|open| owned || open.call.is_some()) {
        let text = format!(
            "Approval {} is pending for {}: {}",
            open.id, open.question.tool, open.question.title
        );
        work.push(entry(UnfinishedKind::PendingApproval, open.id.0, text));
    }
    for call in control.calls() {
        let (id, name) = (call.id.0, format!("{} `{}`", call.request.tool, call.title));
        let unknown = |changed_files: &[String]| Unfinished {
            changed_files: changed_files.to_vec(),
            ..entry(
                UnfinishedKind::OutcomeUnknown,
                id,
                format!("{name} was cut off: outcome unknown. It will not be run again."),
            )
        };
        work.extend(match &call.progress {
            Progress::Running(_) if owned => {
                Some(entry(UnfinishedKind::CallRunning, id, format!("{name} is running.")))
            }
            Progress::Running(_) | Progress::Ready if call.agent.is_some() => Some(entry(
                UnfinishedKind::CallRunning,
                id,
                format!("{name} was cut off. Its sub-agent goes on if the turn is continued."),
            )),
            Progress::Running(_) => match findings.get(&call.id) {
                Some(found) => {
                    (found.status == CallStatus::Unknown).then(|| unknown(&found.changed_files))
                }
                None => Some(unknown(&[])),
            },
            Progress::Done { status: CallStatus::Unknown, changed_files } => {
                Some(unknown(changed_files))
            }
            Progress::Ready => Some(entry(
                UnfinishedKind::CallNeverStarted,
                id,
                format!("{name} was never started."),
            )),
            Progress::AwaitingApproval(_) | Progress::Done { .. } => None,
        });
    }
    for input in &control.queue {
        let text = format!("Input {} is queued: {}", input.turn, first_line(&input.prompt.text));
        work.push(entry(UnfinishedKind::QueuedInput, input.turn.0, text));
    }
    work
}

pub(crate) fn context(state: &log::State) -> ContextBreakdown {
    use log::Role;
    let brief = state.transcript.brief.as_deref();
    let weigh = |which: fn(&Role) -> bool| {
        state
            .transcript
            .entries
            .iter()
            .filter(|entry| which(&entry.role))
            .map(|entry| entry.weight())
            .sum()
    };
    let parts: [(&str, usize); 8] = [
        ("System prompt and instructions", brief.map_or(0, |brief| brief.system.len())),
        ("Tool definitions", brief.map_or(0, log::Brief::tool_bytes)),
        ("Summary", weigh(|role| matches!(role, Role::Summary))),
        ("Your messages", weigh(|role| matches!(role, Role::User(_)))),
        ("Attachments", weigh(|role| matches!(role, Role::Attachment(_)))),
        ("Replies and calls", weigh(|role| matches!(role, Role::Assistant { .. }))),
        ("Tool results", weigh(|role| matches!(role, Role::Result { .. }))),
        ("Notices", weigh(|role| matches!(role, Role::Note { .. }))),
    ];
    let (tokens, all_bytes) =
        (state.control.meter.tokens(), parts.iter().map(|(_, bytes)| *bytes as u128).sum::<u128>());
    // Rounding the running total makes the parts add up exactly.
    let (mut bytes_so_far, mut tokens_so_far) = (0, 0);
    let parts = parts.into_iter().filter(|(_, bytes)| *bytes > 0).map(|(name, bytes)| {
        bytes_so_far += bytes as u128;
        let before = std::mem::replace(
            &mut tokens_so_far,
            (u128::from(tokens) * bytes_so_far / all_bytes) as u64,
        );
        ContextPart { name: name.into(), tokens: tokens_so_far - before }
    });
    ContextBreakdown { tokens, window: state.control.window(), parts: parts.collect() }
}
