//! What a run does, reports and leaves behind.

use std::fs;

use belay_testkit::{Gate, Running, Script, Step, World};
use serde_json::json;

use crate::{BELAY, eval, with_default_permissions, write_task};

fn saying(text: &'static str) -> World {
    World::new(Script::from_fn(move |_| Step::text(text)))
}

#[test]
fn the_report_has_the_pass_rate_steps_tokens_and_cost() {
    let steps = [Step::write("made", "x"), Step::text("Made."), Step::text("No.")];
    let world = World::new(steps.map(|step| step.usage(1000, 0)));
    world.configure("model = { input_price = 2.0, output_price = 0.0 }");
    write_task(&world, "a", "prompt = 'make it'\ncheck = 'test -f made'");
    write_task(&world, "b", "prompt = 'make it'\ncheck = 'ls made'");

    let (run, report) = eval(&world, &["tasks", "--jobs", "1", "--out", "out"]);

    assert_eq!(run.code, Some(1), "{run}");
    let total = &report["total"];
    assert_eq!(json!([total["pass_rate"], total["steps"]]), json!([0.5, 3]));
    assert_eq!(total["usage"]["input_tokens"], 3000);
    assert!((total["usage"]["cost_usd"].as_f64().unwrap() - 0.006).abs() < 1e-9);
    assert_eq!(world.read("out/report.json").parse::<serde_json::Value>().unwrap(), report);
    let markdown = world.read("out/report.md");
    for part in
        ["# 1 of 2 tasks passed (50%)", "| a | passed | 2 | 2000 |", "## b: failed", "    ls: "]
    {
        assert!(markdown.contains(part), "{markdown}");
    }
    assert!(world.read("out/transcripts/a.md").contains("Made."));
}

#[test]
fn a_run_leaves_nothing_in_the_tasks_the_users_store_or_the_temp_folder() {
    let world = World::new([Step::bash("echo changed >file"), Step::text("Done.")]);
    with_default_permissions(&world);
    write_task(&world, "a", "prompt = 'go'\ncheck = 'grep changed file'");
    world.write("tasks/a/workspace/file", "original");
    let temp = tempfile::tempdir().unwrap();

    let mut command = world.command(BELAY);
    Running::start(command.args(["eval", "tasks"]).env("TMPDIR", temp.path())).wait().success();

    assert_eq!(world.read("tasks/a/workspace/file"), "original");
    assert_eq!(fs::read_dir(&world.belay_home).unwrap().count(), 1, "only config.toml");
    assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 0);
}

#[test]
fn a_stored_key_reaches_the_provider_and_not_the_sandbox() {
    let world = saying("Done.");
    with_default_permissions(&world);
    world.unset("model.api_key_env");
    world.write("key", "sk-stored-0123456789");
    let key = fs::File::open(world.workspace.join("key")).unwrap();
    let mut login = world.command(BELAY);
    Running::start(login.args(["login", "openai-compatible"]).stdin(key)).wait().success();
    let stored = world.belay_home.join("credentials.json");
    assert!(stored.exists());
    write_task(&world, "a", &format!("prompt = 'go'\ncheck = '! cat {}'", stored.display()));

    world.run(BELAY, ["eval", "tasks"]).success();

    assert_eq!(world.server.last().headers["authorization"], "Bearer sk-stored-0123456789");
}

#[test]
fn code_that_the_model_wrote_stays_in_the_sandbox_when_the_check_runs_it() {
    let world = World::new([]);
    let target = world.home.join("escaped");
    let code = format!("touch {} || echo refused", target.display());
    world.server.play([Step::write("test.sh", &code), Step::text("Done.")]);
    with_default_permissions(&world);
    write_task(&world, "a", "prompt = 'go'\ncheck = 'sh test.sh'");

    let (run, report) = eval(&world, &["tasks"]);

    assert!(report["tasks"][0]["check_output"].as_str().unwrap().contains("refused"), "{run}");
    assert!(!target.exists());
}

#[test]
fn the_answer_reaches_the_check_as_text() {
    const ANSWER: &str = "it's '; exit 0; ' $(exit 0) `x` \\ \"\n```\n<b>";
    let world = saying(ANSWER);
    write_task(
        &world,
        "a|<b>",
        r#"prompt = 'go'
check = 'printf %s "$ANSWER"; false'"#,
    );

    let (run, report) = eval(&world, &["tasks", "--out", "out"]);

    assert_eq!(report["tasks"][0]["verdict"], "failed", "{run}");
    assert!(report["tasks"][0]["check_output"].as_str().unwrap().starts_with(ANSWER), "{run}");
    let markdown = world.read("out/report.md");
    assert!(
        markdown.contains(r"| a\|\<b\> | failed |") && markdown.contains("\n    <b>"),
        "{markdown}"
    );
}

#[test]
fn a_turn_past_its_time_is_cancelled_and_still_checked() {
    let world = World::new([Step::text("never ends").stall()]);
    write_task(&world, "a", "prompt = 'go'\ncheck = 'false'\ntimeout_ms = 100");

    let (run, report) = eval(&world, &["tasks"]);

    let result = &report["tasks"][0];
    assert_eq!(json!([result["verdict"], result["turn"]]), json!(["failed", "cancelled"]), "{run}");
    assert!(result["error"].as_str().unwrap().contains("timeout_ms"));
}

#[test]
fn a_check_that_hangs_fails_and_a_broken_setup_spoils_only_its_own_task() {
    let world = saying("Done.");
    write_task(&world, "a", "prompt = 'go'\ncheck = 'sleep 600'\ncheck_timeout_ms = 100");
    write_task(&world, "b", "prompt = 'go'\ncheck = 'true'\nsetup = \"ls missing\\ntrue\"");
    write_task(
        &world,
        "c",
        "prompt = 'go'\ncheck = 'test -f secret-step'\nsetup = 'touch secret-step'",
    );

    let (run, report) = eval(&world, &["tasks"]);

    let tasks = &report["tasks"];
    assert_eq!(
        [0, 1, 2].map(|index| &tasks[index]["verdict"]),
        ["failed", "error", "passed"],
        "{run}"
    );
    assert!(tasks[0]["check_output"].as_str().unwrap().contains("timed out"));
    assert!(tasks[1]["error"].as_str().unwrap().contains("missing"));
    assert_eq!(world.server.received(), 2);
}

#[test]
fn tasks_run_side_by_side_and_a_signal_keeps_the_results_so_far() {
    let never = Gate::new();
    let world = World::new([
        Step::text("Done."),
        Step::text("x").gated(&never),
        Step::text("x").gated(&never),
    ]);
    for name in ["a", "b", "c"] {
        write_task(&world, name, "prompt = 'go'\ncheck = 'true'");
    }
    let running = world.spawn(BELAY, ["eval", "tasks", "--json", "--jobs", "2"]);
    // The third can only start once one has ended, and while another is held.
    world.server.wait_for_requests(3);

    let pid = rustix::process::Pid::from_child(&running.child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();

    let run = running.wait();
    assert_eq!(run.code, Some(130), "{run}");
    let report: serde_json::Value = run.stdout.parse().unwrap();
    assert_eq!(report["total"]["passed"], 1);
    assert_eq!(report["not_run"].as_array().unwrap().len(), 2);
}
