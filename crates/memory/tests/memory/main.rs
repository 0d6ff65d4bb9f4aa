mod entries;
mod file;
mod search;
mod tool;

use std::path::PathBuf;

use belay_memory::{Draft, Entry, Memory};
use tempfile::TempDir;

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("state/memory.db")
    }

    fn memory(&self, project: &str) -> Memory {
        Memory::new(&self.file(), project.as_ref())
    }
}

fn fact(text: &str) -> Draft {
    Draft { text: text.into(), ..Draft::default() }
}

fn texts(entries: Vec<Entry>) -> Vec<String> {
    entries.into_iter().map(|entry| entry.text).collect()
}
