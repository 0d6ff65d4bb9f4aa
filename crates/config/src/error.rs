use std::io;
use std::path::{Path, PathBuf};

use crate::Source;

/// Each message names the cause and the remedy, and is safe to print on a terminal.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting that can't be used.
    #[error("{}", printable(&format!("{at}: {problem}")))]
    Invalid { at: Source, problem: String },
    #[error("{}", printable(&format!("could not {verb} {}: {cause}", path.display())))]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
    /// One of belay's own files, which is left untouched.
    #[error("{} {problem}", path.display())]
    Stored { path: PathBuf, problem: String },
    /// There is no provider, model or key to use.
    #[error("{0}")]
    NoModel(String),
    #[error("{0}")]
    Usage(String),
}

impl Error {
    pub(crate) fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { verb, path: path.to_owned(), cause }
    }
}

/// Escapes what could move the cursor or reorder text, since a repository wrote some of it.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
