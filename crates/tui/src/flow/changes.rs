//! Reviewing, taking back and merging what a session changed.

use belay_protocol::{
    FileDiff, FileStatus, Level, RewindScope, SessionDiff, SessionRewind, TurnList, TurnRecord,
    WorkspaceDiff, WorktreeMerge,
};

use super::{Flow, Stop, Ui, refused, session};
use crate::dialog::{Choice, Pager, Picker};
use crate::format::{ago, count, rewind_preview};
use crate::view::{BOLD, DIM, Row, diff, headline, span};

pub async fn diff(ui: &Ui, scope: &str) -> Flow {
    let (title, changes) = match (scope, ui.session_id()) {
        ("", Ok(session_id)) => {
            ("Changed by this session", ui.call(SessionDiff { session_id, turn_id: None }).await?)
        }
        ("" | "all", _) => {
            let workspace = ui.with(|app| app.directory());
            ("Uncommitted changes", ui.call(WorkspaceDiff { workspace }).await?)
        }
        _ => {
            return Err(refused(
                "Use /diff for this session, or /diff all for all that is uncommitted.",
            ));
        }
    };
    let untracked = changes.untracked.iter().map(|path| format!("Untracked: {path}"));
    let uncovered = changes.uncovered.iter().map(|sentence| format!("Note: {sentence}"));
    let mut rows: Vec<Row> =
        untracked.chain(uncovered).map(|text| Row::words(span(text, DIM))).collect();
    for file in &changes.files {
        rows.extend((!rows.is_empty()).then(Row::blank));
        rows.push(file_heading(file));
        if !file.binary {
            rows.extend(diff::render(&file.patch).rows);
        }
    }
    if rows.is_empty() {
        return Err(Stop::Nothing("No files have changed."));
    }
    let title = format!("{title}: {}", count(changes.files.len(), "file"));
    ui.read(Pager::new(&title, rows)).await.map(drop)
}

fn file_heading(file: &FileDiff) -> Row {
    let mut heading = vec![span(&file.path, BOLD)];
    heading.extend(match file.status {
        FileStatus::Added => Some(span(" (new)", DIM)),
        FileStatus::Deleted => Some(span(" (deleted)", DIM)),
        FileStatus::Modified | FileStatus::Renamed => None,
    });
    if file.binary {
        heading.push(span(" binary", DIM));
    } else {
        heading.extend(diff::stat(file.added, file.removed));
    }
    Row::words(heading)
}

/// The turns that stand, newest first.
pub async fn turns(ui: &Ui) -> Flow<Vec<TurnRecord>> {
    let turns = ui.call(TurnList { session_id: ui.session_id()? }).await?.turns;
    Ok(turns.into_iter().rev().filter(|turn| !turn.rewound).collect())
}

pub async fn rewind(ui: &Ui, argument: &str) -> Flow {
    session::idle(ui)?;
    match argument {
        "" => {}
        "undo" => return undo(ui).await,
        _ => return Err(refused("Use /rewind to choose a turn, or /rewind undo.")),
    }
    let turns = turns(ui).await?;
    if turns.is_empty() {
        return Err(Stop::Nothing("There is no turn to take back."));
    }
    let choice = |turn: &TurnRecord| {
        let files = if turn.changed_files { " · changed files" } else { "" };
        Choice::new(&turn.prompt, format!("{}{files}", ago(turn.started_at)))
    };
    let chosen =
        ui.pick(Picker::new("Rewind to before…", turns.iter().map(choice)).searchable()).await?;
    take_back(ui, Some(turns[chosen].turn_id)).await
}

/// Previews a rewind to before a turn, and does it if the user agrees.
pub async fn take_back(ui: &Ui, turn_id: Option<u64>) -> Flow {
    let rewind =
        SessionRewind { session_id: ui.session_id()?, turn_id, ..SessionRewind::default() };
    let preview = ui.call(SessionRewind { dry_run: Some(true), ..rewind.clone() }).await?;
    let prompt = headline(preview.prompt.as_deref().unwrap_or_default());
    ui.print(
        &format!("Rewinding to before “{prompt}” would do this"),
        rows(&rewind_preview(&preview)),
    );
    let scopes = [
        ("Files and conversation", "", RewindScope::Both),
        ("Conversation only", "files stay as they are", RewindScope::Conversation),
        ("Files only", "the model is told", RewindScope::Files),
    ];
    let offered = if preview.files.is_empty() { &scopes[1..2] } else { &scopes };
    let scope = Some(ui.choose("Take back (/rewind undo reverses it)", offered).await?);
    let report = ui.call(SessionRewind { scope, ..rewind }).await?;
    if !report.files.is_empty() && report.files != preview.files {
        ui.print("Files changed since the preview, so it did this", rows(&rewind_preview(&report)));
    }
    let prompt = report.prompt.filter(|_| report.conversation);
    ui.with(|app| prompt.inspect(|prompt| app.composer.restore(prompt)));
    Ok(())
}

async fn undo(ui: &Ui) -> Flow {
    let undo = SessionRewind {
        session_id: ui.session_id()?,
        undo: Some(true),
        ..SessionRewind::default()
    };
    let report = ui.call(undo).await?;
    ui.print("Undoing the rewind did this", rows(&rewind_preview(&report)));
    Ok(())
}

fn rows(lines: &[String]) -> impl Iterator<Item = Row> {
    lines.iter().map(|line| Row::from(line.as_str()))
}

pub async fn merge(ui: &Ui, _: &str) -> Flow {
    session::idle(ui)?;
    let merged =
        ui.chore("Merging", ui.call(WorktreeMerge { session_id: ui.session_id()? })).await?;
    let level = if merged.conflicts.is_empty() { Level::Info } else { Level::Warning };
    let unnamed = merged.conflicts.iter().filter(|path| !merged.text.contains(*path));
    ui.notice(level, &unnamed.fold(merged.text.clone(), |text, path| text + "\n" + path));
    Ok(())
}
