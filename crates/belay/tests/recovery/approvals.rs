use belay_testkit::{Step, World};
use serde_json::json;

use crate::support::*;

fn asking() -> World {
    let world = World::new([Step::bash("echo ran >> runs"), Step::text("Done.")]);
    world.configure("permissions.bash = 'ask'");
    world
}

fn paused() -> World {
    let world = asking();
    let run = world.belay(&["run", "--on-ask", "pause", "do the task"]);
    assert_eq!(run.code, Some(3), "{run}");
    world
}

#[test]
fn a_paused_request_stays_in_the_log_until_it_is_approved_and_the_turn_is_continued() {
    let world = paused();
    assert!(world.unfinished().contains(&"pending_approval".into()));
    assert_eq!(strings(&world.json(&["sessions"]), "status"), ["needs_approval"]);
    assert_eq!(world.belay(&["run", "--continue", "--on-ask", "pause"]).code, Some(3));

    world.belay(&["approve", "last"]).success();
    assert!(!world.exists("runs"));
    let run = world.belay(&["run", "--continue"]).success();

    assert_eq!([run.stdout, world.read("runs")], ["Done.\n", "ran\n"]);
    assert_eq!(world.log().matches("approval_requested").count(), 1);
    world.server.assert_valid_and_append_only();
}

#[test]
fn carrying_on_unattended_neither_answers_an_open_request_nor_hangs_on_it() {
    let world = paused();

    let run = world.belay(&["run", "--continue"]);

    assert_eq!((run.code, world.exists("runs")), (Some(3), false), "{run}");
    assert!(world.unfinished().contains(&"pending_approval".into()));
}

#[test]
fn of_many_answers_at_once_exactly_one_counts() {
    let world = paused();

    let answers =
        [(); 6].map(|()| world.spawn(BELAY, ["approve", "last"])).map(|answer| answer.wait());

    assert_eq!(answers.iter().filter(|answer| answer.code == Some(0)).count(), 1, "{answers:#?}");
    assert_refused(world.belay(&["approve", "last", "--deny"]), "already answered");
    assert_eq!(world.log().matches("approval_answered").count(), 1);
}

#[test]
fn a_users_denial_and_a_policys_are_different_events() {
    let (by_user, by_policy) = (paused(), asking());

    by_user.belay(&["approve", "last", "--deny", "--feedback", "use the script"]).success();
    by_user.belay(&["run", "--continue"]).success();
    by_policy.belay(&["run", "do the task"]).success();

    assert_mentions(&by_user.server.last().results()[0], "use the script");
    for (world, event, other) in [
        (by_user, "denied_by_user", "denied_by_policy"),
        (by_policy, "denied_by_policy", "denied_by_user"),
    ] {
        assert!(
            world.log().contains(event) && !world.log().contains(other) && !world.exists("runs")
        );
    }
}

#[test]
fn an_answer_from_another_process_reaches_a_living_owner() {
    let world = asking();
    let mut client = world.serve(BELAY);
    let session_id =
        client.call("session.create", json!({"workspace": world.workspace}))["session_id"].clone();
    client.call("session.subscribe", json!({"session_id": session_id}));
    client.call("turn.start", json!({"session_id": session_id, "prompt": "do the task"}));
    client.wait_for_event("approval.requested");

    world.belay(&["approve", "last"]).success();

    assert_eq!(
        client.call("turn.wait", json!({"session_id": session_id, "turn_id": 1}))["status"],
        "completed"
    );
    assert_eq!(world.read("runs"), "ran\n");
}

#[test]
fn a_cancel_closes_a_paused_request_for_good() {
    let world = paused();

    world.belay(&["cancel", "last"]).success();

    assert_refused(world.belay(&["approve", "last"]), "no open request");
    assert_eq!((world.turn_statuses(), world.exists("runs")), (vec![json!("cancelled")], false));
}
