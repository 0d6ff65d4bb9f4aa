//! Whole tasks: prompts, approvals, cancels, resuming and rewinding.

use belay_testkit::{Gate, Step, World, wait_until};
use rustix::process::Signal;

use crate::pty::{ANSWERABLE, DOWN, ESC, Pty, UP};

fn asking(steps: Vec<Step>) -> World {
    let world = World::new(steps);
    world.unset("permissions").configure("permissions.mode = 'ask'");
    world
}

#[test]
fn a_task_is_approved_cancelled_resumed_and_rewound() {
    let world = asking(vec![
        Step::read("greet.py").thinking("Look before editing."),
        Step::edit("greet.py", "Helo", "Hello").saying("There is a typo."),
        Step::text("Fixed **one** typo:\n\n```python\nprint(\"Hello\")\n```"),
        Step::text("Starting on the tests now").stall(),
    ]);
    world.write("greet.py", "print(\"Helo\")\n");

    let pty = Pty::belay(&world, &[]);
    pty.send("Fix the greeting").see(ANSWERABLE);
    insta::assert_snapshot!("approval", pty.snapshot());
    assert!(pty.raw().contains("\x1b]9;belay needs your approval\x1b\\\x07"));
    assert_eq!(world.read("greet.py"), "print(\"Helo\")\n");
    pty.press("\r").done(1);
    assert_eq!(world.read("greet.py"), "print(\"Hello\")\n");

    pty.send("Now add tests").see("Starting on the tests").press(ESC).see("Cancelled").idle();
    insta::assert_snapshot!("cancelled", pty.snapshot());
    pty.quit();

    let pty = Pty::belay(&world, &["resume"]);
    pty.see("Resume a session").press("greet").see("/ greet").press("\r").see("Cancelled").idle();
    pty.send("/rewind")
        .see("Rewind to before")
        .press(DOWN)
        .press("\r")
        .see("Files and conversation");
    insta::assert_snapshot!("rewind", pty.snapshot());
    pty.press("\r")
        .until("the prompt to come back", |pty| pty.caret_line() == "› Fix the greeting");
    assert_eq!(world.read("greet.py"), "print(\"Helo\")\n");

    pty.press(", politely\r").done(2);
    assert!(!world.server.last().mentions("Now add tests"));
    assert_eq!(world.server.rejections(), [""; 0]);
}

#[test]
fn approvals_queue_and_feedback_reaches_the_model() {
    let both = Step::parallel([Step::bash("touch one"), Step::bash("mkdir two")]);
    let world = asking(vec![both, Step::bash("touch one")]);
    let pty = Pty::belay(&world, &["Make them"]);
    pty.see("1 of 2").see(ANSWERABLE).type_text("s").press("\r");
    pty.see("┃   mkdir two").see(ANSWERABLE).type_text("f").press("\r");
    pty.see("What should it do instead?").send("Use a file").done(1);

    assert!(world.exists("one") && !world.exists("two"));
    let results = world.server.last().results();
    assert!(results.len() == 3 && results[1].contains("Use a file"), "{results:?}");
}

#[test]
fn input_during_a_turn_steers_or_queues_and_can_be_taken_back() {
    let gate = Gate::new();
    let world = World::new([Step::bash("true").gated(&gate)]);
    let pty = Pty::belay(&world, &["Begin"]);
    pty.see("Enter steers").send("Be brief").see("↳ steer  Be brief");
    pty.type_text("Then comit").press("\t").see("↳ queued Then comit").press(UP);
    pty.until("the input to come back", |pty| pty.caret_line() == "› Then comit");
    pty.press("\x17commit\t").see("↳ queued Then commit");
    gate.release();
    pty.done(2);

    let requests = world.server.requests();
    assert!(requests[1].mentions("Be brief") && !requests[1].mentions("Then commit"));
    assert!(requests[2].mentions("Then commit") && !requests[2].mentions("comit"));
}

#[test]
fn a_commands_output_is_live_and_opens_in_full() {
    let command = "seq -f 'line%g' 3000; until [ -e go ]; do sleep 0.05; done";
    let world = World::new([Step::bash(command)]);
    let pty = Pty::belay(&world, &["Count"]);
    pty.see("│ line3000");
    world.write("go", "");
    pty.done(1);
    let before = pty.text();
    assert!(!before.contains("line1\n"));

    pty.press("\x0f").see("line1\n").see("/3003").press("G").see("line3000").press("q").idle();
    assert_eq!(pty.text(), before);
}

fn crashed() -> World {
    let world = World::new([Step::bash("echo half > work.txt; sleep 600")]);
    let mut pty = Pty::belay(&world, &["Migrate"]);
    wait_until("the command to run", || world.exists("work.txt"));
    pty.signal(Signal::KILL);
    assert_eq!(pty.exit_code(), None);
    world
}

#[test]
fn a_crashed_session_shows_what_is_unknown_and_continues_when_told() {
    let world = crashed();
    let pty = Pty::belay(&world, &["resume", "last"]);
    pty.see("What should happen");
    insta::assert_snapshot!("recovery", pty.snapshot());
    assert_eq!(world.server.received(), 1);
    pty.press("\r").done(1);
    assert!(world.server.last().results()[0].contains("unknown"));
}

#[test]
fn a_crashed_turn_can_be_rewound() {
    let world = crashed();
    let pty = Pty::belay(&world, &["resume", "last"]);
    pty.see("What should happen").press(DOWN).press("\r").see("Files and conversation").press("\r");
    pty.until("the prompt to come back", |pty| pty.caret_line() == "› Migrate");
    assert!(!world.exists("work.txt"));
}

#[test]
fn a_crashed_turn_can_be_abandoned() {
    let world = crashed();
    let pty = Pty::belay(&world, &["resume", "last"]);
    pty.see("What should happen").press(&DOWN.repeat(2)).press("\r").see("Cancelled").idle();
    assert!(world.exists("work.txt") && world.server.received() == 1);
}

#[test]
fn an_approval_that_was_left_open_is_asked_again_on_resume() {
    let world = asking(vec![Step::bash("touch one")]);
    let mut pty = Pty::belay(&world, &["Make it"]);
    pty.see(ANSWERABLE).signal(Signal::KILL);
    assert_eq!(pty.exit_code(), None);
    Pty::belay(&world, &["resume", "last"]).see(ANSWERABLE).press("\r").done(1);
    assert!(world.exists("one"));
}
