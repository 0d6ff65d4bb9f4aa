//! The two locks: one for a session's life, one for the length of an append.

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::{Doing, Error, Result};
use crate::files;

const OWNER_FILE: &str = "lock";
const APPEND_WAIT: Duration = Duration::from_secs(30);

/// Ownership of a session.
///
/// An open-file-description lock: unlike `flock` it can be tested without being taken, and unlike
/// a process lock it keeps out rivals in the same process. The locked range is as long as the
/// owner's pid, so a rival learns the pid from the kernel and never reads a stale one.
#[derive(Debug)]
pub struct Ownership(File);

impl Ownership {
    pub fn take(dir: &Path, id: &str) -> Result<Self> {
        let path = dir.join(OWNER_FILE);
        let file = files::if_present(files::private().create(true).open(&path))
            .doing("open", &path)?
            .ok_or_else(|| Error::NotFound(id.to_owned()))?;
        loop {
            match range_lock(&file, libc::F_OFD_SETLK, libc::F_WRLCK as _, std::process::id()) {
                Ok(_) => return Ok(Self(file)),
                Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                    // No holder means that it left just now.
                    if let Some(pid) = holder(&file).doing("lock", &path)? {
                        return Err(Error::Owned { id: id.to_owned(), pid });
                    }
                }
                Err(error) => return Err(error).doing("lock", &path),
            }
        }
    }

    pub fn is_taken(dir: &Path) -> bool {
        File::open(dir.join(OWNER_FILE)).is_ok_and(|file| matches!(holder(&file), Ok(Some(_))))
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the description.
        let _ = range_lock(&self.0, libc::F_OFD_SETLK, libc::F_UNLCK as _, 0);
    }
}

fn holder(file: &File) -> io::Result<Option<u32>> {
    let found = range_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK as _, 1)?;
    Ok((found.l_type != libc::F_UNLCK as libc::c_short).then_some(found.l_len as u32))
}

fn range_lock(
    file: &File,
    command: libc::c_int,
    kind: libc::c_short,
    len: u32,
) -> io::Result<libc::flock> {
    let mut range = libc::flock {
        l_type: kind,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: len.into(),
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and the lock commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(range),
    }
}

/// Keeps the end of a log still. Writers hold it from their check until their sync is done.
pub struct TailLock<'a>(&'a File);

impl<'a> TailLock<'a> {
    pub fn write(file: &'a File) -> io::Result<Self> {
        Self::wait(file, File::try_lock)
    }

    pub fn read(file: &'a File) -> io::Result<Self> {
        Self::wait(file, File::try_lock_shared)
    }

    fn wait(file: &'a File, attempt: fn(&File) -> Result<(), TryLockError>) -> io::Result<Self> {
        let started = Instant::now();
        loop {
            match attempt(file) {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if started.elapsed() > APPEND_WAIT => {
                    let why = "another process has held it for 30 s; end that one if it is stopped";
                    return Err(io::Error::new(io::ErrorKind::TimedOut, why));
                }
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(Duration::from_micros(20) + started.elapsed() / 256);
                }
            }
        }
    }
}

impl Drop for TailLock<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
