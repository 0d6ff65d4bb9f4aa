//! What `belay run` prints, and where.

use belay_testkit::{Gate, Step, World};
use serde_json::{Value, json};

use crate::terminal::Terminal;
use crate::*;

const HOSTILE: &str = "a\x1b]0;title\x07b\r\nc\u{202e}d\n";

#[test]
fn a_pipe_gets_only_the_final_answer_and_stderr_gets_the_progress() {
    let plan = json!({"steps": [{"text": "Look around", "status": "completed"}]});
    let world = World::new([
        Step::bash("echo o''ne; exit 3").saying("Let me look."),
        Step::status(503).header("retry-after-ms", "5"),
        Step::edit("a.txt", "old", "new"),
        Step::call("plan", plan),
        Step::text("All done.").usage(2000, 1000),
    ]);
    world.write("a.txt", "old\n");
    let run = belay(&world, ["run", "go"]).success();
    assert_eq!(run.stdout, "All done.\n");
    assert_has(&run.stderr, ["Let me look.\n→ bash echo", "    one\n", "✗ failed", "; retry "]);
    assert_has(&run.stderr, ["→ edit a.txt\n    -old\n    +new\n", "[x] Look around"]);
    assert_has(
        &run.stderr,
        ["4 steps", "% cached", "cost unknown", "context 2k", &last_id(&world)],
    );
    assert!(!run.stderr.contains("All done."), "{run}");
}

#[test]
fn text_is_exact_in_a_pipe_and_harmless_on_a_terminal() {
    let script = || [Step::bash("printf 'x\\033]0;t\\007y'"), Step::text(HOSTILE)];
    let world = World::new(script());
    let piped = belay(&world, ["run", "go"]).success();
    assert_eq!(piped.stdout, HOSTILE);
    assert!(!piped.stderr.contains('\x1b'), "{piped}");

    world.server.play(script());
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    terminal.expect("a␛]0;title␇b\r\nc<U+202E>d").expect("Session ");
    assert!(!terminal.text().contains(['\x1b', '\x07']), "{}", terminal.text());
}

#[test]
fn a_terminal_gets_the_answer_as_it_streams_and_only_once() {
    let gate = Gate::new();
    let world = World::new([Step::deltas(["First half, ", "second half."]).gated_midway(&gate)]);
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    terminal.expect("First half, ");
    gate.release();
    terminal.expect("second half.\r\nDone in").expect("Session ");
    assert_eq!(terminal.text().matches("First half").count(), 1);
    assert_eq!(terminal.exit_code(), Some(0));
}

#[test]
fn json_is_every_event_and_then_one_result() {
    let world = World::new([Step::bash("echo hi"), Step::text("Said hi.")]);
    let run = belay(&world, ["run", "--json", "go"]).success();
    let lines: Vec<Value> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let durable = lines.iter().filter(|line| line["seq"].is_u64() && line["type"] != "notice");
    assert_eq!(
        durable.map(|line| line["type"].as_str().unwrap()).collect::<Vec<_>>(),
        [
            "turn.started",
            "message",
            "tool.proposed",
            "tool.started",
            "tool.finished",
            "message",
            "turn.ended"
        ]
    );
    let result = last_json(&run);
    assert_eq!(
        [&result["type"], &result["status"], &result["text"]],
        ["result", "completed", "Said hi."]
    );
    assert_eq!(result["session_id"], last_id(&world));
    assert!(result["usage"]["input_tokens"].as_u64() > Some(0));
    assert_eq!(run.stderr, "");
}

#[test]
fn errors_are_json_too_and_the_exit_status_tells_their_kind() {
    let world = World::new([Step::status(401)]);
    for (args, code, cause) in [
        (["--session", "nothing"], 1, "nothing"),
        (["--mode", "wild"], 2, "wild"),
        (["--config", "missing.toml"], 2, "missing.toml"),
        (["--workspace", "nowhere"], 2, "nowhere"),
        (["--allow", "bash(("], 2, "bash(("),
        (["--provider", "acme"], 2, "acme"),
        (["--model", "test-model"], 1, "401"),
    ] {
        let run = belay(&world, ["run", "--json", "go", args[0], args[1]]);
        let result = last_json(&run);
        assert_eq!((run.code, &result["status"]), (Some(code), &json!("failed")), "{run}");
        assert_has(result["error"].as_str().unwrap(), [cause]);
    }
}

