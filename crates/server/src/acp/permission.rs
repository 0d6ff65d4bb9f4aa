//! Putting an approval to the editor's user.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, PermissionOptionKind as Kind};
use belay_protocol::*;
use tokio_util::task::AbortOnDropHandle;

use super::calls;
use super::session::Link;
use crate::markdown::fenced;

const ANSWERS: [(&str, Decision, Kind, &str); 4] = [
    ("once", Decision::Once, Kind::AllowOnce, "Allow"),
    ("session", Decision::Session, Kind::AllowAlways, "Allow for this session"),
    ("always", Decision::Always, Kind::AllowAlways, "Always allow"),
    ("deny", Decision::Deny, Kind::RejectOnce, "Deny"),
];

pub(super) struct Question {
    request_id: u64,
    /// The card that stands in for a call that the editor does not know, such as a sub-agent's.
    stand_in: Option<String>,
    _answering: AbortOnDropHandle<()>,
}

impl Question {
    /// None if the approval is no longer open.
    pub async fn ask(link: &Arc<Link>, approval_id: u64) -> Option<Self> {
        let approval = link
            .client
            .call(ApprovalGet { session_id: link.id.clone(), approval_id })
            .await
            .ok()?;
        let (card, call_id) = (card(link, &approval), approval.summary.call_id);
        let card_id =
            call_id.map_or_else(|| format!("approval-{approval_id}"), |id| id.to_string());
        let card = acp::ToolCallUpdate::new(card_id.clone(), card);
        if call_id.is_none() {
            link.update(acp::SessionUpdate::ToolCall(card.clone().try_into().ok()?)).await;
        }
        let request =
            acp::RequestPermissionRequest::new(link.id.clone(), card, options(&approval.rules));
        let (request_id, answered) = link.editor.ask(request).await;
        let link = link.clone();
        let answering = tokio::spawn(async move {
            match answered.await {
                Ok(answer) => pass_on(&link, approval_id, answer).await,
                Err(_) => link.stranded.cancel(),
            }
        });
        let stand_in = call_id.is_none().then_some(card_id);
        Some(Self { request_id, stand_in, _answering: AbortOnDropHandle::new(answering) })
    }

    /// It may have been answered elsewhere, or have lapsed.
    pub async fn resolve(self, link: &Link, decision: Option<Decision>) {
        link.editor.withdraw(self.request_id).await;
        if let Some(card_id) = self.stand_in {
            let status = match decision {
                None | Some(Decision::Deny) => acp::ToolCallStatus::Failed,
                Some(_) => acp::ToolCallStatus::Completed,
            };
            let update =
                acp::ToolCallUpdate::new(card_id, acp::ToolCallUpdateFields::new().status(status));
            link.update(acp::SessionUpdate::ToolCallUpdate(update)).await;
        }
    }
}

fn card(link: &Link, approval: &Approval) -> acp::ToolCallUpdateFields {
    let ApprovalSummary { tool, agent, .. } = &approval.summary;
    let mut card =
        approval.diff.as_ref().map(|diff| calls::changes(&link.folder, diff)).unwrap_or_default();
    let reasons =
        [&approval.reason].into_iter().chain(&approval.risk_reasons).cloned().collect::<Vec<_>>();
    card.content
        .get_or_insert_with(|| vec![fenced(&approval.input).into()])
        .push(fenced(&reasons.join("\n")).into());
    let asker = agent.as_ref().map(|agent| format!("{agent}: ")).unwrap_or_default();
    card.title(asker + &calls::title(tool, &approval.title)).kind(calls::kind(tool))
}

/// A lasting answer names the rules that it saves, and is not offered without any.
fn options(rules: &[String]) -> Vec<acp::PermissionOption> {
    let option = |(id, _, kind, name): (&'static str, Decision, Kind, &str)| match kind {
        Kind::AllowAlways if rules.is_empty() => None,
        Kind::AllowAlways => {
            Some(acp::PermissionOption::new(id, format!("{name}: {}", rules.join(", ")), kind))
        }
        _ => Some(acp::PermissionOption::new(id, name, kind)),
    };
    ANSWERS.into_iter().filter_map(option).collect()
}

/// Whatever is not a yes is a no.
async fn pass_on(link: &Link, approval_id: u64, answer: Option<acp::RequestPermissionResponse>) {
    let passed = match answer.map(|answer| answer.outcome) {
        Some(acp::RequestPermissionOutcome::Cancelled) => link.cancel().await,
        outcome => {
            let chosen = match outcome {
                Some(acp::RequestPermissionOutcome::Selected(selected)) => {
                    ANSWERS.into_iter().find(|it| it.0 == &*selected.option_id.0)
                }
                _ => None,
            };
            let decision = chosen.map_or(Decision::Deny, |it| it.1);
            link.client
                .call(ApprovalRespond {
                    session_id: link.id.clone(),
                    approval_id,
                    decision,
                    feedback: None,
                })
                .await
                .map(drop)
        }
    };
    // A refusal means that the answer came late, which needs no word.
    if let Err(error) = passed
        && error.code != RpcError::REFUSED
    {
        link.editor.notice(&link.id, Notice { level: Level::Error, text: error.message }).await;
    }
}
