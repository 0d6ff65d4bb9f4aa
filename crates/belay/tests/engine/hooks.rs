use belay_testkit::{Step, World};
use serde_json::{Value, json};

use crate::support::*;

fn hook(point: &str, command: &str, more: &str) -> String {
    format!("[[hooks.{point}]]\ncommand = {command:?}\n{more}\n")
}

#[test]
fn hooks_get_json_at_each_point_and_add_context() {
    let world = World::new([Step::write("a", "$(touch injected)"), Step::read("a")]);
    let points = ["session_start", "prompt", "before_tool", "after_tool", "turn_end"];
    let only_writes = |point: &str| if point.ends_with("tool") { "tools = ['write']" } else { "" };
    world.configure(
        &points
            .map(|point| {
                hook(point, &format!("cat >> seen; echo from {point}"), only_writes(point))
            })
            .concat(),
    );
    run(&world, "go").success();

    let seen: Vec<Value> =
        world.read("seen").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        seen.iter().map(|input| input["event"].as_str().unwrap()).collect::<Vec<_>>(),
        points
    );
    assert!(
        seen[1]["prompt"] == "go"
            && seen[2]["input"]["path"] == "a"
            && seen[3]["is_error"] == false
            && seen[4]["answer"] == "done"
    );
    assert!(points[..4].iter().all(|point| world.server.last().mentions(&format!("from {point}"))));
    assert!(!world.exists("injected"));
    world.server.assert_valid_and_append_only();
}

#[test]
fn a_guard_blocks_a_call_by_objecting_failing_or_timing_out() {
    for (command, told) in [
        ("echo not on Fridays >&2; exit 2", "not on Fridays"),
        ("exit 1", "failed"),
        ("sleep 600", "timed out"),
    ] {
        let world = World::new([Step::write("a", "")]);
        let timeout = if told == "timed out" { "timeout_ms = 200" } else { "" };
        world.configure(&hook("before_tool", command, timeout));
        run(&world, "go").success();
        assert!(
            !world.exists("a") && last_result(&world).contains(told),
            "{}",
            last_result(&world)
        );
    }
}

#[test]
fn promise_7_a_hook_cannot_loosen_policy() {
    let world = World::new([Step::write("a", "")]);
    world
        .configure(&hook("before_tool", r#"echo '{"decision":"allow"}'"#, ""))
        .configure("[permissions]\nedit_workspace = 'deny'");
    run(&world, "go").success();
    assert!(!world.exists("a"));
}

#[test]
fn a_blocked_prompt_never_reaches_the_model() {
    let world = World::new([]);
    world.configure(&hook(
        "prompt",
        "if grep -q password; then echo no secrets >&2; exit 2; fi",
        "",
    ));
    let finished = run(&world, "my password is swordfish");
    assert!(finished.code == Some(1) && finished.stderr.contains("no secrets"), "{finished}");
    resume(&world, "something else").success();
    assert!(world.server.requests().len() == 1 && !world.server.last().mentions("swordfish"));
}

#[test]
fn a_turn_end_hook_sends_the_model_back_to_work() {
    let world =
        World::new([Step::text("early"), Step::write("tested", ""), Step::text("finished")]);
    world.configure(&hook("turn_end", "[ -e tested ] || { echo run the tests >&2; exit 2; }", ""));
    assert_eq!(run(&world, "go").success().stdout.trim(), "finished");
    assert!(world.server.last().mentions("run the tests"));
}

#[test]
fn a_hook_runs_though_jobs_fill_the_process_limit_so_one_can_be_stopped() {
    let world = World::new([
        Step::call("bash", json!({"command": "sleep 600", "background": true})),
        Step::call("job", json!({"action": "stop", "id": 1})),
    ]);
    world.configure("execution.max_concurrent_processes = 1");
    world.configure(&hook("before_tool", "true", ""));
    run(&world, "go").success();
    assert!(last_result(&world).starts_with("Job 1 ended: stopped"), "{}", last_result(&world));
}

#[test]
fn what_changes_while_a_hook_runs_is_listed_apart_in_a_rewind() {
    let world = World::new([Step::write("a", "")]);
    world.configure(&hook("after_tool", "touch formatted", ""));
    let mut session = Served::new(&world);
    session.turn("go");
    let file = &session.call("session.rewind", json!({"dry_run": true}))["files"][1];
    assert!(file["path"] == "formatted" && file["during_command"] == true, "{file}");
}
