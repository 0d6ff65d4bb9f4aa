use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

/// Names one state of a file, in 34 characters.
///
/// It is a hash of the content. When `read` pages a file too big to hash each time, it is a hash
/// of the file's identity, size and change times.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub(crate) fn of_content(bytes: &[u8]) -> Self {
        Self::tagged('c', bytes)
    }

    pub(crate) fn of_metadata(file: &Metadata) -> Self {
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        Self::tagged('m', format!("{} {} {times:?}", file.ino(), file.len()).as_bytes())
    }

    fn tagged(tag: char, bytes: &[u8]) -> Self {
        Self(format!("{tag}:{}", &blake3::hash(bytes).to_hex()[..32]))
    }

    /// The form to log. `From<String>` takes it back.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Fingerprint {
    fn from(logged: String) -> Self {
        Self(logged)
    }
}
