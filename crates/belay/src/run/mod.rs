//! `belay run`: one turn, without a screen.

mod answer;
mod progress;
mod questions;
mod view;

use belay_protocol::{OnAsk, SessionOptions, TurnStatus, Usage};
use belay_server::Leave;
use serde_json::json;

use crate::args::{RunArgs, Unattended};
use crate::failure::{Exit, Failure, Result};
use crate::input;
use crate::output::{print_json, warn};
use crate::service::Place;
use crate::turn::{Request, Session};
pub use questions::open_approvals;
pub use view::View;

const UNREAD_STDIN: &str = "the model did not see stdin. To send it, make it the prompt: \
                            (echo PROMPT; COMMAND) | belay run -";

pub async fn run(place: &Place, args: RunArgs) -> Result<Exit> {
    let (mut view, terms) = (View::new(args.json), args.terms());
    let ended = async {
        let prompt = read_prompt(args.prompt)?;
        let on_ask = match args.on_ask {
            Some(Unattended::Pause) => OnAsk::Pause,
            None if input::can_ask() => OnAsk::Wait,
            Some(Unattended::Deny) | None => OnAsk::Deny,
        };
        let session = match args.session.or(args.r#continue.then(|| "last".into())) {
            Some(id) => Session::Earlier(id),
            None => Session::New { worktree: args.worktree },
        };
        let options = SessionOptions {
            on_ask: Some(on_ask),
            keep_jobs: Some(args.keep_jobs),
            ..args.flags.options()
        };
        // Suspended, so that input which is queued behind this turn is not lost.
        let work = place.serve(Leave::Suspend, async |service| {
            if on_ask == OnAsk::Wait {
                questions::offer_trust(service).await?;
            }
            let request = Request { workspace: service.workspace(), session, prompt, options };
            let outcome = view.follow(service, request).await?;
            // Only now, since whatever feeds the pipe may start later than belay.
            warn(input::has_unread().then_some(UNREAD_STDIN)).await;
            view.conclude(service, &outcome, args.worktree, &terms).await?;
            Ok(outcome.status.into())
        });
        work.await
    };
    let ended = ended.await;
    if let Err(failure) = &ended
        && args.json
    {
        report_failure(view.session_id.as_deref(), failure).await;
    }
    ended
}

/// The last line of `--json`, for a turn that could not run.
pub async fn report_failure(session_id: Option<&str>, failure: &Failure) {
    let status = match failure.exit {
        Exit::Cancelled => TurnStatus::Cancelled,
        _ => TurnStatus::Failed,
    };
    let result = json!({
        "type": "result",
        "session_id": session_id,
        "status": status,
        "text": "",
        "error": failure.message,
        "usage": Usage::default(),
    });
    let _ = print_json(&result).await;
}

fn read_prompt(argument: Option<String>) -> Result<Option<String>> {
    let prompt = match argument {
        Some(dash) if dash == "-" => Some(input::read_all("the prompt")?),
        prompt => prompt,
    };
    if prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
        return Err(Failure::usage("the prompt is empty; say what belay should do"));
    }
    Ok(prompt)
}
