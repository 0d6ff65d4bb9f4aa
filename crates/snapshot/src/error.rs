use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path}: {cause}")]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "the snapshot store failed: {0}; free some space if the disk is full, or else remove \
         belay's `snapshots` folder, which loses only the means to rewind files"
    )]
    Database(rusqlite::Error),
    #[error("{path} has format version {version}, which is newer than this belay; upgrade belay")]
    Newer { path: PathBuf, version: i64 },
    #[error("the snapshot is no longer stored; raise snapshots.max_total_bytes to keep more")]
    Expired,
    #[error("a stored snapshot does not match its checksum")]
    Damaged,
    #[error("the snapshot was interrupted; try again")]
    Interrupted,
    #[error("{0} is outside the workspace; name a file inside it")]
    Outside(PathBuf),
    #[error("{0} is not in a git repository; run `git init` there")]
    NotARepository(PathBuf),
    #[error("{0} has no commit to branch from; make one first")]
    NoCommit(PathBuf),
    #[error("`git {command}` failed: {message}")]
    Git { command: String, message: String },
    #[error(
        "{path} has work that is not merged; merge it, or discard it yourself with \
         `git worktree remove --force {path}` and `git branch -D {branch}`"
    )]
    Unmerged { path: PathBuf, branch: String },
    #[error(
        "the folder that the worktree {0} was made from is gone; copy out what you need, remove \
         the worktree's folder yourself, and try again"
    )]
    Orphaned(PathBuf),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl From<postcard::Error> for Error {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}

pub(crate) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { action, path: path.to_owned(), cause }
}
