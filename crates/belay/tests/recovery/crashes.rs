//! `kill -9`, and what the next process makes of it.

use belay_testkit::{Dialect, Gate, Step, World, wait_until};
use serde_json::json;

use crate::support::*;

#[test]
fn nothing_acknowledged_is_lost_each_fact_is_in_the_log_before_its_effect() {
    let gate = Gate::new();
    let world = World::new([Step::bash(ENDLESS).gated(&gate)]);
    let _run = world.spawn(BELAY, ["run", "a prompt to keep"]);

    gate.wait_reached();
    assert_mentions(&world.log(), "a prompt to keep");
    gate.release();
    wait_until("the command to start", || world.exists("runs"));
    assert_mentions(&world.log(), "call_started");
}

#[test]
fn nothing_acknowledged_is_lost_when_belay_dies_waiting_for_the_model() {
    let gate = Gate::new();
    let world = World::new([
        Step::bash("echo ran >> runs; echo kept"),
        Step::text("Half a reply").gated_midway(&gate),
        Step::text("Done."),
    ]);
    let run = world.spawn(BELAY, ["run", "do the task"]);
    gate.wait_reached();
    drop(run);
    assert_eq!(world.unfinished(), ["turn_in_flight"]);

    assert_eq!(world.belay(&["run", "--continue"]).success().stdout, "Done.\n");

    let requests = world.server.requests();
    assert_eq!(requests[2].body, requests[1].body);
    assert_eq!(
        (world.read("runs"), world.turn_statuses()),
        ("ran\n".into(), vec![json!("completed")])
    );
}

#[test]
fn no_guessing_a_command_cut_off_is_unknown_and_is_not_run_again() {
    let world =
        World::new([Step::parallel([Step::bash(ENDLESS), Step::bash("echo ran >> second")])]);
    world.crash_in_command();
    assert_eq!(world.unfinished(), ["call_never_started", "outcome_unknown", "turn_in_flight"]);

    world.belay(&["run", "--continue"]).success();

    let unknown = &world.server.last().results()[0];
    assert!(unknown.contains("outcome unknown") && !unknown.contains("failed"), "{unknown}");
    assert_eq!([world.read("runs"), world.read("second")], ["ran\n", "ran\n"]);
    assert_eq!(world.unfinished(), [""; 0]);
}

#[test]
fn a_new_prompt_closes_the_interrupted_turn_and_runs_none_of_it() {
    let world = World::new([Step::parallel([Step::bash(ENDLESS), Step::bash("touch second")])]);
    world.crash_in_command();

    world.belay(&["run", "--continue", "something else"]).success();

    assert!(world.read("runs") == "ran\n" && !world.exists("second"));
    assert_eq!(world.turn_statuses(), ["cancelled", "completed"]);
    world.server.assert_valid_and_append_only();
}

#[cfg(target_os = "linux")]
#[test]
fn no_process_outlives_its_owner_after_kill_9_sandbox_on_or_off() {
    for backend in ["off", "native"] {
        let world = World::new([
            Step::call("bash", json!({"command": "sleep 601", "background": true})),
            Step::bash("(trap '' TERM HUP; setsid sleep 602 &); touch started; sleep 603"),
        ]);
        world.configure(&format!("sandbox.backend = '{backend}'"));
        let run = world.start_command();
        let is_running =
            |sleep: &&str| world.processes().iter().any(|process| process.starts_with(sleep));
        wait_until("all three to run", || {
            ["sleep 601", "sleep 602", "sleep 603"].iter().all(is_running)
        });

        drop(run);

        world.wait_until_no_process_is_left();
    }
}

#[test]
fn every_request_is_valid_and_extends_the_one_before_across_crashes_and_resumes() {
    for dialect in Dialect::ALL {
        let steps = [
            Step::bash("echo one").thinking("First."),
            Step::parallel([Step::bash("echo two"), Step::bash(ENDLESS)]).thinking("Second."),
        ];
        let world = World::with_dialect(dialect, steps);
        world.crash_in_command();
        let id = world.inspect()["session_id"].as_str().unwrap().to_owned();

        world.belay(&["run", "--session", &id[..id.len() - 2]]).success();
        world.belay(&["run", "--continue", "and now this"]).success();

        assert_eq!(world.server.requests().len(), 4);
        world.server.assert_valid_and_append_only();
    }
}

#[test]
fn a_log_torn_in_any_record_resumes_and_no_command_that_it_shows_started_runs_again() {
    let script = || {
        [
            Step::parallel([Step::bash("echo a >> runs"), Step::bash("echo b >> runs")]),
            Step::text("Done."),
        ]
    };
    let world = World::new(script());
    world.belay(&["run", "do the task"]).success();
    let log = world.log();
    let after_the_prompt = cut_after(&log, "turn_started").len();

    for (end, _) in log.match_indices('\n').filter(|(end, _)| *end >= after_the_prompt) {
        let torn = &log[..end - 10];
        let whole = &torn[..torn.rfind('\n').unwrap()];
        world.replace_log(torn);
        world.write("runs", "");

        world.belay(&["run", "--continue"]).success();

        let unstarted =
            whole.matches("call_proposed").count() - whole.matches("call_started").count();
        assert_eq!(world.read("runs").lines().count(), unstarted, "{whole}");
        assert!(world.log().starts_with(whole));
        assert_eq!(world.turn_statuses(), ["completed"]);
    }
    assert_eq!(world.server.rejections(), [""; 0]);
}

