use std::ffi::OsString;
use std::fs::{self, FileType};
use std::path::{Component, Path, PathBuf};

/// More links than a kernel follows in one path.
const MAX_LINKS: usize = 64;
/// A link at a longer path can't be read, though the kernel may still follow it.
const MAX_PATH_BYTES: usize = if cfg!(target_os = "macos") { 1024 } else { 4096 };
/// Where such a path is taken to lead: outside every workspace.
pub(crate) const TOO_LONG: &str = "/dev/null/(a path too long to check)";

/// All that the policy needs to know about the disk.
pub trait Paths {
    /// What is at `path`. A link in the last component is not followed.
    fn kind(&self, path: &Path) -> Option<Kind>;

    /// Where `path` points, if it is a link.
    fn link_target(&self, path: &Path) -> Option<PathBuf>;

    /// At most `limit` entries of a directory; none if it can't be listed.
    fn entries(&self, dir: &Path, limit: usize) -> Vec<(OsString, Kind)>;

    /// An absolute `path` with every link, `.` and `..` resolved. It need not exist, and a
    /// dangling link resolves to the file that a write through it would create.
    fn resolve(&self, path: &Path) -> PathBuf {
        follow(self, PathBuf::new(), path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Dir,
    Link,
}

/// The real file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl Paths for Disk {
    fn kind(&self, path: &Path) -> Option<Kind> {
        fs::symlink_metadata(path).ok().map(|metadata| kind_of(metadata.file_type()))
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    fn entries(&self, dir: &Path, limit: usize) -> Vec<(OsString, Kind)> {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten().take(limit);
        entries.filter_map(|e| Some((e.file_name(), kind_of(e.file_type().ok()?)))).collect()
    }
}

fn kind_of(file_type: FileType) -> Kind {
    match file_type {
        _ if file_type.is_symlink() => Kind::Link,
        _ if file_type.is_dir() => Kind::Dir,
        _ => Kind::File,
    }
}

/// Walks from the resolved directory `at` along `path`, as the kernel would.
pub(crate) fn follow(paths: &(impl Paths + ?Sized), mut at: PathBuf, path: &Path) -> PathBuf {
    match walk(paths, &mut at, path, &mut 0) {
        Some(()) => at,
        None => TOO_LONG.into(),
    }
}

fn walk(
    paths: &(impl Paths + ?Sized),
    at: &mut PathBuf,
    path: &Path,
    links: &mut usize,
) -> Option<()> {
    for component in path.components() {
        step(at, component);
        if at.as_os_str().len() >= MAX_PATH_BYTES {
            return None;
        }
        if matches!(component, Component::Normal(_))
            && *links < MAX_LINKS
            // Links under /proc would be read as belay's own, not as the command's.
            && !at.starts_with("/proc")
            && let Some(target) = paths.link_target(at)
        {
            *links += 1;
            at.pop();
            walk(paths, at, &target, links)?;
        }
    }
    Some(())
}

/// Removes `.` and `..` without looking at the disk.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    path.components().for_each(|component| step(&mut normal, component));
    normal
}

fn step(at: &mut PathBuf, component: Component) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => drop(at.pop()),
        other => at.push(other),
    }
}
