//! Entering new namespaces. Nothing here allocates, as the probe runs it in a fork of belay.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use rustix::fs::{CWD, Mode, OFlags, open};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{DumpableBehavior, Pid, getegid, geteuid, set_dumpable_behavior};

/// The lines that map the user, and nobody else, into a user namespace.
pub struct Identity {
    uid_map: String,
    gid_map: String,
}

impl Identity {
    pub fn current() -> Self {
        let map = |id: u32| format!("{id} {id} 1");
        Self { uid_map: map(geteuid().as_raw()), gid_map: map(getegid().as_raw()) }
    }
}

/// Like `fork`, with the child as process 1 of new user, mount, PID, IPC and network namespaces.
///
/// # Safety
/// If the caller has other threads, the child must neither allocate nor take a lock.
pub unsafe fn fork_into_namespaces() -> io::Result<Option<Pid>> {
    let flags = libc::CLONE_NEWUSER
        | libc::CLONE_NEWNS
        | libc::CLONE_NEWPID
        | libc::CLONE_NEWIPC
        | libc::CLONE_NEWNET;
    // SAFETY: with no stack given, the child gets a copy of this one, as after `fork`.
    match unsafe {
        libc::syscall(
            libc::SYS_clone,
            libc::c_long::from(flags | libc::SIGCHLD),
            0_usize,
            0_usize,
            0_usize,
            0_usize,
        )
    } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid as i32)),
    }
}

/// The child's first steps. Ubuntu's restriction makes these fail, not the fork.
pub fn settle(identity: &Identity) -> io::Result<()> {
    // The map files belong to root while the process cannot be inspected.
    set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    write(c"/proc/self/setgroups", "deny")?;
    write(c"/proc/self/uid_map", &identity.uid_map)?;
    write(c"/proc/self/gid_map", &identity.gid_map)?;
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    mount(
        c"proc",
        c"/proc",
        c"proc",
        MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC,
        None,
    )?;
    // In a namespace of its own, a command would keep mounts that are later made read-only here.
    write(c"/proc/sys/user/max_user_namespaces", "0")?;
    bring_loopback_up()
}

fn write(file: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(
        open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
        text.as_bytes(),
    )?;
    Ok(())
}

pub fn bring_loopback_up() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: the request is plain data that outlives the call, and is what this ioctl reads.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn make_all_read_only() -> io::Result<()> {
    set_read_only(CWD, c"/", libc::AT_RECURSIVE)
}

/// `mount` is the root of a mount. Those below it are included if `recursive`.
pub fn make_read_only(mount: impl AsFd, recursive: bool) -> io::Result<()> {
    set_read_only(
        mount.as_fd(),
        c"",
        libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 },
    )
}

fn set_read_only(dir: BorrowedFd<'_>, path: &CStr, flags: libc::c_int) -> io::Result<()> {
    // `struct mount_attr`: flags to set, flags to clear, propagation, user namespace.
    let attributes: [u64; 4] = [1, 0, 0, 0];
    // SAFETY: both pointers are valid for the call, and the size is that of the struct.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            dir.as_raw_fd(),
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
