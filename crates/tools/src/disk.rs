//! Opens a resolved path without following any link and without blocking on a special file.

use std::fs::{self, File, FileType, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;

use crate::{Fingerprint, ResolvedPath, ToolError};

/// The largest file that `write` and `edit` hold in memory.
const MAX_CHANGE_MB: u64 = 64;

pub(crate) const GUARDED: OFlags =
    OFlags::CLOEXEC.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::NOCTTY);

#[cfg(target_os = "linux")]
pub(crate) fn open(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    use rustix::fs::{ResolveFlags, openat, openat2};
    match openat2(CWD, path, flags | GUARDED, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        // Kernels before 5.6 and some container profiles have no openat2.
        Err(Errno::NOSYS | Errno::PERM) => {
            let through = OFlags::PATH | OFlags::DIRECTORY | GUARDED;
            let mut folder = openat(CWD, "/", through, Mode::empty())?;
            for name in path.parent().into_iter().flatten() {
                folder = openat(&folder, name, through, Mode::empty())?;
            }
            let name = path.file_name().unwrap_or(".".as_ref());
            Ok(openat(&folder, name, flags | GUARDED, Mode::empty())?)
        }
        opened => Ok(opened?),
    }
}

#[cfg(target_os = "macos")]
pub(crate) fn open(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    // The system refuses O_NOFOLLOW together with O_NOFOLLOW_ANY.
    let flags = (flags | GUARDED).difference(OFlags::NOFOLLOW) | OFlags::NOFOLLOW_ANY;
    Ok(rustix::fs::openat(CWD, path, flags, Mode::empty())?)
}

pub(crate) fn open_folder(path: &Path) -> io::Result<OwnedFd> {
    open(path, OFlags::RDONLY | OFlags::DIRECTORY)
}

/// Opens a folder, first making it and any missing folders above it.
pub(crate) fn make_folder(path: &Path) -> io::Result<OwnedFd> {
    match (open_folder(path), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            let parent = make_folder(parent)?;
            match rustix::fs::mkdirat(&parent, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => rustix::fs::fsync(&parent)?,
                Err(error) => return Err(error.into()),
            }
            open_folder(path)
        }
        (opened, ..) => opened,
    }
}

pub(crate) enum Entry {
    Missing,
    Folder(OwnedFd),
    File(File, Metadata),
}

/// Opens a regular file or a folder for reading.
pub(crate) fn open_entry(path: &ResolvedPath) -> Result<Entry, ToolError> {
    let io = |error| ToolError::io(path, error);
    // Look first: merely opening a device or a FIFO can have effects.
    match fs::symlink_metadata(path.as_path()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Entry::Missing),
        found => refuse_special(path, found.map_err(io)?.file_type())?,
    }
    let file = File::from(open(path.as_path(), OFlags::RDONLY).map_err(io)?);
    let metadata = file.metadata().map_err(io)?;
    refuse_special(path, metadata.file_type())?;
    Ok(if metadata.is_dir() { Entry::Folder(file.into()) } else { Entry::File(file, metadata) })
}

fn refuse_special(path: &ResolvedPath, kind: FileType) -> Result<(), ToolError> {
    let kind = match kind {
        _ if kind.is_file() || kind.is_dir() => return Ok(()),
        _ if kind.is_symlink() => return Err(ToolError::io(path, Errno::LOOP)),
        _ if kind.is_fifo() => "named pipe",
        _ if kind.is_socket() => "socket",
        _ => "device",
    };
    Err(ToolError::NotAFile { path: path.to_string(), kind })
}

/// Reads at most `limit` bytes. The size in `metadata` is only a hint: files grow, and /proc lies.
pub(crate) fn read_up_to(file: &File, metadata: &Metadata, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A whole file, as it was when it was loaded.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub bytes: Vec<u8>,
    pub metadata: Metadata,
    pub fingerprint: Fingerprint,
}

impl Loaded {
    /// `None` when there is no such file.
    pub fn from(path: &ResolvedPath) -> Result<Option<Self>, ToolError> {
        let (file, metadata) = match open_entry(path)? {
            Entry::Missing => return Ok(None),
            Entry::Folder(_) => {
                return Err(ToolError::NotAFile { path: path.to_string(), kind: "folder" });
            }
            Entry::File(file, metadata) => (file, metadata),
        };
        check_size(path, metadata.len())?;
        let bytes = read_up_to(&file, &metadata, (MAX_CHANGE_MB << 20) + 1)
            .map_err(|error| ToolError::io(path, error))?;
        check_size(path, bytes.len() as u64)?;
        Ok(Some(Self { fingerprint: Fingerprint::of_content(&bytes), bytes, metadata }))
    }

    pub fn is(&self, seen: &Fingerprint) -> bool {
        *seen == self.fingerprint || *seen == Fingerprint::of_metadata(&self.metadata)
    }
}

pub(crate) fn check_size(path: &ResolvedPath, bytes: u64) -> Result<(), ToolError> {
    if bytes > MAX_CHANGE_MB << 20 {
        return Err(ToolError::TooLarge { path: path.to_string(), limit_mb: MAX_CHANGE_MB });
    }
    Ok(())
}
