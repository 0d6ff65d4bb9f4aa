//! What `run` asks a person at a terminal.

use std::collections::VecDeque;

use belay_protocol::*;

use crate::failure::{Failure, Result};
use crate::input::{ask, confirm};
use crate::output::{note, warn};
use crate::service::Service;
use crate::turn::{Turn, Update};
use crate::words;

pub async fn offer_trust(service: &Service) -> Result {
    let info = service.call(WorkspaceGet { workspace: service.workspace() }).await?;
    if info.trust == Trust::Untrusted {
        let grants = words::trust_grants(&info);
        note(format!("This folder has settings that take effect only if you trust it:{grants}"))
            .await;
        if confirm("Trust this folder?").await {
            let trust =
                |trusted| service.call(WorkspaceTrust { workspace: service.workspace(), trusted });
            if trust(true).await?.trust_grants != info.trust_grants {
                trust(false).await?;
                return Err(Failure::new(
                    "the folder's settings changed while you were asked; run the command again",
                ));
            }
        }
    }
    Ok(())
}

pub async fn open_approvals(service: &Service, state: &SessionState) -> Result<Vec<Approval>> {
    let mut approvals = Vec::new();
    for ApprovalSummary { approval_id, .. } in &state.approvals {
        let (session_id, approval_id) = (state.info.session_id.clone(), *approval_id);
        approvals.push(service.call(ApprovalGet { session_id, approval_id }).await?);
    }
    Ok(approvals)
}

/// Asks for an approval, unless it is settled some other way first. What happens meanwhile goes to
/// `held`, so that nothing is printed over the question.
pub async fn settle(
    service: &Service,
    get: ApprovalGet,
    turn: &mut Turn,
    held: &mut VecDeque<Update>,
) {
    let ApprovalGet { session_id, approval_id } = get.clone();
    let settles = |update: &Update| match update {
        Update::Event(event) => {
            matches!(event.body, EventBody::ApprovalResolved { approval_id: id, .. } if id == approval_id)
        }
        update => matches!(update, Update::Ended(_)),
    };
    if held.iter().any(settles) {
        return;
    }
    let Ok(approval) = service.call(get).await else { return };
    let settled_elsewhere = async {
        while !held.back().is_some_and(settles) {
            match turn.next().await {
                Update::Event(event) if event.seq.is_none() => {}
                update => held.push_back(update),
            }
        }
    };
    tokio::select! {
        (decision, feedback) = question(&approval) => {
            let respond = ApprovalRespond { session_id, approval_id, decision, feedback };
            warn(service.call(respond).await.err().map(|failure| failure.message)).await;
        }
        () = settled_elsewhere => note("\nThe question is no longer open.").await,
    }
}

async fn question(approval: &Approval) -> (Decision, Option<String>) {
    note(format!("\n{}", words::approval(approval))).await;
    let has_rule = !approval.rules.is_empty();
    let lasting = if has_rule { "[s] this session  [a] always  " } else { "" };
    let choices = format!("Allow? [y] once  {lasting}[n] deny  [f] deny with feedback: ");
    loop {
        let Some(answer) = ask(&choices).await else { return (Decision::Deny, None) };
        return match answer.trim().to_lowercase().as_str() {
            "y" | "yes" | "once" => (Decision::Once, None),
            "s" | "session" if has_rule => (Decision::Session, None),
            "a" | "always" if has_rule => (Decision::Always, None),
            "n" | "no" | "deny" => (Decision::Deny, None),
            "f" | "feedback" => {
                let feedback = ask("Tell the model: ").await;
                (Decision::Deny, feedback.filter(|text| !text.trim().is_empty()))
            }
            _ => continue,
        };
    }
}
