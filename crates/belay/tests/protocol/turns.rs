//! Starting, queueing, steering, withdrawing and cancelling.

use belay_testkit::{Gate, Step, World};
use serde_json::json;

use crate::support::*;

#[test]
fn a_turn_streams_its_events_in_order_and_before_its_answer() {
    let command = "echo live; while [ ! -e seen ]; do sleep 0.02; done; exit 3";
    let world = World::new([
        Step::status(503).header("retry-after", "0"),
        Step::bash(command).thinking("Hmm.").saying("Let me look.").usage(1000, 0),
        Step::text("All done.").usage(1200, 900),
    ]);
    let mut session = Session::create(&world).subscribed("full");
    let turn = session.start("go");
    assert_eq!(session.rpc.wait_for_event("tool.output")["text"], "live\n");
    world.write("seen", "");
    let outcome = session.wait(&turn);

    assert_eq!((text(&outcome["status"]), text(&outcome["text"])), ("completed", "All done."));
    assert_eq!(
        (&outcome["usage"]["input_tokens"], &outcome["usage"]["cache_read_tokens"]),
        (&json!(1300), &json!(900))
    );
    let mut kinds = pluck(&session.rpc.events(), "/type");
    kinds.retain(|kind| kind != "notice" && kind != "stream.reset");
    kinds.dedup();
    let expected = "turn.started retry thinking.delta text.delta message tool.proposed tool.started \
                    tool.output tool.finished text.delta message turn.ended";
    assert_eq!(kinds, expected.split(' ').collect::<Vec<_>>());
    assert_eq!(joined(&session.events("text.delta"), "/text"), "Let me look.All done.");
    let result = &session.events("tool.finished")[0]["result"];
    assert!(result["status"] == "error" && result["duration_ms"].is_u64(), "{result}");
}

#[test]
fn a_waiting_request_never_blocks_a_cancel() {
    let gate = Gate::new();
    let world = World::new([Step::text("Never ends.").gated_midway(&gate)]);
    let mut session = Session::create(&world);
    let turn = session.start("go");
    let waits = [(); 3].map(|()| session.send("turn.wait", json!({"turn_id": turn})));
    gate.wait_reached();
    assert_eq!(session.call("turn.cancel", json!({}))["turn_id"], turn);
    for wait in waits {
        assert_eq!(session.rpc.response(wait).unwrap()["status"], "cancelled");
    }
    gate.wait_abandoned();
    assert_eq!(session.call("turn.cancel", json!({}))["turn_id"], json!(null));
    session.run("again");
    assert_eq!(session.wait(&turn)["status"], "cancelled");
}

#[test]
fn requests_sent_without_waiting_take_effect_in_order() {
    let gate = Gate::new();
    let world = World::new([Step::text("first").gated(&gate)]);
    let mut session = Session::create(&world);
    let prompts = ["one @notes.txt", "two", "three", "four"];
    world.write("notes.txt", "notes\n".repeat(5000));
    let starts = prompts.map(|prompt| session.send("turn.start", json!({"prompt": prompt})));
    let wait = session.send("turn.wait", json!({"turn_id": 4}));
    let accepted = starts.map(|start| session.rpc.response(start).unwrap());
    assert_eq!(pluck(&accepted, "/turn_id"), [1, 2, 3, 4]);
    assert_eq!(pluck(&accepted, "/queued"), [false, true, true, true]);
    gate.release();
    assert_eq!(session.rpc.response(wait).unwrap()["status"], "completed");
    assert_eq!(pluck(list(&session.call("turn.list", json!({}))["turns"]), "/prompt"), prompts);
}

#[test]
fn a_cancel_sent_right_behind_a_prompt_stops_it() {
    let world = World::new([Step::text("Never ends.").stall()]);
    let mut session = Session::create(&world);
    session.send("turn.start", json!({"prompt": "go"}));
    assert_eq!(session.call("turn.cancel", json!({}))["turn_id"], 1);
    assert_eq!(session.wait(&json!(1))["status"], "cancelled");
}

