//! belay on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Mutex};

use belay_testkit::{World, wait_for, wait_until};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{LocalModes, tcgetattr};

use crate::BELAY;

pub struct Terminal {
    child: Child,
    keyboard: File,
    /// Kept open, so that the terminal's modes can be read after belay has gone.
    device: File,
    output: Arc<Mutex<Vec<u8>>>,
    seen: usize,
}

impl Terminal {
    pub fn start<const N: usize>(world: &World, args: [&str; N]) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let (name, flags) =
            (pty::ptsname(&master, []).unwrap(), OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC);
        let device = File::from(rustix::fs::open(&name, flags, Mode::empty()).unwrap());
        let end = || device.try_clone().unwrap();
        let mut command = world.command(BELAY);
        command.args(args).stdin(end()).stdout(end()).stderr(end());
        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: two system calls, which allocate nothing.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();

        let (keyboard, output) = (File::from(master), Arc::<Mutex<Vec<u8>>>::default());
        let (mut screen, sink) = (keyboard.try_clone().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut piece) {
                sink.lock().unwrap().extend(&piece[..length]);
            }
        });
        Self { child, keyboard, device, output, seen: 0 }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned()
    }

    /// Waits for `text` to appear after what was last expected.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        self.seen += wait_for(text, || self.text()[self.seen..].find(text)) + text.len();
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        wait_until("belay to exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    pub fn echoes(&self) -> bool {
        tcgetattr(&self.device).unwrap().local_modes.contains(LocalModes::ECHO)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the terminal showed:\n{}", self.text());
        }
    }
}
