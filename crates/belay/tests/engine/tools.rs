use belay_testkit::{Script, Step, World};
use serde_json::json;

use crate::support::*;

#[test]
fn promise_5_an_edit_changes_only_the_bytes_it_names() {
    let world = World::new([Step::edit("mixed.txt", "two\nthree", "2\n2.5\n3")]);
    world.write("mixed.txt", b"caf\xe9\r\ntwo\r\nthree\r\nfour\nno newline");
    run(&world, "go").success();
    assert_eq!(
        std::fs::read(world.workspace.join("mixed.txt")).unwrap(),
        b"caf\xe9\r\n2\r\n2.5\r\n3\r\nfour\nno newline"
    );
}

#[test]
fn write_refuses_to_clobber_a_file_that_changed_since_it_was_read_even_across_resume() {
    let world = World::new([
        Step::read("a"),
        Step::text("read"),
        Step::write("a", "model"),
        Step::text("refused"),
    ]);
    world.write("a", "first");
    run(&world, "look").success();
    world.write("a", "the user's");
    resume(&world, "write").success();
    assert!(last_result(&world).contains("changed after you read it"));
    assert_eq!(world.read("a"), "the user's");

    world.server.play([Step::parallel([Step::read("a"), Step::write("a", "model")])]);
    resume(&world, "read it, then write").success();
    assert_eq!(world.read("a"), "model");
}

#[test]
fn reads_of_a_batch_run_side_by_side_and_writes_keep_the_models_order() {
    let world = World::new([Step::parallel([
        Step::bash("sleep 0.2; echo first > log"),
        Step::bash("cat log"),
        Step::bash("echo second >> log"),
        Step::read("log"),
        Step::bash("sleep 0.2 && echo late"),
        Step::bash("echo early"),
    ])]);
    let mut session = Served::new(&world);
    session.turn("go");
    let results = world.server.last().results();
    assert_eq!(
        [results[1].trim(), results[4].trim(), results[5].trim()],
        ["first", "late", "early"]
    );
    assert!(results[3].contains("second"));
    let last_start = session.events("tool.started").pop().unwrap()["seq"].as_u64();
    assert_eq!(
        session
            .events("tool.finished")
            .iter()
            .filter(|event| event["seq"].as_u64() > last_start)
            .count(),
        3
    );
}

#[test]
fn promise_6_output_is_capped_and_the_model_can_read_the_fuller_copy() {
    let world = World::new(Script::from_fn(|request| match request.results().as_slice() {
        [] => Step::bash("seq 200000"),
        [output] => {
            let path = output.rsplit(' ').next().unwrap().trim_end_matches(']');
            Step::call("read", json!({"path": path, "start_line": 100000, "end_line": 100000}))
        }
        _ => Step::text("done"),
    }));
    world.unset("permissions.read_workspace");
    run(&world, "go").success();
    let results = world.server.last().results();
    assert!(
        results[0].starts_with("1\n2\n")
            && results[0].contains("\n200000\n")
            && results[0].len() < 31_000
    );
    assert!(results[1].contains("100000"), "{}", results[1]);
}

#[test]
fn promise_6_calls_past_the_batch_or_process_limit_get_errors_and_the_turn_goes_on() {
    let world = World::new([Step::parallel([
        Step::bash("touch a"),
        Step::write("b", ""),
        Step::write("c", ""),
    ])]);
    world.configure(
        "[session]\nmax_batch_tool_calls = 2\n[execution]\nmax_concurrent_processes = 0",
    );
    run(&world, "go").success();
    let results = world.server.last().results();
    assert!(
        results[0].contains("max_concurrent_processes")
            && results[2].contains("max_batch_tool_calls"),
        "{results:?}"
    );
    assert_eq!(["a", "b", "c"].map(|name| world.exists(name)), [false, true, false]);
}

#[test]
fn a_command_that_times_out_keeps_its_output_so_far() {
    let world = World::new([Step::call(
        "bash",
        json!({"command": "echo begun; sleep 600", "timeout_ms": 1500}),
    )]);
    run(&world, "go").success();
    let result = last_result(&world);
    assert!(result.starts_with("begun") && result.contains("timed out after 1500 ms"), "{result}");
}

#[test]
fn ask_with_nobody_to_ask_is_a_denial_that_names_the_flag() {
    let world = World::new([Step::bash("touch made")]);
    world.configure("[permissions]\nbash = 'ask'");
    run(&world, "go").success();
    assert!(last_result(&world).contains("--on-ask"));
    assert!(!world.exists("made"));
}

#[test]
fn a_client_that_joins_late_sees_what_a_running_command_has_printed() {
    let world = World::new([Step::bash("echo so far; sleep 600")]);
    let mut session = Served::new(&world);
    session.call("turn.start", json!({"prompt": "go"}));
    session.rpc.wait_for_event("tool.output");
    session.call("session.subscribe", json!({"detail": "full"}));
    assert_eq!(session.rpc.wait_for_event("tool.output")["text"], "so far\n");
}

#[test]
fn a_file_attached_to_a_queued_prompt_does_not_count_as_read_by_the_running_turn() {
    let gate = belay_testkit::Gate::new();
    let world = World::new([Step::read("a"), Step::write("a", "stale").gated(&gate)]);
    world.write("a", "first");
    let mut session = Served::new(&world);
    session.call("turn.start", json!({"prompt": "go"}));
    gate.wait_reached();
    world.write("a", "the user's");
    let queued = session.call("turn.start", json!({"prompt": "see @a"}));
    gate.release();
    session.wait(queued);
    assert_eq!(world.read("a"), "the user's");
}
