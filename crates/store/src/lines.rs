//! Lines of part of a file, in either direction, through a window that is reused.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::record::MAX_LINE_BYTES;

const FIRST_READ: usize = 4 << 10;
const USUAL_READ: usize = 128 << 10;

pub struct Lines<'a> {
    file: &'a File,
    /// The part of the file not yet handed out.
    rest: Range<u64>,
    window: Vec<u8>,
    window_at: u64,
}

impl<'a> Lines<'a> {
    pub fn new(file: &'a File, range: Range<u64>) -> Self {
        Self { file, window: Vec::new(), window_at: range.start, rest: range }
    }

    /// The bytes of the line that was found last.
    pub fn text(&self, line: &Range<u64>) -> &[u8] {
        &self.window[(line.start - self.window_at) as usize..(line.end - self.window_at) as usize]
    }

    /// The next line, with its line break. One over the limit comes in pieces.
    pub fn forward(&mut self) -> io::Result<Option<Range<u64>>> {
        while !self.rest.is_empty() {
            let held = self.rest.start..self.window_at + self.window.len() as u64;
            let text = self.text(&held);
            let end = match memchr::memchr(b'\n', text) {
                Some(index) => held.start + index as u64 + 1,
                None if held.end == self.rest.end || text.len() >= MAX_LINE_BYTES => held.end,
                None => {
                    let end = self.rest.end.min(held.start + self.next_read(text.len()));
                    self.load(held.start..end)?;
                    continue;
                }
            };
            self.rest.start = end;
            return Ok(Some(held.start..end));
        }
        Ok(None)
    }

    /// The line before. Not to be mixed with `forward`.
    pub fn backward(&mut self) -> io::Result<Option<Range<u64>>> {
        if self.window.is_empty() {
            self.window_at = self.rest.end;
        }
        while !self.rest.is_empty() {
            let held = self.window_at..self.rest.end;
            let text = self.text(&held);
            let start = match memchr::memrchr(b'\n', &text[..text.len().saturating_sub(1)]) {
                Some(index) => held.start + index as u64 + 1,
                None if held.start == self.rest.start || text.len() >= MAX_LINE_BYTES => held.start,
                None => {
                    let start = held.end.saturating_sub(self.next_read(text.len()));
                    self.load(start.max(self.rest.start)..held.end)?;
                    continue;
                }
            };
            self.rest.end = start;
            return Ok(Some(start..held.end));
        }
        Ok(None)
    }

    /// The next line found by `step` that holds more than white space.
    pub fn filled(
        &mut self,
        step: fn(&mut Self) -> io::Result<Option<Range<u64>>>,
    ) -> io::Result<Option<Range<u64>>> {
        while let Some(line) = step(self)? {
            if !self.text(&line).trim_ascii().is_empty() {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Reads start small, so that looking at one record is cheap, and grow for scans.
    fn next_read(&self, partial_line: usize) -> u64 {
        let usual = (self.window.len() * 4).clamp(FIRST_READ, USUAL_READ);
        usual.max(partial_line * 2).min(MAX_LINE_BYTES) as u64
    }

    fn load(&mut self, range: Range<u64>) -> io::Result<()> {
        self.window.resize((range.end - range.start) as usize, 0);
        self.window_at = range.start;
        self.file.read_exact_at(&mut self.window, range.start)
    }
}
