//! What is particular to the command line, on the real binary.

mod asking;
mod changes;
mod run;
mod sessions;
mod setup;
mod signals;
mod terminal;

use std::io::{Seek, Write};

use belay_testkit::{Finished, Running, World};
use serde_json::Value;

const BELAY: &str = env!("CARGO_BIN_EXE_belay");

#[track_caller]
fn belay<const N: usize>(world: &World, args: [&str; N]) -> Finished {
    world.run(BELAY, args)
}

#[track_caller]
fn belay_fed<const N: usize>(world: &World, args: [&str; N], input: &[u8]) -> Finished {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
    Running::start(world.command(BELAY).args(args).stdin(stdin)).wait()
}

#[track_caller]
fn last_json(finished: &Finished) -> Value {
    let line = finished.stdout.lines().last().unwrap_or_default();
    serde_json::from_str(line).unwrap_or_else(|cause| panic!("{cause}: {finished}"))
}

#[track_caller]
fn last_id(world: &World) -> String {
    let state = last_json(&belay(world, ["inspect", "last", "--json"]).success());
    state["session_id"].as_str().unwrap().into()
}

#[track_caller]
fn assert_has<const N: usize>(text: &str, parts: [&str; N]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
fn assert_exit<const N: usize>(finished: &Finished, code: i32, stderr: [&str; N]) {
    assert_eq!(finished.code, Some(code), "{finished}");
    assert_has(&finished.stderr, stderr);
}
