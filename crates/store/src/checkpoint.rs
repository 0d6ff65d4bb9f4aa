//! A copy of the caller's state that lets a resume skip the log before it.

use std::fs;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::{Flush, Position, Reader, Store, files};

pub(crate) const FILE: &str = "checkpoint";
const VERSION: u64 = 1;

#[derive(Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// Scan from here to bring the state up to date.
    pub position: Position,
    pub state: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    belay_checkpoint: u64,
    position: Position,
    record_crc: u32,
    state_crc: u32,
}

impl Store {
    /// Replaces the checkpoint with `state`, the result of every event before `position`.
    ///
    /// It is not synced: one that a power cut spoils fails its checksum and costs a full replay.
    pub fn write_checkpoint(&self, id: &str, position: Position, state: &[u8]) -> Result<()> {
        let log = self.open_reader(id)?;
        let record_crc = log.anchor(position).ok_or_else(|| Error::Replaced(log.path.clone()))?;
        let state_crc = crc32fast::hash(state);
        let header = Header { belay_checkpoint: VERSION, position, record_crc, state_crc };
        files::replace(&log.path.with_file_name(FILE), Flush::Buffered, |out| {
            serde_json::to_writer(&mut *out, &header)?;
            out.write_all(b"\n")?;
            out.write_all(state)
        })
    }
}

impl Reader {
    /// The checkpoint, if there is a sound one that belongs to this log.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let mut state = fs::read(self.path.with_file_name(FILE)).ok()?;
        let header_len = memchr::memchr(b'\n', &state)? + 1;
        let header: Header = serde_json::from_slice(&state[..header_len]).ok()?;
        state.drain(..header_len);
        let sound = header.belay_checkpoint == VERSION
            && header.state_crc == crc32fast::hash(&state)
            && self.anchor(header.position) == Some(header.record_crc);
        sound.then_some(Checkpoint { position: header.position, state })
    }
}
