use std::fs::File;
use std::io::Read;
use std::process::Command;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};

use crate::terminal::{Panics, Terminal};

const AS_CHILD: &str = "BELAY_TUI_PANIC_CHILD";

/// Runs itself again, as a child on a pseudo-terminal.
#[tokio::test]
async fn a_panic_restores_the_terminal_and_then_says_why() {
    if std::env::var_os(AS_CHILD).is_some() {
        let _panics = Panics::catch();
        let _terminal = Terminal::open(true).unwrap();
        panic!("on purpose");
    }
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let path = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
    let side = || File::options().read(true).write(true).open(&path).unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["a_panic_restores_the_terminal", "--nocapture"])
        .envs([(AS_CHILD, "1"), ("TERM", "xterm")])
        .stdin(side())
        .stdout(side())
        .stderr(side())
        .spawn()
        .unwrap();
    let (mut master, mut output) = (File::from(master), Vec::new());
    // Linux reports the end as an error.
    let _ = master.read_to_end(&mut output);
    assert!(!child.wait().unwrap().success());

    let output = String::from_utf8_lossy(&output);
    let (_, after_restoring) = output.split_once("\x1b[?2004l").unwrap();
    assert!(after_restoring.contains("on purpose"), "{output:?}");
    assert!(
        tcgetattr(&master).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
    );
}
