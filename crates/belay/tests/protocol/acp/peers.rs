//! What others wrote: the official schema, and the `acpx` client.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use belay_testkit::{Running, Step};
use serde_json::{Value, json};

use crate::support::*;

/// The `node_modules` that scripts/test-acp.sh installed.
pub fn folder() -> Option<PathBuf> {
    std::env::var_os("BELAY_ACP_PEERS").map(PathBuf::from)
}

pub fn schema_violations(messages: &Value) -> String {
    let modules = folder().expect("BELAY_ACP_PEERS is set");
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(messages.to_string().as_bytes()).and_then(|()| input.rewind()).unwrap();
    let mut node = Command::new("node");
    node.args(["-e", include_str!("validate.cjs")]).stdin(input).env("NODE_PATH", &modules);
    node.env("ACP_SCHEMA", modules.join("@agentclientprotocol/sdk/schema/v1/schema.json"));
    Running::start(&mut node).wait().success().stdout
}

#[test]
#[ignore = "needs the ACP schema; run scripts/test-acp.sh"]
fn the_validator_refuses_a_wrong_message() {
    let params =
        json!({"sessionId": "s", "update": {"sessionUpdate": "tool_call", "toolCallId": 7}});
    let update =
        json!({"message": {"jsonrpc": "2.0", "method": "session/update", "params": params}});
    let answer = json!({"message": {"jsonrpc": "2.0", "id": 1, "result": {"stopReason": "bored"}}, "answers": "session/prompt"});
    assert_eq!(schema_violations(&json!([update, answer])).lines().count(), 2);
}

#[test]
#[ignore = "needs acpx; run scripts/test-acp.sh"]
fn acpx_drives_a_turn_whose_edit_happens_only_if_it_approves() {
    for (policy, expected) in [("--approve-all", "goodbye\n"), ("--deny-all", "hello\n")] {
        let world = asking([
            Step::read("greeting.txt"),
            Step::edit("greeting.txt", "hello", "goodbye"),
            Step::text("Finished."),
        ]);
        world.write("greeting.txt", "hello\n");
        let acpx = folder().expect("BELAY_ACP_PEERS is set").join(".bin/acpx");
        let run = world.run(
            acpx,
            [
                "--agent",
                &format!("'{BELAY}' acp"),
                policy,
                "--format",
                "json",
                "exec",
                "say goodbye",
            ],
        );
        let shows = |what| run.stdout.contains(what);
        assert!(
            shows("session/request_permission")
                && shows(r#""newText":"goodbye\n""#)
                && shows("end_turn"),
            "{run}"
        );
        assert_eq!(world.read("greeting.txt"), expected);
    }
}
