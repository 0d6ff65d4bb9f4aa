use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use belay_snapshot::{Action, Error, FilePath, Limits, Reason, Selection, Tracker};

use crate::{Project, SESSION, actions, listing};

fn database(project: &Project) -> PathBuf {
    project.scratch.path().join("data/snapshots/objects.sqlite")
}

/// The database and its write-ahead log.
fn on_disk(project: &Project) -> Vec<u8> {
    let files = [database(project), database(project).with_extension("sqlite-wal")];
    files.map(|file| fs::read(file).unwrap_or_default()).concat()
}

fn count(project: &Project, table: &str) -> i64 {
    let db = rusqlite::Connection::open(database(project)).unwrap();
    db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

/// As another process would have. Trackers are shared only if their limits are equal.
fn other_tracker(project: &Project) -> Tracker {
    Tracker::start(&project.store, &project.root, Limits { max_files: 99_999, ..Limits::default() })
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u8(..)).collect()
}

#[test]
fn an_unchanged_workspace_writes_nothing_and_a_second_session_stores_nothing_again() {
    let project = Project::watched("echo text > f");
    let (first, objects) = (project.snapshot(&[]), count(&project, "objects"));
    let bytes = on_disk(&project);
    assert_eq!(project.snapshot(&["f".into()]), first);
    assert_eq!(on_disk(&project), bytes);

    assert_eq!(other_tracker(&project).snapshot("second", &[]).unwrap(), first);
    assert_eq!((count(&project, "objects"), count(&project, "stat_caches")), (objects, 1));
    for path in listing(&project.scratch.path().join("data")).keys() {
        let mode = project.scratch.path().join("data").join(path).metadata().unwrap().mode();
        assert_eq!(mode & 0o077, 0, "{path:?}");
    }
}

#[test]
fn the_stat_cache_does_not_hide_what_changed_between_sessions() {
    let mut project = Project::watched("mkdir gone; echo 0 | tee f gone/f");
    let before = project.snapshot(&[]).id;
    project.user_runs("cp -p f ../time; echo 1 > f; touch -r ../time f; rm -r gone");
    let after = other_tracker(&project).snapshot("second", &[]).unwrap().id;
    project.steps.push(belay_snapshot::Step {
        before,
        after,
        by_command: true,
        not_before: std::time::UNIX_EPOCH,
        except: Default::default(),
    });
    assert_eq!(project.last_changes(), ["Modified f", "Deleted gone/f"]);
}

#[test]
fn the_store_stays_under_its_cap_by_dropping_the_oldest_steps() {
    let cap = 600_000;
    let mut project =
        Project::limited("echo stays > f", Limits { max_total_bytes: cap, ..Limits::default() });
    for seed in 0..30 {
        project.step(&[], true, |root| fs::write(root.join("big"), noise(seed, 50_000)).unwrap());
        assert!(database(&project).metadata().unwrap().len() <= cap);
    }
    project.agent_runs("rm f");

    let oldest = project.plan(&project.steps[..1], &Selection::default());
    assert_eq!((oldest.files.len(), oldest.uncovered[0].reason), (0, Reason::Expired));
    project.apply(&project.plan(&project.steps[27..], &Selection::default()));
    assert_eq!(fs::read(project.root.join("big")).unwrap(), noise(26, 50_000));
    assert_eq!(project.read("f"), "stays\n");
}

#[test]
fn a_workspace_that_nearly_fills_the_store_keeps_its_recent_steps() {
    let mut project =
        Project::limited("", Limits { max_total_bytes: 2_000_000, ..Limits::default() });
    fs::write(project.root.join("bulk"), noise(99, 1_500_000)).unwrap();
    for seed in 0..30 {
        project.step(&[], true, |root| fs::write(root.join("f"), noise(seed, 30_000)).unwrap());
        let recent = &project.steps[project.steps.len().saturating_sub(4)..];
        assert_eq!(project.plan(recent, &Selection::default()).uncovered, []);
    }
}

#[test]
fn releasing_a_session_removes_its_content_once_no_fork_needs_it() {
    let mut project = Project::new("echo 0123456789-secret > f");
    project.agent_runs("rm f");
    let holds_secret = || String::from_utf8_lossy(&on_disk(&project)).contains("0123456789-secret");
    project.store.share(SESSION, "fork").unwrap();
    project.store.release(&[SESSION]).unwrap();
    assert!(holds_secret());
    assert_eq!(project.last_changes(), ["Deleted f"]);
    project.store.release(&["fork"]).unwrap();
    assert!(!holds_secret());
    assert_eq!(count(&project, "objects"), 0);
}

#[test]
fn a_live_tracker_stores_again_what_was_removed_under_it() {
    let removals: [fn(&Project); 2] = [
        |project| project.store.release(&[SESSION]).unwrap(),
        |project| fs::remove_dir_all(project.scratch.path().join("data")).unwrap(),
    ];
    for remove in removals {
        let mut project = Project::watched("mkdir dir; echo precious > dir/f");
        remove(&project);
        project.agent_runs("rm dir/f");
        assert_eq!(actions(&project.rewind_all()), [("dir/f", Action::Restore)]);
        assert_eq!(project.read("dir/f"), "precious\n");
    }
}

#[test]
fn trackers_and_collectors_can_share_the_store() {
    let store = Project::new("");
    std::thread::scope(|threads| {
        for worker in 0..3 {
            let store = &store.store;
            threads.spawn(move || {
                let mut project = Project::new("echo first > f");
                project.store = store.clone();
                project.tracker = Tracker::start(store, &project.root, Limits::default());
                for round in 0..5 {
                    project.agent_writes("f", &format!("{worker} {round}"));
                    project.tracker.snapshot("passing", &[]).unwrap();
                    store.release(&["passing"]).unwrap();
                }
                project.rewind_all();
                assert_eq!(project.read("f"), "first\n");
            });
        }
    });
}

#[test]
fn damaged_content_is_never_restored_and_a_newer_store_is_refused() {
    let mut project = Project::new("echo 0123456789-original > f");
    project.agent_runs("echo new > f");
    let db = rusqlite::Connection::open(database(&project)).unwrap();
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let sound = on_disk(&project);
    fs::write(database(&project), bstr::ByteSlice::replace(&sound[..], "original", "0riginal"))
        .unwrap();
    let skipped =
        project.store.apply(&project.plan(&project.steps, &Selection::default())).unwrap();
    assert!(skipped[&FilePath("f".into())].contains("checksum"));
    assert_eq!(project.read("f"), "new\n");

    db.pragma_update(None, "user_version", 2).unwrap();
    let newer = on_disk(&project);
    assert!(matches!(other_tracker(&project).snapshot(SESSION, &[]), Err(Error::Newer { .. })));
    assert!(matches!(project.store.release(&[SESSION]), Err(Error::Newer { .. })));
    assert_eq!(on_disk(&project), newer);
}

#[test]
fn a_scan_of_many_batches_stores_every_file() {
    let mut project = Project::new("");
    let megabyte = noise(0, 1 << 20);
    for number in 0..12 {
        fs::write(project.root.join(number.to_string()), [&megabyte[..], &[number]].concat())
            .unwrap();
    }
    let original = listing(&project.root);
    project.agent_runs("rm *");
    project.rewind_all();
    assert!(listing(&project.root) == original);
}
