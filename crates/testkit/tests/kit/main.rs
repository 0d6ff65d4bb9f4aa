//! The server is only worth having if it refuses what it should.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use belay_testkit::{Dialect, ModelServer, RpcClient, World};
use serde_json::{Value, json};

/// Posts a request with this history, and returns the status line.
fn post(server: &ModelServer, dialect: Dialect, history: &[Value]) -> String {
    let (key, endpoint) = match dialect {
        Dialect::OpenAi => ("input", "responses"),
        Dialect::Anthropic => ("messages", "messages"),
        _ => ("messages", "chat/completions"),
    };
    let body = json!({"model": "m", "stream": true, "store": false, "max_tokens": 99, "tools": [{"name": "f"}], key: history});
    let (url, body) = (server.base_url_for(dialect), body.to_string());
    let mut socket = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    let head = format!(
        "POST {url}/{endpoint} HTTP/1.1\r\nanthropic-version: 1\r\ncontent-length: {}",
        body.len()
    );
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

fn says(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

#[test]
fn histories_that_a_provider_would_refuse_get_400() {
    let user = || says("user", "hi");
    let calls = |id: &str, arguments: &str| json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"name": "f", "arguments": arguments}}]});
    let call = || calls("a", "{}");
    let answer = || json!({"role": "tool", "tool_call_id": "a", "content": "ok"});
    let uses = |id: &str| {
        says("assistant", json!([{"type": "tool_use", "id": id, "name": "f", "input": {}}]))
    };
    let late = json!([{"type": "text", "text": "hi"}, {"type": "tool_result", "tool_use_id": "a"}]);
    let cases = [
        (Dialect::Compatible, vec![call()], "have no result"),
        (Dialect::Compatible, vec![answer()], "directly follow"),
        (Dialect::Compatible, vec![call(), user(), answer()], "directly follow"),
        (Dialect::Compatible, vec![call(), answer(), call(), answer()], "duplicate"),
        (Dialect::Compatible, vec![calls(&"a".repeat(41), "{}")], "1 to 40"),
        (Dialect::Compatible, vec![says("assistant", "")], "is empty"),
        (Dialect::Ollama, vec![calls("a", "{"), answer()], "not an object"),
        (Dialect::DeepSeek, vec![says("assistant", "hi"), user()], "reasoning_content"),
        (Dialect::Gemini, vec![call(), answer()], "thought_signature"),
        (Dialect::Anthropic, vec![says("assistant", "hi")], "end with the user"),
        (Dialect::Anthropic, vec![says("user", " ")], "empty"),
        (Dialect::Anthropic, vec![uses("a.b"), user()], "must match"),
        (Dialect::Anthropic, vec![uses("a"), says("user", late)], "first in the next"),
        (Dialect::OpenAi, vec![json!({"type": "reasoning", "id": "rs_1"})], "not found"),
        (Dialect::OpenAi, vec![json!({"type": "function_call", "id": "x"})], "'fc'"),
        (
            Dialect::OpenAi,
            vec![json!({"type": "function_call_output", "call_id": "a"})],
            "no matching call",
        ),
    ];
    for (dialect, rest, reason) in cases {
        let server = ModelServer::start(dialect, []);
        assert!(post(&server, dialect, &[user()]).contains("200"));
        assert!(post(&server, dialect, &[vec![user()], rest].concat()).contains("400"), "{reason}");
        assert!(server.rejections()[0].contains(reason), "{:?}", server.rejections());
    }
}

#[test]
fn only_appending_counts_as_extending_and_old_requests_can_be_forgotten() {
    let server = ModelServer::start(Dialect::Compatible, []);
    server.keep_latest(3);
    for texts in [&["old"][..], &["a"], &["a", "b"], &["changed", "b"]] {
        let history: Vec<_> = texts.iter().map(|text| says("user", *text)).collect();
        post(&server, Dialect::Compatible, &history);
    }
    let log = server.log();
    assert_eq!((server.received(), log.len()), (4, 3));
    assert!(log[1].extends(&log[0]) && !log[2].extends(&log[1]) && !log[0].extends(&log[1]));
}

#[test]
fn a_world_has_a_repository_a_merged_config_and_a_clean_environment() {
    let world = World::new([]);
    world.configure("[model]\ncontext_window = 7").unset("permissions.bash").write("a/b.txt", "hi");
    let run = world.run("sh", ["-c", "cat a/b.txt \"$BELAY_HOME/config.toml\"; env"]).success();
    for expected in
        ["hi", "context_window = 7", "name = \"test-model\"", "edit_workspace", World::KEY]
    {
        assert!(run.stdout.contains(expected), "{run}");
    }
    assert!(!run.stdout.contains("bash = ") && !run.stdout.contains("CARGO_"), "{run}");
    assert_eq!(world.git(["status", "--short"]), "?? a/\n");
}

#[test]
fn events_that_come_before_a_response_are_kept_and_returned_once_each() {
    let event = |n: u8| json!({"method": "event", "params": {"type": "tick", "n": n}});
    let script = format!(
        "read line; echo '{}'; echo '{}'; echo '{}'",
        event(1),
        event(2),
        json!({"id": 1, "result": 5})
    );
    let mut client = RpcClient::spawn(std::process::Command::new("sh").args(["-c", &script]));
    assert_eq!(client.call("m", json!({})), 5);
    assert_eq!([1, 2].map(|_| client.wait_for_event("tick")["n"].clone()), [1, 2]);
    assert_eq!(client.events().len(), 2);
}
