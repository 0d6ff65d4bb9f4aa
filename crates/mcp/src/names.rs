//! The names that the model knows tools by.
//!
//! A name depends on its own server and tool alone, so it is the same in every session.

use serde::{Deserialize, Serialize};

const PREFIX: &str = "mcp__";
const SEPARATOR: &str = "__";
/// The shortest limit among providers.
const MAX_NAME: usize = 64;
const MAX_HASHED_SERVER: usize = 16;
const HASH_DIGITS: usize = 12;

/// A tool as its server names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub server: String,
    pub tool: String,
}

impl Origin {
    /// `mcp__SERVER__TOOL` if that is legal and reads back as `self`, or else a legal likeness
    /// of it that ends in a hash.
    pub(crate) fn name(&self) -> String {
        let Self { server, tool } = self;
        let plain = format!("{PREFIX}{server}{SEPARATOR}{tool}");
        if Self::from_plain_name(&plain).as_ref() == Some(self) {
            return plain;
        }
        let legal = |text: &str| text.replace(|c| !is_legal(c), "_");
        let mut name = format!("{PREFIX}{:.MAX_HASHED_SERVER$}", legal(server));
        name.extend([SEPARATOR, &legal(tool)]);
        name.truncate(MAX_NAME - HASH_DIGITS - 1);
        let hash = blake3::hash(format!("{}:{server}{tool}", server.len()).as_bytes());
        format!("{name}_{}", &hash.to_hex()[..HASH_DIGITS])
    }

    /// Reads back a name. One that looks hashed is never plain, so the two kinds cannot collide.
    pub(crate) fn from_plain_name(name: &str) -> Option<Self> {
        let (_, last) = name.rsplit_once('_')?;
        let hashed = last.len() == HASH_DIGITS && last.bytes().all(|b| b.is_ascii_hexdigit());
        if hashed || name.len() > MAX_NAME || !name.chars().all(is_legal) {
            return None;
        }
        let (server, tool) = name.strip_prefix(PREFIX)?.split_once(SEPARATOR)?;
        Some(Self { server: server.to_owned(), tool: tool.to_owned() })
    }
}

pub(crate) fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}
