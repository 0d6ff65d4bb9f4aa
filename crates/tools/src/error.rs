use std::io;

use crate::{ImageError, ResolvedPath};

/// Why a call did nothing. The text is written for the model: the cause, then the remedy.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("invalid arguments: {0}. Fix them and call again")]
    Arguments(String),
    #[error("cancelled")]
    Cancelled,
    #[error("{path} does not exist. {hint}")]
    Missing { path: String, hint: String },
    #[error("{path} is a {kind}, not a regular file")]
    NotAFile { path: String, kind: &'static str },
    #[error(
        "{path} goes through a link that loops, or that appeared after the path was checked; \
         check the path and try again"
    )]
    Link { path: String },
    #[error("{path} is over the {limit_mb} MB that this tool can change; use a command")]
    TooLarge { path: String, limit_mb: u64 },
    #[error("{path} has {lines} lines, so there is no line {wanted}")]
    PastEnd { path: String, lines: u64, wanted: u64 },
    #[error("{path}: {source}")]
    Image { path: String, source: ImageError },
    #[error("{path} exists and you have not read it, so nothing was written; read it, then retry")]
    Unread { path: String },
    #[error("{path} changed after you read it, so nothing was written; read it again, then retry")]
    Stale { path: String },
    #[error("`old_text` is not in {path}, so nothing was changed. {hint}")]
    NoMatch { path: String, hint: String },
    #[error(
        "`old_text` matches {path} in several places (lines {lines}), so nothing was changed; {remedy}"
    )]
    Ambiguous { path: String, lines: String, remedy: &'static str },
    #[error("this edit would leave {path} as it is; `new_text` must differ from the file's text")]
    NoChange { path: String },
    #[error(
        "{path} has bytes that are not UTF-8, shown as \u{FFFD}. Writing that character would \
         destroy them, so nothing was changed; use `edit` on the text between them"
    )]
    Lossy { path: String },
    #[error("{path} is UTF-32, which this tool cannot change; convert it with a command")]
    Utf32 { path: String },
    #[error("{path}: {source}")]
    Io { path: String, source: io::Error },
}

impl ToolError {
    pub(crate) fn io(path: &ResolvedPath, source: impl Into<io::Error>) -> Self {
        let (path, source) = (path.to_string(), source.into());
        if source.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) {
            Self::Link { path }
        } else {
            Self::Io { path, source }
        }
    }
}
