//! The bound on diffs.

use belay_testkit::{Step, World};
use serde_json::json;

use crate::support::*;

#[test]
fn a_patch_that_does_not_fit_is_named_and_left_out_and_the_others_are_shown() {
    let world = World::new([]);
    for name in ["a", "b", "c", "d"] {
        world.write(name, "old\n");
    }
    world.git(["init"]);
    world.git(["add", "."]);
    world.git(["commit", "-m", "Start"]);
    let big = "x".repeat(6 << 20);
    world.write("a", &big).write("b", &big).write("c", &big).write("d", "new\n");
    let diff = world.serve(BELAY).call("workspace.diff", json!({"workspace": "."}));
    let shown = list(&diff["files"]).iter().map(|file| file["patch"] != "");
    assert_eq!(Vec::from_iter(shown), [true, true, false, true]);
    assert_eq!(diff["uncovered"], json!(["c: too much to show; use `git diff`."]));
}

#[test]
fn a_sessions_diff_is_bounded_for_a_client_and_whole_on_the_command_line() {
    let world = World::new([Step::bash(
        "for f in a b; do head -c 9000000 /dev/zero | tr '\\0' x > $f; done",
    )]);
    let mut session = Session::create(&world);
    session.run("go");
    let diff = session.call("session.diff", json!({}));
    let shown = list(&diff["files"]).iter().map(|file| text(&file["patch"]).len() > 9_000_000);
    assert_eq!(Vec::from_iter(shown), [true, false]);
    assert_eq!(diff["uncovered"], json!(["b: too much to show; use `belay diff`."]));
    assert!(world.run(BELAY, ["diff", "last"]).success().stdout.len() > 18_000_000);
}
