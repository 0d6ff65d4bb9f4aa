use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no session matches `{0}`; `belay sessions` lists them")]
    NotFound(String),
    #[error("`{prefix}` matches several sessions ({}); give more of the id", .some.join(", "))]
    Ambiguous { prefix: String, some: Vec<String> },
    #[error("{0:?} cannot be a session id; use up to 128 letters, digits, `-` and `_`")]
    BadId(String),
    #[error("session {0} already exists")]
    Exists(String),
    #[error(
        "session {id} is in use by process {pid}; wait for it to end, or stop its turn with \
         `belay cancel {id}`"
    )]
    Owned { id: String, pid: u32 },
    /// Nothing was written. Call [`crate::Writer::catch_up`] and decide again.
    #[error("another writer got there first: the next event is {actual}, not {expected}")]
    Conflict { expected: u64, actual: u64 },
    #[error(transparent)]
    Damaged(#[from] Damage),
    #[error("{path} has format version {version}, which is newer than this belay; upgrade belay")]
    Newer { path: PathBuf, version: u64 },
    #[error("{0} was replaced or cut short while in use; resume the session to carry on")]
    Replaced(PathBuf),
    #[error("nothing was recorded: {0}")]
    Unrecordable(String),
    #[error("a search takes at most 64 words and 4096 bytes; use fewer")]
    QueryTooLong,
    #[error("blob {0} does not match its name; it was changed or damaged")]
    BadBlob(PathBuf),
    #[error("cannot {action} {path}: {cause}{}", remedy(.cause))]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("the session index failed: {0}; it is safe to delete index.sqlite, which is rebuilt")]
    Index(rusqlite::Error),
}

/// A place in a log that cannot be trusted.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{path} is damaged at line {line} (byte {byte}): {problem}; run `belay recover {id}` to \
     salvage every whole record"
)]
pub struct Damage {
    pub id: String,
    pub path: PathBuf,
    /// Counted from 1.
    pub line: u64,
    /// Where that line starts, counted from 0.
    pub byte: u64,
    pub problem: String,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Index(error)
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space, then resume the session"
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            "; make it writable, or set BELAY_HOME to a folder that is"
        }
        _ => "",
    }
}

pub(crate) trait Doing<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause: cause.into() })
    }
}
