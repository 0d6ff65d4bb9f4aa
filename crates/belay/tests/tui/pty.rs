//! A pseudo-terminal with an emulated screen, used as a person would use it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use belay_testkit::{PATIENCE, World, wait_for};
use rustix::process::{Pid, Signal, ioctl_tiocsctty, kill_process, setsid};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize};

pub const BELAY: &str = env!("CARGO_BIN_EXE_belay");
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const LEFT: &str = "\x1b[D";
/// Shown once an approval takes an answer.
pub const ANSWERABLE: &str = "or a letter, then enter";
const IDLE: &str = "› Ask anything";

struct Emulator {
    terminal: avt::Terminal,
    received: Vec<u8>,
    /// How much of `received` the terminal has had.
    fed: usize,
}

impl Emulator {
    /// Holds back half a frame, as a terminal with synchronized output does.
    fn receive(&mut self, bytes: &[u8]) {
        self.received.extend(bytes);
        let Some(chunk) = self.received[self.fed..].utf8_chunks().next() else { return };
        let text = chunk.valid();
        let open_frame =
            text.rfind("\x1b[?2026h").filter(|at| !text[*at..].contains("\x1b[?2026l"));
        let whole = &text[..open_frame.unwrap_or(text.len())];
        self.terminal.feed(whole);
        self.fed += whole.len();
    }
}

pub struct Pty {
    child: Child,
    master: File,
    emulator: Arc<Mutex<Emulator>>,
}

impl Pty {
    /// Starts belay, 60 columns wide.
    pub fn belay(world: &World, args: &[&str]) -> Self {
        Self::spawn(world.command(BELAY).args(args))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let master = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let path = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let side = || File::options().read(true).write(true).open(&path).unwrap();
        command.env("TERM", "xterm-256color").stdin(side()).stdout(side()).stderr(side());
        let take_terminal = || Ok(setsid().and_then(|_| ioctl_tiocsctty(rustix::stdio::stdin()))?);
        // SAFETY: the closure only makes system calls.
        unsafe { command.pre_exec(take_terminal) };
        set_size(&master, 60, 30);
        let terminal = avt::Terminal::with_scrollback(60, 30, None).unwrap();
        let emulator = Arc::new(Mutex::new(Emulator { terminal, received: Vec::new(), fed: 0 }));
        let (mut reader, shared) = (master.try_clone().unwrap(), emulator.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                shared.lock().unwrap().receive(&bytes[..count]);
            }
        });
        Self { child: command.spawn().unwrap(), master, emulator }
    }

    pub fn press(&self, keys: &str) -> &Self {
        (&self.master).write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types a line into the composer, and sends it.
    #[track_caller]
    pub fn send(&self, line: &str) -> &Self {
        self.type_text(line).press("\r");
        self.until("the composer to empty", |pty| pty.caret_line() != format!("› {line}"))
    }

    #[track_caller]
    pub fn type_text(&self, text: &str) -> &Self {
        self.until("the composer", |pty| pty.caret_line().starts_with('›')).press(text);
        self.until(text, |pty| pty.caret_line().ends_with(text))
    }

    /// Waits for text on the screen or in the scrollback.
    #[track_caller]
    pub fn see(&self, text: &str) -> &Self {
        self.until(text, |pty| pty.text().contains(text))
    }

    /// Waits until `turns` turns have completed, and the composer is free.
    #[track_caller]
    pub fn done(&self, turns: usize) -> &Self {
        self.until("the turn's end", |pty| pty.text().matches("· Done in").count() == turns).idle()
    }

    #[track_caller]
    pub fn idle(&self) -> &Self {
        self.until("an idle composer", |pty| {
            pty.caret_line().starts_with(IDLE) && !pty.text().contains("esc cancels")
        })
    }

    #[track_caller]
    pub fn until(&self, what: &str, condition: impl Fn(&Self) -> bool) -> &Self {
        let start = Instant::now();
        while !condition(self) {
            assert!(start.elapsed() < PATIENCE, "no sign of {what:?} in:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(5));
        }
        self
    }

    pub fn text(&self) -> String {
        self.emulator.lock().unwrap().terminal.screen().text().join("\n").trim_end().to_owned()
    }

    /// The line that has the cursor, if the cursor shows.
    pub fn caret_line(&self) -> String {
        let terminal = &self.emulator.lock().unwrap().terminal;
        let row = terminal.cursor().position().and_then(|(_, row)| terminal.screen().row(row));
        row.map(|row| row.text().trim_end().to_owned()).unwrap_or_default()
    }

    /// Every byte that was written to the terminal.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.emulator.lock().unwrap().received).into_owned()
    }

    /// The text below the banner, without times and the context meter.
    pub fn snapshot(&self) -> String {
        let is_time = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_digit()) && part.ends_with('s') && part.len() <= 5
        };
        let steady = |line: &str| {
            if line.starts_with("· Done in") {
                return "· Done in [time]".to_owned();
            }
            let line = line.replace("1m ago", "just now");
            line.split(" · ")
                .filter(|part| !is_time(part) && !part.ends_with('%'))
                .collect::<Vec<_>>()
                .join(" · ")
        };
        let text = self.text();
        let (_banner, rest) = text.split_once("\n\n").unwrap();
        rest.lines().map(steady).collect::<Vec<_>>().join("\n")
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.emulator.lock().unwrap().terminal.resize(columns.into(), rows.into());
        set_size(&self.master, columns, rows);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Turns line editing back on, as a shell does when a job stops.
    pub fn cook(&self) {
        let mut modes = tcgetattr(&self.master).unwrap();
        modes.local_modes |= LocalModes::ICANON;
        tcsetattr(&self.master, OptionalActions::Now, &modes).unwrap();
    }

    /// Whether the terminal is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let modes = tcgetattr(&self.master).unwrap().local_modes;
        let terminal = &self.emulator.lock().unwrap().terminal;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO)
            && terminal.cursor().visible
            && !terminal.bracketed_paste_mode()
            && terminal.active_screen_kind() == avt::ScreenKind::Primary
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        wait_for("belay to exit", || self.child.try_wait().unwrap()).code()
    }

    #[track_caller]
    pub fn quit(mut self) {
        self.idle().press("\x04");
        assert_eq!(self.exit_code(), Some(0));
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn set_size(master: &File, ws_col: u16, ws_row: u16) {
    tcsetwinsize(master, Winsize { ws_col, ws_row, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}
