//! Stdin and stdout for an event loop.
//!
//! Other processes may share these descriptors, and would see `O_NONBLOCK` if it were set, even
//! after a `kill -9`. So they stay blocking, and are only touched when `poll` says that it is safe.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::pipe::PIPE_BUF;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWriteExt, Interest, ReadBuf};

pub(super) struct Input(AsyncFd<File>);

pub(super) fn input() -> io::Result<Input> {
    let mut stdin = duplicate(io::stdin())?;
    if !is_pipe_or_socket(&stdin)? {
        // Not the runtime's blocking pool: the runtime would wait for this read when it ends.
        let (reader, mut writer) = io::pipe()?;
        let mut source = std::mem::replace(&mut stdin, OwnedFd::from(reader).into());
        std::thread::Builder::new().spawn(move || io::copy(&mut source, &mut writer))?;
    }
    Ok(Input(watch(stdin, Interest::READABLE)?))
}

impl AsyncRead for Input {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            let read = ready!(self.0.poll_read_ready(context))?.try_io(|stream| {
                ready_for(stream.get_ref(), PollFlags::IN)?.read(buffer.initialize_unfilled())
            });
            if let Ok(count) = read {
                return Poll::Ready(count.map(|count| buffer.advance(count)));
            }
        }
    }
}

pub(super) enum Output {
    PipeOrSocket(AsyncFd<File>),
    FileOrTerminal(tokio::fs::File),
}

impl Output {
    /// From here on, whatever else is written to stdout, by a library or a child, goes to stderr.
    pub fn take() -> io::Result<Self> {
        let stdout = duplicate(io::stdout())?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(if is_pipe_or_socket(&stdout)? {
            Self::PipeOrSocket(watch(stdout, Interest::WRITABLE)?)
        } else {
            Self::FileOrTerminal(stdout.into())
        })
    }

    pub async fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::FileOrTerminal(file) => {
                file.write_all(bytes).await?;
                file.flush().await
            }
            Self::PipeOrSocket(stream) => {
                while !bytes.is_empty() {
                    // A pipe that is ready has room for this much.
                    let piece = &bytes[..bytes.len().min(PIPE_BUF)];
                    let write = |file: &File| ready_for(file, PollFlags::OUT)?.write(piece);
                    bytes = &bytes[stream.async_io(Interest::WRITABLE, write).await?..];
                }
                Ok(())
            }
        }
    }

    /// Resolves when nobody is left to read.
    pub fn hung_up(&self) -> io::Result<impl Future<Output = io::Result<()>> + use<>> {
        let stream = match self {
            Self::PipeOrSocket(stream) => Some(stream.get_ref().try_clone()?),
            Self::FileOrTerminal(_) => None,
        };
        Ok(async move {
            let Some(stream) = stream else { return std::future::pending().await };
            let stream = watch(stream, Interest::WRITABLE)?;
            loop {
                let mut change = stream.writable().await?;
                if change.ready().is_write_closed() {
                    return Ok(());
                }
                change.clear_ready();
            }
        })
    }
}

fn watch(file: File, interest: Interest) -> io::Result<AsyncFd<File>> {
    // SAFETY: a `File` owns its descriptor, and nothing here swaps it for another.
    Ok(unsafe { AsyncFd::register_with_interest(file, interest) }?)
}

fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

fn is_pipe_or_socket(file: &File) -> io::Result<bool> {
    let kind = file.metadata()?.file_type();
    Ok(kind.is_fifo() || kind.is_socket())
}

/// Fails with `WouldBlock` where the next read or write would block.
fn ready_for(file: &File, operation: PollFlags) -> io::Result<&File> {
    let poll =
        || rustix::event::poll(&mut [PollFd::new(file, operation)], Some(&Timespec::default()));
    match rustix::io::retry_on_intr(poll)? {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(file),
    }
}