#[test]
fn withdrawn_input_never_reaches_the_model_and_a_full_queue_refuses() {
    let gate = Gate::new();
    let world = World::new([Step::text("first").gated(&gate)]);
    world.configure("session.max_queued_inputs = 2");
    let mut session = Session::create(&world);
    let [running, regretted, kept] =
        ["running", "regretted", "kept"].map(|prompt| session.start(prompt));
    assert_eq!(session.fail("turn.start", json!({"prompt": "excess"})), REFUSED);
    let waiting = session.send("turn.wait", json!({"turn_id": regretted}));
    session.call("turn.withdraw", json!({"turn_id": regretted}));
    assert_eq!(session.rpc.response(waiting).unwrap()["status"], "cancelled");
    for turn in [&regretted, &running] {
        assert_eq!(session.fail("turn.withdraw", json!({"turn_id": turn})), REFUSED);
    }
    gate.release();
    assert_eq!(session.wait(&kept)["status"], "completed");
    let last = world.server.last();
    assert!(last.mentions("kept") && !last.mentions("regretted") && !last.mentions("excess"));
}

#[test]
fn steering_joins_the_running_turn_at_its_next_step() {
    let gate = Gate::new();
    let world = World::new([Step::bash("true").gated(&gate), Step::text("Steered.")]);
    let mut session = Session::create(&world).subscribed("safe");
    let turn = session.start("go");
    gate.wait_reached();
    let steer = session.call("turn.steer", json!({"prompt": "use tabs"}))["turn_id"].take();
    gate.release();
    assert_eq!(session.wait(&steer), session.wait(&turn));
    assert!(world.server.requests()[1].mentions("use tabs"));
    assert_eq!((session.events("turn.steered").len(), session.events("turn.ended").len()), (1, 1));
    world.server.assert_valid_and_append_only();
}

#[test]
fn queued_input_runs_after_a_cancel() {
    let gate = Gate::new();
    let world = World::new([Step::text("first").gated(&gate), Step::text("second")]);
    let mut session = Session::create(&world);
    let [first, second] = ["one", "two"].map(|prompt| session.start(prompt));
    gate.wait_reached();
    session.call("turn.cancel", json!({"turn_id": first}));
    assert_eq!(session.wait(&second)["text"], "second");
}

#[test]
fn a_failed_turn_says_why_and_the_session_goes_on() {
    let world = World::new([Step::status(401)]);
    let mut session = Session::create(&world);
    let turn = session.start("go");
    let outcome = session.wait(&turn);
    assert!(outcome["status"] == "failed" && text(&outcome["error"]).contains("401"), "{outcome}");
    session.run("again");
}

#[test]
fn a_bad_prompt_or_turn_is_refused_and_nothing_is_recorded() {
    let world = World::new([]);
    let mut session = Session::create(&world);
    let image = |data: &str| json!({"prompt": "look", "images": [{"media_type": "image/png", "data": data}]});
    for params in [json!({"prompt": " \n"}), image("not base64!"), image("aGVsbG8=")] {
        assert_eq!(session.fail("turn.start", params), -32602);
    }
    for turn in [0, 1, u64::MAX] {
        assert_eq!(session.fail("turn.wait", json!({"turn_id": turn})), NOT_FOUND);
    }
    assert_eq!(session.call("turn.list", json!({}))["turns"], json!([]));
}

#[test]
fn waiting_for_a_turn_that_nothing_drives_is_refused() {
    let world = World::new([Step::text("Never ends.").stall()]);
    let mut crashed = Session::create(&world);
    let turn = crashed.start("go");
    crashed.rpc.child.kill().unwrap();
    exit(&mut crashed.rpc.child);
    let mut next = Session::attach(&world, &crashed.id);
    assert_eq!(next.fail("turn.wait", json!({"turn_id": turn})), REFUSED);
    next.call("session.resume", json!({}));
    assert_eq!(next.fail("turn.wait", json!({"turn_id": turn})), REFUSED);
}

#[test]
fn a_prompts_images_can_be_had_again_after_it_is_withdrawn() {
    let world = World::new([Step::text("Never ends.").stall()]);
    world.configure(r#"model.name = "gpt-4o""#);
    let mut session = Session::create(&world);
    let images = json!([{"media_type": "image/png", "data": PIXEL}]);
    let plain = session.start("one");
    let queued = session.call("turn.start", json!({"prompt": "two", "images": images}));
    let queued = json!({"turn_id": queued["turn_id"]});
    session.call("turn.withdraw", queued.clone());
    assert_eq!(session.call("turn.images", queued)["images"], images);
    assert_eq!(session.call("turn.images", json!({"turn_id": plain}))["images"], json!([]));
    assert_eq!(session.fail("turn.images", json!({"turn_id": 9})), NOT_FOUND);
}
