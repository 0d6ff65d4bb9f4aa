//! One client: JSON-RPC 2.0 framing, and running its requests side by side.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use belay_protocol::{Channel, Notification, RpcError};
use futures_util::FutureExt;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::subscription::Subscription;
use crate::{Server, methods};

const MAX_OPEN_REQUESTS: usize = 10_000;
const MAX_BATCH_REQUESTS: usize = 1000;

pub(crate) struct Connection {
    pub server: Server,
    pub outbox: Outbox,
    pub subscriptions: Mutex<HashMap<String, Subscription>>,
    pub watching: Mutex<Option<AbortOnDropHandle<()>>>,
}

/// Sending waits for a slow client. Only that client's own tasks ever do it.
#[derive(Clone)]
pub(crate) struct Outbox(mpsc::Sender<String>);

pub(crate) struct Gone;

impl Outbox {
    pub async fn notify(&self, notification: &Notification) -> Result<(), Gone> {
        let members = serde_json::to_string(notification).expect("protocol types are JSON");
        self.send(format!(r#"{{"jsonrpc":"2.0",{}"#, &members[1..])).await
    }

    async fn send(&self, message: String) -> Result<(), Gone> {
        self.0.send(message).await.map_err(|_| Gone)
    }
}

/// When the client stops sending, it still gets the answers to what it has asked.
pub(crate) async fn serve(server: Server, mut channel: Channel) {
    let outbox = Outbox(channel.outgoing);
    let connection = Arc::new(Connection {
        server,
        outbox: outbox.clone(),
        subscriptions: Mutex::default(),
        watching: Mutex::default(),
    });
    let mut requests = JoinSet::new();
    while let Some(message) = channel.incoming.recv().await {
        while requests.try_join_next().is_some() {}
        let (connection, overloaded) = (connection.clone(), requests.len() >= MAX_OPEN_REQUESTS);
        let respond = async move {
            if let Some(response) = connection.take_message(&message, overloaded).await {
                let _ = connection.outbox.send(response).await;
            }
        };
        if overloaded { respond.await } else { drop(requests.spawn(respond)) }
    }
    tokio::select! {
        () = async { while requests.join_next().await.is_some() {} } => {}
        // Work that has begun is finished, even with nobody to tell.
        () = outbox.0.closed() => connection.subscriptions.lock().clear(),
    }
    requests.detach_all();
}

impl Connection {
    async fn take_message(&self, message: &str, overloaded: bool) -> Option<String> {
        if let Err(cause) = serde_json::from_str::<IgnoredAny>(message) {
            return Some(error_response(
                "null",
                RpcError::new(
                    RpcError::PARSE,
                    format!("not JSON: {cause}; send one message a line"),
                ),
            ));
        }
        let Ok(batch) = serde_json::from_str::<Vec<&RawValue>>(message) else {
            return self.take_request(message, overloaded).await;
        };
        if batch.is_empty() || batch.len() > MAX_BATCH_REQUESTS {
            return Some(invalid_request(
                "null",
                &format!("a batch holds 1 to {MAX_BATCH_REQUESTS} requests"),
            ));
        }
        let responses =
            join_all(batch.iter().map(|request| self.take_request(request.get(), overloaded)))
                .await;
        let responses: Vec<_> = responses.into_iter().flatten().collect();
        (!responses.is_empty()).then(|| format!("[{}]", responses.join(",")))
    }

    /// A notification gets no response, unless it is not a valid one.
    async fn take_request(&self, request: &str, overloaded: bool) -> Option<String> {
        let Ok(members) = serde_json::from_str::<HashMap<String, &RawValue>>(request) else {
            return Some(invalid_request("null", "a request is an object"));
        };
        let member = |name: &str| members.get(name).map(|value| value.get());
        let text = |name: &str| serde_json::from_str::<String>(member(name)?).ok();
        let id = member("id");
        if id.is_some_and(|id| id.starts_with(['{', '[', 't', 'f'])) {
            return Some(invalid_request("null", "`id` is a string, a number or null"));
        }
        let (Some("2.0"), Some(method)) = (text("jsonrpc").as_deref(), text("method")) else {
            return Some(invalid_request(
                id.unwrap_or("null"),
                r#"a request has `"jsonrpc":"2.0"` and a string `method`"#,
            ));
        };
        let params = member("params").filter(|params| *params != "null").unwrap_or("{}");
        let result = if overloaded {
            Err(RpcError::new(
                RpcError::REFUSED,
                format!("{MAX_OPEN_REQUESTS} requests are open; wait for some answers"),
            ))
        } else {
            let bug = |_| {
                Err(RpcError::new(
                    RpcError::INTERNAL,
                    "belay hit a bug of its own while handling this request",
                ))
            };
            AssertUnwindSafe(methods::dispatch(self, &method, params))
                .catch_unwind()
                .await
                .unwrap_or_else(bug)
        };
        Some(match result {
            Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, id?),
            Err(error) => error_response(id?, error),
        })
    }
}

fn invalid_request(id: &str, rule: &str) -> String {
    error_response(
        id,
        RpcError::new(RpcError::INVALID_REQUEST, format!("not a JSON-RPC request: {rule}")),
    )
}

/// `id` is JSON.
pub(crate) fn error_response(id: &str, error: RpcError) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, serde_json::json!(error))
}
