use belay_testkit::{Script, Step, World};
use serde_json::json;

use crate::support::*;

fn plan(statuses: &[&str]) -> Step {
    let steps: Vec<_> =
        statuses.iter().map(|status| json!({"text": "a step", "status": status})).collect();
    Step::call("plan", json!({"steps": steps}))
}

#[test]
fn a_model_that_stops_with_open_steps_is_prompted_on() {
    let world = World::new([
        plan(&["in_progress", "pending"]),
        Step::text("early"),
        plan(&["completed", "cancelled"]),
        Step::text("really done"),
    ]);
    assert_eq!(run(&world, "go").success().stdout.trim(), "really done");
    world.server.assert_valid_and_append_only();
}

#[test]
fn prompting_gives_up_after_three_tries_without_progress_and_a_later_turn_is_left_alone() {
    let world = World::new([plan(&["pending"])]);
    run(&world, "go").success();
    assert_eq!(world.server.requests().len(), 5);
    resume(&world, "something else").success();
    assert_eq!(world.server.requests().len(), 6);
}

#[test]
fn a_question_to_the_user_ends_the_turn_with_steps_open() {
    let world = World::new([plan(&["pending"]), Step::text("Which database do you use?")]);
    run(&world, "go").success();
    assert_eq!(world.server.requests().len(), 2);
}

#[test]
fn plan_first_explores_read_only_and_approval_switches_mode_and_carries_it_out() {
    let world =
        World::new([Step::write("made", "x"), plan(&["pending"]), Step::text("Here is the plan.")]);
    let mut session = Served::new(&world);
    session.call("session.configure", json!({"mode": "read-only"}));
    assert_eq!(session.turn("plan it")["text"], "Here is the plan.");
    assert!(!world.exists("made") && world.server.last().mentions("read-only"));

    world.server.play(Script::from([Step::write("made", "x"), plan(&["completed"])]));
    let accepted = session.call("plan.approve", json!({}));
    assert_eq!(session.wait(accepted)["status"], "completed");
    assert!(world.exists("made"));
    assert_eq!(session.call("session.get", json!({}))["plan"][0]["status"], "completed");
    world.server.assert_valid_and_append_only();
}
