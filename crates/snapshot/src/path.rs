//! Paths that survive JSON, whatever their bytes.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::ops::Deref;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A path, relative to the workspace unless said otherwise. In JSON it is a string or, if it is
/// not UTF-8, an array of bytes. A folder sorts just before its contents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Spelling", into = "Spelling")]
pub struct FilePath(pub PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Spelling> for FilePath {
    fn from(spelling: Spelling) -> Self {
        Self(match spelling {
            Spelling::Text(text) => text.into(),
            Spelling::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

impl From<FilePath> for Spelling {
    fn from(path: FilePath) -> Self {
        let text = path.0.into_os_string().into_string();
        text.map_or_else(|bytes| Self::Bytes(bytes.into_vec()), Self::Text)
    }
}

impl FilePath {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        Self(os(bytes).into())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.as_os_str().as_bytes()
    }

    pub(crate) fn child(&self, name: &[u8]) -> Self {
        Self(self.0.join(os(name)))
    }

    /// The folders that hold this path, innermost first, without the workspace itself.
    pub(crate) fn folders(&self) -> impl Iterator<Item = Self> {
        let folders = self.0.ancestors().skip(1).filter(|path| !path.as_os_str().is_empty());
        folders.map(|path| Self(path.to_owned()))
    }
}

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.display().fmt(out)
    }
}

pub(crate) fn os(name: &[u8]) -> &OsStr {
    OsStr::from_bytes(name)
}

/// The real location of a path whose last parts may not exist yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path.ancestors().find_map(|head| Some((head, head.canonicalize().ok()?)));
    let Some((head, mut real)) = existing else { return path };
    for part in path.components().skip(head.components().count()) {
        match part {
            Component::ParentDir => _ = real.pop(),
            part => real.push(part),
        }
    }
    real
}

/// `path`, absolute or relative to the resolved `workspace`, as a path inside it. A link at its
/// end is not followed.
pub(crate) fn inside(workspace: &Path, path: &Path) -> Option<FilePath> {
    let path = workspace.join(path);
    let real = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => resolve(folder).join(name),
        _ => resolve(&path),
    };
    Some(FilePath(real.strip_prefix(workspace).ok()?.to_owned()))
}
