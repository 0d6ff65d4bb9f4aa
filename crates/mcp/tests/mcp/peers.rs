//! Against servers that others wrote. `scripts/test-peers.sh` installs them and runs these.

use std::process::Stdio;

use belay_mcp::{Hub, Status};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use crate::processes::{self, Spawner};
use crate::{PATIENCE, call, eventually, http_server, names};

const PYTHON_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.py");

fn installed(path: &str) -> String {
    format!("{}/../../target/peers/{path}", env!("CARGO_MANIFEST_DIR"))
}

fn everything() -> String {
    installed("node/node_modules/.bin/mcp-server-everything")
}

fn python() -> String {
    installed("python/bin/python")
}

/// Runs `check` on an HTTP server, then replaces the server with one that knows no session.
async fn over_http(command: &str, args: &[&str], check: impl AsyncFn(&Hub), tool: &str) {
    let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let start = async || -> Child {
        let mut server = Command::new(command);
        server.args(args).env("PORT", address.port().to_string()).kill_on_drop(true);
        let child = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(async || TcpStream::connect(address).await.is_ok()).await;
        child
    };
    let mut server = start().await;
    let hub = Hub::start(vec![http_server("s", &format!("http://{address}/mcp"), &[])], Spawner);
    check(&hub).await;

    server.kill().await.unwrap();
    let _server = start().await;
    let works = async || call(&hub, "s", tool, json!({})).await.is_ok_and(|out| !out.is_error);
    eventually(works).await;
}

async fn check_everything(hub: &Hub) {
    let specs = hub.offer(PATIENCE).await;
    assert!(names(&specs).contains(&"mcp__s__get-sum"), "{:?}", hub.status());
    assert_eq!(hub.status()[0].1, Status::Ready { tools: specs.len() - 2 }, "all are direct");

    let echo = call(hub, "s", "echo", json!({"message": "héllo"})).await.unwrap();
    assert_eq!(echo.text, "Echo: héllo");
    let picture = call(hub, "s", "get-tiny-image", json!({})).await.unwrap();
    assert!(picture.images[0].starts_with(b"\x89PNG"));
    assert!(call(hub, "s", "get-sum", json!({"a": "one"})).await.unwrap().is_error);
    let slow = json!({"duration": 0.2, "steps": 2});
    let slow = call(hub, "s", "trigger-long-running-operation", slow).await.unwrap();
    assert!(slow.text.contains("completed"), "{}", slow.text);
    assert!(
        hub.search("sum of two numbers", None)
            .await
            .starts_with(r#"{"server":"s","tool":"get-sum""#)
    );
}

async fn check_python(hub: &Hub) {
    let specs = hub.offer(PATIENCE).await;
    let area = specs.iter().find(|spec| spec.name == "mcp__s__area");
    let area = area.unwrap_or_else(|| panic!("{:?}", hub.status()));
    assert_eq!(area.parameters["properties"]["box"]["properties"]["width"]["type"], "integer");

    let output = call(hub, "s", "area", json!({"box": {"width": 6, "height": 7}})).await.unwrap();
    assert_eq!(output.text, "42");
    assert_eq!(call(hub, "s", "protocol", json!({})).await.unwrap().text, "2026-07-28");
    assert!(call(hub, "s", "area", json!({})).await.unwrap().is_error);
    call(hub, "s", "grow", json!({})).await.unwrap();
    eventually(async || call(hub, "s", "sprout", json!({})).await.is_ok()).await;
}

#[tokio::test]
#[ignore = "needs server-everything; run scripts/test-peers.sh"]
async fn server_everything_works_on_stdio() {
    check_everything(&processes::hub(&everything(), &["stdio"])).await;
}

#[tokio::test]
#[ignore = "needs server-everything; run scripts/test-peers.sh"]
async fn server_everything_works_over_http_and_after_a_restart() {
    over_http(&everything(), &["streamableHttp"], check_everything, "get-tiny-image").await;
}

#[tokio::test]
#[ignore = "needs Python's mcp package; run scripts/test-peers.sh"]
async fn a_python_server_works_on_stdio() {
    check_python(&processes::hub(&python(), &[PYTHON_SERVER])).await;
}

#[tokio::test]
#[ignore = "needs Python's mcp package; run scripts/test-peers.sh"]
async fn a_python_server_works_over_http_and_after_a_restart() {
    over_http(&python(), &[PYTHON_SERVER, "--http"], check_python, "protocol").await;
}
