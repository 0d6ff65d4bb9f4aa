//! Turning a session's events into updates for the editor.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use belay_protocol::*;
use tokio::sync::{mpsc, oneshot};

use super::permission::Question;
use super::session::Link;
use super::stream::Stream;
use super::{calls, settings};
use crate::markdown::fenced;

/// Run once the events that have arrived are passed on.
pub(super) enum Errand {
    CatchUp(oneshot::Sender<()>),
    /// Those of a turn that was open when the session was loaded.
    AskOpenQuestions,
}

pub(super) struct Relay {
    link: Arc<Link>,
    /// What the editor was last told.
    known: SessionState,
    text: Stream,
    thinking: Stream,
    /// The latest output of each running call.
    tails: HashMap<u64, String>,
    questions: HashMap<u64, Question>,
    /// The next notice says how a `/compact` ended, and is all the answer that it gets.
    owes_answer: bool,
}

impl Relay {
    pub fn new(link: Arc<Link>, known: SessionState) -> Self {
        let (text, thinking, tails, questions) = Default::default();
        Self { link, known, text, thinking, tails, questions, owes_answer: false }
    }

    pub async fn run(
        mut self,
        mut events: mpsc::Receiver<Notification>,
        mut errands: mpsc::Receiver<Errand>,
    ) {
        self.introduce().await;
        loop {
            tokio::select! {
                biased;
                Some(notification) = events.recv() => {
                    if let Notification::Event(event) = notification {
                        self.take(event.body).await;
                    }
                }
                errand = errands.recv() => match errand {
                    Some(Errand::CatchUp(done)) => drop(done.send(())),
                    Some(Errand::AskOpenQuestions) => self.ask_open_questions().await,
                    None => return,
                },
            }
        }
    }

    async fn introduce(&self) {
        let workspace = self
            .link
            .client
            .call(WorkspaceGet { workspace: self.known.info.workspace.clone() })
            .await;
        self.link
            .update(settings::commands(workspace.map(|it| it.skills).unwrap_or_default()))
            .await;
        if self.known.context_tokens > 0 {
            self.link.update(usage(&self.known)).await;
        }
        if self.known.turn_id.is_some() {
            let text = "The last turn was interrupted. \
                        Send /continue to carry it on, or a new prompt to close it.";
            self.notice(Level::Warning, text.into()).await;
        }
    }

    async fn take(&mut self, event: EventBody) {
        let link = self.link.clone();
        let fields = acp::ToolCallUpdateFields::new;
        match event {
            EventBody::TextDelta { text } => {
                say(&link, SessionUpdate::AgentMessageChunk, self.text.push(&text)).await
            }
            EventBody::ThinkingDelta { text } => {
                say(&link, SessionUpdate::AgentThoughtChunk, self.thinking.push(&text)).await
            }
            EventBody::StreamReset => {
                [&mut self.text, &mut self.thinking].into_iter().for_each(Stream::begin_again)
            }
            EventBody::Message(message) => {
                say(
                    &link,
                    SessionUpdate::AgentThoughtChunk,
                    self.thinking.finish(&message.thinking),
                )
                .await;
                say(&link, SessionUpdate::AgentMessageChunk, self.text.finish(&message.text)).await;
                self.refresh().await;
            }
            EventBody::ToolProposed(call) => {
                link.update(SessionUpdate::ToolCall(calls::proposed(&link, &call).await)).await
            }
            EventBody::ToolStarted { call_id } => {
                update_call(&link, call_id, fields().status(acp::ToolCallStatus::InProgress)).await
            }
            EventBody::ToolOutput { call_id, text } => {
                let tail = self.tails.entry(call_id).or_default();
                tail.push_str(&text);
                tail.drain(..tail.ceil_char_boundary(tail.len().saturating_sub(PREVIEW_BYTES)));
                update_call(&link, call_id, fields().content(vec![fenced(tail).into()])).await;
            }
            EventBody::AgentProgress { call_id, agent, steps, activity } => {
                let progress = fenced(&format!("{agent}, step {steps}: {activity}"));
                update_call(&link, call_id, fields().content(vec![progress.into()])).await;
            }
            EventBody::ToolFinished { call_id, result } => {
                self.tails.remove(&call_id);
                update_call(&link, call_id, calls::finished(&link, call_id, result).await).await;
            }
            EventBody::ApprovalRequested(approval) => self.ask(approval.approval_id).await,
            EventBody::ApprovalResolved { approval_id, decision } => {
                if let Some(question) = self.questions.remove(&approval_id) {
                    question.resolve(&link, decision).await;
                }
            }
            EventBody::PlanUpdated(plan) => link.update(calls::plan(plan.steps)).await,
            EventBody::Retry { wait_ms, reason, .. } => {
                self.notice(
                    Level::Info,
                    format!("{reason}; trying again in {} s.", wait_ms.div_ceil(1000)),
                )
                .await;
            }
            EventBody::Compacting => self.owes_answer = self.known.turn_id.is_none(),
            EventBody::Compacted(Compaction { tokens_before, tokens_after, .. }) => {
                let text =
                    format!("Compacted the context from {tokens_before} to {tokens_after} tokens.");
                self.take_notice(Notice { level: Level::Info, text }).await;
            }
            EventBody::Notice(notice) => self.take_notice(notice).await,
            EventBody::TurnStarted(_) | EventBody::TurnEnded(_) => {
                (self.text, self.thinking) = Default::default();
                self.refresh().await;
            }
            _ => {}
        }
    }

