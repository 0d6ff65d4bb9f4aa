//! Messages between belay and the supervisor's processes, which are always the same binary.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe;

use crate::git::Guard;
use crate::{ExecError, Status};

pub type Env = BTreeMap<OsString, OsString>;

/// To the supervisor or to a sandbox's init.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Fork a keeper for the attached channel.
    Keeper,
    /// Fork an init, in new namespaces, for the attached channel.
    #[cfg(target_os = "linux")]
    Init,
    RemoveAtExit(PathBuf),
}

/// A keeper's first message.
#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Attached: stdin, stdout, stderr, and any more that should stay open as long as the keeper.
    Run(Box<Run>),
    /// Make a TCP socket in the keeper's network, or in the one given, and send it back.
    Socket {
        ipv6: bool,
        network: Option<ForeignNetwork>,
    },
    ListeningPorts {
        network: Option<ForeignNetwork>,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Run {
    pub argv: Vec<OsString>,
    pub env: Env,
    pub cwd: PathBuf,
    #[cfg(target_os = "linux")]
    pub jail: Option<crate::linux::Jail>,
    pub guard: Option<Guard>,
    pub remote: Option<Remote>,
}

/// The program is only a container engine's client; the real tree is elsewhere.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    /// Gets the exit code if the shell exits before its descendants.
    pub status_file: Option<PathBuf>,
    /// Ends the real tree.
    pub kill: Vec<OsString>,
}

/// A container's network: a process in it, and what its `ns/net` link must read.
#[derive(Clone, Serialize, Deserialize)]
pub struct ForeignNetwork {
    pub pid: u32,
    pub link: String,
}

/// To a keeper: outlive the channel. Attached: the output pipes, to be drained from then on.
#[derive(Serialize, Deserialize)]
pub struct Detach;

/// From the keeper of a [`Run`].
#[derive(Serialize, Deserialize)]
pub enum Report {
    Started(Result<(), ExecError>),
    /// The shell has exited and its descendants have not.
    Lingering {
        status: Status,
        set_aside: Vec<PathBuf>,
    },
    Ended {
        status: Status,
        killed: bool,
        set_aside: Vec<PathBuf>,
    },
}

const MAX_FDS: usize = 4;

/// One end of a socket pair that carries length-prefixed messages and file descriptors.
pub struct Channel(UnixStream);

impl Channel {
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        let (near, far) = UnixStream::pair()?;
        Ok((Self(near), far.into()))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    pub fn send(&self, message: &impl Serialize, fds: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
        let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
        frame[..4].copy_from_slice(&length.to_ne_bytes());
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !fds.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(fds));
        }
        let sent = retry_on_intr(|| {
            sendmsg(&self.0, &[IoSlice::new(&frame)], &mut control, SendFlags::empty())
        })?;
        (&self.0).write_all(&frame[sent..])
    }

    /// Fails once the other end is closed.
    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        #[cfg(target_os = "linux")]
        let flags = RecvFlags::CMSG_CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = RecvFlags::empty();
        let mut header = [0; 4];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            recvmsg(&self.0, &mut [IoSliceMut::new(&mut header)], &mut control, flags)
        })?;
        let mut fds = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                fds.extend(rights);
            }
        }
        #[cfg(not(target_os = "linux"))]
        for fd in &fds {
            rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::CLOEXEC)?;
        }
        (&self.0).read_exact(&mut header[received.bytes..])?;
        let mut body = vec![0; u32::from_ne_bytes(header) as usize];
        (&self.0).read_exact(&mut body)?;
        Ok((postcard::from_bytes(&body).map_err(io::Error::other)?, fds))
    }

    /// Waits a bounded time for a short reply that may be an error. It is safe to drop.
    pub async fn reply<T: DeserializeOwned>(&self) -> Result<(T, Vec<OwnedFd>), ExecError> {
        let receive = async {
            // Only for its readiness: the socket itself stays blocking.
            let watched = pipe::Receiver::from_owned_fd_unchecked(self.try_clone()?.0.into())?;
            tokio::time::timeout(Duration::from_secs(30), watched.readable()).await??;
            self.receive::<Result<T, String>>()
        };
        let (reply, fds) = receive.await.map_err(|error| {
            ExecError::sandbox(format!("the supervisor did not answer ({error})"))
        })?;
        Ok((reply.map_err(ExecError::sandbox)?, fds))
    }

    /// The other end sees the channel close, and can still send.
    pub fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }

    pub fn is_closed(&self) -> bool {
        let mut fds = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut fds, Some(&Timespec::default())).is_ok()
            && fds[0].revents().contains(PollFlags::HUP)
    }
}

impl From<OwnedFd> for Channel {
    fn from(fd: OwnedFd) -> Self {
        Self(fd.into())
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Waits until one of `fds` has data or is closed, and says which.
pub fn readable<const N: usize>(
    fds: &[Option<BorrowedFd<'_>>; N],
    timeout: Option<Duration>,
) -> [bool; N] {
    let mut polled: Vec<_> =
        fds.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    let _ = retry_on_intr(|| poll(&mut polled, timeout.as_ref()));
    let mut results = polled.iter().map(|fd| !fd.revents().is_empty());
    fds.map(|fd| fd.is_some() && results.next() == Some(true))
}
