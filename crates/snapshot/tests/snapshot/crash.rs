//! Runs this binary again, to play a process that gets killed.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use belay_snapshot::{Limits, Selection, Step, Store, Tracker, TreeId};

use crate::{SESSION, listing, sh};

const SCRATCH: &str = "BELAY_SNAPSHOT_TEST_SCRATCH";

fn places(scratch: &Path) -> (Store, PathBuf) {
    (Store::new(scratch.join("da ta?#%41")), scratch.join("work"))
}

#[test]
fn a_snapshot_survives_kill_9_and_can_then_be_read_without_any_write() {
    if let Some(scratch) = std::env::var_os(SCRATCH) {
        let (store, root) = places(scratch.as_ref());
        let tracker = Tracker::start(&store, &root, Limits::default());
        for round in 0..10_000 {
            eprintln!("{}", tracker.snapshot(SESSION, &[]).unwrap().id);
            fs::write(root.join("dir/f"), round.to_string()).unwrap();
        }
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let (store, root) = places(scratch.path());
    sh(scratch.path(), "mkdir -p work/dir; echo precious > work/dir/f");
    for round in 1..5 {
        let mut agent = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
            .env(SCRATCH, scratch.path())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut ids = BufReader::new(agent.stderr.take().unwrap()).lines().map(Result::unwrap);
        let before = TreeId(ids.next().unwrap());
        ids.nth(round * 3).unwrap();
        agent.kill().unwrap();
        agent.wait().unwrap();

        let untouched = listing(scratch.path());
        let changed = store.changed_since(&root, &before, Limits::default()).unwrap();
        assert_eq!(
            changed.iter().map(|change| change.path.to_string()).collect::<Vec<_>>(),
            ["dir/f"]
        );
        assert!(listing(scratch.path()) == untouched);

        let tracker = Tracker::start(&store, &root, Limits::default());
        let after = tracker.snapshot(SESSION, &[]).unwrap().id;
        let (except, not_before) = (Default::default(), std::time::UNIX_EPOCH);
        let steps = [Step { before, after, by_command: true, except, not_before }];
        store.apply(&store.plan_rewind(&steps, &root, &Selection::default()).unwrap()).unwrap();
        assert_eq!(fs::read_to_string(root.join("dir/f")).unwrap(), "precious\n");
    }
}
