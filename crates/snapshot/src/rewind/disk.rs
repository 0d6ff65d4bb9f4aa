//! A place in the workspace, reached without following any link.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path};
use std::thread::ScopedJoinHandle;

use rustix::fs::{self as at, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::Reason;
use crate::path::os;
use crate::tree::{Hash, State};

/// A disk commits syncs that wait at the same time as one.
const SYNCING_THREADS: usize = 16;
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
            if make_folders {
                let _ = at::mkdirat(&folder, next, Mode::from_raw_mode(0o777));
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
        self.open()?.set_permissions(Permissions::from_mode(mode))
    }

    /// Changes the folder's entries, even if its owner made it read-only.
    fn change<T>(&self, change: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let mode = self.folder.metadata()?.mode();
        let unlocked = mode & 0o200 == 0
            && self.folder.set_permissions(Permissions::from_mode(mode | 0o200)).is_ok();
        let changed = change();
        if unlocked {
            self.folder.set_permissions(Permissions::from_mode(mode))?;
        }
        changed
    }

    fn open(&self) -> io::Result<File> {
        Ok(open(&self.folder, &self.name, OFlags::NONBLOCK)?)
    }
}

/// What will take a spot's place in one step. Dropping it leaves nothing behind.
pub struct Draft {
    pub spot: Spot,
    /// Once written, unless it is a link.
    pub file: Option<File>,
    name: String,
}

impl Draft {
    /// A plan always gives a path the same `number`, so applying it again clears up after a crash.
    pub fn new(spot: Spot, number: usize) -> Self {
        Self { spot, file: None, name: format!(".belay-rewind-{number}") }
    }

    /// A file, or with no `mode` a link.
    pub fn write(&mut self, mode: Option<u32>, bytes: &[u8]) -> io::Result<()> {
        self.discard();
        let Spot { folder, name } = &self.spot;
        let Some(mode) = mode else {
            return self.spot.change(|| Ok(at::symlinkat(os(bytes), folder, &self.name)?));
        };
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let create = || Ok(at::openat(folder, &self.name, flags, Mode::RUSR | Mode::WUSR)?);
        let file = self.file.insert(self.spot.change(create)?.into());
        file.write_all(bytes)?;
        if let Ok(old) = at::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            // Only root can give a file away; anyone else gets what an editor's save would give.
            let _ = std::os::unix::fs::fchown(&*file, Some(old.st_uid), Some(old.st_gid));
        }
        file.set_permissions(Permissions::from_mode(mode))
    }

    /// Takes the place of `expected`, and returns whether that was still there.
    pub fn replace(self, expected: State) -> io::Result<bool> {
        let Spot { folder, name } = &self.spot;
        let unchanged = self.spot.state()? == expected;
        if unchanged {
            self.spot.change(|| Ok(at::renameat(folder, &self.name, folder, name)?))?;
        }
        Ok(unchanged)
    }

    fn discard(&self) {
        let remove = || Ok(at::unlinkat(&self.spot.folder, &self.name, AtFlags::empty())?);
        let _ = self.spot.change(remove);
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.discard();
    }
}

pub fn open_folder(path: &Path) -> Option<File> {
    at::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok().map(File::from)
}

/// Syncs the file of each item that has one.
pub fn sync_together<T: Sync>(items: &[T], file: fn(&T) -> Option<&File>) -> Vec<io::Result<()>> {
    let sync = |share: &[T]| -> Vec<_> {
        share.iter().map(|item| file(item).map_or(Ok(()), File::sync_all)).collect()
    };
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(SYNCING_THREADS).max(1));
        let spawn =
            |share| (share, std::thread::Builder::new().spawn_scoped(scope, move || sync(share)));
        let started: Vec<_> = shares.map(spawn).collect();
        let finish = |(share, thread): (_, io::Result<ScopedJoinHandle<_>>)| {
            thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| sync(share))
        };
        started.into_iter().flat_map(finish).collect()
    })
}

/// Wider than the system's type for modes on macOS.
type Bits = u32;

fn open(folder: &File, name: &OsStr, flags: OFlags) -> Result<File, Errno> {
    at::openat(folder, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
        .map(File::from)
}
