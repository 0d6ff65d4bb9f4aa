mod calls;
mod fake;
mod http;
mod offers;
mod peers;
mod processes;
mod schemas;

use std::time::Duration;

use belay_mcp::{CallError, Hub, Output, Server, Status, ToolSpec, Transport};
use serde_json::Value;

/// Long enough for a loaded machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(120);

async fn call(hub: &Hub, server: &str, tool: &str, arguments: Value) -> Result<Output, CallError> {
    hub.call(server, tool, serde_json::from_value(arguments).unwrap()).await
}

async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.expect("the condition never held");
}

fn names(specs: &[ToolSpec]) -> Vec<&str> {
    specs.iter().map(|spec| spec.name.as_str()).collect()
}

fn http_server(name: &str, url: &str, headers: &[(&str, &str)]) -> Server {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let transport = Transport::Http { url: url.into(), headers: headers.collect() };
    Server { name: name.into(), transport, timeout: None }
}

/// Why the hub's only server failed to connect.
async fn failure(hub: &Hub) -> String {
    hub.offer(PATIENCE).await;
    match hub.status().remove(0) {
        (_, Status::Failed { cause }) => cause,
        other => panic!("expected a failure, got {other:?}"),
    }
}
