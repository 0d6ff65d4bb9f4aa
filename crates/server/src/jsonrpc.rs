//! JSON-RPC 2.0 framing, and running one client's requests side by side.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use belay_protocol::{MAX_MESSAGE_BYTES, RpcError};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const MAX_OPEN_REQUESTS: usize = 10_000;
const MAX_BATCH_REQUESTS: usize = 1000;

/// Ids, params and results are JSON.
pub(crate) trait Service: Send + Sync + 'static {
    fn call(
        &self,
        method: &str,
        params: &str,
    ) -> impl Future<Output = Result<String, RpcError>> + Send;

    /// Takes the answer to a request of the service's own, which has no result if it is an error.
    /// Returns false if the service makes no requests.
    fn take_response(&self, _id: &str, _result: Option<&str>) -> bool {
        false
    }

    fn input_ended(&self) {}

    /// Nobody reads any more, and some requests are still open.
    fn output_closed(&self) {}
}

/// Sending waits for a slow client. Only that client's own tasks ever do it.
#[derive(Clone)]
pub(crate) struct Outbox(pub mpsc::Sender<String>);

pub(crate) struct Gone;

impl Outbox {
    /// `message` is an object with every member but `jsonrpc`.
    pub async fn notify(&self, message: &impl Serialize) -> Result<(), Gone> {
        self.send(format!(r#"{{"jsonrpc":"2.0",{}"#, &encode(message)[1..])).await
    }

    async fn send(&self, message: String) -> Result<(), Gone> {
        self.0.send(message).await.map_err(|_| Gone)
    }
}

/// When the client stops sending, it still gets the answers to what it has asked.
pub(crate) async fn serve(
    service: impl Service,
    mut incoming: mpsc::Receiver<String>,
    outbox: Outbox,
) {
    let service = Arc::new(service);
    let mut requests = JoinSet::new();
    while let Some(message) = incoming.recv().await {
        while requests.try_join_next().is_some() {}
        let (service, outbox) = (service.clone(), outbox.clone());
        let overloaded = requests.len() >= MAX_OPEN_REQUESTS;
        let respond = async move {
            if let Some(response) = take_message(&*service, &message, overloaded).await {
                let _ = outbox.send(response).await;
            }
        };
        if overloaded { respond.await } else { drop(requests.spawn(respond)) }
    }
    // As a task, it takes its turn behind the last messages.
    let ending = service.clone();
    requests.spawn(async move { ending.input_ended() });
    tokio::select! {
        () = async { while requests.join_next().await.is_some() {} } => {}
        () = outbox.0.closed() => service.output_closed(),
    }
    // Work that has begun is finished, even with nobody to tell.
    requests.detach_all();
}

async fn take_message(service: &impl Service, message: &str, overloaded: bool) -> Option<String> {
    if let Err(cause) = serde_json::from_str::<IgnoredAny>(message) {
        let error =
            RpcError::new(RpcError::PARSE, format!("not JSON: {cause}; send one message a line"));
        return Some(error_response("null", error));
    }
    let Ok(batch) = serde_json::from_str::<Vec<&RawValue>>(message) else {
        return take_request(service, message, overloaded).await;
    };
    if batch.is_empty() || batch.len() > MAX_BATCH_REQUESTS {
        return Some(invalid_request(
            "null",
            &format!("a batch holds 1 to {MAX_BATCH_REQUESTS} requests"),
        ));
    }
    let responses = batch.iter().map(|request| take_request(service, request.get(), overloaded));
    let responses: Vec<_> = join_all(responses).await.into_iter().flatten().collect();
    (!responses.is_empty()).then(|| format!("[{}]", responses.join(",")))
}

/// A notification gets no response, unless it is not a valid one.
async fn take_request(service: &impl Service, request: &str, overloaded: bool) -> Option<String> {
    let Ok(members) = serde_json::from_str::<HashMap<String, &RawValue>>(request) else {
        return Some(invalid_request("null", "a request is an object"));
    };
    let member = |name: &str| members.get(name).map(|value| value.get());
    let text = |name: &str| serde_json::from_str::<String>(member(name)?).ok();
    let id = member("id");
    if id.is_some_and(|id| id.starts_with(['{', '[', 't', 'f'])) {
        return Some(invalid_request("null", "`id` is a string, a number or null"));
    }
    let is_response = member("method").is_none() && member("result").or(member("error")).is_some();
    if is_response && id.is_some_and(|id| service.take_response(id, member("result"))) {
        return None;
    }
    let (Some("2.0"), Some(method)) = (text("jsonrpc").as_deref(), text("method")) else {
        return Some(invalid_request(
            id.unwrap_or("null"),
            r#"a request has `"jsonrpc":"2.0"` and a string `method`"#,
        ));
    };
    let params = member("params").filter(|params| *params != "null").unwrap_or("{}");
    if !params.starts_with(['{', '[']) {
        return Some(invalid_request(id.unwrap_or("null"), "`params` is an object"));
    }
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
        AssertUnwindSafe(service.call(&method, params)).catch_unwind().await.unwrap_or_else(bug)
    };
    Some(match result {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, id?),
        Err(error) => error_response(id?, error),
    })
}

pub(crate) fn decode_params<T: DeserializeOwned>(
    method: &str,
    params: &str,
) -> Result<T, RpcError> {
    let invalid = |cause: &dyn std::fmt::Display| {
        RpcError::new(RpcError::INVALID_PARAMS, format!("invalid params for `{method}`: {cause}"))
    };
    if !params.starts_with('{') {
        return Err(invalid(&"`params` must be an object"));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(params))
        .map_err(|cause| invalid(&cause))
}

pub(crate) fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("protocol types are JSON")
}

fn invalid_request(id: &str, rule: &str) -> String {
    error_response(
        id,
        RpcError::new(RpcError::INVALID_REQUEST, format!("not a JSON-RPC request: {rule}")),
    )
}

/// `id` is JSON.
pub(crate) fn error_response(id: &str, error: RpcError) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, encode(&error))
}

pub(crate) fn too_long() -> RpcError {
    let limit = MAX_MESSAGE_BYTES >> 20;
    RpcError::new(
        RpcError::INVALID_REQUEST,
        format!("a message holds at most {limit} MiB, so this one was dropped; send less"),
    )
}
