//! The stored form of a snapshot: a Merkle tree of folders.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Reason, Result};

/// The first 160 bits of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Hash(pub [u8; 20]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    fn parse(hex: &str) -> Option<Self> {
        blake3::Hash::from_hex(format!("{hex}{:024}", 0)).ok().map(Self::from)
    }
}

impl From<blake3::Hash> for Hash {
    fn from(full: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| full.as_bytes()[index]))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

impl Serialize for Hash {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() { out.collect_str(self) } else { self.0.serialize(out) }
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return Deserialize::deserialize(input).map(Self);
        }
        Self::parse(&String::deserialize(input)?).ok_or(serde::de::Error::custom("not a hash"))
    }
}

/// Names a snapshot: 40 hex digits. Equal ids mean equal trees.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TreeId(pub String);

impl TreeId {
    pub(crate) fn hash(&self) -> Result<Hash> {
        Hash::parse(&self.0).ok_or(Error::Expired)
    }
}

impl fmt::Display for TreeId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

pub(crate) type Name = Box<[u8]>;

/// One folder.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tree {
    /// If set, the folder was not scanned, and nothing is known of a name that is not listed.
    pub unscanned: Option<Reason>,
    /// Sorted by name.
    pub entries: Vec<(Name, Entry)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// Listed only in an unscanned folder.
    Absent,
    File {
        mode: u32,
        content: Hash,
    },
    Link {
        target: Hash,
    },
    Folder {
        mode: u32,
        tree: Hash,
        has_gaps: bool,
    },
    /// It exists, but only its size and time are known.
    Unstored {
        reason: Reason,
        size: u64,
        modified_ns: i64,
    },
}

impl Tree {
    /// `None` if nothing is known of `name`.
    pub fn get(&self, name: &[u8]) -> Option<Entry> {
        match self.entries.binary_search_by(|(listed, _)| (**listed).cmp(name)) {
            Ok(index) => Some(self.entries[index].1),
            Err(_) => self.unscanned.is_none().then_some(Entry::Absent),
        }
    }
}

/// What is at one path, apart from anything below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Absent,
    File { mode: u32, content: Hash },
    Link { target: Hash },
    Folder { mode: u32 },
    Unstored(Reason),
}

impl State {
    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// The bytes of a file, or the target of a link.
    pub fn content(self) -> Option<Hash> {
        match self {
            Self::File { content, .. } | Self::Link { target: content } => Some(content),
            _ => None,
        }
    }
}

impl From<Entry> for State {
    fn from(entry: Entry) -> Self {
        match entry {
            Entry::Absent => Self::Absent,
            Entry::File { mode, content } => Self::File { mode, content },
            Entry::Link { target } => Self::Link { target },
            Entry::Folder { mode, .. } => Self::Folder { mode },
            Entry::Unstored { reason, .. } => Self::Unstored(reason),
        }
    }
}
