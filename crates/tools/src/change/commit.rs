//! Puts a change on disk, so that a crash leaves the old file or the new one.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{Access, AtFlags, Mode, OFlags, XattrFlags};

use super::Change;
use super::staging::{Site, overwrite};
use crate::disk::{self, Loaded};
use crate::{Fingerprint, ToolError};

const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);
/// The most that Linux allows for a file's attribute names, and for one value.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

impl Change {
    /// Writes and syncs the file, unless it has changed since the plan.
    ///
    /// Its mode, owner, extended attributes and links are kept. Missing folders are made.
    pub fn commit(&self) -> Result<(), ToolError> {
        let stale = || ToolError::Stale { path: self.path.to_string() };
        let current = Loaded::from(&self.path)?;
        if current.as_ref().map(|file| &file.fingerprint) != self.before.as_ref() {
            return Err(stale());
        }
        if self.before.as_ref() == Some(&self.after) {
            return Ok(());
        }
        self.write(current.as_ref()).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => stale(),
            _ => ToolError::io(&self.path, error),
        })
    }

    /// Fails with `AlreadyExists` when someone else's write got there first.
    fn write(&self, current: Option<&Loaded>) -> io::Result<()> {
        let site = Site::new(self.path.as_path(), &self.after, disk::make_folder)?;
        site.remove_copies();
        let written = match current {
            None => site.create(site.target, Mode::from_raw_mode(0o666), fill(&self.new)),
            Some(current) => self.replace(&site, current),
        };
        site.remove_copies();
        written.and_then(|()| site.sync())
    }

    fn replace(&self, site: &Site, current: &Loaded) -> io::Result<()> {
        // A rename needs no right to write the file, and would get around a read-only one.
        rustix::fs::accessat(&site.folder, site.target, Access::WRITE_OK, AtFlags::empty())?;
        if current.metadata.nlink() == 1 {
            match self.replace_by_rename(site, &current.metadata) {
                // The owner cannot be kept, or the file is a mount point.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::PermissionDenied
                            | ErrorKind::ResourceBusy
                            | ErrorKind::InvalidInput
                    ) =>
                {
                    site.remove_copies();
                }
                done => return done,
            }
        }
        self.replace_in_place(site, current)
    }

    fn replace_by_rename(&self, site: &Site, current: &Metadata) -> io::Result<()> {
        let original = site.open(site.target, OFlags::RDONLY)?;
        site.create(site.new_copy.as_ref(), PRIVATE, |file| {
            fill(&self.new)(file)?;
            let made = file.metadata()?;
            if (made.uid(), made.gid()) != (current.uid(), current.gid()) {
                fchown(file, Some(current.uid()), Some(current.gid()))?;
            }
            copy_attributes(&original, file);
            file.set_permissions(current.permissions())
        })?;
        self.check_untouched(current)?;
        Ok(rustix::fs::renameat(&site.folder, &site.new_copy, &site.folder, site.target)?)
    }

    /// Keeps the inode. This is not atomic, so both versions lie beside it for `settle` meanwhile.
    fn replace_in_place(&self, site: &Site, current: &Loaded) -> io::Result<()> {
        let file = site.open(site.target, OFlags::WRONLY)?;
        site.create(site.new_copy.as_ref(), PRIVATE, fill(&self.new))?;
        site.create(site.old_copy.as_ref(), PRIVATE, fill(&current.bytes))?;
        site.sync()?;
        self.check_untouched(&current.metadata)?;
        let Err(error) = overwrite(&file, &self.new) else { return Ok(()) };
        // On a full disk, this frees the room to put the old content back.
        let _ = rustix::fs::unlinkat(&site.folder, &site.new_copy, AtFlags::empty());
        if overwrite(&file, &current.bytes).is_ok() {
            return Err(error);
        }
        let kept = format!("{}-kept", site.old_copy);
        rustix::fs::renameat(&site.folder, &site.old_copy, &site.folder, &kept)?;
        Err(io::Error::other(format!("{error}. It is half written; its old content is in {kept}")))
    }

    /// Syncing takes long enough for an editor to save in between.
    fn check_untouched(&self, loaded: &Metadata) -> io::Result<()> {
        let now = fs::symlink_metadata(self.path.as_path())?;
        if Fingerprint::of_metadata(&now) == Fingerprint::of_metadata(loaded) {
            Ok(())
        } else {
            Err(ErrorKind::AlreadyExists.into())
        }
    }
}

fn fill(bytes: &[u8]) -> impl Fn(&File) -> io::Result<()> {
    move |mut file| file.write_all(bytes)
}

/// Copies access lists, labels and the like. Those that only the system may set are skipped.
fn copy_attributes(from: &File, to: &File) {
    let mut names = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = rustix::fs::flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        if let Ok(length) = rustix::fs::fgetxattr(from, name, &mut value[..]) {
            let _ = rustix::fs::fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}
