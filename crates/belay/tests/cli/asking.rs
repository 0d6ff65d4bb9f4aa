//! Approvals and trust: on a terminal, and from another process.

use belay_testkit::{Gate, Script, Step, World};

use crate::terminal::Terminal;
use crate::*;

const QUESTION: &str = "deny with feedback: ";

fn asking(script: impl Into<Script>) -> World {
    let world = World::new(script);
    world.unset("permissions").configure("permissions.mode = 'ask'");
    world
}

#[test]
fn all_five_answers_work_on_a_terminal() {
    let world = asking([
        Step::write("once.txt", "first\nsecond\n"),
        Step::bash("mkdir denied"),
        Step::bash("mkdir explained"),
        Step::write("session.txt", "a"),
        Step::bash("git add once.txt"),
        Step::write("session.txt", "b"),
    ]);
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    terminal.expect("+first\r\n    +second").expect("Risk: ").expect(QUESTION).press("what?\n");
    terminal.expect(QUESTION).press("y\n");
    terminal.expect("mkdir denied").expect(QUESTION).press("n\n");
    terminal.expect(QUESTION).press("f\n").expect("Tell the model: ").press("use  `src` instead\n");
    terminal.expect(QUESTION).press("s\n");
    terminal.expect("Rule: bash(git add").expect(QUESTION).press("a\n");
    assert_eq!(terminal.exit_code(), Some(0));

    assert!(world.exists("once.txt") && !world.exists("denied") && !world.exists("explained"));
    assert_eq!(world.read("session.txt"), "b");
    assert!(world.server.last().mentions("use  `src` instead"));
    let rules = belay(&world, ["rules"]).success().stdout;
    assert!(rules.starts_with("bash(git add") && rules.lines().count() == 1, "{rules}");
    belay(&world, ["rules", "remove", rules.trim()]).success();
    assert_eq!(belay(&world, ["rules"]).success().stdout, "");
}

#[test]
fn what_was_typed_ahead_answers_nothing() {
    let gate = Gate::new();
    let world = asking([Step::bash("mkdir made").gated(&gate)]);
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    gate.wait_reached();
    terminal.press("yes\n").expect("yes");
    gate.release();
    terminal.expect(QUESTION).press("n\n");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(!world.exists("made"));
}

#[test]
fn a_question_ends_when_it_is_answered_elsewhere_or_cancelled() {
    let world = asking([Step::bash("mkdir first"), Step::bash("mkdir second")]);
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    terminal.expect(QUESTION);
    belay(&world, ["approve", "last"]).success();
    terminal.expect("no longer open").expect("mkdir second").expect(QUESTION).press("\x03");
    assert_eq!(terminal.exit_code(), Some(130));
    assert!(world.exists("first") && !world.exists("second"));
}

#[test]
fn with_nobody_to_ask_a_call_is_denied_and_the_flag_is_named() {
    let world = asking([Step::bash("mkdir made")]);
    assert_exit(&belay(&world, ["run", "go"]), 0, ["denied by policy", "--on-ask pause"]);
    assert!(!world.exists("made"));
}

#[test]
fn the_commands_that_a_pause_prints_carry_the_turn_on() {
    // Without the flags, this world's config would allow the command.
    let world = World::new([Step::bash("mkdir made"), Step::text("Made.")]);
    world.unset("permissions").configure("permissions.mode = 'bypass'");
    let elsewhere = format!("durable.root = '{}'", world.home.display());
    world.write("it's mine.toml", elsewhere);
    let config = ["--config", "it's mine.toml"];
    let flags = ["--on-ask", "pause", "--mode", "ask", "--allow", "bash(cargo test)"];
    let paused = world.run(BELAY, config.into_iter().chain(["run", "go"]).chain(flags));
    assert_exit(&paused, 3, ["mkdir made"]);
    let follow = |label: &str| {
        let line = paused.stderr.lines().find(|line| line.contains(label)).unwrap();
        let script = format!("\"$0\" {}", line.split_once("belay ").unwrap().1);
        world.run("sh", ["-c", &script, BELAY])
    };
    assert_eq!(follow("Then carry on").code, Some(3));
    assert_has(&follow("To allow it").success().stdout, ["mkdir made", "Allowed once"]);
    assert_eq!(follow("To refuse").code, Some(1));
    assert_exit(&belay(&world, [config[0], config[1], "approve", "last"]), 1, ["already answered"]);
    assert!(!world.exists("made"));

    let carried = follow("Then carry on").success();
    assert_eq!(carried.stdout, "Made.\n");
    assert_has(&carried.stderr, ["→ bash mkdir made"]);
    assert!(world.exists("made"));
}

#[test]
fn several_open_requests_are_listed_and_a_terminal_asks_what_is_left() {
    let world = asking([Step::parallel([Step::bash("mkdir one"), Step::bash("mkdir two")])]);
    let paused = last_json(&belay(&world, ["run", "--json", "--on-ask", "pause", "go"]));
    assert_eq!(paused["status"], "paused");
    let unnamed = belay(&world, ["approve", "last"]);
    assert_exit(&unnamed, 2, ["2 requests", "--approval"]);
    assert_has(&unnamed.stdout, ["mkdir one", "mkdir two"]);

    let first = paused["approvals"][0]["approval_id"].to_string();
    assert_exit(&belay(&world, ["approve", "last", "--feedback", "no"]), 2, ["--deny"]);
    belay(
        &world,
        ["approve", "last", "--approval", &first, "--deny", "--feedback", "not that one"],
    )
    .success();
    let mut terminal = Terminal::start(&world, ["run", "--continue"]);
    terminal.expect("mkdir two").expect(QUESTION).press("y\n");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(!world.exists("one") && world.exists("two"));
    assert!(world.server.last().mentions("not that one"));
}

#[test]
fn a_terminal_is_asked_about_trust_before_the_settings_apply() {
    let world = asking([Step::bash("mkdir made")]);
    world.write("belay.toml", "permissions.allow = ['bash(mkdir)']\n");
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    terminal.expect("bash(mkdir)").expect("Trust this folder? [y/N] ").press("y\n");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(world.exists("made"));
}

#[test]
fn a_yes_does_not_cover_settings_that_changed_during_the_question() {
    let world = asking([]);
    world.write("belay.toml", "permissions.allow = ['bash(mkdir)']\n");
    let mut terminal = Terminal::start(&world, ["run", "go"]);
    terminal.expect("[y/N] ");
    world.write("belay.toml", "permissions.mode = 'bypass'\n");
    terminal.press("y\n").expect("changed while you were asked");
    assert_eq!((terminal.exit_code(), world.server.received()), (Some(1), 0));
    assert_has(&belay(&world, ["doctor"]).stdout, ["not trusted"]);
}
