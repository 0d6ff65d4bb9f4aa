//! Big values, kept out of the log and named by their BLAKE3 hash.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Error, Result};
use crate::{Flush, files};

/// One session's blobs.
#[derive(Clone, Debug)]
pub struct Blobs {
    pub(crate) dir: PathBuf,
    pub(crate) flush: Flush,
}

impl Blobs {
    /// Stores `bytes` durably and returns their hash in hex.
    pub fn put(&self, bytes: &[u8]) -> Result<String> {
        let hash = blake3::hash(bytes).to_hex().to_string();
        let path = self.dir.join(&hash);
        if fs::read(&path).is_ok_and(|stored| stored == bytes) {
            // Whoever stored it may not have synced its name yet.
            self.flush.dir(&self.dir)?;
        } else {
            let session = files::parent(&self.dir);
            fs::metadata(session).doing("write to", session)?;
            files::make_dir(&self.dir, self.flush)?;
            files::replace(&path, self.flush, |out| out.write_all(bytes))?;
        }
        Ok(hash)
    }

    /// A blob's bytes, checked against its hash.
    pub fn get(&self, hash: &str) -> Result<Vec<u8>> {
        let path = self.path(hash)?;
        let bytes = fs::read(&path).doing("read", &path)?;
        if path.ends_with(blake3::hash(&bytes).to_hex().as_str()) {
            Ok(bytes)
        } else {
            Err(Error::BadBlob(path))
        }
    }

    /// Where a blob is, or would be. Fails only if `hash` is not a hash.
    pub fn path(&self, hash: &str) -> Result<PathBuf> {
        let parsed = blake3::Hash::from_hex(hash).map_err(|_| Error::BadBlob(hash.into()))?;
        Ok(self.dir.join(parsed.to_hex().as_str()))
    }

    /// The folder that holds these blobs and nothing else. The first `put` makes it.
    pub fn dir(&self) -> &Path {
        &self.dir
    }
}
