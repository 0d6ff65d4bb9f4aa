//! Settling what an owner left unfinished. It records facts, and runs nothing.

use std::collections::BTreeMap;
use std::path::Path;

use belay_config::all_known_keys;
use belay_policy::Redactor;
use belay_session::*;
use belay_store::Salvage;
use belay_tools::{Fingerprint, ResolvedPath, Settled, Workspace};

use crate::actor::settings_folder;
use crate::cut_off::CutOffStep;
use crate::kit::{OUTPUTS, redact_or_remove};
use crate::ledger::Ledger;
use crate::text::some_names;
use crate::{Engine, Result, rewind};

type Findings = BTreeMap<ToolCallId, CallResult>;
type Settle = fn(&ResolvedPath, Option<&Fingerprint>, &Fingerprint) -> Settled;

/// Returns what it recorded, a sentence each. With nothing to settle, it writes nothing.
pub(crate) fn recover(engine: &Engine, ledger: &mut Ledger) -> Result<Vec<String>> {
    let (control, before) = (ledger.state.control.clone(), ledger.fresh.len());
    let mut actions = Vec::from_iter(ledger.writer.set_aside().map(|kept| {
        format!(
            "Removed a half-written last record, which nothing had acted on; its bytes are in {}.",
            kept.display()
        )
    }));
    // First, so that what a cut-off write left behind is gone before anything is compared.
    let settled = settle_calls(&control, belay_tools::settle);
    let cut_off = CutOffStep::of(engine, &ledger.id, &control);
    ledger.record(Input::Recover(findings(settled, cut_off.as_ref())))?;
    if control.tree.is_some() {
        // So that a rewind takes back what the step did.
        let mut news = Vec::from_iter(cut_off.and_then(CutOffStep::close));
        news.push(Event::Snapshotted { tree: None });
        ledger.record(Input::News(news))?;
    }
    if control.calls().iter().any(Call::is_running) || control.running_jobs().next().is_some() {
        redact_outputs(engine, &ledger.id, &control)?;
    }
    actions.extend(
        ledger.fresh[before..].iter().filter_map(|logged| describe(&control, &logged.event)),
    );
    if control.rewinding.is_some() {
        rewind::finish(engine, ledger)?;
        actions.push("Finished a rewind that was cut off.".into());
    }
    Ok(actions)
}

/// What [`recover`] would find, without writing anything.
pub(crate) fn preview(engine: &Engine, id: &str, control: &Control) -> Findings {
    findings(
        settle_calls(control, belay_tools::compare),
        CutOffStep::of(engine, id, control).as_ref(),
    )
}

/// Saved output is redacted when its command ends, which these did not live to do.
fn redact_outputs(engine: &Engine, id: &str, control: &Control) -> Result<()> {
    let Ok(outputs) = engine.store.dir(id)?.join(OUTPUTS).read_dir() else { return Ok(()) };
    let keys = engine
        .home
        .load(settings_folder(control), &Default::default())
        .map(|loaded| all_known_keys(&loaded).values);
    let redactor = Redactor::new(keys.unwrap_or_default(), Path::new(&control.origin.workspace));
    for output in outputs.flatten() {
        redact_or_remove(&redactor, &output.path());
    }
    Ok(())
}

/// What became of each call that was running.
fn settle_calls(control: &Control, settle: Settle) -> Vec<(&Call, Settled)> {
    let workspace = Workspace::new(Path::new(&control.origin.workspace), None).ok();
    let fate = |call: &Call| match (&call.write, &workspace) {
        (Some(write), Some(workspace)) => settle(
            &workspace.resolve(&write.path),
            write.before.clone().map(Fingerprint::from).as_ref(),
            &write.after.clone().into(),
        ),
        // A file tool logs its intent before it touches anything.
        (None, _)
            if !control.has_gap
                && [belay_tools::write::NAME, belay_tools::edit::NAME]
                    .contains(&call.request.tool.as_str()) =>
        {
            Settled::NotApplied
        }
        _ => Settled::Unknown,
    };
    control.calls().iter().filter(|call| call.is_running()).map(|call| (call, fate(call))).collect()
}

fn findings(calls: Vec<(&Call, Settled)>, cut_off: Option<&CutOffStep>) -> Findings {
    let changed = cut_off.map(|step| some_names(step.changes.iter().map(|file| &file.path)));
    let finding = |call: &Call, settled| match settled {
        Settled::Applied => CallResult::ok(
            "belay stopped during this call, but the file's hash shows that the change was applied in full.",
        ),
        Settled::NotApplied => CallResult::new(
            CallStatus::Cancelled,
            "belay stopped before this change was applied: the file is as it was. Make it again if it is still wanted.",
        ),
        Settled::Unknown => {
            CallResult::unknown(changed.clone().filter(|_| call.lane == Lane::Write))
        }
    };
    calls.into_iter().map(|(call, settled)| (call.id, finding(call, settled))).collect()
}

fn describe(before: &Control, event: &Event) -> Option<String> {
    Some(match event {
        Event::TurnSuspended { .. } => {
            format!("Turn {} was interrupted.", before.turn.as_ref()?.id)
        }
        Event::TurnEnded(end) => format!("Turn {} was being stopped, and is now closed.", end.turn),
        Event::JobEnded { job, how } => format!("Job {job} {how}."),
        Event::CallFinished { call, result } => {
            let call = before.call(*call)?;
            let fate = match result.status {
                CallStatus::Unknown if result.changed_files.is_empty() => "outcome unknown".into(),
                CallStatus::Unknown => format!(
                    "outcome unknown; changed since it started: {}",
                    result.changed_files.join(", ")
                ),
                CallStatus::Ok => "it was applied".into(),
                _ => "it did nothing".into(),
            };
            format!("{} `{}`: {fate}.", call.request.tool, call.title)
        }
        _ => return None,
    })
}

pub(crate) fn salvage_and_recover(engine: &Engine, id: &str) -> Result<Vec<String>> {
    let mut actions: Vec<_> = engine.store.salvage(id)?.iter().map(describe_salvage).collect();
    let mut ledger = Ledger::own(&engine.store, id)?;
    let mut news = Vec::new();
    if ledger.state.control.origin.workspace.is_empty() {
        let workspace = engine.directory.to_string_lossy().into_owned();
        actions.push(format!("The record of the workspace was lost, so it is now {workspace}."));
        news.push(Event::Created(Origin { workspace, ..Origin::default() }));
    }
    if !actions.is_empty() {
        news.extend(actions.iter().map(|text| Event::notice(Level::Warning, text)));
        news.push(Event::note("Part of this session's record was damaged, so some steps may be missing from the history."));
    }
    actions.extend(recover(engine, &mut ledger)?);
    ledger.record(Input::News(news))?;
    Ok(actions)
}

fn describe_salvage(salvage: &Salvage) -> String {
    let gaps = salvage.gaps.iter().map(|gap| match gap.last_seq {
        Some(last) if last == gap.first_seq => last.to_string(),
        Some(last) => format!("{} to {last}", gap.first_seq),
        None => format!("{} onwards", gap.first_seq),
    });
    let lost =
        if salvage.gaps.is_empty() { "none".into() } else { gaps.collect::<Vec<_>>().join(", ") };
    let (line, kept, original) =
        (salvage.damage.line, salvage.kept_events, salvage.original.display());
    format!(
        "Salvaged a log that was damaged at line {line}. Events kept: {kept}. Events lost: {lost}. The original is {original}."
    )
}
