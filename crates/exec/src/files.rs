//! File operations that stay safe and bounded in folders that commands can write.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, DirEntry, OpenOptions, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The start of a regular file. A FIFO or a device gives `None` and never blocks.
pub fn read_regular(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub const MAX_TEXT_BYTES: u64 = 4 << 20;

pub fn read_text(path: &Path) -> Option<String> {
    read_regular(path, MAX_TEXT_BYTES).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether anything has this name, a dangling link included.
pub fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether this is a folder, and not a link to one.
pub fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

pub fn entries(dir: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

pub fn create_private_dirs(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Gives the owner back full access to a folder.
pub fn unlock_dir(dir: &Path) {
    if let Ok(metadata) = dir.symlink_metadata()
        && metadata.is_dir()
        && metadata.permissions().mode() & 0o700 != 0o700
    {
        let _ =
            fs::set_permissions(dir, Permissions::from_mode(metadata.permissions().mode() | 0o700));
    }
}

/// Removes a tree, even if some of its folders are read-only, as Go's module cache is.
pub fn remove_tree(root: &Path) {
    if !is_present(root) || fs::remove_dir_all(root).is_ok() {
        return;
    }
    unlock_tree(root);
    let _ = fs::remove_dir_all(root);
}

pub fn unlock_tree(root: &Path) {
    let mut pending = vec![root.to_owned()];
    while let Some(dir) = pending.pop().filter(|dir| is_real_dir(dir)) {
        unlock_dir(&dir);
        pending.extend(entries(&dir).map(|entry| entry.path()).filter(|path| is_real_dir(path)));
    }
}

/// Looks only in absolute `PATH` entries, so that a workspace cannot supply the program.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    std::env::split_paths(&path)
        .filter(|dir| dir.is_absolute())
        .map(|dir| dir.join(name.as_ref()))
        .find(|file| {
            file.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0)
        })
}
