//! Questions, and their answers.

use belay_testkit::Step;
use serde_json::{Value, json};

use crate::support::*;

fn next_approval(session: &mut Session) -> Value {
    session.rpc.wait_for_event("approval.requested")["approval_id"].take()
}

#[test]
fn several_approvals_are_open_at_once_and_can_be_answered_in_any_order() {
    let world = asking([Step::parallel(["a", "b", "c"].map(|name| Step::write(name, "text\n")))]);
    let mut session = Session::create(&world).subscribed("safe");
    let turn = session.start("go");
    let [a, b, c] = [(); 3].map(|()| next_approval(&mut session));
    let state = session.call("session.get", json!({}));
    assert_eq!((text(&state["status"]), list(&state["approvals"]).len()), ("needs_approval", 3));
    let whole = session.call("approval.get", json!({"approval_id": b}));
    assert!(text(&whole["diff"]).contains("+text") && !list(&whole["rules"]).is_empty(), "{whole}");

    session.call("approval.respond", json!({"approval_id": c, "decision": "once"}));
    session.call(
        "approval.respond",
        json!({"approval_id": b, "decision": "deny", "feedback": "Not b, please."}),
    );
    session.call("approval.respond", json!({"approval_id": a, "decision": "once"}));
    assert_eq!(session.wait(&turn)["status"], "completed");
    assert_eq!(["a", "b", "c"].map(|name| world.exists(name)), [true, false, true]);
    assert!(world.server.last().results()[1].contains("Not b, please."));
}

#[test]
fn of_two_answers_exactly_one_counts_and_the_late_one_is_told() {
    let world = asking([Step::bash("echo ran >> runs")]);
    let mut session = Session::create(&world).subscribed("safe");
    let turn = session.start("go");
    let approval = next_approval(&mut session);
    let [first, late] = ["once", "deny"].map(|decision| {
        session.send("approval.respond", json!({"approval_id": approval, "decision": decision}))
    });
    session.rpc.response(first).unwrap();
    let error = session.rpc.response(late).unwrap_err();
    assert!(error["code"] == REFUSED && text(&error["message"]).contains("answered"), "{error}");
    session.wait(&turn);
    assert_eq!(world.read("runs"), "ran\n");
    assert_eq!(pluck(&session.events("approval.resolved"), "/decision"), ["once"]);
}

#[test]
fn an_open_approval_never_blocks_a_cancel_and_then_lapses() {
    let world = asking([Step::bash("touch ran")]);
    let mut session = Session::create(&world).subscribed("safe");
    let turn = session.start("go");
    let approval = next_approval(&mut session);
    session.call("turn.cancel", json!({}));
    assert_eq!(session.wait(&turn)["status"], "cancelled");
    assert_eq!(pluck(&session.events("approval.resolved"), "/decision"), [Value::Null]);
    assert_eq!(
        session.fail("approval.respond", json!({"approval_id": approval, "decision": "once"})),
        REFUSED
    );
    assert!(!world.exists("ran"));
}

#[test]
fn a_bad_answer_leaves_the_approval_open() {
    let world = asking([Step::bash("touch ran")]);
    let mut session = Session::create(&world).subscribed("safe");
    session.start("go");
    let approval = next_approval(&mut session);
    for params in [
        json!({"approval_id": approval, "decision": "yes"}),
        json!({"approval_id": approval, "decision": "once", "feedback": "but gently"}),
    ] {
        assert_eq!(session.fail("approval.respond", params), -32602);
    }
    assert_eq!(
        session.call("approval.get", json!({"approval_id": approval}))["input"],
        "touch ran"
    );
}

#[test]
fn another_server_can_answer_for_the_owner() {
    let world = asking([Step::bash("touch ran")]);
    let mut owner = Session::create(&world).subscribed("safe");
    let turn = owner.start("go");
    let answer = json!({"approval_id": next_approval(&mut owner), "decision": "once"});
    let mut outsider = Session::attach(&world, &owner.id);
    assert_eq!(outsider.fail("session.resume", json!({})), -32002);
    outsider.call("approval.respond", answer.clone());
    assert_eq!(owner.fail("approval.respond", answer), REFUSED);
    assert_eq!(outsider.wait(&turn)["status"], "completed");
    assert!(world.exists("ran"));
}

#[test]
fn a_grant_for_one_session_does_not_reach_another_and_always_does() {
    let world = asking([]);
    let mut session = Session::create(&world);
    for decision in ["session", "always"] {
        world.server.play([Step::bash("touch ran"), Step::bash("touch ran")]);
        session.call("session.subscribe", json!({}));
        let turn = session.start("go");
        let approval = next_approval(&mut session);
        session.call("approval.respond", json!({"approval_id": approval, "decision": decision}));
        assert_eq!(session.wait(&turn)["status"], "completed");
        session.switch_to_new(&world);
    }
    world.server.play([Step::bash("touch ran")]);
    session.run("go");
    assert_eq!(
        list(&session.rpc.call("rule.list", json!({"workspace": world.workspace}))["rules"]).len(),
        1
    );
}
