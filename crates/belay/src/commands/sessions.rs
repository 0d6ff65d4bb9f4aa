//! `belay sessions`.

use belay_protocol::*;
use belay_tui::format::{ago, cost};

use crate::args::SessionId;
use crate::failure::{Failure, Result};
use crate::output::{columns, note, print, print_json, print_lines};
use crate::service::Service;
use crate::words::headline;

/// Five ids.
const FORKS_CHARS: usize = 88;

#[derive(clap::Args)]
pub struct SessionsArgs {
    /// Print a JSON array
    #[arg(long, global = true)]
    json: bool,
    /// Only this workspace's sessions
    #[arg(long)]
    here: bool,
    /// At most this many
    #[arg(long, global = true, value_name = "N")]
    limit: Option<u32>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Give a session a new title
    Rename {
        #[command(flatten)]
        session: SessionId,
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Remove a session and all that it owns. Refused while it runs
    Delete(SessionId),
    /// Find sessions by what was said in them
    Search {
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Print a session as Markdown
    Export(SessionId),
}

pub async fn sessions(service: &Service, args: SessionsArgs) -> Result {
    let SessionsArgs { json, here, limit, action } = args;
    if here && action.is_some() {
        return Err(Failure::usage("--here only narrows the list of sessions; leave it out"));
    }
    match action {
        None => {
            let workspace = here.then(|| service.workspace());
            let sessions =
                service.call(SessionList { workspace, limit, offset: None }).await?.sessions;
            if json { print_json(&sessions).await } else { list(sessions).await }
        }
        Some(Action::Search { query }) => {
            let hits = service.call(SessionSearch { query: query.join(" "), limit }).await?.hits;
            if json { print_json(&hits).await } else { list_hits(hits).await }
        }
        Some(Action::Rename { session, title }) => {
            let session_id = service.resolve(session.id).await?;
            service
                .call(SessionRename { session_id: session_id.clone(), title: title.join(" ") })
                .await?;
            note(format!("Renamed session {session_id}.")).await;
            Ok(())
        }
        Some(Action::Delete(session)) => {
            let session_id = service.resolve(session.id).await?;
            let deleted = service.call(SessionDelete { session_id: session_id.clone() }).await?;
            note(format!("Deleted session {session_id}.")).await;
            if !deleted.kept_by.is_empty() {
                let forks = headline(&deleted.kept_by.join(", "), FORKS_CHARS);
                note(format!("Its log stays on disk until its forks are deleted too: {forks}"))
                    .await;
            }
            Ok(())
        }
        Some(Action::Export(session)) => {
            let session_id = service.resolve(session.id).await?;
            let exported = service.call(SessionExport { session_id }).await?;
            if json { print_json(&exported).await } else { print(exported.markdown).await }
        }
    }
}

pub fn status_name(status: SessionStatus) -> &'static str {
    match status {
        SessionStatus::Idle => "idle",
        SessionStatus::Running => "running",
        SessionStatus::NeedsApproval => "needs approval",
        SessionStatus::NeedsRecovery => "interrupted",
        SessionStatus::Damaged => "damaged",
    }
}

async fn list(sessions: Vec<SessionInfo>) -> Result {
    if sessions.is_empty() {
        note("No sessions yet. Start one with `belay`, or `belay run PROMPT`.").await;
        return Ok(());
    }
    let heading = ["ID", "UPDATED", "STATUS", "MESSAGES", "COST", "TITLE", "WORKSPACE"];
    let rows = sessions.into_iter().map(|session| {
        [
            session.session_id,
            ago(session.updated_at),
            status_name(session.status).into(),
            session.messages.to_string(),
            session.cost_usd.map_or_else(|| "unknown".into(), |usd| cost(Some(usd))),
            session.title,
            session.workspace,
        ]
    });
    print_lines(columns([heading.map(String::from)].into_iter().chain(rows))).await
}

async fn list_hits(hits: Vec<SearchHit>) -> Result {
    if hits.is_empty() {
        note("No session matches.").await;
    }
    let row = |SearchHit { session, snippet }| {
        let snippet = snippet.split_whitespace().collect::<Vec<_>>().join(" ");
        [session.session_id, ago(session.updated_at), session.title, snippet]
    };
    print_lines(columns(hits.into_iter().map(row))).await
}
