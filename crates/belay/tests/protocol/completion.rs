//! Completing files.

use belay_testkit::{World, wait_for};
use serde_json::json;

use crate::support::*;

#[test]
fn completion_follows_the_workspace_and_comes_to_see_new_files() {
    let world = World::new([]);
    world.write("one/old.txt", "").write("two/other.txt", "");
    let mut rpc = world.serve(BELAY);
    let mut complete = |workspace: &str, query: &str| {
        rpc.call("workspace.files", json!({"workspace": workspace, "query": query}))["paths"].take()
    };
    assert_eq!(complete("two", "txt"), json!(["other.txt"]));
    assert_eq!(complete("one", "txt"), json!(["old.txt"]));
    world.write("one/new.txt", "");
    wait_for("the new file", || (complete("one", "new") == json!(["new.txt"])).then_some(()));
}
