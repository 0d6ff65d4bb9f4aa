//! Cuts one page out of a stream of text, in memory bounded by the page.

use std::fmt::Write;
use std::io::{self, BufRead, BufReader, Read};

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Args, Limits};
use crate::text::count_breaks;
use crate::{ResolvedPath, ToolError};

const CHUNK_BYTES: u64 = 128 << 10;
/// As in git, a NUL byte this early makes a file binary.
const SNIFF_BYTES: u64 = 8000;
/// Room for a line's number, its tab and its line break.
const FRAME_BYTES: usize = 22;
const MIN_PAGE_BYTES: usize = 100;

/// The lines asked for, and the room that there is for them.
pub(super) struct Window {
    pub first: u64,
    pub last: u64,
    pub max_bytes: usize,
    skip_bytes: u64,
}

impl Window {
    pub fn new(args: &Args, limits: &Limits) -> Result<Self, ToolError> {
        let first = args.start_line.unwrap_or(1).max(1);
        // Models that fill in every field send 0 for "not set".
        let last = args.end_line.filter(|&last| last > 0).unwrap_or(u64::MAX);
        if last < first {
            let problem = format!("`end_line` ({last}) is before `start_line` ({first})");
            return Err(ToolError::Arguments(problem));
        }
        Ok(Self {
            first,
            last: last.min(first.saturating_add(limits.max_lines.max(1) as u64 - 1)),
            max_bytes: limits.max_bytes.max(MIN_PAGE_BYTES),
            skip_bytes: args.start_byte.unwrap_or(0),
        })
    }
}

/// A file's size in bytes, and whether counting all its lines is cheap.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    Small(u64),
    Large(u64),
}

enum Page {
    Binary,
    PastEnd { lines: u64 },
    PastLineEnd,
    Text(String),
}

pub(super) fn render(
    path: &ResolvedPath,
    source: impl Read,
    extent: Extent,
    window: &Window,
) -> Result<String, ToolError> {
    let (Extent::Small(size) | Extent::Large(size)) = extent;
    match cut(source, extent, window).map_err(|error| ToolError::io(path, error))? {
        Page::Text(text) => Ok(text),
        Page::Binary => Ok(format!("{path} is a binary file of {size} bytes, and is not shown.")),
        Page::PastEnd { lines: 0 } => Ok(format!("{path} is empty.")),
        Page::PastEnd { lines } => {
            Err(ToolError::PastEnd { path: path.to_string(), lines, wanted: window.first })
        }
        Page::PastLineEnd => Err(ToolError::Arguments(format!(
            "`start_byte` is past the end of line {}",
            window.first
        ))),
    }
}

fn cut(source: impl Read, extent: Extent, window: &Window) -> io::Result<Page> {
    let (Extent::Small(size) | Extent::Large(size)) = extent;
    let mut decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut head = Vec::with_capacity(size.min(SNIFF_BYTES) as usize + 1);
    decoded.by_ref().take(SNIFF_BYTES).read_to_end(&mut head)?;
    if head.contains(&0) {
        return Ok(Page::Binary);
    }
    let chunk = size.clamp(64, CHUNK_BYTES) as usize;
    let mut reader = head.chain(BufReader::with_capacity(chunk, decoded));

    let skipped = skip_lines(&mut reader, window.first - 1)?;
    if reader.fill_buf()?.is_empty() {
        return Ok(Page::PastEnd { lines: skipped });
    }
    if !skip_within_line(&mut reader, window.skip_bytes)? {
        return Ok(Page::PastLineEnd);
    }

    let mut page = String::new();
    let mut line = Vec::new();
    let mut next = window.first;
    while next <= window.last
        && let Some(room) = window.max_bytes.checked_sub(page.len() + FRAME_BYTES)
    {
        // A few bytes more than fit, so that a cut never falls inside a character.
        reader.by_ref().take(room as u64 + 4).read_until(b'\n', &mut line)?;
        if line.is_empty() {
            break;
        }
        let content = line.strip_suffix(b"\n").map(|l| l.strip_suffix(b"\r").unwrap_or(l));
        let text = String::from_utf8_lossy(content.unwrap_or(&line));
        if text.len() <= room {
            let _ = writeln!(page, "{next}\t{text}");
            next += 1;
            line.clear();
        } else if next == window.first {
            return Ok(Page::Text(cut_line(&line, room, window)));
        } else {
            break;
        }
    }

    let mut rest = line.chain(reader);
    if !rest.fill_buf()?.is_empty() {
        let shown = format!("Lines {}-{}", window.first, next - 1);
        let total = match extent {
            Extent::Small(_) => (next - 1 + skip_lines(&mut rest, u64::MAX)?).to_string(),
            Extent::Large(size) => format!("a file of {size} bytes"),
        };
        let _ = write!(page, "[{shown} of {total}. Continue with start_line={next}.]");
    }
    Ok(Page::Text(page))
}

/// The page for a line that is longer than a page.
fn cut_line(line: &[u8], room: usize, window: &Window) -> String {
    let mut text = String::new();
    let mut resume = window.skip_bytes;
    for (start, end, c) in line.char_indices() {
        if text.len() + c.len_utf8() > room {
            break;
        }
        text.push(c);
        resume += (end - start) as u64;
    }
    let number = window.first;
    format!(
        "{number}\t{text}\n[Line {number} is cut. Continue with start_line={number}, \
         start_byte={resume}.]"
    )
}

/// Returns `false` if the line has fewer than `bytes` left.
fn skip_within_line(reader: &mut impl BufRead, mut bytes: u64) -> io::Result<bool> {
    while bytes > 0 {
        let chunk = reader.fill_buf()?;
        let used = bytes.min(chunk.len() as u64);
        if used == 0 || memchr::memchr(b'\n', &chunk[..used as usize]).is_some() {
            return Ok(false);
        }
        reader.consume(used as usize);
        bytes -= used;
    }
    Ok(true)
}

/// Skips up to `wanted` lines, and returns how many there were.
fn skip_lines(reader: &mut impl BufRead, wanted: u64) -> io::Result<u64> {
    let mut skipped = 0;
    let mut inside_line = false;
    while skipped < wanted {
        let chunk = reader.fill_buf()?;
        let Some(&last) = chunk.last() else { return Ok(skipped + u64::from(inside_line)) };
        inside_line = last != b'\n';
        let breaks = (count_breaks(chunk) as u64).min(wanted - skipped);
        skipped += breaks;
        let end = (skipped == wanted)
            .then(|| memchr::memchr_iter(b'\n', chunk).nth(breaks as usize - 1))
            .flatten();
        let used = end.map_or(chunk.len(), |end| end + 1);
        reader.consume(used);
    }
    Ok(skipped)
}