    async fn take_notice(&mut self, notice: Notice) {
        let Link { editor, id, .. } = &*self.link;
        if std::mem::take(&mut self.owes_answer) {
            editor.report(id, notice).await;
        } else {
            editor.notice(id, notice).await;
        }
        self.refresh().await;
    }

    async fn ask_open_questions(&mut self) {
        for open in self.link.state().await.map(|state| state.approvals).unwrap_or_default() {
            self.ask(open.approval_id).await;
        }
    }

    async fn ask(&mut self, approval_id: u64) {
        if !self.questions.contains_key(&approval_id)
            && let Some(question) = Question::ask(&self.link, approval_id).await
        {
            self.questions.insert(approval_id, question);
        }
    }

    async fn notice(&self, level: Level, text: String) {
        self.link.editor.notice(&self.link.id, Notice { level, text }).await;
    }

    /// Tells of what has changed in the title, the meter and the menus.
    async fn refresh(&mut self) {
        let Ok(state) = self.link.state().await else { return };
        let before = std::mem::replace(&mut self.known, state);
        let (link, state) = (&self.link, &self.known);
        if state.info.title != before.info.title {
            link.update(SessionUpdate::SessionInfoUpdate(
                acp::SessionInfoUpdate::new().title(state.info.title.clone()),
            ))
            .await;
        }
        if (state.context_tokens, state.usage) != (before.context_tokens, before.usage) {
            link.update(usage(state)).await;
        }
        if state.mode != before.mode {
            link.update(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(
                state.mode.name(),
            )))
            .await;
        }
        if (state.mode, &state.model) != (before.mode, &before.model)
            && let Ok((_, options)) = settings::choices(link).await
        {
            link.update(SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(options)))
                .await;
        }
    }
}

fn usage(state: &SessionState) -> SessionUpdate {
    let cost = state.usage.cost_usd.map(|amount| acp::Cost::new(amount, "USD"));
    SessionUpdate::UsageUpdate(
        acp::UsageUpdate::new(state.context_tokens, state.context_window).cost(cost),
    )
}

async fn say(link: &Link, update: fn(acp::ContentChunk) -> SessionUpdate, text: Option<String>) {
    if let Some(text) = text {
        link.update(update(acp::ContentChunk::new(text.into()))).await;
    }
}

async fn update_call(link: &Link, call_id: u64, fields: acp::ToolCallUpdateFields) {
    link.update(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(
        call_id.to_string(),
        fields,
    )))
    .await;
}
