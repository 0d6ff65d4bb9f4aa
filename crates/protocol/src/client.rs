//! A typed client over any channel of JSON-RPC messages.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use crate::{Method, Notification, RpcError};

const CHANNEL_MESSAGES: usize = 64;

/// One end of a connection. Each string is one JSON-RPC message, without a newline.
pub struct Channel {
    pub outgoing: mpsc::Sender<String>,
    pub incoming: mpsc::Receiver<String>,
}

impl Channel {
    pub fn pair() -> (Self, Self) {
        let (left, from_left) = mpsc::channel(CHANNEL_MESSAGES);
        let (right, from_right) = mpsc::channel(CHANNEL_MESSAGES);
        (
            Self { outgoing: left, incoming: from_right },
            Self { outgoing: right, incoming: from_left },
        )
    }
}

type Answer = Result<Box<RawValue>, RpcError>;
/// None once the connection has closed.
type Waiting = Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>;

#[derive(Clone)]
pub struct Client {
    outgoing: mpsc::Sender<String>,
    waiting: Arc<Waiting>,
    last_id: Arc<AtomicU64>,
}

impl Client {
    /// Answers and notifications share one ordered stream, so a client that has subscribed must
    /// keep reading notifications while it awaits a call.
    pub fn connect(channel: Channel) -> (Self, mpsc::Receiver<Notification>) {
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let (notify, notifications) = mpsc::channel(CHANNEL_MESSAGES);
        tokio::spawn(route(channel.incoming, waiting.clone(), notify));
        (Self { outgoing: channel.outgoing, waiting, last_id: Arc::default() }, notifications)
    }

    pub async fn call<M: Method>(&self, params: M) -> Result<M::Result, RpcError> {
        let params = serde_json::to_string(&params).map_err(internal)?;
        let result = self.exchange(M::NAME, params).await?;
        serde_json::from_str(result.get()).map_err(internal)
    }

    async fn exchange(&self, method: &str, params: String) -> Answer {
        let closed = || internal("the connection to the server has closed");
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (answer, answered) = oneshot::channel();
        lock(&self.waiting).as_mut().ok_or_else(closed)?.insert(id, answer);
        let request =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#);
        self.outgoing.send(request).await.map_err(|_| closed())?;
        answered.await.map_err(|_| closed())?
    }
}

#[derive(Deserialize)]
struct Response {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<RpcError>,
}

async fn route(
    mut incoming: mpsc::Receiver<String>,
    waiting: Arc<Waiting>,
    notify: mpsc::Sender<Notification>,
) {
    while let Some(message) = incoming.recv().await {
        if let Ok(Response { id: Some(id), result, error }) = serde_json::from_str(&message) {
            let answer =
                result.ok_or_else(|| error.unwrap_or_else(|| internal("the answer is empty")));
            if let Some(caller) = lock(&waiting).as_mut().and_then(|calls| calls.remove(&id)) {
                let _ = caller.send(answer);
            }
        } else if let Ok(notification) = serde_json::from_str(&message) {
            // A caller that only makes calls drops the receiver.
            let _ = notify.send(notification).await;
        }
    }
    lock(&waiting).take();
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn internal(cause: impl ToString) -> RpcError {
    RpcError::new(RpcError::INTERNAL, cause)
}
