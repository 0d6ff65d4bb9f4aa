mod damage;
mod index;
mod log;
mod processes;
mod sessions;

use std::path::PathBuf;

use belay_store::{Flush, Position, Reader, Store, Writer};
use serde_json::{Value, json};

const ID: &str = "s1";

struct Home {
    dir: tempfile::TempDir,
    store: Store,
}

impl Home {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { store: Store::new(dir.path().join("home")).with_flush(Flush::Buffered), dir }
    }

    /// A session whose records hold these numbers of events, each event being `{"n": its seq}`.
    fn with_records(sizes: &[u64]) -> Self {
        let home = Self::new();
        let mut log = home.store.create(ID, 0, &[] as &[Value]).unwrap();
        sizes.iter().for_each(|&size| _ = append(&mut log, size));
        home
    }

    fn log(&self) -> PathBuf {
        self.store.dir(ID).unwrap().join("events.jsonl")
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.log()).unwrap()
    }

    fn resave(&self, change: impl FnOnce(String) -> String) {
        std::fs::write(self.log(), change(self.text())).unwrap();
    }

    fn numbers(&self) -> Vec<u64> {
        numbers(&self.store.open_reader(ID).unwrap())
    }
}

fn append(log: &mut Writer, events: u64) -> Position {
    let seq = log.position().seq;
    log.append(seq, seq, &(seq..seq + events).map(|n| json!({"n": n})).collect::<Vec<_>>()).unwrap()
}

/// Every event's number, checked against its content.
fn numbers(reader: &Reader) -> Vec<u64> {
    let (mut scan, mut found) = (reader.scan(Position::START).unwrap(), Vec::new());
    while let Some(record) = scan.next_record().unwrap() {
        for event in record.iter() {
            assert_eq!(serde_json::from_str::<Value>(event.json.get()).unwrap()["n"], event.seq);
            found.push(event.seq);
        }
    }
    found
}

/// Every file and folder under `dir`.
fn walk(dir: &std::path::Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| walk(&path).into_iter().chain([path])).collect()
}
