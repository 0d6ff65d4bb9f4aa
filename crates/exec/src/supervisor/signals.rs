//! Turns signals into something to poll. Handlers, unlike a mask, do not pass to commands.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

static WAKE_FD: AtomicI32 = AtomicI32::new(-1);
static TERMINATED: AtomicBool = AtomicBool::new(false);

/// Readable after a child changes state or this process is told to end.
pub struct Signals {
    reader: PipeReader,
    _writer: PipeWriter,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        WAKE_FD.store(writer.as_raw_fd(), SeqCst);
        for signal in [libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
            // SAFETY: the handler only uses atomics and `write`.
            unsafe { libc::signal(signal, wake as *const () as libc::sighandler_t) };
        }
        Ok(Self { reader, _writer: writer })
    }

    /// Clears the wake-up, and says whether this process was told to end.
    pub fn take_termination(&self) -> bool {
        let _ = (&self.reader).read(&mut [0; 256]);
        TERMINATED.swap(false, SeqCst)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        WAKE_FD.store(-1, SeqCst);
    }
}

extern "C" fn wake(signal: libc::c_int) {
    if signal != libc::SIGCHLD {
        TERMINATED.store(true, SeqCst);
    }
    let fd = WAKE_FD.load(SeqCst);
    if fd >= 0 {
        // SAFETY: the descriptor is open until `Signals` is dropped, which clears `WAKE_FD` first.
        let _ = rustix::io::write(unsafe { BorrowedFd::borrow_raw(fd) }, &[0]);
    }
}

/// Commands must not inherit what belay's parent ignored or blocked, as `nohup` and `&` do.
pub fn reset_all() {
    // SAFETY: the set is initialised before use, and default actions need no handler.
    unsafe {
        for signal in (1..32).filter(|&signal| signal != libc::SIGPIPE) {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
    }
}
