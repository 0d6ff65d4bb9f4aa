//! Stdin: questions on a terminal, and text from a pipe.

use std::io::{self, IsTerminal, Read};

use rustix::stdio::stdin;
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::failure::{Failure, Result};
use crate::output::tell;
use crate::signals::Signals;

const MAX_PIPED_MIB: u64 = 4;
/// More than a terminal's line discipline holds.
const LINE_BYTES: usize = 8192;

/// Whether a person can see a question and answer it.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// One line, or None at the end of input. What was typed before the question does not answer it.
pub async fn ask(question: &str) -> Option<String> {
    let _ = termios::tcflush(stdin(), QueueSelector::IFlush);
    tell(question).await;
    let line = read_line().await;
    if line.is_none() {
        tell("\n").await;
    }
    line
}

pub async fn confirm(question: &str) -> bool {
    let answer = ask(&format!("{question} [y/N] ")).await.unwrap_or_default();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// As [`ask`], without echo. The terminal is restored after a signal too.
pub async fn ask_secret(question: &str) -> Result<String> {
    let mut signals = Signals::catch()?;
    let shown = termios::tcgetattr(stdin()).map_err(Failure::cannot("read the terminal"))?;
    let mut hidden = shown.clone();
    hidden.local_modes.remove(LocalModes::ECHO);
    hidden.local_modes.insert(LocalModes::ECHONL);
    termios::tcsetattr(stdin(), OptionalActions::Now, &hidden)
        .map_err(Failure::cannot("hide what is typed"))?;
    let secret = tokio::select! {
        line = ask(question) => line,
        () = signals.next() => None,
    };
    let _ = termios::tcsetattr(stdin(), OptionalActions::Flush, &shown);
    secret.ok_or_else(Failure::cancelled)
}

/// All of stdin. `what` names it in errors.
pub fn read_all(what: &str) -> Result<String> {
    let (mut bytes, limit) = (Vec::new(), MAX_PIPED_MIB << 20);
    let read = io::stdin().take(limit + 1).read_to_end(&mut bytes);
    if read.map_err(Failure::cannot(format!("read {what} from stdin")))? as u64 > limit {
        return Err(Failure::usage(format!(
            "{what} on stdin is over the limit of {MAX_PIPED_MIB} MiB; send less"
        )));
    }
    let text = String::from_utf8(bytes).map_err(|_| {
        Failure::usage(format!("{what} on stdin is not UTF-8 text; save it as UTF-8"))
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Whether a pipe or a file on stdin holds bytes that nothing has read.
pub fn has_unread() -> bool {
    !io::stdin().is_terminal() && rustix::io::ioctl_fionread(stdin()).is_ok_and(|bytes| bytes > 0)
}

/// Safe to drop: no thread is left waiting for the next line.
async fn read_line() -> Option<String> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        // SAFETY: nothing closes or replaces stdin.
        let terminal =
            unsafe { AsyncFd::register_with_interest(stdin(), Interest::READABLE) }.ok()?;
        let _ready = terminal.readable().await.ok()?;
        let mut piece = [0; LINE_BYTES];
        let length = rustix::io::read(stdin(), &mut piece).ok().filter(|length| *length > 0)?;
        line.extend(&piece[..length]);
    }
    Some(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned())
}
