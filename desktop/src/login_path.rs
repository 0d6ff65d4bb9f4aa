//! An app started from a launcher lacks the PATH that the user's shell files build.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use wait_timeout::ChildExt;

/// The answer goes through a file, since shell files print greetings and leave daemons holding stdout.
pub fn read(shell: &Path, limit: Duration) -> io::Result<OsString> {
    let answer = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(shell);
    // An interactive shell takes over its terminal, which would stop an app started there with `&`.
    // SAFETY: `setsid` is safe between fork and exec.
    unsafe {
        command.pre_exec(|| match libc::setsid() {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        })
    };
    let mut child = command
        .args(["-l", "-i", "-c", r#"/usr/bin/printenv PATH >> "$BELAY_PATH_FILE""#])
        .env("BELAY_PATH_FILE", answer.path())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    if child.wait_timeout(limit)?.is_none() {
        child.kill()?;
        child.wait()?;
    }
    match fs::read(answer.path())?.strip_suffix(b"\n") {
        Some(path) => Ok(OsString::from_vec(path.to_vec())),
        None => Err(io::Error::other(format!("{} gave no PATH in {limit:?}", shell.display()))),
    }
}
