//! Steering a session from outside: approve, cancel, abandon and compact.

use belay_protocol::*;
use belay_tui::format::tokens;

use crate::args::SessionId;
use crate::failure::{Failure, Result};
use crate::output::{note, print_line, print_lines};
use crate::run::open_approvals;
use crate::service::Service;
use crate::signals::Stop;
use crate::words;

#[derive(clap::Args)]
pub struct ApproveArgs {
    #[command(flatten)]
    target: SessionId,
    /// Which request, when several are open
    #[arg(long, value_name = "A")]
    approval: Option<u64>,
    /// Also allow the like for the rest of the session
    #[arg(long, group = "answer")]
    session: bool,
    /// Also save a rule that allows the like in this workspace
    #[arg(long, group = "answer")]
    always: bool,
    /// Refuse it
    #[arg(long, group = "answer")]
    deny: bool,
    /// With --deny: what to tell the model, word for word
    #[arg(long, value_name = "TEXT")]
    feedback: Option<String>,
}

pub async fn approve(service: &Service, args: ApproveArgs) -> Result {
    if args.feedback.is_some() && !args.deny {
        return Err(Failure::usage("--feedback goes with a denial; add --deny, or leave it out"));
    }
    let session_id = service.resolve(args.target.id).await?;
    let state = service.call(SessionGet { session_id: session_id.clone() }).await?;
    let approval = match args.approval {
        Some(approval_id) => {
            service.call(ApprovalGet { session_id: session_id.clone(), approval_id }).await?
        }
        None => only_approval(service, &state).await?,
    };
    let (decision, verdict) = match (args.deny, args.always, args.session) {
        (true, ..) => (Decision::Deny, "Denied."),
        _ if approval.rules.is_empty() => (Decision::Once, "Allowed once."),
        (_, true, _) => (Decision::Always, "Allowed, and the rule is saved for this workspace."),
        (.., true) => (Decision::Session, "Allowed, and the rule holds for this session."),
        _ => (Decision::Once, "Allowed once."),
    };
    let (approval_id, feedback) = (approval.summary.approval_id, args.feedback);
    service
        .call(ApprovalRespond { session_id: session_id.clone(), approval_id, decision, feedback })
        .await?;
    let mut lines = vec![words::approval(&approval), verdict.into()];
    if state.approvals.len() > 1 {
        lines.push(format!(
            "More is waiting: {}",
            service.command(&format!("approve {session_id}"))
        ));
    } else if state.owner == Owner::Nobody {
        let carry_on = service.command(&format!("run --session {session_id}"));
        lines.push(format!("Carry on, with the same options as before: {carry_on}"));
    }
    print_lines(lines).await
}

async fn only_approval(service: &Service, state: &SessionState) -> Result<Approval> {
    let session_id = &state.info.session_id;
    let mut open = open_approvals(service, state).await?;
    if open.len() > 1 {
        print_lines(open.iter().map(|approval| words::approval(approval) + "\n")).await?;
        let first = open[0].summary.approval_id;
        let approve = service.command(&format!("approve {session_id} --approval {first}"));
        return Err(Failure::usage(format!(
            "{} requests are open; name one: {approve}",
            open.len()
        )));
    }
    open.pop().ok_or_else(|| {
        Failure::new(format!(
            "session {session_id} has no open request: it was already answered, or nothing asked"
        ))
    })
}

pub async fn cancel(service: &Service, id: String) -> Result {
    let session_id = service.resolve(id).await?;
    report("Cancelled", service.call(TurnCancel { session_id, turn_id: None }).await?).await
}

pub async fn abandon_turn(service: &Service, id: String) -> Result {
    let session_id = service.resolve(id).await?;
    report("Abandoned", service.call(TurnAbandon { session_id }).await?).await
}

async fn report(verb: &str, ended: TurnCancelled) -> Result {
    match ended.turn_id {
        Some(turn_id) => print_line(format!("{verb} turn {turn_id}.")).await,
        None => print_line("No turn is open.").await,
    }
}

pub async fn compact(service: &Service, id: String, focus: Option<String>) -> Result {
    let session_id = service.resolve(id).await?;
    let context = || service.call(SessionContext { session_id: session_id.clone() });
    let (before, mut stop) = (context().await?.tokens, Stop::on_signal()?);
    note("Compacting the conversation").await;
    tokio::select! {
        compacted = service.call(SessionCompact { session_id: session_id.clone(), focus }) => compacted?,
        () = stop.asked() => {
            service.call(TurnCancel { session_id, turn_id: None }).await?;
            return Err(Failure::cancelled());
        }
    };
    let after = context().await?.tokens;
    print_line(format!("The context went from {} to {} tokens.", tokens(before), tokens(after)))
        .await
}
