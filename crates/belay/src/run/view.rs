//! Following a turn, and sending each part of it to the right stream.

use std::collections::VecDeque;
use std::io::IsTerminal;

use belay_protocol::*;
use serde_json::{Value, json};

use super::answer::Answer;
use super::progress::Progress;
use super::questions::{self, open_approvals};
use crate::failure::Result;
use crate::output::{note, print_json, tell};
use crate::service::Service;
use crate::signals::Stop;
use crate::turn::{Request, Turn, Update};
use crate::words;

/// What a person or a script sees of a turn.
pub struct View {
    json: bool,
    pub session_id: Option<String>,
    progress: Progress,
    answer: Answer,
}

impl View {
    pub fn new(json: bool) -> Self {
        let streamed = std::io::stdout().is_terminal();
        Self {
            json,
            session_id: None,
            progress: Progress::new(!streamed),
            answer: Answer::new(streamed),
        }
    }

    pub fn session_id(&self) -> String {
        self.session_id.clone().unwrap_or_default()
    }

    /// Runs the turn, and shows it as it goes.
    pub async fn follow(&mut self, service: &Service, request: Request) -> Result<TurnOutcome> {
        let asks = request.options.on_ask == Some(OnAsk::Wait);
        let mut turn = Turn::start(service.server.connect(), request, Stop::on_signal()?);
        let mut held = VecDeque::new();
        loop {
            let update = match held.pop_front() {
                Some(update) => update,
                None => turn.next().await,
            };
            let requested = match update {
                Update::Opened { session_id } => {
                    self.session_id = Some(session_id);
                    None
                }
                Update::Event(event) => {
                    self.show(service, &event).await;
                    match event.body {
                        EventBody::ApprovalRequested(approval) => Some(approval.approval_id),
                        _ => None,
                    }
                }
                Update::StillOpen { approval_id } => Some(approval_id),
                Update::Ended(outcome) => {
                    self.answer.end_line().await;
                    return outcome;
                }
            };
            if let Some(approval_id) = requested.filter(|_| asks) {
                self.answer.end_line().await;
                let approval = ApprovalGet { session_id: self.session_id(), approval_id };
                questions::settle(service, approval, &mut turn, &mut held).await;
            }
        }
    }

    /// A broken stdout must not end the turn, so only the final write reports its failure.
    async fn show(&mut self, service: &Service, event: &Event) {
        if self.json {
            let _ = print_json(event).await;
            return;
        }
        if let EventBody::ToolStarted { call_id } | EventBody::ToolFinished { call_id, .. } =
            event.body
            && !self.progress.knows(call_id)
            && let Some(call) = earlier_call(service, self.session_id(), call_id).await
        {
            self.progress.learn(&call);
        }
        self.answer.stream(&event.body).await;
        let lines = self.progress.describe(&event.body);
        if !lines.is_empty() {
            self.answer.end_line().await;
            tell(&(lines.join("\n") + "\n")).await;
        }
    }

    /// Prints the answer.
    pub async fn answer(&self, outcome: &TurnOutcome) -> Result {
        self.answer.finish(outcome).await?;
        if let Some(error) = outcome.error.as_ref().filter(|_| outcome.status == TurnStatus::Failed)
        {
            note(format!("belay: {error}")).await;
        }
        Ok(())
    }

    pub async fn conclude(
        &self,
        service: &Service,
        outcome: &TurnOutcome,
        new_worktree: bool,
        terms: &str,
    ) -> Result {
        let session_id = self.session_id();
        let (mut approvals, mut worktree) = (Vec::new(), None);
        if outcome.status == TurnStatus::Paused || new_worktree {
            let state = service.call(SessionGet { session_id: session_id.clone() }).await?;
            approvals = open_approvals(service, &state).await?;
            worktree = state.worktree;
        }
        if self.json {
            let mut result = json!({"type": "result", "session_id": session_id});
            if let (Value::Object(result), Value::Object(outcome)) = (&mut result, json!(outcome)) {
                result.extend(outcome);
                result.insert("approvals".into(), json!(approvals));
                result.insert("worktree".into(), json!(worktree));
            }
            return print_json(&result).await;
        }
        let answered = self.answer(outcome).await;
        let mut lines = vec![self.progress.summary(outcome), format!("Session {session_id}")];
        if let Some(Worktree { path, branch }) = worktree {
            lines.push(format!("The work is on branch {branch}, in {path}"));
            let merge = service.command(&format!("worktree merge {session_id}"));
            lines.push(format!("Bring it back with: {merge}"));
        }
        for approval in &approvals {
            let approve = service.command(&format!(
                "approve {session_id} --approval {}",
                approval.summary.approval_id
            ));
            lines.push(format!("\n{}", words::approval(approval)));
            lines.push(format!("  To allow it:  {approve}\n  To refuse:    {approve} --deny"));
        }
        if !approvals.is_empty() {
            let carry_on = service.command(&format!("run --session {session_id}{terms}"));
            lines.push(format!("\nThen carry on: {carry_on}"));
        }
        note(lines.join("\n")).await;
        answered
    }
}

/// A call that was proposed before this process opened the session.
async fn earlier_call(service: &Service, session_id: String, call_id: u64) -> Option<ToolCall> {
    let page = SessionTimeline { session_id, before_seq: Some(call_id + 1), limit: Some(1) };
    match service.call(page).await.ok()?.items.pop()?.body {
        ItemBody::Tool(call) => Some(call),
        _ => None,
    }
}
