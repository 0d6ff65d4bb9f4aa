//! Taking back files and conversation. The plan is logged before it is applied, so a crash halfway only delays it.

use std::collections::HashSet;
use std::sync::Arc;

use belay_session::{Event, Input, Rewind, Seq, TurnId};
use belay_snapshot::{Action, Change, Plan, Planned, Selection, Skipped, Step, TreeId};
use serde::{Deserialize, Serialize};

use crate::cut_off::CutOffStep;
use crate::ledger::Ledger;
use crate::snapshots::{self, Snapshots};
use crate::text::some_names;
use crate::{Engine, Error, History, Outline, Result, brief};

const PLAN_VERSION: u32 = 1;
const MAX_LOGGED_FILES: usize = 100;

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
    // A cut-off call's step is only recorded on recovery, and a preview must not write.
    let cut_off = (!engine.is_owned(id)).then(|| CutOffStep::of(engine, id, &control)).flatten();
    let unrecorded: Vec<_> = cut_off.iter().flat_map(CutOffStep::agents_changes).cloned().collect();
    plan(&engine.history(id)?, &snapshots, &unrecorded, request)
}

fn plan(
    history: &History,
    snapshots: &Snapshots,
    unrecorded: &[Change],
    request: &RewindRequest,
) -> Result<RewindOutcome> {
    let outline = Outline::of(history)?;
    let mut caveats = Vec::new();
    let (first, turn, conversation, steps) = if request.undo {
        let (seq, took_conversation) = outline
            .last_rewind
            .ok_or_else(|| Error::Refused("there is no rewind to undo".into()))?;
        let conversation = request.conversation && took_conversation;
        // The turns since then cannot follow on from the conversation that comes back.
        if let Some(turn) = outline.turns.iter().find(|turn| conversation && turn.seq > seq) {
            caveats.push(format!(
                "This also takes back turn {} and any later one, which came after that rewind.",
                turn.id
            ));
        }
        let steps =
            if conversation { outline.steps_since(seq) } else { outline.steps_of_rewind(seq) };
        (seq, None, conversation, steps)
    } else {
        let last = || {
            outline
                .turns
                .iter()
                .rfind(|turn| !turn.rewound)
                .ok_or_else(|| Error::Refused("there is no turn to take back".into()))
        };
        let turn = request.turn.map_or_else(last, |id| outline.turn(id))?;
        let steps = outline.steps_since(turn.seq);
        (turn.seq, Some((turn.id, turn.prompt.clone())), request.conversation, steps)
    };
    let plan = match &request.files {
        Some(files) => plan_files(snapshots, &steps, unrecorded, files)?,
        None => Plan::default(),
    };
    caveats.extend(plan.uncovered.iter().map(ToString::to_string));
    caveats.extend(outline.unwatched_jobs(first).filter(|_| request.files.is_some()).map(|job| {
        format!(
            "Job {} (`{}`) also ran while belay waited for you. What it changed then cannot be told from your own edits, and stays.",
            job.id, job.title
        )
    }));
    if request.files.is_some() && !snapshots.enabled() {
        caveats.push("Snapshots are off (snapshots.enabled), so files changed since then are not taken back.".into());
    }
    Ok(RewindOutcome { turn, conversation: conversation.then_some(first - 1), plan, caveats })
}

/// A mistyped path is refused: ignoring it would take back the very file that the user meant to keep.
fn plan_files(
    snapshots: &Snapshots,
    steps: &[Step],
    unrecorded: &[Change],
    files: &Selection,
) -> Result<Plan> {
    let plan = |files: &Selection| {
        snapshots.store.plan_rewind(steps, &snapshots.workspace, files)?.foresee(unrecorded, files)
    };
    let whole = plan(&Selection::default())?;
    if let Some(path) = whole.first_stranger(files)? {
        let path = path.display();
        return Err(Error::BadInput(format!(
            "{path} is not among the files that this rewind takes back; preview it to see them"
        )));
    }
    Ok(if *files == Selection::default() { whole } else { plan(files)? })
}

pub(crate) fn perform(
    engine: &Engine,
    ledger: &mut Ledger,
    request: &RewindRequest,
) -> Result<RewindOutcome> {
    let snapshots = Snapshots::of_session(engine, &ledger.id, &ledger.state.control)?;
    let mut outcome = plan(&ledger.history, &snapshots, &[], request)?;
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
    for file in outcome.plan.files.iter_mut().filter(|file| skipped.contains_key(&file.path)) {
        file.action = Action::Conflict;
    }
    let left = skipped.iter().map(|(path, why)| format!("{path} was left as it is: {why}."));
    outcome.caveats.extend(left);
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

fn complete(ledger: &mut Ledger, snapshots: &Snapshots, plan: &Plan) -> Result<Skipped> {
    let Some(rewind) = ledger.state.control.rewinding.clone() else { return Ok(Skipped::new()) };
    let (mut news, mut skipped) = (Vec::new(), Skipped::new());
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
            && !skipped.contains_key(&file.path)
    });
    let names = |files: &[&Planned]| some_names(files.iter().map(|file| &file.path));
    let count = format!("{} file{}", done.len(), if done.len() == 1 { "" } else { "s" });
    let what = match (rewind.conversation, done.len()) {
        (None, _) => count,
        (Some(_), 0) => "the conversation".into(),
        (Some(_), _) => format!("the conversation and {count}"),
    };
    let (text, mut note) = match rewind.turn {
        Some(turn) => (
            format!("Took back {what}, to before turn {turn}."),
            format!("The user took back {what}, to before turn {turn}."),
        ),
        None => (
            format!("Undid the last rewind, for {what}."),
            format!("The user undid the last rewind, for {what}."),
        ),
    };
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
        let planned: HashSet<_> = plan.files.iter().map(|file| &file.path).collect();
        let standing: Vec<_> =
            standing.files.iter().filter(|file| !planned.contains(&file.path)).collect();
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
        text,
        files: done.iter().take(MAX_LOGGED_FILES).map(|file| file.path.to_string()).collect(),
        news,
    })?;
    Ok(skipped)
}
