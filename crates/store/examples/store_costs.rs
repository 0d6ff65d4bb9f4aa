//! Times the store in a scratch folder: `cargo run --release --example store_costs`.

use std::time::Instant;

use belay_store::{Event, Filter, Flush, Index, Position, Result, Store, Summarize, Summary};
use serde_json::value::RawValue;

struct Titles;

impl Summarize for Titles {
    fn summarize(&self, summary: &mut Summary, event: Event<&RawValue>) -> Option<String> {
        summary.title = event.json.get().chars().take(30).collect();
        Some(summary.title.clone())
    }
}

fn median(what: &str, runs: u64, mut run: impl FnMut(u64) -> Result<()>) -> Result<()> {
    let mut times = Vec::new();
    for number in 0..runs {
        let started = Instant::now();
        run(number)?;
        times.push(started.elapsed());
    }
    times.sort();
    eprintln!("{what}: {:.1?}", times[times.len() / 2]);
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let synced = Store::new(scratch.path());
    let buffered = synced.clone().with_flush(Flush::Buffered);
    let event = [RawValue::from_string(format!(r#"{{"text":"{}"}}"#, "word ".repeat(50)))?];

    median("create, synced", 50, |n| synced.create(&format!("a{n}"), n, &event).map(drop))?;
    let mut log = synced.create("synced", 0, &event)?;
    median("append, synced", 500, |n| log.append(n + 2, n, &event).map(drop))?;
    let mut log = buffered.create("long", 0, &event)?;
    median("append, buffered", 100_000, |n| log.append(n + 2, n, &event).map(drop))?;
    drop(log);
    median("own a long session", 20, |_| synced.open_owner("long").map(drop))?;
    let reader = synced.open_reader("long")?;
    median("find one event of 100,000", 100, |n| reader.event(n * 997).map(drop))?;
    median("scan 100,000 events", 3, |_| {
        let mut scan = reader.scan(Position::START)?;
        while scan.next_record()?.is_some() {}
        Ok(())
    })?;
    synced.delete("long")?;

    for number in 0..5000 {
        buffered.create(&format!("b{number}"), number, &event)?;
    }
    median("index 5,000 sessions", 1, |_| Index::open(&synced, &Titles).map(drop))?;
    median("open the index and list them all", 9, |_| {
        Index::open(&synced, &Titles)?.list(&Filter::default()).map(drop)
    })?;
    Ok(())
}
