//! Promise 4: every request is valid, and extends the one before.

use belay_testkit::{Dialect, Running, Script, Step, World};
use serde_json::json;

use crate::support::*;

#[test]
fn promise_4_every_request_extends_the_one_before_on_every_provider_and_across_resume() {
    for dialect in Dialect::ALL {
        let batch = Step::parallel([
            Step::read("a.txt"),
            Step::bash("echo two"),
            Step::call("nope", json!({})),
        ]);
        let script = [
            Step::write("a.txt", "one\n").thinking("First a file."),
            batch.saying("Checking.").thinking("Then a look."),
            Step::call("bash", json!("{\"command\": \"touch ran")),
            Step::text("first answer").thinking("Done."),
            Step::edit("a.txt", "one", "uno"),
            Step::text("second answer"),
        ];
        let world = World::with_dialect(dialect, script);
        assert_eq!(run(&world, "begin").success().stdout.trim(), "first answer");
        world.write("AGENTS.md", "This came too late for the system prompt.");
        assert_eq!(resume(&world, "go on").success().stdout.trim(), "second answer");

        world.server.assert_valid_and_append_only();
        assert_eq!(world.read("a.txt"), "uno\n");
        assert!(!world.exists("ran"));
    }
}

#[test]
fn reasoning_goes_to_no_provider_but_the_one_that_made_it() {
    let world = World::with_dialect(
        Dialect::Anthropic,
        [Step::bash("true").thinking("private musing"), Step::text("ok")],
    );
    run(&world, "begin").success();
    assert!(world.server.last().body.contains("private musing"));

    for dialect in [Dialect::DeepSeek, Dialect::OpenAi, Dialect::Gemini] {
        let url = world.server.base_url_for(dialect);
        world.configure(&format!(
            "[model]\nprovider = {:?}\nbase_url = {url:?}",
            dialect.provider()
        ));
        resume(&world, "go on").success();
        assert_eq!(world.server.last().dialect, dialect);
        assert!(!world.server.last().body.contains("private musing"));
    }
    assert_eq!(world.server.rejections(), Vec::<String>::new());
}

#[test]
fn a_refused_request_fails_its_turn_and_the_next_turn_works() {
    let world = World::new([Step::status(400), Step::text("fine")]);
    assert_eq!(run(&world, "first").code, Some(1));
    assert_eq!(resume(&world, "second").success().stdout.trim(), "fine");
    assert!(world.server.last().mentions("first"));
}

#[test]
fn content_that_a_provider_always_refuses_does_not_brick_the_session() {
    let mut first = true;
    let world = World::new(Script::from_fn(move |request| match std::mem::take(&mut first) {
        true => Step::bash("echo for; echo bidden | sed s/^/for/"),
        false if request.mentions("forbidden") => Step::status(400),
        false => Step::text("fine"),
    }));
    assert_eq!(run(&world, "first").code, Some(1));
    assert_eq!(resume(&world, "second").success().stdout.trim(), "fine");
    assert_eq!(resume(&world, "third").success().stdout.trim(), "fine");
    assert_eq!(world.server.rejections(), Vec::<String>::new());
}

#[test]
fn a_cut_or_empty_reply_is_continued_and_a_cut_call_never_runs() {
    for dialect in Dialect::WIRES {
        let script = [
            Step::text(""),
            Step::bash("touch ran; echo the end").length_cut(),
            Step::text("one two ").length_cut(),
            Step::text("three"),
        ];
        let world = World::with_dialect(dialect, script);
        assert_eq!(run(&world, "go").success().stdout.trim(), "one two three");
        assert!(!world.exists("ran"));
        world.server.assert_valid_and_append_only();
    }
}

#[test]
fn the_same_failing_call_gets_a_nudge_and_then_a_stop() {
    let world = World::new(Script::from_fn(|_| Step::bash("exit 7")));
    let finished = run(&world, "go");
    assert_eq!(finished.code, Some(1));
    assert!(finished.stderr.contains("same failing call"), "{finished}");
    let nudged: Vec<_> =
        world.server.requests().iter().map(|request| request.mentions("has now failed")).collect();
    assert_eq!(nudged, [false, false, false, true, true]);
}

#[test]
fn each_limit_ends_the_turn_naming_its_key_and_the_next_turn_works() {
    for (limit, step) in [("max_steps = 2", "true"), ("max_turn_time_ms = 300", "sleep 600")] {
        let world = World::new(Script::from_fn(move |_| Step::bash(step)));
        world.configure(&format!("[session]\n{limit}"));
        let finished = run(&world, "go");
        assert_eq!(finished.code, Some(1));
        assert!(finished.stderr.contains(limit.split(' ').next().unwrap()), "{finished}");

        world.unset("session").server.play([Step::text("fine")]);
        resume(&world, "again").success();
        world.server.assert_valid_and_append_only();
    }
}

#[test]
fn the_first_request_with_every_default_tool_is_at_most_8000_bytes() {
    for dialect in Dialect::ALL {
        let world = World::with_dialect(dialect, []);
        world.unset("sandbox").unset("permissions");
        run(&world, "Go.").success();
        let request = world.server.last();
        assert_eq!(
            request.tools(),
            [
                "read",
                "write",
                "edit",
                "search",
                "bash",
                "job",
                "plan",
                "memory",
                "web_fetch",
                "task"
            ]
        );
        assert!(request.system().contains("git branch main"));
        assert!(request.body.len() <= 8000, "{dialect:?}: {} bytes", request.body.len());
    }
}

#[test]
fn history_that_was_withheld_in_vain_comes_back() {
    let world = World::new([
        Step::text("a good answer"),
        Step::status(400),
        Step::status(400),
        Step::status(400),
    ]);
    run(&world, "first").success();
    assert_eq!([resume(&world, "the task").code, resume(&world, "try again").code], [Some(1); 2]);
    resume(&world, "once more").success();
    assert!(
        world.server.last().mentions("a good answer") && world.server.last().mentions("the task")
    );
}

#[test]
fn a_resume_keeps_the_server_model_and_careful_mode_that_flags_picked() {
    let (world, local) = (World::new([]), World::new([Step::text("hi"), Step::write("a", "")]));
    let url = local.server.base_url();
    let flags = ["--base-url", &url, "--model", "small", "--mode", "read-only"];
    world.run(BELAY, [&["run", "private"][..], &flags].concat()).success();

    resume(&world, "go on").success();
    resume(&world, "and on").success();
    assert!(world.server.requests().is_empty() && !world.exists("a"));
    assert_eq!(local.server.last().json["model"], "small");
}

#[test]
fn a_key_that_was_merely_found_does_not_follow_a_resume_to_another_server() {
    let world = World::with_dialect(Dialect::DeepSeek, [Step::text("a"), Step::text("b")]);
    world.unset("model.provider").unset("model.api_key_env");
    // A proxy of the test's own stands for the other server.
    let site = Site::new("400 Bad Request", "");
    let run = |flags: &[&str]| {
        let mut command = world.command(BELAY);
        command.env("DEEPSEEK_API_KEY", "sk-found-in-the-environment");
        command.env("http_proxy", format!("http://127.0.0.1:{}", site.port));
        Running::start(command.args(["run", "go"]).args(flags)).wait()
    };
    run(&[]);
    run(&["--continue"]);
    assert_eq!(world.server.received(), 2);

    run(&["--continue", "--base-url", "http://gateway.test"]);
    let sent = String::from_utf8_lossy(&site.requests.lock().unwrap().concat()).into_owned();
    assert!(sent.contains("gateway.test") && !sent.contains("sk-found"), "{sent}");
}
