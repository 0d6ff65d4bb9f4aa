//! Times snapshots of a real tree: `cargo run --release --example snapshot_costs -- DIR`.
//!
//! It makes and removes one file in the tree, and stores the snapshots in a scratch folder.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use belay_snapshot::{Limits, Store, Tracker};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn median(what: &str, runs: usize, mut run: impl FnMut(usize) -> Outcome) -> Outcome {
    let timed = |number| {
        let started = Instant::now();
        run(number).map(|()| started.elapsed())
    };
    let mut times = (0..runs).map(timed).collect::<Outcome<Vec<Duration>>>()?;
    times.sort();
    eprintln!("{what}: {:.1?}", times[runs / 2]);
    Ok(())
}

fn main() -> Outcome {
    let tree = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder")?);
    let scratch = tempfile::tempdir()?;
    let store = Store::new(scratch.path());
    let deep = ignore::Walk::new(&tree).flatten().filter(|entry| entry.path().is_dir());
    let deep = deep.take(500).max_by_key(|entry| entry.depth()).ok_or("name a folder")?;

    for session in ["first", "second"] {
        let tracker = Tracker::start(&store, &tree, Limits::default());
        let snapshot = || Ok(tracker.snapshot(session, &[]).map(drop)?);
        median(&format!("{session} session's first snapshot"), 1, |_| snapshot())?;
        let stored = scratch.path().join("snapshots/objects.sqlite").metadata()?.len();
        eprintln!("  stored: {:.1} MB", stored as f64 / 1e6);
        median("  nothing changed", 200, |_| snapshot())?;
        let file = tempfile::NamedTempFile::new_in(deep.path())?;
        median(&format!("  a step that writes a file {} folders deep", deep.depth()), 50, |n| {
            snapshot()?;
            std::fs::write(&file, format!("{session} {n}\n").repeat(500))?;
            snapshot()
        })?;
    }
    Ok(())
}
