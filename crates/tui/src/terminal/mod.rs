//! The real terminal: its modes, its input, and handing it back.

mod input;
mod panics;
mod screen;

use std::io::{self, IsTerminal, Stdin, Write};
use std::os::fd::AsFd;

pub use input::{Decoder, Input, Key};
pub use panics::Panics;
use rustix::process::{Signal, kill_current_process_group};
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
pub use screen::{Frame, Screen, Size};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::Error;

/// Marked pastes, focus reports, keys such as Shift-Enter, and a saved title.
const ENTER: &str = "\x1b[?2004h\x1b[?1004h\x1b[>1u\x1b[22;0t";
const LEAVE: &str = "\x1b[23;0t\x1b[<u\x1b[?1004l\x1b[?2004l";
const READ_BYTES: usize = 4096;

/// Dropping it restores the terminal, so a panic does too.
pub struct Terminal {
    stdin: AsyncFd<Stdin>,
    cooked: Termios,
    decoder: Decoder,
    screen: Screen,
    title: String,
}

impl Terminal {
    pub fn open(colour: bool) -> Result<Self, Error> {
        let dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        if dumb || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Error::NotATerminal);
        }
        // SAFETY: standard input stays open, and is never replaced, while the process lives.
        let stdin = unsafe { AsyncFd::register_with_interest(io::stdin(), Interest::READABLE) };
        let mut terminal = Self {
            stdin: stdin.map_err(io::Error::from)?,
            cooked: tcgetattr(io::stdin()).map_err(io::Error::from)?,
            decoder: Decoder::default(),
            screen: Screen::new(colour),
            title: String::new(),
        };
        terminal.enter()?;
        Ok(terminal)
    }

    fn enter(&mut self) -> io::Result<()> {
        let mut raw = self.cooked.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        self.title.clear();
        write(ENTER)
    }

    fn leave(&mut self) -> io::Result<()> {
        let written = write(&(self.screen.vacate(size()) + LEAVE));
        tcsetattr(io::stdin(), OptionalActions::Now, &self.cooked)?;
        written
    }

    /// None once the terminal has gone. Safe to cancel.
    pub async fn read(&mut self) -> Option<Vec<Input>> {
        // Stdin stays blocking, since the shell shares that flag.
        let waiting = || rustix::io::ioctl_fionread(io::stdin()).ok();
        loop {
            let mut ready = self.stdin.readable().await.ok()?;
            if waiting()? > 0 {
                let mut bytes = [0; READ_BYTES];
                let count = rustix::io::read(io::stdin(), &mut bytes).ok()?;
                return Some(self.decoder.decode(&bytes[..count], waiting()? > 0));
            }
            if ready.ready().is_read_closed() {
                return None;
            }
            ready.clear_ready();
        }
    }

    pub fn draw(&mut self, frame: impl FnOnce(Size) -> Frame) -> io::Result<()> {
        let size = size();
        write(&self.screen.draw(frame(size), size))
    }

    pub fn set_title(&mut self, title: String) -> io::Result<()> {
        if title != self.title {
            write(&format!("\x1b]2;{}\x1b\\", crate::text::harmless_line(&title)))?;
            self.title = title;
        }
        Ok(())
    }

    /// A desktop notification where the terminal has them, and the bell.
    pub fn alert(&mut self, message: &'static str) -> io::Result<()> {
        write(&format!("\x1b]9;{message}\x1b\\\x07"))
    }

    /// Scrolls what is shown into the scrollback.
    pub fn clear(&mut self) -> io::Result<()> {
        let size = size();
        write(&(self.screen.vacate(size) + &"\n".repeat(size.height - 1) + "\x1b[H"))
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        self.leave()?;
        kill_current_process_group(Signal::TSTP)?;
        self.enter()
    }

    /// After a stop that came from outside, a shell may have taken the terminal.
    pub fn reclaim(&mut self) -> io::Result<()> {
        if tcgetattr(io::stdin())?.local_modes.contains(LocalModes::ICANON) {
            self.screen.forget();
            write(LEAVE)?;
            self.enter()?;
        }
        Ok(())
    }

    /// Gives the terminal to another program while `work` runs.
    pub async fn lend<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        self.leave()?;
        let result = work.await;
        self.enter()?;
        Ok(result)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // It fails only when the terminal has gone.
        let _ = self.leave();
    }
}

fn size() -> Size {
    match tcgetwinsize(io::stdout()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
            Size { width: size.ws_col.into(), height: size.ws_row.into() }
        }
        _ => Size { width: 80, height: 24 },
    }
}

/// One write where it can be: `Stdout` would split a frame at its last newline.
fn write(text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?).write_all(text.as_bytes())
}
