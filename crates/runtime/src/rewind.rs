//! Taking back files and conversation. The plan is logged before it is applied, so a crash halfway only delays it.

use std::path::PathBuf;
use std::sync::Arc;

use belay_session::{Event, Input, Rewind, Seq, TurnId};
use belay_snapshot::{Action, Change, Plan, Planned, Selection, Skipped, Status, Step, TreeId};
use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::snapshots::{self, Snapshots};
use crate::steps::CutOffStep;
use crate::{Engine, Error, History, Outline, Result, brief};

const PLAN_VERSION: u32 = 1;
const MAX_NAMED_FILES: usize = 100;

pub struct RewindRequest {
    /// By default, the last turn of the conversation.
    pub turn: Option<TurnId>,
    /// Go back to before the last rewind instead.
    pub undo: bool,
    pub conversation: bool,
    /// None leaves the files alone.
    pub files: Option<Selection>,
    pub dry_run: bool,
}

pub struct RewindOutcome {
    pub turn: Option<(TurnId, String)>,
    /// The point that the conversation returns to.
    pub conversation: Option<Seq>,
    pub plan: Plan,
    /// What is not taken back, a sentence each.
    pub caveats: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredPlan {
    version: u32,
    plan: Plan,
}

pub(crate) fn preview(engine: &Engine, id: &str, request: &RewindRequest) -> Result<RewindOutcome> {
    let control = engine.control(id)?;
    let snapshots = Snapshots::of_session(engine, id, &control)?;
    let mut outcome = plan(&engine.history(id)?, &snapshots, request)?;
    // A cut-off call's step is only recorded on recovery, and a preview must not write.
    let cut_off = (!engine.is_owned(id)).then(|| CutOffStep::of(engine, id, &control)).flatten();
    if let Some((step, files)) = cut_off.zip(request.files.as_ref()) {
        let root = &snapshots.workspace;
        for Change { path, status, covered } in step.agents_changes().cloned() {
            let among = |named: &[PathBuf]| {
                named.iter().any(|named| root.join(&*path).starts_with(root.join(named)))
            };
            let action = match status {
                _ if !covered => Action::NotCovered,
                Status::Added => Action::Delete,
                _ => Action::Restore,
            };
            outcome.plan.files.retain(|file| file.path != path);
            if (files.only.is_empty() || among(&files.only)) && !among(&files.except) {
                outcome.plan.files.push(Planned { path, action, during_command: true });
            }
        }
    }
    Ok(outcome)
}

fn plan(
    history: &History,
    snapshots: &Snapshots,
    request: &RewindRequest,
) -> Result<RewindOutcome> {
    let outline = Outline::of(history)?;
    let (first, turn, conversation) = if request.undo {
        let (seq, took_conversation) = outline
            .last_rewind
            .ok_or_else(|| Error::Refused("there is no rewind to undo".into()))?;
        (seq, None, request.conversation && took_conversation)
    } else {
        let last = || {
            outline
                .turns
                .iter()
                .rfind(|turn| !turn.rewound)
                .ok_or_else(|| Error::Refused("there is no turn to take back".into()))
        };
        let turn = request.turn.map_or_else(last, |id| outline.turn(id))?;
        (turn.seq, Some((turn.id, turn.prompt.clone())), request.conversation)
    };
    let plan = match &request.files {
        Some(files) => plan_files(snapshots, &outline.steps_since(first), files)?,
        None => Plan::default(),
    };
    let mut caveats: Vec<_> = plan.uncovered.iter().map(ToString::to_string).collect();
    if request.files.is_some() && !snapshots.enabled() {
        caveats.push("Snapshots are off (snapshots.enabled), so files changed since then are not taken back.".into());
    }
    Ok(RewindOutcome { turn, conversation: conversation.then_some(first - 1), plan, caveats })
}

/// A mistyped path is refused: ignoring it would take back the very file that the user meant to keep.
fn plan_files(snapshots: &Snapshots, steps: &[Step], files: &Selection) -> Result<Plan> {
    let plan = |files: &Selection| snapshots.store.plan_rewind(steps, &snapshots.workspace, files);
    for path in files.only.iter().chain(&files.except) {
        if plan(&Selection { only: vec![path.clone()], except: Vec::new() })?.files.is_empty() {
            let path = path.display();
            return Err(Error::BadInput(format!(
                "{path} is not among the files that this rewind takes back; preview it to see them"
            )));
        }
    }
    Ok(plan(files)?)
}

pub(crate) fn perform(
    engine: &Engine,
    ledger: &mut Ledger,
    request: &RewindRequest,
) -> Result<RewindOutcome> {
    let snapshots = Snapshots::of_session(engine, &ledger.id, &ledger.state.control)?;
    let mut outcome = plan(&ledger.history, &snapshots, request)?;
    let paths = outcome.plan.paths();
    let files = if paths.is_empty() {
        None
    } else {
        let stored = StoredPlan { version: PLAN_VERSION, plan: outcome.plan.clone() };
        let blob = engine
            .store
            .blobs(&ledger.id)?
            .put(&serde_json::to_vec(&stored).expect("a plan is JSON"))?;
        Some((snapshots.take(&paths)?.0, blob))
    };
    let turn = outcome.turn.as_ref().map(|(id, _)| *id);
    ledger.record(Input::StartRewind(Arc::new(Rewind {
        turn,
        conversation: outcome.conversation,
        files,
    })))?;
    let skipped = complete(ledger, &snapshots, &outcome.plan)?;
    for file in outcome
        .plan
        .files
        .iter_mut()
        .filter(|file| skipped.iter().any(|skip| skip.path == file.path))
    {
        file.action = Action::Conflict;
    }
    outcome.caveats.extend(
        skipped.iter().map(|skip| format!("{} was left as it is: {}.", skip.path, skip.why)),
    );
    Ok(outcome)
}

/// Carries out what is left of a rewind that was cut off.
pub(crate) fn finish(engine: &Engine, ledger: &mut Ledger) -> Result<()> {
    let control = &ledger.state.control;
    let plan = match control.rewinding.as_ref().and_then(|rewind| rewind.files.as_ref()) {
        Some((_, blob)) => {
            let stored =
                serde_json::from_slice::<StoredPlan>(&engine.store.blobs(&ledger.id)?.get(blob)?)
                    .ok();
            let unknown = || {
                Error::Storage(
                    "a newer belay was cut off while it rewound this session; upgrade belay".into(),
                )
            };
            stored.filter(|stored| stored.version == PLAN_VERSION).ok_or_else(unknown)?.plan
        }
        None => Plan::default(),
    };
    let snapshots = Snapshots::of_session(engine, &ledger.id, control)?;
    complete(ledger, &snapshots, &plan).map(drop)
}

fn complete(ledger: &mut Ledger, snapshots: &Snapshots, plan: &Plan) -> Result<Vec<Skipped>> {
    let Some(rewind) = ledger.state.control.rewinding.clone() else { return Ok(Vec::new()) };
    let (mut news, mut skipped) = (Vec::new(), Vec::new());
    if let Some((before, _)) = &rewind.files {
        skipped = snapshots.store.apply(plan)?;
        news.extend(snapshots::changed(
            TreeId(before.clone()),
            snapshots.take(&plan.paths())?,
            false,
        ));
    }
    let (done, left): (Vec<_>, Vec<_>) = plan.files.iter().partition(|file| {
        !matches!(file.action, Action::Conflict | Action::NotCovered)
            && !skipped.iter().any(|skip| skip.path == file.path)
    });
    let names = |files: &[&Planned]| {
        files.iter().take(MAX_NAMED_FILES).map(|file| file.path.to_string()).collect::<Vec<_>>()
    };
    let point = rewind.turn.map_or("the last rewind".into(), |turn| format!("turn {turn}"));
    let count = format!("{} file{}", done.len(), if done.len() == 1 { "" } else { "s" });
    let what =
        if rewind.conversation.is_some() { format!("the conversation and {count}") } else { count };

    let mut note = format!("The user took back {what}, to before {point}.");
    for (label, files) in [("Changed back", &done), ("Could not be changed back", &left)] {
        if !files.is_empty() {
            note += &format!("\n{label}: {}", names(files).join(", "));
        }
    }
    if let Some(point) = rewind.conversation {
        // The model forgets these steps, and any earlier note about them.
        let steps = Outline::of(&ledger.history)?.steps_since(point + 1);
        let standing = snapshots
            .store
            .plan_rewind(&steps, &snapshots.workspace, &Selection::default())
            .unwrap_or_default();
        let standing: Vec<_> = standing
            .files
            .iter()
            .filter(|file| !plan.files.iter().any(|it| it.path == file.path))
            .collect();
        if !standing.is_empty() {
            note += &format!("\nNot as they were at that point: {}", names(&standing).join(", "));
        }
    }
    note += "\nAny other change to files stands. Read a file again before you rely on it.";
    news.push(Event::note(note));
    if let Some(point) = rewind.conversation {
        news.extend(brief::mode_news(&ledger.history, point, &ledger.state.control)?);
    }
    ledger.record(Input::FinishRewind {
        text: format!("Took back {what}, to before {point}."),
        files: names(&done),
        news,
    })?;
    Ok(skipped)
}
