//! Reviewing, taking back and branching: diff, rewind, fork and worktree.

use base64::prelude::{BASE64_STANDARD, Engine};
use belay_protocol::*;
use belay_tui::format::{count, rewind_preview};

use crate::args::SessionId;
use crate::failure::{Failure, Result};
use crate::input::{can_ask, confirm};
use crate::output::{columns, note, print, print_line, print_lines};
use crate::service::Service;
use crate::words::headline;

const PROMPT_CHARS: usize = 60;

#[derive(clap::Args)]
pub struct RewindArgs {
    #[command(flatten)]
    session: SessionId,
    /// Go back to before this turn, numbered as in `belay inspect` [default: the last one]
    #[arg(long, value_name = "N")]
    turn: Option<u64>,
    /// Only show what would happen
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Only the files
    #[arg(long)]
    files: bool,
    /// Only the conversation
    #[arg(long, conflicts_with_all = ["files", "file", "except"])]
    conversation: bool,
    /// Only this file, named as in the preview. Can be repeated
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// Leave this file as it is. Can be repeated
    #[arg(long, value_name = "PATH")]
    except: Vec<String>,
    /// Undo the last rewind
    #[arg(long, conflicts_with_all = ["turn", "files", "conversation", "file", "except"])]
    undo: bool,
}

#[derive(clap::Subcommand)]
pub enum WorktreeAction {
    /// Merge the session's branch into the checkout that it came from
    Merge(SessionId),
    /// Remove the worktree and its branch. Refused while it has unmerged work
    Remove(SessionId),
}

pub async fn diff(service: &Service, id: String, turn_id: Option<u64>, stat: bool) -> Result {
    let session_id = service.resolve(id).await?;
    let Diff { files, uncovered, .. } = service.call(SessionDiff { session_id, turn_id }).await?;
    if files.is_empty() {
        note("No files changed.").await;
    } else if stat {
        print_lines(statistics(&files)).await?;
    } else {
        for file in files {
            let exact = file.patch_base64.map(|encoded| BASE64_STANDARD.decode(encoded));
            let exact = exact.transpose().map_err(Failure::cannot("decode a patch"))?;
            print(exact.unwrap_or(file.patch.into_bytes())).await?;
        }
    }
    for sentence in uncovered {
        note(format!("Note: {sentence}")).await;
    }
    Ok(())
}

fn statistics(files: &[FileDiff]) -> Vec<String> {
    let row = |file: &FileDiff| {
        let status = match file.status {
            FileStatus::Added => "added",
            FileStatus::Modified => "modified",
            FileStatus::Deleted => "deleted",
            FileStatus::Renamed => "renamed",
        };
        let from = file.old_path.as_ref().map(|old| format!("{old} → ")).unwrap_or_default();
        let size = if file.binary {
            "binary".into()
        } else {
            format!("+{} -{}", file.added, file.removed)
        };
        [status.into(), from + &file.path, size]
    };
    let added: u64 = files.iter().map(|file| file.added).sum();
    let removed: u64 = files.iter().map(|file| file.removed).sum();
    let mut lines = columns(files.iter().map(row));
    lines.push(format!("{}, +{added} -{removed}", count(files.len(), "file")));
    lines
}

pub async fn rewind(service: &Service, args: RewindArgs) -> Result {
    let session_id = service.resolve(args.session.id).await?;
    let listed = |paths: Vec<String>| Some(paths).filter(|paths| !paths.is_empty());
    let conversation = args.conversation.then_some(RewindScope::Conversation);
    let mut rewind = SessionRewind {
        session_id: session_id.clone(),
        turn_id: args.turn,
        scope: args.files.then_some(RewindScope::Files).or(conversation),
        only: listed(args.file),
        except: listed(args.except),
        undo: Some(args.undo),
        dry_run: None,
    };
    if args.dry_run || !args.yes {
        let preview = service.call(SessionRewind { dry_run: Some(true), ..rewind.clone() }).await?;
        let text = describe(&preview, args.undo);
        if args.dry_run || !can_ask() {
            print_line(text).await?;
            let unconfirmed = Failure::usage("nothing was changed; add --yes to go ahead");
            return if args.dry_run { Ok(()) } else { Err(unconfirmed) };
        }
        note(text).await;
        if !confirm("Go ahead?").await {
            return Err(Failure::new("nothing was changed"));
        }
        // Another turn may have run while the question was open.
        rewind.turn_id = preview.turn_id.filter(|_| !args.undo);
    }
    let report = service.call(rewind).await?;
    let mut lines: Vec<_> = args.yes.then(|| describe(&report, args.undo)).into_iter().collect();
    let untouched = |file: &&RewindFile| {
        matches!(file.action, RewindAction::Conflict | RewindAction::NotCovered)
    };
    let done = match report.files.iter().filter(untouched).count() {
        0 => "Done.".into(),
        left => format!("Done, except for {} left untouched.", count(left, "file")),
    };
    let undo = service.command(&format!("rewind {session_id} --undo"));
    lines.push(if args.undo { done } else { format!("{done} To undo: {undo}") });
    print_lines(lines).await
}

fn describe(report: &RewindReport, undo: bool) -> String {
    let mut lines = vec![match report.turn_id.filter(|_| !undo) {
        Some(turn_id) => {
            let prompt = headline(report.prompt.as_deref().unwrap_or_default(), PROMPT_CHARS);
            format!("Rewind to before turn {turn_id}: {prompt}")
        }
        None => "Undo the last rewind".into(),
    }];
    lines.extend(rewind_preview(report));
    lines.push(match (report.conversation, undo) {
        (false, _) => "The conversation stays as it is.".into(),
        (true, false) => "The conversation goes back.".into(),
        (true, true) => "The conversation is restored.".into(),
    });
    lines.join("\n")
}

pub async fn fork(service: &Service, id: String, turn_id: Option<u64>) -> Result {
    let session_id = service.resolve(id).await?;
    print_line(service.call(SessionFork { session_id, turn_id }).await?.session_id).await
}

pub async fn worktree(service: &Service, action: WorktreeAction) -> Result {
    match action {
        WorktreeAction::Merge(session) => {
            let session_id = service.resolve(session.id).await?;
            let Merged { conflicts, text } = service.call(WorktreeMerge { session_id }).await?;
            if conflicts.is_empty() {
                return print_line(text).await;
            }
            print_lines(columns(conflicts.into_iter().map(|path| ["conflict".into(), path])))
                .await?;
            Err(Failure::new(text))
        }
        WorktreeAction::Remove(session) => {
            let session_id = service.resolve(session.id).await?;
            service.call(WorktreeRemove { session_id }).await?;
            print_line("Removed the worktree.").await
        }
    }
}
