//! A session that the editor has open, and its prompts.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use belay_protocol::*;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::editor::Editor;
use super::relay::{Errand, Relay};
use super::{history, prompt, settings};

/// What of a session's past the editor is sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Showing {
    EveryEvent,
    History,
    News,
}

/// Both ends of one session, shared by all that works on it.
pub(super) struct Link {
    pub id: String,
    pub client: Client,
    pub editor: Arc<Editor>,
    /// What the paths of calls are relative to.
    pub folder: PathBuf,
    /// Each prompt in flight holds a receiver.
    cancels: watch::Sender<()>,
    /// A question is open, and the editor can no longer answer it.
    pub stranded: CancellationToken,
}

impl Link {
    pub async fn new(id: &str, client: Client, editor: Arc<Editor>) -> Result<Arc<Self>, RpcError> {
        let state = client.call(SessionGet { session_id: id.into() }).await?;
        let folder = state.worktree.map_or(state.info.workspace, |worktree| worktree.path).into();
        let (cancels, stranded) = Default::default();
        Ok(Arc::new(Self { id: id.into(), client, editor, folder, cancels, stranded }))
    }

    pub async fn state(&self) -> Result<SessionState, RpcError> {
        self.client.call(SessionGet { session_id: self.id.clone() }).await
    }

    pub async fn update(&self, update: acp::SessionUpdate) {
        self.editor.update(&self.id, update).await;
    }

    pub async fn show(&self, showing: Showing, before_seq: Option<u64>) -> Result<(), RpcError> {
        if showing == Showing::History { history::replay(self, before_seq).await } else { Ok(()) }
    }

    /// A prompt cancels its own turn, which may not have an id yet.
    pub async fn cancel(&self) -> Result<(), RpcError> {
        if self.cancels.send(()).is_err() {
            self.cancel_turn(None).await?;
        }
        Ok(())
    }

    async fn cancel_turn(&self, turn_id: Option<u64>) -> Result<(), RpcError> {
        let session_id = self.id.clone();
        if let Some(turn_id) = turn_id
            && self
                .client
                .call(TurnWithdraw { session_id: session_id.clone(), turn_id })
                .await
                .is_ok()
        {
            return Ok(());
        }
        self.client.call(TurnCancel { session_id, turn_id }).await.map(drop)
    }
}

pub(super) struct Session {
    pub link: Arc<Link>,
    /// Its answers come after the events that led to them.
    subscriber: Client,
    errands: mpsc::Sender<Errand>,
    _relay: AbortOnDropHandle<()>,
}

impl Session {
    pub async fn follow(
        link: Arc<Link>,
        channel: Channel,
        showing: Showing,
    ) -> Result<Self, RpcError> {
        let (subscriber, events) = Client::connect(channel);
        let state = link.state().await?;
        link.show(showing, Some(state.seq + 1)).await?;
        let after_seq = Some(if showing == Showing::EveryEvent { 0 } else { state.seq });
        let session_id = link.id.clone();
        subscriber
            .call(SessionSubscribe {
                session_id,
                after_seq,
                detail: Some(Detail::Full),
                state: None,
            })
            .await?;
        let (errands, to_do) = mpsc::channel(1);
        let relay = tokio::spawn(Relay::new(link.clone(), state).run(events, to_do));
        Ok(Self { link, subscriber, errands, _relay: AbortOnDropHandle::new(relay) })
    }

    /// Cancels the prompts in flight, and waits until they have ended.
    pub async fn stop(&self) -> Result<(), RpcError> {
        self.link.cancel().await?;
        self.link.cancels.closed().await;
        Ok(())
    }

    pub async fn prompt(
        &self,
        blocks: Vec<acp::ContentBlock>,
    ) -> Result<acp::StopReason, RpcError> {
        let mut cancels = self.link.cancels.subscribe();
        let (text, images) = prompt::flatten(blocks)?;
        let session_id = self.link.id.clone();
        let stopped = match prompt::command(&text).filter(|_| images.is_empty()) {
            Some((settings::COMPACT, focus)) => {
                let focus = (!focus.is_empty()).then(|| focus.into());
                let compacted =
                    self.finish(SessionCompact { session_id, focus }, None, &mut cancels).await;
                compacted.map(|_| acp::StopReason::EndTurn)
            }
            Some((settings::CONTINUE, "")) => {
                let turn = self.link.client.call(TurnContinue { session_id }).await?;
                let _ = self.errands.send(Errand::AskOpenQuestions).await;
                self.finish_turn(turn, &mut cancels).await
            }
            _ => {
                let start =
                    TurnStart { session_id, prompt: text, images: Some(images), steer: None };
                self.finish_turn(self.link.client.call(start).await?, &mut cancels).await
            }
        };
        let (caught_up, has_caught_up) = oneshot::channel();
        let _ = self.errands.send(Errand::CatchUp(caught_up)).await;
        let _ = has_caught_up.await;
        // The protocol wants this answer to a cancel, however the turn ended.
        if cancels.has_changed().unwrap_or(false) {
            Ok(acp::StopReason::Cancelled)
        } else {
            stopped
        }
    }

    async fn finish_turn(
        &self,
        turn: TurnAccepted,
        cancels: &mut watch::Receiver<()>,
    ) -> Result<acp::StopReason, RpcError> {
        let wait = TurnWait { session_id: self.link.id.clone(), turn_id: turn.turn_id };
        let outcome = self.finish(wait, Some(turn.turn_id), cancels).await?;
        match outcome.status {
            TurnStatus::Completed => Ok(acp::StopReason::EndTurn),
            TurnStatus::Cancelled => Ok(acp::StopReason::Cancelled),
            TurnStatus::Failed | TurnStatus::Paused => {
                Err(RpcError::new(RpcError::INTERNAL, outcome.error.unwrap_or_default()))
            }
        }
    }

    async fn finish<M: Method>(
        &self,
        wait: M,
        turn_id: Option<u64>,
        cancels: &mut watch::Receiver<()>,
    ) -> Result<M::Result, RpcError> {
        let mut ending = pin!(self.subscriber.call(wait));
        tokio::select! {
            biased;
            ended = &mut ending => ended,
            _ = cancels.changed() => {
                cancels.mark_changed();
                self.link.cancel_turn(turn_id).await?;
                ending.await
            }
            () = self.link.stranded.cancelled() => Err(RpcError::new(
                RpcError::REFUSED,
                "the turn needs an approval, and stdin has closed; load the session and send /continue",
            )),
        }
    }
}
