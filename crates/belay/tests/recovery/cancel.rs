use belay_testkit::{Gate, Running, Step, World};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

fn send(run: &Running, signal: Signal) {
    kill_process(Pid::from_child(&run.child), signal).unwrap();
}

fn world_with_a_stubborn_command() -> World {
    let stubborn = format!("trap '' INT TERM HUP; sleep 600 & {ENDLESS}");
    World::new([Step::parallel([Step::bash(&stubborn), Step::bash("touch second")])])
}

#[track_caller]
fn assert_cancelled_with_partial_output(world: &World, run: Running) {
    let run = run.wait();
    assert_eq!(run.code, Some(130), "{run}");
    world.wait_until_no_process_is_left();
    assert_mentions(&world.log(), "cancel_requested");
    assert_eq!((world.turn_statuses(), world.unfinished()), (vec!["cancelled".into()], vec![]));

    world.belay(&["run", "--continue", "what happened?"]).success();
    assert_mentions(&world.server.last().results()[0], "partial2");
    assert!(world.read("runs") == "ran\n" && !world.exists("second"));
    world.server.assert_valid_and_append_only();
}

#[test]
fn no_process_outlives_a_cancel_from_another_process_and_partial_output_is_kept() {
    for backend in ["off", "native"] {
        let world = world_with_a_stubborn_command();
        world.configure(&format!("sandbox.backend = '{backend}'"));
        let run = world.start_command();

        world.belay(&["cancel", "last"]).success();

        assert_cancelled_with_partial_output(&world, run);
    }
}

#[test]
fn each_signal_means_the_same_as_a_cancel() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let world = world_with_a_stubborn_command();
        // The tests may run under `nohup`, which belay would inherit and obey.
        // SAFETY: it installs no handler.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_DFL) };
        let run = world.start_command();

        send(&run, signal);

        assert_cancelled_with_partial_output(&world, run);
    }
}

#[test]
fn a_cancel_hangs_up_on_the_model_and_its_half_sent_call_never_runs() {
    let gate = Gate::new();
    let world = World::new([Step::bash("touch ran").gated_midway(&gate)]);
    let run = world.spawn(BELAY, ["run", "do the task"]);
    gate.wait_reached();

    world.belay(&["cancel", "last"]).success();

    gate.wait_abandoned();
    assert_eq!((run.wait().code, world.exists("ran")), (Some(130), false));
}

#[test]
fn a_cancel_with_no_owner_recovers_first_and_does_not_call_the_command_cancelled() {
    let world = world_with_a_stubborn_command();
    world.crash_in_command();

    assert_mentions(&world.belay(&["cancel", "last"]).success().stdout, "turn 1");

    assert_eq!(world.turn_statuses(), ["cancelled"]);
    world.belay(&["run", "--continue", "what happened?"]).success();
    assert_mentions(&world.server.last().results()[0], "outcome unknown");
}

#[test]
fn a_cancel_that_the_owner_never_saw_holds_after_a_restart() {
    let world = world_with_a_stubborn_command();
    let run = world.start_command();
    send(&run, Signal::STOP);
    world.belay(&["cancel", "last"]).success();
    drop(run);
    world.wait_until_no_process_is_left();

    assert_ne!(world.belay(&["run", "--continue"]).code, Some(0));

    assert_eq!(world.turn_statuses(), ["cancelled"]);
    assert_eq!((world.server.received(), world.exists("second")), (1, false));
}

#[test]
fn many_cancels_at_once_are_one_event() {
    let world = world_with_a_stubborn_command();
    let run = world.start_command();

    let cancels = [(); 6].map(|()| world.spawn(BELAY, ["cancel", "last"]));

    cancels.into_iter().for_each(|cancel| drop(cancel.wait().success()));
    assert_eq!(world.log().matches("cancel_requested").count(), 1);
    assert_cancelled_with_partial_output(&world, run);
}
