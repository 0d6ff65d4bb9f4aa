//! The entry script of the Kubernetes Job, stopped as a cluster would stop it.

use std::path::Path;

use belay_testkit::{Running, Step, World, wait_until};
use rustix::process::{Pid, Signal, kill_process};

use crate::{BELAY, REPOSITORY};

const STARTS: &str = "state/1/workspace/starts";

fn start_pod(world: &World) -> Running {
    let path = format!("{}:{}", Path::new(BELAY).parent().unwrap().display(), env!("PATH"));
    let mut pod = world.command(format!("{REPOSITORY}/integrations/kubernetes/belay-job"));
    pod.envs([("JOB_COMPLETION_INDEX", "1"), ("TASKS", "tasks"), ("STATE", "state")]);
    pod.env("REPOSITORY", &world.workspace).env("PATH", path);
    Running::start(pod.arg("--config").arg(world.belay_home.join("config.toml")))
}

/// Stops one pod in mid-command, and then starts two more.
fn restarted_after(signal: Signal) -> World {
    let slow = Step::bash("echo started >>starts; sleep 600");
    let world = World::new([slow, Step::text("Finished.")]);
    world.write("tasks/1.txt", "the second task");
    let first = start_pod(&world);
    wait_until("the command to start", || world.exists(STARTS) && !world.read(STARTS).is_empty());
    kill_process(Pid::from_child(&first.child), signal).unwrap();
    assert_ne!(first.wait().code, Some(0));

    assert_eq!(start_pod(&world).wait().success().stdout, "Finished.\n");
    assert!(start_pod(&world).wait().success().stderr.contains("already complete"));

    assert_eq!(world.read(STARTS), "started\n");
    assert_eq!(world.server.received(), 2);
    world.server.assert_valid_and_append_only();
    world
}

#[test]
#[ignore = "needs jq"]
fn a_killed_pod_resumes_its_turn_and_runs_nothing_twice() {
    let world = restarted_after(Signal::KILL);
    assert!(world.server.last().results()[0].to_lowercase().contains("unknown"));
}

#[test]
#[ignore = "needs jq"]
fn an_evicted_pod_carries_on_in_the_same_session() {
    let world = restarted_after(Signal::TERM);
    assert!(world.server.last().results()[0].to_lowercase().contains("cancelled"));
}
