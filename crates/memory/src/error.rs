use std::io;
use std::path::PathBuf;

/// Why nothing was read or changed. The text suits both the user and the model.
#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    #[error("{0}")]
    Invalid(String),
    #[error("there is no memory #{0}; list or search to see the ids")]
    Unknown(i64),
    #[error("memory #{0} already says that; update or remove it instead")]
    Duplicate(i64),
    #[error("memory is full at {0} entries; remove some first")]
    Full(i64),
    #[error("{} is from a newer belay (format {version}), and was left alone; upgrade belay", path.display())]
    Newer { path: PathBuf, version: i64 },
    #[error("cannot create {}: {source}", path.display())]
    Create { path: PathBuf, source: io::Error },
    #[error("cannot use {}: {source}; if it is damaged, move it away to start afresh", path.display())]
    Database { path: PathBuf, source: rusqlite::Error },
}

/// An error inside a transaction, where the file's path is not at hand.
pub(crate) enum Fault {
    Sql(rusqlite::Error),
    Refused(MemoryError),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<MemoryError> for Fault {
    fn from(error: MemoryError) -> Self {
        Self::Refused(error)
    }
}