#[test]
fn a_failed_turn_leaves_stdout_empty() {
    let world = World::new([Step::bash("true").saying("Trying."), Step::status(401)]);
    let run = belay(&world, ["run", "go"]);
    assert_exit(&run, 1, ["401", "Failed after"]);
    assert_eq!(run.stdout, "");
}

#[test]
fn a_dash_reads_the_prompt_from_stdin() {
    let world = World::new([]);
    belay_fed(&world, ["run", "-"], "\u{feff}line one\nline two".as_bytes()).success();
    assert!(world.server.last().user_texts().contains(&"line one\nline two".into()));

    assert_exit(&belay_fed(&world, ["run", "-"], b" \n"), 2, ["empty"]);
    assert_exit(&belay_fed(&world, ["run", "-"], b"\xff\xfea\0"), 2, ["UTF-8"]);
    assert_exit(&belay_fed(&world, ["run", "-"], &vec![b'a'; 5 << 20]), 2, ["4 MiB"]);
    assert_eq!(world.server.received(), 1);
}

#[test]
fn continuing_shows_only_the_new_turn() {
    let world = World::new([Step::bash("echo first"), Step::text("One."), Step::text("Two.")]);
    assert_exit(&belay(&world, ["run", "--continue", "go"]), 1, ["session"]);
    belay(&world, ["run", "one"]).success();
    let second = belay(&world, ["run", "--session", &last_id(&world)[..6], "two"]).success();
    assert_eq!(second.stdout, "Two.\n");
    assert!(!second.stderr.contains("echo first"), "{second}");
    assert!(world.server.last().mentions("One."));
    assert_exit(&belay(&world, ["run", "--continue"]), 1, ["give a prompt"]);
}

#[test]
fn ignored_workspace_settings_are_reported() {
    let world = World::new([]);
    world.write("belay.toml", "permissions.mode = \"bypass\"\n");
    assert_exit(&belay(&world, ["run", "go"]), 0, ["permissions.mode", "belay trust"]);
}

#[test]
fn a_slip_on_the_command_line_is_never_sent_as_a_prompt() {
    let world = World::new([]);
    assert_exit(&belay(&world, ["sesions"]), 2, ["`belay sessions`"]);
    assert_exit(&belay(&world, ["--mode", "read-only", "run", "go"]), 2, ["after it"]);
    assert_exit(&belay(&world, ["sesions", "--json"]), 2, ["`belay sessions`"]);
    assert_exit(&belay(&world, ["fix", "the", "bug"]), 2, ["quotes"]);
    assert_exit(&belay(&world, ["show", "config"]), 2, ["quotes"]);
    assert_exit(&belay(&world, ["run"]), 2, ["PROMPT"]);
    assert_exit(&belay(&world, ["hello"]), 2, ["belay run"]);
    assert_exit(&belay(&world, ["--", "sesions"]), 2, ["belay run"]);
    assert_eq!(world.server.received(), 0);
}

#[test]
fn a_sub_agents_steps_show_as_progress_and_its_report_stays_off_stdout() {
    let gate = Gate::new();
    let world = World::new([
        Step::call("task", json!({"prompt": "find the walrus"})),
        Step::bash("echo looking"),
        Step::text("It is here.").gated(&gate),
        Step::text("Found."),
    ]);
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    terminal.expect("→ task ").expect("↳ ");
    gate.release();
    terminal.expect("Found.");
    assert!(!terminal.text().contains("It is here."));
}

#[test]
fn stdin_that_is_not_the_prompt_is_said_to_be_unseen() {
    let world = World::new([]);
    let unseen = "the model did not see stdin";
    assert_exit(&belay_fed(&world, ["run", "review this"], b"a diff"), 0, [unseen]);
    assert!(!belay_fed(&world, ["run", "-"], b"a diff").success().stderr.contains(unseen));
    assert!(!belay(&world, ["run", "go"]).success().stderr.contains(unseen));
}
