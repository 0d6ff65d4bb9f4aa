//! Being a good guest of the terminal.

use belay_testkit::{Gate, Step, World};
use rustix::process::Signal;

use crate::pty::{BELAY, LEFT, Pty};

#[test]
fn each_line_of_a_long_reply_is_in_the_scrollback_once_across_a_resize() {
    let gate = Gate::new();
    let reply: String = (0..200)
        .map(|line| format!("- point {line}; and a few words to fill the line\n"))
        .collect();
    let world = World::new([Step::text(&reply).gated_midway(&gate)]);
    let pty = Pty::belay(&world, &["List"]);
    pty.see("point 199;").resize(90, 30);
    gate.release();
    pty.done(1).resize(40, 20);
    pty.until("a narrower status line", |pty| !pty.text().contains('▱')).type_text("x");
    let text = pty.text();
    assert!((0..200).all(|line| text.matches(&format!("point {line};")).count() == 1), "{text}");
    assert_eq!(text.matches('›').count(), 1, "{text}");
}

#[test]
fn a_long_paste_with_wide_characters_reaches_the_model_as_edited() {
    let world = World::new([]);
    let pasted = "第一行\t한글 👍\r\n".repeat(3000) + "end";
    let pty = Pty::belay(&world, &[]);
    pty.idle()
        .press(&format!("\x1b[200~{pasted}\x1b[201~"))
        .until("the paste", |pty| pty.caret_line() == "  end");
    assert_eq!(world.server.received(), 0);
    pty.press(&LEFT.repeat(3)).press("the \r").done(1);
    assert!(world.server.last().mentions(&("第一行\t한글 👍\n".repeat(3000) + "the end")));
}

#[test]
fn the_editor_gets_the_draft_and_the_terminal() {
    let world = World::new([]);
    let script = world.home.join("edit.sh");
    world.write(
        &script,
        "echo Editing; read word; printf '%s %s\\r\\n' \"$(cat \"$1\")\" $word >\"$1\"",
    );
    let pty = Pty::spawn(world.command(BELAY).env("EDITOR", format!("sh {}", script.display())));
    pty.type_text("draft").press("\x07").see("Editing");
    assert!(pty.is_restored());
    pty.press("improved\r").until("the new draft", |pty| pty.caret_line() == "› draft improved");
}

#[test]
fn ctrl_z_hands_the_terminal_to_the_shell_until_fg() {
    let world = World::new([]);
    let script = "set -m; \"$0\"; echo In the shell; read line; fg";
    let mut pty = Pty::spawn(world.command("bash").args(["-c", script, BELAY]));
    pty.type_text("kept").press("\x1a").see("In the shell");
    assert!(pty.is_restored());
    pty.press("\r")
        .until("the draft", |pty| pty.caret_line() == "› kept")
        .press("\r")
        .done(1)
        .press("\x04");
    assert_eq!(pty.exit_code(), Some(0));
}

#[test]
fn it_takes_the_terminal_back_after_a_stop_from_outside() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &[]);
    pty.type_text("kept").signal(Signal::STOP);
    pty.cook();
    pty.signal(Signal::CONT);
    pty.until("a second drawing", |pty| pty.raw().matches("\x1b[?2004h").count() == 2);
    pty.press("\r").done(1);
    assert!(world.server.last().mentions("kept"));
}

#[test]
fn a_signal_restores_the_terminal_and_closes_the_turn() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let world = World::new([Step::bash("echo hi"), Step::text("Never ends").stall()]);
        let mut pty = Pty::belay(&world, &["Go"]);
        pty.see("Never").press("\x0f").see("q closes").signal(signal);
        assert!(pty.exit_code().is_some());
        pty.until("a restored terminal", Pty::is_restored).see("To come back: belay resume");
        Pty::belay(&world, &["resume", "last"]).see("Cancelled").idle();
    }
}

#[test]
fn an_error_at_the_start_restores_the_terminal_and_names_the_cause() {
    let world = World::new([]);
    let mut pty = Pty::belay(&world, &["resume", "nosuchid"]);
    assert_ne!(pty.exit_code(), Some(0));
    pty.see("nosuchid").until("a restored terminal", Pty::is_restored);
}

#[test]
fn no_color_means_no_colour() {
    for (no_color, coloured) in [("1", false), ("", true)] {
        let world =
            World::new([Step::write("a.txt", "a\n"), Step::text("```rust\nfn main() {}\n```")]);
        let pty = Pty::spawn(world.command(BELAY).env("NO_COLOR", no_color).arg("Go"));
        let raw = pty
            .done(1)
            .until("the code's colours", |pty| pty.raw().contains("35mfn") == coloured)
            .raw();
        assert_eq!((1..7).any(|colour| raw.contains(&format!(";3{colour}m"))), coloured);
    }
}
