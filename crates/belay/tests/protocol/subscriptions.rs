//! Subscriptions are projections of the log.

use belay_protocol::PREVIEW_BYTES;
use belay_testkit::{Gate, Script, Step, World, wait_until};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn safe_never_carries_a_tools_input_or_output_live_or_replayed() {
    let mut main = vec![
        Step::bash("echo MARKED; sleep 0.2; echo MARKED >&2; exit 1"),
        Step::parallel([
            Step::read("MARKED.txt"),
            Step::read("MARKED-missing"),
            Step::call("search", json!({"pattern": "MARKED"})),
        ]),
        Step::edit("MARKED.txt", "MARKED", "MARKED twice"),
        Step::write("MARKED-new.txt", "MARKED"),
        Step::bash("rm MARKED-denied"),
        Step::call("bash", json!("{MARKED is not JSON")),
        Step::call("bash", json!({"command": "echo MARKED; sleep 600", "timeout_ms": 100})),
        Step::call("bash", json!({"command": "echo MARKED; exit 2", "background": true})),
        Step::call("plan", json!({"steps": [{"text": "MARKED", "status": "pending"}]})),
        Step::call("memory", json!({"action": "add", "text": "MARKED is a fact"})),
        Step::call("task", json!({"prompt": "MARKED errand"})),
    ]
    .into_iter();
    let mut errand =
        vec![Step::bash("touch MARKED-by-agent"), Step::text("MARKED report")].into_iter();
    let world = asking(Script::from_fn(move |request| {
        let steps =
            if request.user_texts().concat().contains("errand") { &mut errand } else { &mut main };
        steps.next().unwrap_or_else(|| Step::text("Finished."))
    }));
    world.configure(r#"permissions.deny = ["bash(rm)"]"#).write("MARKED.txt", "MARKED\n");
    world.server.on_summary([Step::text("MARKED summary")]);
    let mut session = Session::create(&world).subscribed("safe");
    session.rpc.call("session.watch", json!({}));
    session.start("go");
    loop {
        let wanted = |message: &Value| {
            ["approval.requested", "turn.ended"]
                .map(Value::from)
                .contains(&message["params"]["type"])
        };
        let event = session.rpc.wait_for_message("an approval or the end", wanted)["params"].take();
        if event["type"] == "turn.ended" {
            assert_eq!(event["status"], "completed", "{event}");
            break;
        }
        session.call(
            "approval.respond",
            json!({"approval_id": event["approval_id"], "decision": "always"}),
        );
    }
    session.call("session.shell", json!({"command": "echo MARKED"}));
    wait_until("the session to rest", || {
        session.call("session.get", json!({}))["status"] == "idle"
    });
    session.call("session.compact", json!({}));
    session.call("session.rewind", json!({"turn_id": 1}));
    session.rpc.wait_for_event("rewound");

    let [mut replayed, mut full] =
        ["safe", "full"].map(|detail| Session::attach(&world, &session.id).subscribed(detail));
    for follower in [&mut replayed, &mut full] {
        follower.rpc.wait_for_event("rewound");
    }
    assert_eq!(full.events("tool.finished").len(), 13);
    assert!(
        full.events("tool.proposed").iter().all(|call| text(&call["input"]).contains("MARKED"))
    );
    assert!(joined(&full.events("notice"), "/text").contains("MARKED is a fact"));
    let mut leaks = [session.rpc.events(), replayed.rpc.events()].concat();
    leaks.retain(|event| event.to_string().contains("MARKED"));
    assert!(leaks.is_empty(), "{leaks:#?}");
    assert_eq!(session.fail("session.subscribe", json!({"state": true})), -32602);
}

#[test]
fn the_default_detail_is_safe() {
    let world = World::new([Step::bash("echo MARKED")]);
    let mut session = Session::create(&world);
    session.call("session.subscribe", json!({}));
    session.run("go");
    assert_eq!(session.events("tool.finished")[0]["result"]["output"], "");
}

#[test]
fn after_seq_misses_nothing_and_repeats_nothing_from_every_point() {
    let world = World::new([
        Step::parallel([Step::bash("echo a"), Step::bash("echo b"), Step::write("c", "c")])
            .saying("Three."),
        Step::call("plan", json!({"steps": [{"text": "One", "status": "completed"}]})),
    ]);
    let mut owner = Session::create(&world).subscribed("full");
    owner.run("one");
    owner.run("two");
    let all = owner.durable_events();
    let last = all[all.len() - 1]["seq"].as_u64().unwrap();
    assert!(all.is_sorted_by(|a, b| a["seq"].as_u64() < b["seq"].as_u64()));

    let outsider = Session::attach(&world, &owner.id);
    for mut session in [owner, outsider] {
        for after in 0..last {
            let before = session.durable_events().len();
            let subscribed =
                session.call("session.subscribe", json!({"after_seq": after, "detail": "full"}));
            assert!(subscribed["seq"].as_u64() >= Some(last));
            session.wait(&json!(2));
            let expected: Vec<_> =
                all.iter().filter(|event| event["seq"].as_u64() > Some(after)).cloned().collect();
            assert_eq!(session.durable_events()[before..], expected, "after {after}");
        }
    }
}

#[test]
fn a_client_that_keeps_reconnecting_during_a_turn_sees_each_event_once() {
    let world = World::new(
        (0..40)
            .map(|step| Step::bash(&format!("echo {step}")).saying("Next one."))
            .collect::<Vec<_>>(),
    );
    let mut session = Session::create(&world);
    session.start("go");
    while session.events("turn.ended").is_empty() {
        let last = session.durable_events().last().map_or(json!(0), |event| event["seq"].clone());
        session.call("session.subscribe", json!({"after_seq": last}));
        session.rpc.wait_for_message("an event", |message| {
            message["params"]["seq"].as_u64() > last.as_u64()
        });
        session.call("session.unsubscribe", json!({}));
    }
    let mut witness = Session::attach(&world, &session.id).subscribed("safe");
    witness.rpc.wait_for_event("turn.ended");
    assert_eq!(session.durable_events(), witness.durable_events());
}

#[test]
fn joining_in_mid_reply_gives_the_text_so_far_and_no_history() {
    let gate = Gate::new();
    let world = World::new([Step::deltas(["One ", "two ", "three."]).gated_midway(&gate)]);
    let mut session = Session::create(&world).subscribed("safe");
    let turn = session.start("go");
    wait_until("two words", || joined(&session.events("text.delta"), "/text") == "One two ");
    let before = session.rpc.events().len();
    session.call("session.subscribe", json!({}));
    session.rpc.wait_for_event("stream.reset");
    gate.release();
    session.wait(&turn);
    let events = session.rpc.events().split_off(before);
    assert_eq!(
        pluck(&events, "/type"),
        ["stream.reset", "text.delta", "text.delta", "message", "turn.ended"]
    );
    assert_eq!(joined(&events[1..3], "/text"), "One two three.");
}

#[test]
fn full_carries_bounded_previews_and_the_rest_is_paged() {
    let content = "é line\n".repeat(3000);
    let world = World::new([Step::write("big.txt", &content), Step::bash("seq -f 'é%g' 100000")]);
    let mut session = Session::create(&world).subscribed("full");
    session.run("go");
    for event in session.durable_events() {
        assert!(event.to_string().len() < 4 * PREVIEW_BYTES, "{event}");
    }
    let [write, command] = session.events("tool.finished").try_into().unwrap();
    assert!(write["result"]["truncated"] == true && command["result"]["truncated"] == true);
    let input = session.call("call.get", json!({"call_id": write["call_id"]}))["input"].take();
    assert_eq!(serde_json::from_str::<Value>(text(&input)).unwrap()["content"], content);

    let (mut output, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let mut page =
            session.call("call.get", json!({"call_id": command["call_id"], "offset": offset}));
        output += text(&page["output"]);
        offset = page["next_offset"].take();
    }
    assert!(
        output == (1..=100_000).map(|n| format!("é{n}\n")).collect::<String>(),
        "got {} bytes",
        output.len()
    );
    for call_id in [0, 1, u64::MAX] {
        assert_eq!(session.fail("call.get", json!({"call_id": call_id})), NOT_FOUND);
    }
    assert_eq!(
        session.call("call.get", json!({"call_id": command["call_id"], "offset": u64::MAX}))["output"],
        ""
    );
}

#[test]
fn state_events_follow_the_session_and_never_run_ahead() {
    let world = World::new([Step::bash("true")]);
    let mut session = Session::create(&world);
    session.call("session.subscribe", json!({"detail": "full", "state": true, "after_seq": 0}));
    session.run("go");
    let ended = session.rpc.wait_for_event("turn.ended")["seq"].as_u64();
    let last = session.rpc.wait_for_message("the last state", |message| {
        message["params"]["state"]["seq"].as_u64() >= ended
    });
    assert_eq!(last["params"]["state"]["status"], "idle");
    let mut latest_state = None;
    for event in session.rpc.events() {
        latest_state = latest_state.max(event["state"]["seq"].as_u64());
        assert!(event["seq"].is_null() || event["seq"].as_u64() > latest_state, "{event}");
    }
}
