//! The diff of all that is uncommitted.

use belay_testkit::World;
use serde_json::json;

use crate::support::*;

#[test]
fn a_huge_patch_is_named_and_left_out_and_the_others_are_shown() {
    let world = World::new([]);
    world.write("big.log", "a\n").write("small.txt", "a\n");
    world.git(["init"]);
    world.git(["add", "."]);
    world.git(["commit", "-m", "Start"]);
    world.write("big.log", format!("{}\n", "x".repeat(1 << 20)).repeat(17));
    world.write("small.txt", "b\n");
    let diff = world.serve(BELAY).call("workspace.diff", json!({"workspace": "."}));
    let files = list(&diff["files"]);
    assert_eq!(pluck(files, "/path"), ["big.log", "small.txt"]);
    assert!(text(&files[0]["patch"]).len() < 1000);
    assert!(text(&files[1]["patch"]).ends_with("-a\n+b\n"));
    assert!(joined(list(&diff["uncovered"]), "").starts_with("big.log: "));
}
