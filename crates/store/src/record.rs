//! The text of one log line.

use std::io::Write;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::{Error, Result};

pub const VERSION: u64 = 1;
pub const MAX_LINE_BYTES: usize = 256 << 20;
/// No record ends past this number, so that sums of numbers cannot overflow.
pub const MAX_SEQ: u64 = u64::MAX / 4;
pub const OPENING: &str = r#"{"seq":"#;
const SEAL_BYTES: usize = r#","crc":"00000000"}"#.len();
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A place between two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Bytes from the start of the file.
    pub offset: u64,
    /// The number of the first event after this place.
    pub seq: u64,
}

impl Position {
    /// Before the first record.
    pub const START: Self = Self { offset: 0, seq: 1 };
}

/// One event. `J` is `&RawValue` while scanning, and `Box<RawValue>` when it is kept.
#[derive(Clone, Copy, Debug)]
pub struct Event<J> {
    pub seq: u64,
    /// Unix milliseconds.
    pub at: u64,
    pub json: J,
}

impl Event<&RawValue> {
    pub(crate) fn kept(self) -> Event<Box<RawValue>> {
        Event { seq: self.seq, at: self.at, json: self.json.to_owned() }
    }
}

/// One line of the log: the events of one decision.
#[derive(Debug, Deserialize)]
pub struct Record<'a> {
    /// The number of the first event.
    pub seq: u64,
    /// Unix milliseconds.
    pub at: u64,
    /// How many event numbers, from `seq` on, were lost to damage. Only salvage writes such a
    /// record, and it has no events.
    #[serde(default)]
    pub lost: u64,
    #[serde(borrow)]
    pub events: Vec<&'a RawValue>,
    #[serde(skip)]
    pub(crate) end_offset: u64,
    #[serde(skip)]
    pub(crate) crc: u32,
}

impl<'a> Record<'a> {
    /// The events with their numbers.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Event<&'a RawValue>> {
        let numbered = self.events.iter().enumerate();
        numbered.map(|(index, &json)| Event { seq: self.seq + index as u64, at: self.at, json })
    }

    /// The place just after this record.
    pub fn end(&self) -> Position {
        Position { offset: self.end_offset, seq: self.seq + self.lost + self.events.len() as u64 }
    }

    /// The record that `text` starts with, and its length.
    pub(crate) fn at_start_of(text: &'a [u8]) -> Option<(Self, usize)> {
        let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        Some((Self::parse(&text[..values.byte_offset()], 0).ok()?, values.byte_offset()))
    }

    pub(crate) fn parse(line: &'a [u8], end_offset: u64) -> Result<Self, &'static str> {
        const NOT_A_RECORD: &str = "the line is not a whole record";
        let line = line.trim_ascii();
        let (body, seal) = line.split_at(line.len().checked_sub(SEAL_BYTES).ok_or(NOT_A_RECORD)?);
        let crc = (seal.strip_prefix(br#","crc":""#))
            .and_then(|seal| str::from_utf8(seal.strip_suffix(b"\"}")?).ok())
            .and_then(|hex| u32::from_str_radix(hex, 16).ok())
            .ok_or(NOT_A_RECORD)?;
        if crc != crc32fast::hash(body) {
            return Err("the record does not match its checksum");
        }
        let record: Self = serde_json::from_slice(line).map_err(|_| NOT_A_RECORD)?;
        let count = record.lost.saturating_add(record.events.len() as u64);
        if record.seq.saturating_add(count) > MAX_SEQ {
            return Err("the record's number is out of range");
        }
        Ok(Self { end_offset, crc, ..record })
    }
}

pub fn header() -> String {
    format!("{{\"belay_log\":{VERSION}}}\n")
}

/// The version that a log's first line declares.
pub fn version_in(line: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Header {
        belay_log: u64,
    }
    let header: Header = serde_json::from_slice(line.strip_prefix(BOM).unwrap_or(line)).ok()?;
    Some(header.belay_log)
}

/// Adds one record to `out`.
pub fn encode(out: &mut Vec<u8>, seq: u64, at: u64, events: &[impl Serialize]) -> Result<()> {
    if seq.saturating_add(events.len() as u64) > MAX_SEQ {
        return Err(Error::Unrecordable(format!("event number {seq} is out of range")));
    }
    let start = out.len();
    let _ = write!(out, r#"{OPENING}{seq},"at":{at},"events":"#);
    serde_json::to_writer(&mut *out, events)
        .map_err(|error| Error::Unrecordable(error.to_string()))?;
    disguise_openings(out, start + OPENING.len());
    let body = &mut out[start..];
    if body.len() + SEAL_BYTES >= MAX_LINE_BYTES {
        let why = format!("a record of {} bytes is over the limit of 256 MiB", body.len());
        return Err(Error::Unrecordable(why));
    }
    // Raw JSON may have line breaks between its tokens, where a space means the same.
    if memchr::memchr2(b'\n', b'\r', body).is_some() {
        body.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
    }
    seal(out, start);
    Ok(())
}

/// Events hold JSON from providers and MCP servers. Were a part of it to open as a record does,
/// salvage could take it for one. That text is never inside a string, so a space changes no value.
fn disguise_openings(out: &mut Vec<u8>, from: usize) {
    if let Some(first) = memchr::memmem::find(&out[from..], OPENING.as_bytes()) {
        let rest = out.split_off(from + first);
        out.extend(String::from_utf8_lossy(&rest).replace(OPENING, r#"{ "seq":"#).bytes());
    }
}

/// The record that stands for `lost` events.
pub fn encode_gap(seq: u64, at: u64, lost: u64) -> Vec<u8> {
    let mut out = format!(r#"{OPENING}{seq},"at":{at},"lost":{lost},"events":[]"#).into_bytes();
    seal(&mut out, 0);
    out
}

fn seal(out: &mut Vec<u8>, start: usize) {
    let crc = crc32fast::hash(&out[start..]);
    let _ = writeln!(out, r#","crc":"{crc:08x}"}}"#);
}
