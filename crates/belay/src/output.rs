//! Stdout and stderr. A reader that stalls or leaves never blocks a signal, and never panics us.

use std::io::{self, IsTerminal};
use std::os::fd::BorrowedFd;

use belay_tui::text::{harmless, harmless_line};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::failure::{Failure, Result};

/// Harmless on a terminal, and byte for byte anywhere else.
pub async fn print(text: impl AsRef<[u8]>) -> Result {
    let (stdout, text) = (rustix::stdio::stdout(), text.as_ref());
    let written = if stdout.is_terminal() {
        write(stdout, harmless(&String::from_utf8_lossy(text)).as_bytes()).await
    } else {
        write(stdout, text).await
    };
    match written {
        // As after `| head`.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Failure::cannot("write to stdout")),
    }
}

pub async fn print_line(line: impl Into<String>) -> Result {
    print(line.into() + "\n").await
}

pub async fn print_lines(lines: impl IntoIterator<Item = String>) -> Result {
    print(lines.into_iter().map(|line| line + "\n").collect::<String>()).await
}

pub async fn print_json(value: &impl Serialize) -> Result {
    print_line(serde_json::to_string(value).map_err(Failure::cannot("write JSON"))?).await
}

/// For a person, on stderr. Harmless even in a file, since logs end up on terminals too.
pub async fn tell(text: &str) {
    let _ = write(rustix::stdio::stderr(), harmless(text).as_bytes()).await;
}

pub async fn note(line: impl Into<String>) {
    tell(&(line.into() + "\n")).await;
}

pub async fn warn(warnings: impl IntoIterator<Item: std::fmt::Display>) {
    for warning in warnings {
        note(format!("warning: {warning}")).await;
    }
}

/// Rows as aligned, harmless lines.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    /// A wider cell pushes its own row out, not all of them.
    const MAX_WIDTH: usize = 48;
    let one_line = |row: [String; N]| row.map(|cell| harmless_line(&cell).into_owned());
    let rows: Vec<_> = rows.into_iter().map(one_line).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].width());
        widths.filter(|width| *width <= MAX_WIDTH).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += cell;
            line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.width()) + 2));
        }
        line.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// The descriptor is shared with other processes, so it stays blocking. Once it polls as ready,
/// `PIPE_BUF` bytes fit without a wait.
async fn write(fd: BorrowedFd<'static>, mut bytes: &[u8]) -> io::Result<()> {
    let is_ready = move |patience: Option<Timespec>| {
        poll(&mut [PollFd::new(&fd, PollFlags::OUT)], patience.as_ref()) != Ok(0)
    };
    while !bytes.is_empty() {
        if !is_ready(Some(Timespec::default())) {
            tokio::task::spawn_blocking(move || is_ready(None)).await?;
            continue;
        }
        match rustix::io::write(fd, &bytes[..bytes.len().min(libc::PIPE_BUF)]) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR | Errno::AGAIN) => {}
            Err(cause) => return Err(cause.into()),
        }
    }
    Ok(())
}
