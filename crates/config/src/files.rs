//! Bounded reads, and private, atomic, locked updates of belay's small files.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_FILE_BYTES: u64 = 1 << 20;
const LOCK_WAIT: Duration = Duration::from_secs(30);
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// A file's bytes, or `None` if it does not exist.
pub(crate) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let read = || {
        // Opening a named pipe or a terminal would wait for a writer.
        if !fs::metadata(path)?.is_file() && path != Path::new("/dev/null") {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64
            > MAX_FILE_BYTES
        {
            return Err(io::Error::other("it is larger than the limit of 1 MiB"));
        }
        Ok(bytes)
    };
    match read() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(Error::io("read", path)),
    }
}

/// A file's text without its byte order mark, or `None` if it does not exist.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, Error> {
    let decode = |bytes| {
        let text = String::from_utf8(bytes).map_err(|_| {
            Error::io("read", path)(io::Error::other("it is not UTF-8 text; save it as UTF-8"))
        })?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    };
    read_bytes(path)?.map(decode).transpose()
}

/// Reads one of belay's JSON files. A missing one is empty.
pub(crate) fn load<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Error> {
    let Some(text) = read_text(path)? else { return Ok(T::default()) };
    let refuse = |problem| Error::Stored { path: path.to_owned(), problem };
    // The parser's own message could quote a key.
    let damaged = |error: serde_json::Error| {
        refuse(format!("is damaged at line {}; repair or delete it", error.line()))
    };
    let version = serde_json::from_str::<Versioned<()>>(&text).map_err(damaged)?.version;
    if version > VERSION {
        return Err(refuse(format!(
            "has format version {version}, from a newer belay; upgrade belay"
        )));
    }
    Ok(serde_json::from_str::<Versioned<T>>(&text).map_err(damaged)?.content)
}

/// Changes one of belay's JSON files, safely beside other processes doing the same.
pub(crate) fn update<T: Serialize + DeserializeOwned + Default, R>(
    path: &Path,
    change: impl FnOnce(&mut T) -> R,
) -> Result<R, Error> {
    let _lock = lock_beside(path)?;
    let mut content = load(path)?;
    let result = change(&mut content);
    let json = serde_json::to_string_pretty(&Versioned { version: VERSION, content });
    replace(path, &(json.map_err(io::Error::from).map_err(Error::io("write", path))? + "\n"))?;
    Ok(result)
}

/// Creates the file's directory, private to the user, and locks it until the result is dropped.
pub(crate) fn lock_beside(path: &Path) -> Result<File, Error> {
    let dir = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(Error::io("create", dir))?;
    let lock = File::open(dir).map_err(Error::io("open", dir))?;
    let deadline = Instant::now() + LOCK_WAIT;
    loop {
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result.map(|()| lock).map_err(|e| Error::io("lock", dir)(e.into())),
        }
    }
}

/// Replaces a file atomically with a private one. A link, as dotfile managers make, is kept.
pub(crate) fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let dir = target.parent().unwrap_or(&target);
    let write = || {
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other("it would be larger than the limit of 1 MiB"));
        }
        let mut new = tempfile::NamedTempFile::new_in(dir)?;
        new.write_all(text.as_bytes())?;
        new.as_file().sync_all()?;
        new.persist(&target)?;
        File::open(dir)?.sync_all()
    };
    write().map_err(Error::io("write", path))
}
