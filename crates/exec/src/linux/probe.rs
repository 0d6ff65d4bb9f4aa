//! Tries each level of the Linux sandbox on a file that belay itself can write.

use std::ffi::{CStr, CString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{WaitOptions, waitpid};

use super::landlock::{
    self, SCOPE_ABI, TCP_ABI, TRUNCATE_ABI, UNIX_SOCKET_ABI, USABLE_ABI, landlock_abi,
};
use super::namespaces::{Identity, fork_into_namespaces, make_all_read_only, settle};
use crate::{ExecError, Level, NativeOptions};

pub fn probe(options: NativeOptions) -> Result<(Level, Vec<String>), ExecError> {
    let abi = landlock_abi(options);
    let target = tempfile::Builder::new().prefix("belay-probe-").tempfile().map_err(|error| {
        ExecError::sandbox(format!("the temp folder is not writable ({error}); set TMPDIR"))
    })?;
    let path = CString::new(target.path().as_os_str().as_bytes()).map_err(ExecError::sandbox)?;
    let refusal = match options.refuse_namespaces {
        true => io::ErrorKind::PermissionDenied.into(),
        false => match try_namespaces(&path) {
            Ok(()) => return Ok((Level::Full, gaps_beside_namespaces(abi))),
            Err(error) => error,
        },
    };
    if abi < TRUNCATE_ABI {
        return Err(ExecError::sandbox(format!(
            "user namespaces are refused ({refusal}), and Landlock is off or older than Linux 6.2"
        )));
    }
    try_landlock(abi, &path)
        .map_err(|error| ExecError::sandbox(format!("Landlock failed: {error}")))?;
    Ok((Level::LandlockOnly, gaps_without_namespaces(abi, &refusal)))
}

fn expect_refusal(path: &CStr, expected: Errno) -> io::Result<()> {
    match open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty()) {
        Err(error) if error == expected => Ok(()),
        Err(error) => Err(error.into()),
        Ok(_) => Err(Errno::NOTSUP.into()),
    }
}

fn try_namespaces(path: &CStr) -> io::Result<()> {
    let identity = Identity::current();
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: the child only makes system calls, and then exits.
    let Some(child) = unsafe { fork_into_namespaces() }? else {
        let result = settle(&identity)
            .and_then(|()| make_all_read_only())
            .and_then(|()| expect_refusal(path, Errno::ROFS));
        let code = result.err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL));
        let _ = rustix::io::write(&writer, &code.to_ne_bytes());
        // SAFETY: ends the process at once, with none of belay's exit handlers.
        unsafe { libc::_exit(0) }
    };
    drop(writer);
    // Taking the namespaces down takes longer than the probe, so it is not waited for here.
    std::thread::Builder::new()
        .spawn(move || retry_on_intr(|| waitpid(Some(child), WaitOptions::empty())))?;
    let mut code = [0; 4];
    reader.read_exact(&mut code)?;
    match i32::from_ne_bytes(code) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Landlock and seccomp bind only the thread that asks for them.
fn try_landlock(abi: u8, path: &CStr) -> io::Result<()> {
    let attempt = || {
        let nothing_writable = crate::sandbox::Layout::empty(crate::sandbox::Access::Read);
        landlock::beside_namespaces(abi, &nothing_writable, false, None)?
            .map(landlock::enforce)
            .transpose()?;
        super::seccomp::enforce(&super::seccomp::beside_namespaces()?)?;
        expect_refusal(path, Errno::ACCESS)
    };
    std::thread::scope(|scope| scope.spawn(attempt).join())
        .unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
}

fn gaps_beside_namespaces(abi: u8) -> Vec<String> {
    applicable([
        (
            abi < UNIX_SOCKET_ABI,
            "A unix socket that the host opens after a command starts can be reached by that command (Linux 7.1 closes this).",
        ),
        (
            abi < USABLE_ABI,
            "With no Landlock, a command can write to the host's FIFOs, and can use the rights of another command of its session while both run.",
        ),
    ])
}

fn gaps_without_namespaces(abi: u8, refusal: &io::Error) -> Vec<String> {
    let cause = format!(
        "User namespaces are refused ({refusal}); on Ubuntu, belay's AppArmor profile allows them."
    );
    applicable([
        (true, &cause),
        (
            true,
            "Inside the workspace nothing is protected: commands can change `.git`, its hooks and `belay.toml`.",
        ),
        (
            true,
            "Outside it, commands can change files' modes and times, list hidden folders, and write to /dev/shm and the user's terminals.",
        ),
        (
            true,
            "The session has no loopback of its own, so commands cannot serve or call their own servers.",
        ),
        (abi >= TCP_ABI, "The proxy's port, and any that a rule allows, is open on every address."),
        (
            abi < TCP_ABI,
            "Commands have no network at all, not even through the proxy (Linux 6.7 adds it).",
        ),
        (abi < SCOPE_ABI, "Commands can send signals to the user's other processes."),
        (abi < UNIX_SOCKET_ABI, "Commands cannot use named unix sockets, not even their own."),
        (
            abi >= UNIX_SOCKET_ABI,
            "A command can accept connections on a port that the kernel picks.",
        ),
    ])
}

fn applicable<const N: usize>(gaps: [(bool, &str); N]) -> Vec<String> {
    gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, gap)| gap.to_owned()).collect()
}
