use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, io};

/// As many as Linux follows. A path that needs more keeps a link in it, so it never opens.
const MAX_LINKS: usize = 40;

/// The folder that relative paths start from.
#[derive(Clone, Debug)]
pub struct Workspace {
    root: Arc<Path>,
    home: Option<Arc<Path>>,
}

/// An absolute path with no link and no `..` in it. The file need not exist.
///
/// It displays in short form: relative to the workspace when inside it, otherwise in full.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedPath {
    absolute: PathBuf,
    root: Arc<Path>,
}

impl Workspace {
    /// `home` is what `~` stands for. Fails if `root` does not exist.
    pub fn new(root: &Path, home: Option<&Path>) -> io::Result<Self> {
        Ok(Self { root: root.canonicalize()?.into(), home: home.map(Arc::from) })
    }

    /// The workspace's own resolved path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Finds where `path` really leads, through dangling links too.
    pub fn resolve(&self, path: &str) -> ResolvedPath {
        let path = Path::new(path);
        let absolute = match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => follow(&self.root, &home.join(rest)),
            _ => follow(&self.root, path.strip_prefix(&self.root).unwrap_or(path)),
        };
        ResolvedPath { absolute, root: self.root.clone() }
    }
}

fn follow(start: &Path, path: &Path) -> PathBuf {
    fn reversed(path: &Path) -> impl Iterator<Item = OsString> {
        let parts = path.components().rev().filter(|part| *part != Component::CurDir);
        parts.map(|part| part.as_os_str().to_owned())
    }
    let mut resolved = start.to_owned();
    let mut pending: Vec<_> = reversed(path).collect();
    let mut links = 0;
    while let Some(part) = pending.pop() {
        if part == ".." {
            resolved.pop();
            continue;
        }
        resolved.push(part);
        if let Ok(target) = fs::read_link(&resolved) {
            links += 1;
            if links > MAX_LINKS {
                break;
            }
            resolved.pop();
            pending.extend(reversed(&target));
        }
    }
    resolved
}

impl ResolvedPath {
    /// The absolute path, which is what permission is judged on.
    pub fn as_path(&self) -> &Path {
        &self.absolute
    }

    /// The path relative to the workspace, or `None` when it is outside.
    pub fn relative(&self) -> Option<&Path> {
        self.absolute.strip_prefix(&self.root).ok()
    }

    pub(crate) fn sibling(&self, name: &str) -> Self {
        Self { absolute: self.absolute.with_file_name(name), root: self.root.clone() }
    }

    /// The short form of another resolved path.
    pub(crate) fn shorten<'a>(&self, other: &'a Path) -> &'a Path {
        match other.strip_prefix(&self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => Path::new("."),
            Ok(inside) => inside,
            Err(_) => other,
        }
    }
}

impl fmt::Display for ResolvedPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&one_line(self.shorten(&self.absolute)))
    }
}

/// A file's name may hold line breaks, which would pass for other lines of a result.
pub(crate) fn one_line(path: &Path) -> String {
    let name = path.to_string_lossy();
    if name.contains(char::is_control) { format!("{name:?}") } else { name.into_owned() }
}
