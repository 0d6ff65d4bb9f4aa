use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use belay_tools::{Change, Settled, Workspace, compare, read, settle, write};

use crate::scratch::{GO_ON, Scratch};

const WRITER_ROOT: &str = "BELAY_TEST_WRITER_ROOT";

fn versions() -> [String; 2] {
    ["a".repeat(60_000), "b".repeat(20_000)]
}

/// The change from each version to the other.
fn changes(workspace: &Workspace) -> [Change; 2] {
    let path = workspace.resolve("f");
    let [a, b] = versions();
    [(&b, &a), (&a, &b)].map(|(old, new)| {
        fs::write(path.as_path(), old).unwrap();
        let seen = read::run(&Default::default(), &path, &Default::default(), &GO_ON).unwrap().seen;
        write::plan(&write::Args { path: "f".into(), content: new.clone() }, &path, seen.as_ref())
            .unwrap()
    })
}

fn settled(change: &Change) -> Settled {
    settle(&change.path, change.before.as_ref(), &change.after)
}

/// The test runs itself again as the process that is killed.
#[test]
fn after_kill_9_the_file_is_whole_and_nothing_is_left() {
    if let Some(root) = env::var_os(WRITER_ROOT) {
        let changes = changes(&Workspace::new(root.as_ref(), None).unwrap());
        eprintln!("ready");
        return changes
            .iter()
            .cycle()
            .skip(1)
            .take(5000)
            .for_each(|change| change.commit().unwrap());
    }
    for round in 0..24 {
        let scratch = Scratch::with("f", "");
        if round % 2 == 0 {
            fs::hard_link(scratch.path("f"), scratch.path("../home/f")).unwrap();
        }
        let changes = changes(&scratch.workspace);
        let mut writer = Command::new(env::current_exe().unwrap())
            .args(["after_kill_9", "--nocapture"])
            .env(WRITER_ROOT, scratch.workspace.root())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut ready = String::new();
        BufReader::new(writer.stderr.as_mut().unwrap()).read_line(&mut ready).unwrap();
        thread::sleep(Duration::from_micros(round * 900));
        writer.kill().unwrap();
        writer.wait().unwrap();
        assert_eq!(ready, "ready\n");

        // One of the two was under way; settling the other does nothing.
        changes.iter().for_each(|change| _ = settled(change));
        assert!(versions().contains(&scratch.text("f")));
        assert_eq!(scratch.names(), ["f"]);
    }
}

#[test]
fn a_cut_off_change_is_settled_by_its_hashes() {
    let scratch = Scratch::with("old", "a");
    for change in
        [scratch.edit("old", "a", "b").unwrap(), scratch.write("dir/new", "b", None).unwrap()]
    {
        assert_eq!(settled(&change), Settled::NotApplied);
        change.commit().unwrap();
        assert_eq!(settled(&change), Settled::Applied);
        fs::write(change.path.as_path(), "c").unwrap();
        assert_eq!(settled(&change), Settled::Unknown);
    }
}

#[test]
fn a_half_written_file_is_restored_but_later_work_is_not_undone() {
    for (found, outcome, left) in [
        ("NEW text", Settled::NotApplied, "old text"),
        ("somebody's work", Settled::Unknown, "somebody's work"),
    ] {
        let scratch = Scratch::with("f", "old text");
        let change = scratch.edit("f", "old text", "NEW WORDS").unwrap();
        let id = blake3::hash(format!("f{}", change.after.as_str()).as_bytes()).to_hex();
        scratch.put(&format!(".belay-{}.old", &id[..16]), "old text");
        scratch.put(&format!(".belay-{}.new", &id[..16]), "NEW WORDS");
        scratch.put("f", found);

        assert_eq!(compare(&change.path, change.before.as_ref(), &change.after), Settled::Unknown);
        assert_eq!((scratch.names().len(), &*scratch.text("f")), (3, found));
        assert_eq!(settled(&change), outcome);
        assert_eq!((scratch.names().len(), &*scratch.text("f")), (1, left));
    }
}
