//! What is sent to the editor: updates, and requests that it answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use agent_client_protocol_schema::v1 as acp;
use belay_protocol::{Level, Notice};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;

use crate::jsonrpc::Outbox;
use crate::markdown::quoted;

type Answer = Option<acp::RequestPermissionResponse>;

pub(super) struct Editor {
    outbox: Outbox,
    pub shows_notices: AtomicBool,
    last_id: AtomicU64,
    /// None once the editor has stopped sending.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
}

impl Editor {
    pub fn new(outbox: Outbox) -> Arc<Self> {
        let waiting = Mutex::new(Some(HashMap::new()));
        Arc::new(Self { outbox, shows_notices: false.into(), last_id: 0.into(), waiting })
    }

    pub async fn update(&self, session_id: &str, update: acp::SessionUpdate) {
        #[derive(Serialize)]
        struct Update {
            method: &'static str,
            params: acp::SessionNotification,
        }
        let params = acp::SessionNotification::new(session_id.to_owned(), update);
        self.send(Update { method: acp::CLIENT_METHOD_NAMES.session_update, params }).await;
    }

    /// An editor with no place for notices gets those that matter in the conversation.
    pub async fn notice(&self, session_id: &str, notice: Notice) {
        if notice.level != Level::Info || self.shows_notices.load(Ordering::Relaxed) {
            self.report(session_id, notice).await;
        }
    }

    /// A notice that is shown whatever its level.
    pub async fn report(&self, session_id: &str, Notice { level, text }: Notice) {
        let severity = match level {
            Level::Info => acp::NoticeSeverity::Info,
            Level::Warning => acp::NoticeSeverity::Warning,
            Level::Error => acp::NoticeSeverity::Error,
        };
        if self.shows_notices.load(Ordering::Relaxed) {
            self.update(session_id, acp::SessionUpdate::Notice(acp::Notice::new(severity, text)))
                .await;
        } else {
            let quote = quoted(&format!("belay: {text}"));
            let chunk = acp::ContentChunk::new(format!("\n\n{quote}\n").into());
            self.update(session_id, acp::SessionUpdate::AgentMessageChunk(chunk)).await;
        }
    }

    /// Returns the request's id, and where its answer comes: `None` for an error or nonsense, and
    /// nothing at all if the editor has stopped sending.
    pub async fn ask(
        &self,
        params: acp::RequestPermissionRequest,
    ) -> (u64, oneshot::Receiver<Answer>) {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (answer, answered) = oneshot::channel();
        self.waiting.lock().as_mut().map(|waiting| waiting.insert(id, answer));
        let method = acp::CLIENT_METHOD_NAMES.session_request_permission;
        self.send(json!({"id": id, "method": method, "params": params})).await;
        (id, answered)
    }

    /// Takes a request back, unless it has been answered.
    pub async fn withdraw(&self, id: u64) {
        if self.stop_waiting(id).is_some() {
            self.send(json!({"method": "$/cancel_request", "params": {"requestId": id}})).await;
        }
    }

    pub fn take_response(&self, id: &str, result: Option<&str>) {
        if let Some(answer) = id.parse().ok().and_then(|id| self.stop_waiting(id)) {
            let _ = answer.send(result.and_then(|result| serde_json::from_str(result).ok()));
        }
    }

    pub fn input_ended(&self) {
        self.waiting.lock().take();
    }

    fn stop_waiting(&self, id: u64) -> Option<oneshot::Sender<Answer>> {
        self.waiting.lock().as_mut()?.remove(&id)
    }

    async fn send(&self, message: impl Serialize) {
        // The transport notices an editor that has left, and ends everything.
        let _ = self.outbox.notify(&message).await;
    }
}
