//! Keeps a bounded record of unbounded output.

mod excerpt;
mod refusals;
mod spill;

use std::mem;

use excerpt::{Excerpt, Tail};
pub use refusals::guess_refusals;
use spill::Spill;

use crate::{Capture, Output};

const LIVE_BYTES: usize = 8 << 10;
const TAIL_BYTES: usize = 4 << 10;
const SMALLEST_CAP: usize = 256;
const STDERR_HEADING: &str = "\n[stderr]\n";

/// Streams are numbered 0 for stdout and 1 for stderr.
pub struct Recorder {
    cap: usize,
    /// The start of a character that a read cut in two.
    partial: [Vec<u8>; 2],
    streams: [Excerpt; 2],
    mixed: Excerpt,
    raw_bytes: u64,
    live: Option<Excerpt>,
    tail: Tail,
    spill: Option<Spill>,
}

impl Recorder {
    pub fn new(capture: Capture, live: bool) -> Self {
        let cap = capture.max_text_bytes.clamp(SMALLEST_CAP, 1 << 30);
        Self {
            cap,
            partial: Default::default(),
            streams: [Excerpt::new(cap), Excerpt::new(cap)],
            mixed: Excerpt::new(cap),
            raw_bytes: 0,
            live: live.then(|| Excerpt::new(LIVE_BYTES)),
            tail: Tail::new(TAIL_BYTES),
            spill: capture.spill_path.map(|path| Spill::new(path, cap, capture.max_spill_bytes)),
        }
    }

    pub fn push(&mut self, stream: usize, bytes: &[u8]) {
        self.raw_bytes += bytes.len() as u64;
        let mut joined = mem::take(&mut self.partial[stream]);
        let bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        let (whole, partial) = bytes.split_at(whole_characters(bytes));
        self.partial[stream] = partial.to_vec();
        match str::from_utf8(whole) {
            Ok(text) => self.record(stream, text),
            Err(_) => self.record(stream, &String::from_utf8_lossy(whole)),
        }
    }

    pub fn end_stream(&mut self, stream: usize) {
        let partial = mem::take(&mut self.partial[stream]);
        self.record(stream, &String::from_utf8_lossy(&partial));
    }

    fn record(&mut self, stream: usize, text: &str) {
        self.streams[stream].push(text);
        self.mixed.push(text);
        self.tail.push(text);
        self.live.iter_mut().for_each(|live| live.push(text));
        self.spill.iter_mut().for_each(|spill| spill.push(text));
    }

    /// How many of the `waiting` bytes could never be shown, and so need not be read.
    pub fn skippable(&self, stream: usize, waiting: usize) -> usize {
        if self.streams[stream].is_cut() && self.spill.as_ref().is_none_or(Spill::is_full) {
            waiting.saturating_sub(self.cap.max(LIVE_BYTES) + 4)
        } else {
            0
        }
    }

    pub fn skip(&mut self, stream: usize, bytes: usize) {
        self.raw_bytes += bytes as u64;
        let bytes = bytes + mem::take(&mut self.partial[stream]).len();
        self.streams[stream].skip(bytes);
        self.mixed.skip(bytes);
        self.live.iter_mut().for_each(|live| live.skip(bytes));
        self.spill.iter_mut().for_each(|spill| spill.skip(bytes));
    }

    pub fn has_live(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.len() > 0)
    }

    pub fn take_live(&mut self) -> Option<String> {
        self.live.as_mut().filter(|live| live.len() > 0).map(|live| live.take().render(LIVE_BYTES))
    }

    pub fn tail(&self) -> &str {
        self.tail.last(TAIL_BYTES)
    }

    pub fn take(&mut self) -> Output {
        let mixed = self.mixed.take();
        let [stdout, stderr] = self.streams.each_mut().map(Excerpt::take);
        let truncated = mixed.is_cut();
        let text = if truncated && stdout.len() > 0 && stderr.len() > 0 {
            // Each stream is sure of half the room, so a flood on one cannot hide the other.
            let room = self.cap - STDERR_HEADING.len();
            let errors = stderr.render(room - stdout.len().min(room / 2));
            [&stdout.render(room - errors.len()), STDERR_HEADING, &errors].concat()
        } else {
            mixed.render(self.cap)
        };
        Output {
            text,
            stdout: stdout.render(self.cap),
            stderr: stderr.render(self.cap),
            total_bytes: mem::take(&mut self.raw_bytes),
            truncated,
            spill: self.spill.as_mut().filter(|_| truncated).and_then(Spill::flush),
        }
    }

    /// The output is complete, so the file can be too.
    pub fn close(&mut self) {
        (0..2).for_each(|stream| self.end_stream(stream));
        self.spill.iter_mut().for_each(Spill::close);
    }
}

/// The length of `bytes` without a last character that more bytes could complete.
fn whole_characters(bytes: &[u8]) -> usize {
    (bytes.len().saturating_sub(3)..bytes.len())
        .find(|&start| {
            str::from_utf8(&bytes[start..])
                .is_err_and(|e| e.valid_up_to() == 0 && e.error_len().is_none())
        })
        .unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_the_same_however_reads_split_it_and_never_exceeds_the_cap() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let length = random.usize(..400);
            let text: String =
                (0..length).map(|_| ['a', '\n', 'é', '語', '🦀'][random.usize(..5)]).collect();
            let cap = random.usize(SMALLEST_CAP..700);
            let mut recorder =
                Recorder::new(Capture { max_text_bytes: cap, ..Capture::default() }, false);
            text.as_bytes().chunks(random.usize(1..90)).for_each(|chunk| recorder.push(0, chunk));

            let output = recorder.take();

            assert_eq!(output.total_bytes, text.len() as u64);
            assert!(output.text.len() <= cap);
            assert_eq!(output.truncated, text.len() > cap);
            match output.text.split_once("\n[... ") {
                None => assert_eq!(output.text, text),
                Some((head, rest)) => {
                    let (count, tail) = rest.split_once(" bytes left out ...]\n").unwrap();
                    assert!(text.starts_with(head) && text.ends_with(tail));
                    assert_eq!(
                        head.len() + count.parse::<usize>().unwrap() + tail.len(),
                        text.len()
                    );
                }
            }
        }
    }
}
