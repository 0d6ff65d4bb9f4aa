//! Private, crash-safe files and folders.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::Flush;
use crate::error::{Doing, Result};

/// Options for writing a file that, if created, only the user can read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The names in a folder; none if it is missing.
pub fn names(dir: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in if_present(fs::read_dir(dir)).doing("list", dir)?.into_iter().flatten() {
        names.extend(entry.doing("list", dir)?.file_name().into_string());
    }
    Ok(names)
}

impl Flush {
    pub(crate) fn file(self, file: &File) -> io::Result<()> {
        if self == Self::Synced { file.sync_data() } else { Ok(()) }
    }

    pub(crate) fn dir(self, dir: &Path) -> Result<()> {
        if self == Self::Synced {
            File::open(dir).and_then(|dir| dir.sync_all()).doing("sync", dir)?;
        }
        Ok(())
    }
}

/// Makes a folder and its parents, syncing only what gained an entry.
pub fn make_dir(dir: &Path, flush: Flush) -> Result<()> {
    let make = || DirBuilder::new().mode(0o700).create(dir);
    let mut made = make();
    if made.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) && parent(dir) != dir {
        make_dir(parent(dir), flush)?;
        made = make();
    }
    match made {
        Ok(()) => flush.dir(parent(dir)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error).doing("create", dir),
    }
}

/// Gives `path` the contents that `fill` writes, wholly or not at all.
pub fn replace(
    path: &Path,
    flush: Flush,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let write = || {
        let draft = tempfile::NamedTempFile::new_in(parent(path))?;
        let mut out = io::BufWriter::new(draft.as_file());
        fill(&mut out)?;
        flush.file(out.into_inner()?)?;
        draft.persist(path).map_err(|error| error.error)
    };
    write().doing("write", path)?;
    flush.dir(parent(path))
}

/// Gives a file a second name, or copies it where the file system has no hard links.
pub fn link(from: &Path, to: &Path, flush: Flush) -> Result<()> {
    match fs::hard_link(from, to) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            let mut source = File::open(from).doing("read", from)?;
            replace(to, flush, |out| io::copy(&mut source, out).map(drop))
        }
        _ => Ok(()),
    }
}

/// `path` with its extension changed to the first of `KIND-1`, `KIND-2`... that is free.
pub fn unused_name(path: &Path, kind: &str) -> std::path::PathBuf {
    let name = |number: u64| path.with_extension(format!("{kind}-{number}"));
    name(1 + (1..).take_while(|&number| name(number).exists()).count() as u64)
}
