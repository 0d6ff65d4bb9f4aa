//! `belay eval`, the tasks that ship with it, and the entry script for Kubernetes Jobs.

#[cfg(target_os = "linux")]
mod job;
mod running;
mod shipped;
mod task_files;

use belay_testkit::{Finished, World};
use serde_json::Value;

const BELAY: &str = env!("CARGO_BIN_EXE_belay");
const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Runs `belay eval --json`, and returns its report too.
#[track_caller]
fn eval(world: &World, args: &[&str]) -> (Finished, Value) {
    let run = world.run(BELAY, ["eval", "--json"].iter().chain(args));
    let report = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run}"));
    (run, report)
}

fn write_task(world: &World, name: &str, definition: &str) {
    world.write(format!("tasks/{name}/task.toml"), definition);
}

/// Takes away the test world's lax settings, which leaves mode `auto` in the native sandbox.
fn with_default_permissions(world: &World) {
    world.unset("permissions").unset("sandbox");
}
