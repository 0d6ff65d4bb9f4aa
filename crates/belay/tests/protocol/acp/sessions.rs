//! New, loaded, listed and closed sessions.

use belay_testkit::{Step, World};
use serde_json::json;

use super::editor::Editor;
use crate::support::*;

const MCP_SERVER: &str = r#"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  case $line in
    *'"initialize"'*) body='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) body='"result":{"tools":[{"name":"greet","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) body='"result":{"content":[{"type":"text","text":"'$GREETING'"}]}' ;;
    *) body='"error":{"code":-32601,"message":"unknown"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$body"
done"#;

#[test]
fn loading_replays_the_conversation_before_it_answers_and_resuming_does_not() {
    let world = World::new([
        Step::write("a.txt", "text\n").saying("Writing. "),
        Step::bash("exit 1"),
        Step::text("Written."),
    ]);
    let mut first = Editor::with_session(&world);
    first.run("write it");
    let (cards, said) = (first.cards(), first.said());

    let mut loaded = first.reopen(&world, "session/load");
    assert_eq!(joined(&loaded.updates("user_message_chunk"), "/content/text"), "write it");
    assert_eq!((loaded.cards(), loaded.said()), (cards, said));
    loaded.run("more");
    assert_eq!(loaded.updates("user_message_chunk").len(), 1);

    let mut resumed = loaded.reopen(&world, "session/resume");
    resumed.run("still more");
    assert_eq!(resumed.said(), "done");
    world.server.assert_valid_and_append_only();
}

#[test]
fn a_rewound_turn_is_not_replayed() {
    let world = World::new([Step::text("Kept."), Step::text("Undone.")]);
    let mut editor = Editor::with_session(&world);
    editor.run("one");
    editor.run("two");
    editor.call("session/close", json!({}));
    world.run(BELAY, ["rewind", text(&editor.session), "--yes"]).success();
    assert_eq!(editor.reopen(&world, "session/load").said(), "Kept.");
}

#[test]
fn an_editors_mcp_server_gives_the_session_its_tools() {
    let world = World::new([Step::call("mcp__host__greet", json!({}))]);
    world.configure(r#"permissions.allow = ["mcp(host/*)"]"#);
    let mut editor = Editor::start(&world, json!({}));
    let env = json!([{"name": "GREETING", "value": "ahoy"}]);
    editor.create(
        &world,
        json!([{"name": "host", "command": "/bin/sh", "args": ["-c", MCP_SERVER], "env": env}]),
    );
    editor.run("greet");
    assert!(
        world.server.last().results()[0].contains("ahoy"),
        "{:?}",
        world.server.last().results()
    );

    editor.create(&world, json!([]));
    editor.run("and now?");
    assert!(!world.server.last().tools().concat().contains("mcp__"));
}

#[test]
fn sessions_are_listed_closed_and_deleted() {
    let world = World::new([Step::text("Never ends.").stall()]);
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("the title");
    editor.first_update("agent_message_chunk");
    editor.call("session/close", json!({}));
    editor.expect_stop(prompt, "cancelled");
    assert_eq!(editor.fail("session/prompt", json!({"prompt": []})), -32002);

    let listed = editor.call("session/list", json!({"cwd": world.workspace}))["sessions"][0].take();
    assert_eq!((&listed["sessionId"], text(&listed["title"])), (&editor.session, "the title"));
    editor.call("session/delete", json!({}));
    assert_eq!(editor.call("session/list", json!({}))["sessions"], json!([]));
    assert_eq!(
        editor.fail("session/load", json!({"cwd": world.workspace, "mcpServers": []})),
        -32002
    );
}

#[test]
fn bad_requests_get_the_standard_errors() {
    let world = World::new([]);
    let mut editor = Editor::start(&world, json!({}));
    assert_eq!(editor.call("initialize", json!({"protocolVersion": 99}))["protocolVersion"], 1);
    assert_eq!(editor.fail("session.create", json!({})), -32601);
    assert_eq!(editor.fail("session/new", json!({"mcpServers": []})), -32602);
    assert_eq!(editor.fail("session/new", json!({"cwd": "relative", "mcpServers": []})), -32602);
    assert_eq!(editor.fail("session/list", json!({"cursor": "nonsense"})), -32602);
    editor.rpc.send_line("{");
    editor.nth(0, |message| message["error"]["code"] == -32700);
    editor.create(&world, json!([]));
}
