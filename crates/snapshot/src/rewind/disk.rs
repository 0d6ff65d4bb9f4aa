//! A place in the workspace, reached without following any link.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path};

use rustix::fs::{self as at, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::Reason;
use crate::path::os;
use crate::tree::{Hash, State};

/// Always the same, so that applying a plan again clears up after a crash.
const DRAFT: &str = ".belay-rewind";
const MAX_MERGED_BYTES: u64 = 64 << 20;

pub struct Spot {
    folder: File,
    name: OsString,
}

impl Spot {
    /// `None` if a folder on the way is missing, or is a file or a link.
    pub fn find(workspace: &Path, path: &Path, make_folders: bool) -> io::Result<Option<Self>> {
        let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
        let mut names = path.iter();
        let name = names.next_back().filter(|_| path.components().all(is_plain));
        let name = name.ok_or(ErrorKind::InvalidFilename)?.to_owned();
        let mut folder = File::open(workspace)?;
        for next in names {
            if make_folders && at::mkdirat(&folder, next, Mode::from_raw_mode(0o777)).is_ok() {
                folder.sync_all()?;
            }
            folder = match open(&folder, next, OFlags::DIRECTORY) {
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
                opened => opened?,
            };
        }
        Ok(Some(Self { folder, name }))
    }

    pub fn state(&self) -> io::Result<State> {
        let stat = match at::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return Ok(State::Absent),
            stat => stat?,
        };
        let mode = stat.st_mode as Bits & 0o7777;
        Ok(match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => State::Folder { mode },
            FileType::Symlink => {
                let target = at::readlinkat(&self.folder, &self.name, Vec::new())?;
                State::Link { target: Hash::of(target.as_bytes()) }
            }
            FileType::RegularFile => {
                let hash = blake3::Hasher::new().update_reader(self.open()?)?.finalize();
                State::File { mode, content: hash.into() }
            }
            _ => State::Unstored(Reason::Special),
        })
    }

    /// The file's bytes, or the first of them if it is too big to merge.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.take(MAX_MERGED_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn remove(&self, is_folder: bool) -> io::Result<()> {
        let flags = if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        self.change(|| Ok(at::unlinkat(&self.folder, &self.name, flags)?))
    }

    /// It stays private until `set_mode`.
    pub fn make_folder(&self) -> io::Result<()> {
        self.change(|| Ok(at::mkdirat(&self.folder, &self.name, Mode::RWXU)?))
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        let file = self.open()?;
        file.set_permissions(Permissions::from_mode(mode))?;
        file.sync_all()
    }

    /// Puts a file, or with no `mode` a link, here in one step, if `expected` is still here when
    /// it is ready. Returns whether it was.
    pub fn replace(&self, expected: State, mode: Option<u32>, bytes: &[u8]) -> io::Result<bool> {
        self.change(|| {
            let _ = at::unlinkat(&self.folder, DRAFT, AtFlags::empty());
            let swap = || {
                match mode {
                    Some(mode) => self.write_draft(mode, bytes)?,
                    None => at::symlinkat(os(bytes), &self.folder, DRAFT)?,
                }
                let unchanged = self.state()? == expected;
                if unchanged {
                    at::renameat(&self.folder, DRAFT, &self.folder, &self.name)?;
                }
                Ok(unchanged)
            };
            let swapped = swap();
            let _ = at::unlinkat(&self.folder, DRAFT, AtFlags::empty());
            swapped
        })
    }

    fn write_draft(&self, mode: u32, bytes: &[u8]) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut draft =
            File::from(at::openat(&self.folder, DRAFT, flags, Mode::RUSR | Mode::WUSR)?);
        draft.write_all(bytes)?;
        if let Ok(old) = at::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW) {
            // Only root can give a file away; anyone else gets what an editor's save would give.
            let _ = std::os::unix::fs::fchown(&draft, Some(old.st_uid), Some(old.st_gid));
        }
        draft.set_permissions(Permissions::from_mode(mode))?;
        draft.sync_all()
    }

    /// Changes the folder's entries durably, even if its owner made it read-only.
    fn change<T>(&self, change: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let mode = self.folder.metadata()?.mode();
        let unlocked = mode & 0o200 == 0
            && self.folder.set_permissions(Permissions::from_mode(mode | 0o200)).is_ok();
        let changed = change();
        if unlocked {
            self.folder.set_permissions(Permissions::from_mode(mode))?;
        }
        self.folder.sync_all()?;
        changed
    }

    fn open(&self) -> io::Result<File> {
        Ok(open(&self.folder, &self.name, OFlags::NONBLOCK)?)
    }
}

/// Wider than the system's type for modes on macOS.
type Bits = u32;

fn open(folder: &File, name: &OsStr, flags: OFlags) -> Result<File, Errno> {
    at::openat(folder, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
        .map(File::from)
}
