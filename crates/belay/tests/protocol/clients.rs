//! Clients that are slow, that leave and that die.

use belay_testkit::{Gate, Step, World, wait_until};
use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn a_client_that_stops_reading_stalls_no_turn_and_later_misses_nothing() {
    const STEPS: usize = 12;
    let piece = "x".repeat(100);
    let chatter = |step| {
        Step::read("notes.txt").saying(&format!("{step}{}", format!("{piece} ").repeat(200)))
    };
    let world = World::new((0..STEPS).map(chatter).collect::<Vec<_>>());
    world.write("notes.txt", "notes\n");
    let mut slow = Bare::serve(&world);
    let id = slow.create(&world);
    slow.send("session.subscribe", json!({"session_id": id, "after_seq": 0, "detail": "full"}));
    slow.send("turn.start", json!({"session_id": id, "prompt": "go"}));

    world.server.wait_for_requests(STEPS + 1);
    let mut witness = Session::attach(&world, text(&id)).subscribed("full");
    assert_eq!(witness.rpc.wait_for_event("turn.ended")["status"], "completed");

    let mut events = Vec::new();
    while events.last().is_none_or(|event: &serde_json::Value| event["type"] != "turn.ended") {
        events.push(slow.read()["params"].take());
    }
    let deltas = events.iter().filter(|event| event["type"] == "text.delta").count();
    assert!(deltas < STEPS * 200, "all {deltas} deltas were kept for a client that did not read");
    events.retain(|event| !event["seq"].is_null());
    assert_eq!(events, witness.durable_events());
}

#[test]
fn requests_made_before_stdin_closed_are_answered() {
    let gate = Gate::new();
    let world = World::new([Step::text("Late, but here.").gated(&gate)]);
    let mut session = Session::create(&world).subscribed("safe");
    let turn = session.start("go");
    let waiting = session.send("turn.wait", json!({"turn_id": turn}));
    gate.wait_reached();
    drop(session.rpc.child.stdin.take());
    gate.release();
    assert_eq!(session.rpc.response(waiting).unwrap()["text"], "Late, but here.");
    assert_eq!(session.events("turn.ended").len(), 1);
    assert!(exit(&mut session.rpc.child).success());
}

#[test]
fn a_client_that_dies_while_it_waits_leaves_a_turn_that_can_be_continued() {
    let gate = Gate::new();
    let world = World::new([
        Step::bash("echo once >> runs"),
        Step::text("never").gated(&gate),
        Step::text("Carried on."),
    ]);
    let mut dying = Bare::serve(&world);
    let id = dying.create(&world);
    dying.send("turn.start", json!({"session_id": id, "prompt": "go"}));
    let turn = dying.read()["result"]["turn_id"].take();
    dying.send("turn.wait", json!({"session_id": id, "turn_id": turn}));
    gate.wait_reached();
    drop((dying.child.stdin.take(), dying.stdout.take()));
    assert!(exit(&mut dying.child).success());

    let mut next = Session::attach(&world, text(&id));
    assert_eq!(next.call("session.get", json!({}))["status"], "needs_recovery");
    assert_eq!(next.call("turn.continue", json!({}))["turn_id"], turn);
    assert_eq!(next.wait(&turn)["text"], "Carried on.");
    assert_eq!(world.read("runs"), "once\n");
    world.server.assert_valid_and_append_only();
}

#[test]
fn a_server_whose_stdout_is_closed_exits() {
    let world = World::new([]);
    let mut deaf = Bare::serve(&world);
    deaf.create(&world);
    deaf.stdout = None;
    deaf.send("server.info", json!({}));
    assert!(exit(&mut deaf.child).success());
}

#[test]
fn an_open_approval_outlives_its_client() {
    let world = asking([Step::write("new.txt", "hi\n")]);
    let mut first = Session::create(&world).subscribed("safe");
    let turn = first.start("go");
    let approval = first.rpc.wait_for_event("approval.requested")["approval_id"].take();
    drop(first.rpc.child.stdin.take());
    exit(&mut first.rpc.child);

    let mut next = Session::attach(&world, &first.id);
    next.call("session.resume", json!({}));
    next.call("approval.respond", json!({"approval_id": approval, "decision": "once"}));
    assert_eq!(next.wait(&turn)["status"], "completed");
    assert_eq!(world.read("new.txt"), "hi\n");
}

#[test]
fn a_signal_cancels_the_turn_ends_its_command_and_tells_the_client() {
    for stop in [Signal::INT, Signal::TERM, Signal::HUP] {
        let world = World::new([Step::bash("echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600")]);
        let mut session = Session::create(&world).subscribed("safe");
        let turn = session.start("go");
        let waiting = session.send("turn.wait", json!({"turn_id": turn}));
        wait_until("the command", || world.exists("pid"));
        signal(&session.rpc.child, stop);
        assert_eq!(session.rpc.response(waiting).unwrap()["status"], "cancelled");
        exit(&mut session.rpc.child);
        let command =
            rustix::process::Pid::from_raw(world.read("pid").trim().parse().unwrap()).unwrap();
        assert!(rustix::process::test_kill_process(command).is_err());
    }
}

#[test]
fn what_a_killed_server_told_its_client_is_in_the_log() {
    let world = World::new([Step::bash("touch began; sleep 600").saying("Starting.")]);
    let mut killed = Session::create(&world).subscribed("full");
    killed.start("go");
    killed.rpc.wait_for_event("tool.started");
    wait_until("the command", || world.exists("began"));
    killed.rpc.child.kill().unwrap();
    exit(&mut killed.rpc.child);

    let mut next = Session::attach(&world, &killed.id).subscribed("full");
    next.call("session.recover", json!({}));
    assert_eq!(next.rpc.wait_for_event("tool.finished")["result"]["status"], "unknown");
    assert!(next.durable_events().starts_with(&killed.durable_events()));
    next.call("turn.abandon", json!({}));
    assert_eq!(next.call("session.get", json!({}))["status"], "idle");
}
