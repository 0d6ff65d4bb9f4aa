//! How an outsider tells a session's owner that the log has grown.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::error::{Doing, Result};

const FIFO: &str = "doorbell";

/// A non-blocking descriptor that is readable after a ring, until it is cleared.
#[derive(Debug)]
pub struct Doorbell(File);

impl Doorbell {
    pub(crate) fn install(dir: &Path) -> Result<Self> {
        let path = dir.join(FIFO);
        remove(dir);
        let name = CString::new(path.as_os_str().as_bytes()).doing("create", &path)?;
        // SAFETY: `name` is a C string that outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error()).doing("create", &path);
        }
        // Holding the writing end too keeps it from reading as closed between rings.
        let fifo =
            File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path);
        fifo.map(Self).doing("open", &path)
    }

    /// Takes all waiting rings and says whether there were any. Clear first, then catch up.
    pub fn clear(&self) -> bool {
        let mut rang = false;
        while matches!((&self.0).read(&mut [0; 256]), Ok(1..)) {
            rang = true;
        }
        rang
    }
}

impl AsFd for Doorbell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for Doorbell {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

pub fn ring(dir: &Path) -> bool {
    // Opening fails when nobody listens. A write fails only if rings are already waiting.
    let fifo = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(dir.join(FIFO));
    fifo.map(|mut fifo| fifo.write(b"!")).is_ok()
}

pub fn remove(dir: &Path) {
    let _ = fs::remove_file(dir.join(FIFO));
}
