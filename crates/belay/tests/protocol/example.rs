//! The docs keep up with the protocol.

use belay_protocol::METHODS;
use belay_testkit::{Running, Step};

use crate::support::*;

const DOCS: &str = include_str!("../../../../docs/protocol.md");
const CLIENT: &str = include_str!("../../../../examples/client.py");

#[test]
fn the_docs_show_the_example_client_and_name_every_method() {
    assert!(DOCS.contains(CLIENT));
    for method in METHODS {
        assert!(DOCS.contains(&format!("`{method}`")), "{method}");
    }
}

#[test]
#[ignore = "needs python3; run scripts/test-acp.sh"]
fn the_example_client_runs_a_turn_with_an_approval() {
    let world = asking([Step::bash("touch made"), Step::text("I made the file.")]);
    world.write("answers", "y\n");
    let mut python = world.command("python3");
    let folder = std::path::Path::new(BELAY).parent().unwrap();
    python.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    python
        .args(["-c", CLIENT, "make a file"])
        .stdin(std::fs::File::open(world.workspace.join("answers")).unwrap());
    let printed = Running::start(&mut python).wait().success().stdout;
    assert!(
        printed.contains("touch made") && printed.ends_with("I made the file.\ncompleted\n"),
        "{printed}"
    );
    assert!(world.exists("made"));
}
