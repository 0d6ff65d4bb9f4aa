//! Files beside the target that hold complete, synced content until it takes the target's place.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use crate::Fingerprint;
use crate::disk::GUARDED;

/// A target's folder, and the names that a change to it may use there.
///
/// The names follow from the change alone, so recovery finds them with no record of its own.
pub(super) struct Site<'a> {
    pub folder: OwnedFd,
    pub target: &'a OsStr,
    pub new_copy: String,
    pub old_copy: String,
}

impl<'a> Site<'a> {
    pub fn new(
        path: &'a Path,
        after: &Fingerprint,
        open: fn(&Path) -> io::Result<OwnedFd>,
    ) -> io::Result<Self> {
        let (parent, target) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
        let id = blake3::hash(&[target.as_bytes(), after.as_str().as_bytes()].concat()).to_hex();
        let name = |side| format!(".belay-{}.{side}", &id[..16]);
        Ok(Self { folder: open(parent)?, target, new_copy: name("new"), old_copy: name("old") })
    }

    pub fn open(&self, name: impl AsRef<OsStr>, flags: OFlags) -> io::Result<File> {
        let file = rustix::fs::openat(&self.folder, name.as_ref(), flags | GUARDED, Mode::empty())?;
        let file = File::from(file);
        if file.metadata()?.is_file() { Ok(file) } else { Err(Errno::INVAL.into()) }
    }

    /// Makes `name`, which must not exist, and has `fill` give it its content and attributes.
    ///
    /// Where the file system can, the file has no name until it is complete and synced.
    pub fn create(
        &self,
        name: &OsStr,
        mode: Mode,
        fill: impl Fn(&File) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.create_unnamed(name, mode, &fill)? {
            return Ok(());
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | GUARDED;
        let staged = if name == self.target { self.new_copy.as_ref() } else { name };
        let file = File::from(rustix::fs::openat(&self.folder, staged, flags, mode)?);
        fill(&file)?;
        file.sync_all()?;
        if staged == name {
            return Ok(());
        }
        match rustix::fs::linkat(&self.folder, staged, &self.folder, name, AtFlags::empty()) {
            Err(Errno::EXIST) => Err(Errno::EXIST.into()),
            // This file system has no hard links.
            Err(_) => Ok(rustix::fs::renameat(&self.folder, staged, &self.folder, name)?),
            Ok(()) => Ok(()),
        }
    }

    /// Returns `false` where there is no `O_TMPFILE`, or no /proc to give such a file its name.
    #[cfg(target_os = "linux")]
    fn create_unnamed(
        &self,
        name: &OsStr,
        mode: Mode,
        fill: impl Fn(&File) -> io::Result<()>,
    ) -> io::Result<bool> {
        use std::os::fd::AsRawFd;
        let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::openat(&self.folder, ".", flags, mode).map(File::from) else {
            return Ok(false);
        };
        fill(&file)?;
        file.sync_all()?;
        let source = format!("/proc/self/fd/{}", file.as_raw_fd());
        let follow = AtFlags::SYMLINK_FOLLOW;
        match rustix::fs::linkat(rustix::fs::CWD, source, &self.folder, name, follow) {
            Err(Errno::EXIST) => Err(Errno::EXIST.into()),
            linked => Ok(linked.is_ok()),
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn create_unnamed(
        &self,
        _name: &OsStr,
        _mode: Mode,
        _fill: impl Fn(&File) -> io::Result<()>,
    ) -> io::Result<bool> {
        Ok(false)
    }

    pub fn remove_copies(&self) {
        for name in [&self.old_copy, &self.new_copy] {
            // Usually there is none.
            let _ = rustix::fs::unlinkat(&self.folder, name, AtFlags::empty());
        }
    }

    /// Some network and shared-folder file systems cannot sync a folder; they need not.
    pub fn sync(&self) -> io::Result<()> {
        match rustix::fs::fsync(&self.folder) {
            Err(Errno::INVAL | Errno::NOTSUP) => Ok(()),
            synced => Ok(synced?),
        }
    }
}

/// Replaces an open file's content through its own inode.
pub(super) fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}
