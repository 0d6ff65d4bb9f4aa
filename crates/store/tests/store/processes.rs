//! Tests that run this binary again, to play the other process.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use belay_store::{Error, Store};
use serde_json::json;

use crate::{Home, ID, append};

const HOME: &str = "BELAY_STORE_TEST_HOME";

/// Runs the calling test again, after `setup` in a shell. There, `other_process` gives the store.
fn run_again(home: &Home, setup: &str) -> Child {
    Command::new("sh")
        .args(["-c", &format!("{setup}\nexec \"$@\""), "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(HOME, home.dir.path().join("home"))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn other_process() -> Option<Store> {
    std::env::var_os(HOME).map(Store::new)
}

#[test]
fn nothing_acknowledged_is_lost_to_kill_9_and_the_lock_dies_with_its_owner() {
    if let Some(store) = other_process() {
        let mut log = store.open_owner(ID).unwrap();
        (0..100_000).for_each(|_| eprintln!("{}", append(&mut log, 2).seq - 1));
        return;
    }
    let home = Home::with_records(&[1]);
    for round in 0..5 {
        let mut owner = run_again(&home, "");
        let mut acknowledged = BufReader::new(owner.stderr.take().unwrap()).lines();
        let last: u64 = acknowledged.nth(round * 7).unwrap().unwrap().parse().unwrap();
        assert!(home.store.is_owned(ID));
        let refusal = home.store.open_owner(ID).unwrap_err().to_string();
        assert!(refusal.contains(&format!("process {}", owner.id())), "{refusal}");

        owner.kill().unwrap();
        owner.wait().unwrap();

        assert!(!home.store.is_owned(ID));
        assert!(home.numbers().contains(&last));
    }
}

#[test]
fn a_failed_append_leaves_the_log_whole_and_later_appends_possible() {
    if let Some(store) = other_process() {
        let mut log = store.open_owner(ID).unwrap();
        let failed = log.append(2, 0, &[json!({"n": 2, "pad": "x".repeat(50_000)})]);
        assert!(matches!(failed, Err(Error::Io { .. })));
        let length = store.dir(ID).unwrap().join("events.jsonl").metadata().unwrap().len();
        assert_eq!(length, log.position().offset);
        assert!(store.blobs(ID).unwrap().put(&[7; 50_000]).is_err());
        append(&mut log, 1);
        return;
    }
    let home = Home::with_records(&[1]);
    let limited = run_again(&home, "trap '' XFSZ; ulimit -f 8").wait_with_output().unwrap();
    assert!(limited.status.success(), "{}", String::from_utf8_lossy(&limited.stderr));
    assert_eq!(home.numbers(), [1, 2]);
    assert!(crate::walk(home.store.blobs(ID).unwrap().dir()).is_empty());
}

#[test]
fn a_child_does_not_keep_its_parents_session_locked() {
    let home = Home::with_records(&[1]);
    let owner = home.store.open_owner(ID).unwrap();
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    drop(owner);
    assert!(!home.store.is_owned(ID));
    child.wait().unwrap();
}
