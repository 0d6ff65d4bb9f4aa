use belay_testkit::{Step, World, wait_until};
use serde_json::json;

use crate::support::*;

/// `first` is a shell command that runs before the server does.
pub fn configure(world: &World, first: &str) {
    let script =
        format!("{first}\nexec python3 {}/tests/engine/mcp_server.py", env!("CARGO_MANIFEST_DIR"));
    world.configure(&format!("[mcp.test]\ncommand = 'sh'\nargs = ['-c', {script:?}]"));
}

fn connected(world: &World) -> Served {
    let mut session = Served::new(world);
    wait_until("the server", || {
        session.call("mcp.status", json!({}))["servers"][0]["state"] == "ready"
    });
    session
}

fn call(tool: &str) -> Step {
    Step::call(&format!("mcp__test__{tool}"), json!({"text": "hi"}))
}

#[test]
fn an_mcp_call_asks_and_its_images_errors_and_long_output_come_through_capped() {
    let world = World::new([Step::parallel([call("echo"), call("flood")])]);
    configure(&world, "env > server.env");
    world.configure("[permissions]\nallow = ['mcp(test/flood)']");
    let mut session = connected(&world);
    let accepted = session.call("turn.start", json!({"prompt": "go"}));
    assert_eq!(session.answer("once")["rules"], json!(["mcp(test/echo)"]));
    session.wait(accepted);

    let last = world.server.last();
    assert!(
        last.results()[0].starts_with("echo hi")
            && last.images().len() == 1
            && last.results()[1].len() < 31_000
    );
    assert_eq!(session.events("tool.finished")[1]["result"]["status"], "error");
    assert!(!world.read("server.env").contains(World::KEY));
}

#[test]
fn promise_2_a_call_whose_server_dies_is_unknown_and_never_repeated() {
    let world = World::new([call("die")]);
    configure(&world, "");
    world.configure("[permissions]\nallow = ['mcp(test/*)']");
    let mut session = connected(&world);
    session.turn("go");
    assert_eq!(session.events("tool.finished")[0]["result"]["status"], "unknown");
    assert_eq!(world.read("calls"), "die\n");
}

#[test]
fn a_late_server_holds_up_nothing_and_is_reached_without_changing_the_tool_list() {
    let late = Step::call(
        "mcp_call",
        json!({"server": "test", "tool": "echo", "arguments": {"text": "late"}}),
    );
    let world = World::new([Step::write("go", ""), late]);
    configure(&world, "until [ -e go ]; do sleep 0.05; done");
    world.configure("[permissions]\nallow = ['mcp(test/*)']");
    run(&world, "go").success();
    assert!(last_result(&world).starts_with("echo late"), "{}", last_result(&world));
    resume(&world, "again").success();
    world.server.assert_valid_and_append_only();
}
