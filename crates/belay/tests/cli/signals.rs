//! Signals, and readers that stall or leave.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use belay_testkit::{Gate, Running, Step, World, wait_for, wait_until};
use rustix::process::{Pid, Signal, kill_process};

use crate::*;

fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

fn with_hangup(world: &World, disposition: libc::sighandler_t) -> Command {
    let mut command = world.command(BELAY);
    // SAFETY: `signal` is safe to call between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGHUP, disposition);
            Ok(())
        })
    };
    command
}

fn last_turn_status(world: &World) -> Value {
    last_json(&belay(world, ["inspect", "last", "--json"]))["turns"][0]["status"].clone()
}

#[test]
fn each_signal_cancels_the_turn_and_exits_130() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let world = World::new([Step::bash("touch started; sleep 600")]);
        let run = Running::start(with_hangup(&world, libc::SIG_DFL).args(["run", "go"]));
        wait_until("the command to start", || world.exists("started"));
        send(&run.child, signal);
        assert_exit(&run.wait(), 130, ["✗ cancelled", "Cancelled after"]);
        assert_eq!(last_turn_status(&world), "cancelled");
    }
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let gate = Gate::new();
    let world = World::new([Step::bash("true").gated(&gate), Step::text("Still here.")]);
    let run = Running::start(with_hangup(&world, libc::SIG_IGN).args(["run", "go"]));
    gate.wait_reached();
    send(&run.child, Signal::HUP);
    gate.release();
    assert_eq!(run.wait().success().stdout, "Still here.\n");
}

#[test]
fn readers_that_leave_do_not_lose_the_turn() {
    for args in [&["run", "go"][..], &["run", "go", "--json"]] {
        let world = World::new([Step::write("made.txt", "here"), Step::text("Made it.")]);
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = world.command(BELAY);
        let status = command.args(args).stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(0));
        assert_eq!(
            (world.read("made.txt"), last_turn_status(&world)),
            ("here".into(), "completed".into())
        );
    }
}

#[test]
fn with_a_stalled_reader_one_signal_still_cancels_and_a_second_exits() {
    let world = World::new([Step::bash("touch started; sleep 600").saying(&"x".repeat(300_000))]);
    let (_never_read, writer) = std::io::pipe().unwrap();
    let mut run =
        world.command(BELAY).args(["run", "--json", "go"]).stdout(writer).spawn().unwrap();
    wait_until("the command to start", || world.exists("started"));
    send(&run, Signal::INT);
    wait_until("the turn to be cancelled", || last_turn_status(&world) == "cancelled");
    send(&run, Signal::INT);
    wait_for("belay to exit", || run.try_wait().unwrap());
    assert_eq!(run.wait().unwrap().code(), Some(130));
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_that_cannot_be_written_is_a_failure() {
    let world = World::new([Step::text("Lost?")]);
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let run = world.command(BELAY).args(["run", "go"]).stdout(full).output().unwrap();
    assert_eq!(run.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&run.stderr), ["cannot write to stdout", &last_id(&world)]);
}