#[test]
fn inspect_never_writes() {
    let world = World::new([Step::bash(ENDLESS)]);
    world.crash_in_command();
    world.replace_log(world.log() + r#"{"seq":99,"at":1,"eve"#);
    let before = files(world.home.parent().unwrap());

    assert_mentions(&world.belay(&["inspect", "last"]).success().stdout, "outcome unknown");
    world.inspect();

    let after = files(world.home.parent().unwrap());
    let changed: Vec<_> = before
        .keys()
        .chain(after.keys())
        .filter(|path| before.get(*path) != after.get(*path))
        .collect();
    assert!(changed.is_empty(), "{changed:?}");
}

#[test]
fn recover_records_the_facts_runs_nothing_and_can_be_repeated() {
    let world = World::new([Step::parallel([Step::bash(ENDLESS), Step::bash("touch second")])]);
    world.crash_in_command();

    assert_mentions(&world.belay(&["recover", "last"]).success().stdout, "outcome unknown");
    let recovered = world.log();
    world.belay(&["recover", "last"]).success();

    assert_mentions(&recovered, r#""status":"unknown""#);
    assert_eq!(
        (world.log(), world.server.received(), world.exists("second")),
        (recovered, 1, false)
    );
    assert_eq!(world.unfinished(), ["call_never_started", "outcome_unknown", "turn_in_flight"]);
}

#[test]
fn abandon_turn_closes_the_turn_and_runs_nothing() {
    let world = World::new([Step::parallel([Step::bash(ENDLESS), Step::bash("touch second")])]);
    world.crash_in_command();

    world.belay(&["abandon-turn", "last"]).success();

    assert_eq!((world.unfinished(), world.turn_statuses()), (vec![], vec![json!("cancelled")]));
    let nothing_to_carry_on = world.belay(&["run", "--continue"]);
    assert_ne!(nothing_to_carry_on.code, Some(0));
    assert_mentions(&nothing_to_carry_on.stderr, "no unfinished turn");
    assert_eq!((world.server.received(), world.exists("second")), (1, false));
}

#[test]
fn while_the_owner_lives_a_second_writer_is_refused_and_changes_nothing() {
    let world = World::new([Step::bash(ENDLESS)]);
    let run = world.start_command();
    let (log, owner) = (world.log(), format!("in use by process {}", run.child.id()));

    for rival in [
        "run --continue more",
        "recover last",
        "abandon-turn last",
        "sessions delete last",
        "sessions rename last new",
    ] {
        assert_refused(world.belay(&Vec::from_iter(rival.split(' '))), &owner);
    }

    assert_eq!(world.log(), log);
    assert_eq!(world.unfinished(), ["call_running", "turn_in_flight"]);
}

#[test]
fn no_guessing_an_edit_that_was_cut_off_is_settled_by_the_files_hash() {
    for (found, verdict, unknown) in [
        ("new\n", "was applied", false),
        ("old\n", "the file is as it was", false),
        ("other\n", "outcome unknown", true),
    ] {
        let world = World::new([Step::edit("file.txt", "old", "new")]);
        world.write("file.txt", "old\n");
        world.belay(&["run", "do the task"]).success();
        world.replace_log(cut_after(&world.log(), "write_intended"));
        world.write("file.txt", found);
        assert_eq!(world.unfinished().contains(&"outcome_unknown".into()), unknown, "{found}");

        world.belay(&["run", "--continue"]).success();

        assert_mentions(&world.server.last().results()[0], verdict);
        assert_eq!(world.read("file.txt"), found);
    }
}

#[test]
fn limits_on_steps_time_and_batch_size_stop_a_turn_and_leave_a_session_that_resumes() {
    let limits = [
        ("max_steps = 1", Step::bash("true"), 1),
        ("max_turn_time_ms = 300", Step::bash(ENDLESS), 1),
        (
            "max_batch_tool_calls = 1",
            Step::parallel([Step::bash("true"), Step::bash("touch extra")]),
            0,
        ),
    ];
    for (limit, step, code) in limits {
        let (world, key) =
            (World::new([step]), format!("session.{}", limit.split(' ').next().unwrap()));
        world.configure(&format!("session.{limit}"));

        let run = world.belay(&["run", "do the task"]);
        assert_eq!(run.code, Some(code), "{run}");
        assert_mentions(&run.stderr, &key);

        world.wait_until_no_process_is_left();
        world.unset(&key).server.play([Step::text("Done.")]);
        world.belay(&["run", "--continue", "go on"]).success();
        assert!(!world.exists("extra") && world.server.rejections().is_empty());
    }
}
