//! The fuller copy of long output, in a file of bounded size.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use super::excerpt::{Tail, gap_note};
use crate::files::create_private_dirs;

pub struct Spill {
    path: PathBuf,
    state: State,
    /// Output up to this size needs no file. It is also the size of the tail.
    threshold: usize,
    cap: u64,
    written: u64,
    overflow: usize,
    tail: Tail,
}

enum State {
    Held(String),
    Open(File),
    Complete,
    Absent,
}

impl Spill {
    pub fn new(path: PathBuf, threshold: usize, cap: u64) -> Self {
        let (state, tail) = (State::Held(String::new()), Tail::new(threshold));
        Self { path, state, threshold, cap, written: 0, overflow: 0, tail }
    }

    pub fn is_full(&self) -> bool {
        self.overflow > 0 || matches!(self.state, State::Absent)
    }

    pub fn push(&mut self, text: &str) {
        if let State::Held(held) = &mut self.state {
            held.push_str(text);
            if held.len() > self.threshold {
                let held = std::mem::take(held);
                self.state = self.create().map_or(State::Absent, State::Open);
                self.push(&held);
            }
        } else if let State::Open(file) = &self.state {
            let room = if self.is_full() { 0 } else { self.cap - self.written };
            let (kept, over) = text.split_at(text.floor_char_boundary(room as usize));
            if file.write_all_at(kept.as_bytes(), self.written).is_err() {
                // On a full disk, no file is better than one with a silent gap.
                let _ = std::fs::remove_file(&self.path);
                self.state = State::Absent;
            }
            self.written += kept.len() as u64;
            self.overflow += over.len();
            self.tail.push(over);
        }
    }

    pub fn skip(&mut self, bytes: usize) {
        self.overflow += bytes;
    }

    /// Brings the end of the file up to date, and returns its path if there is one.
    pub fn flush(&mut self) -> Option<PathBuf> {
        if let State::Open(file) = &self.state
            && self.overflow > 0
        {
            let tail = self.tail.last(self.threshold - 4);
            let note = (self.overflow > tail.len()).then(|| gap_note(self.overflow - tail.len()));
            let end = note.unwrap_or_default() + tail;
            file.write_all_at(end.as_bytes(), self.written).ok()?;
            file.set_len(self.written + end.len() as u64).ok()?;
        }
        matches!(self.state, State::Open(_) | State::Complete).then(|| self.path.clone())
    }

    pub fn close(&mut self) {
        self.state = self.flush().map_or(State::Absent, |_| State::Complete);
    }

    fn create(&self) -> io::Result<File> {
        self.path.parent().map(create_private_dirs).transpose()?;
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&self.path)
    }
}
