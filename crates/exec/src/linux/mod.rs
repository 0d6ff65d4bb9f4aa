//! The Linux sandbox, as set up inside the supervisor's processes.

mod init;
mod landlock;
mod mounts;
mod namespaces;
mod probe;
mod seccomp;

use std::io;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use serde::{Deserialize, Serialize};

pub use self::init::{InitPlan, become_init};
pub use self::landlock::{TCP_ABI, landlock_abi};
pub use self::mounts::{HOST_TMP_VIEW, Mounts, TMP, TmpMounts};
pub use self::namespaces::{Identity, fork_into_namespaces};
pub use self::probe::probe;
use crate::sandbox::{Access, Layout};

/// One command's confinement.
#[derive(Serialize, Deserialize)]
pub struct Jail {
    pub abi: u8,
    pub layout: Layout,
    pub confine: Confine,
}

#[derive(Serialize, Deserialize)]
pub enum Confine {
    /// The keeper is in the session's namespaces already, under its seccomp filter.
    Namespaces(Mounts),
    /// With the TCP ports that the command may connect to.
    LandlockOnly { ports: Vec<u16> },
}

impl Jail {
    /// In the keeper: takes on the mounts, and has `command` give up the rest before it starts.
    pub fn confine(&self, command: &mut Command) -> io::Result<()> {
        let (mut ruleset, filter) = match &self.confine {
            Confine::Namespaces(mounts) => {
                mounts.apply(&self.layout)?;
                let (isolated, tmp) = (mounts.offline, mounts.tmp.as_ref());
                (landlock::beside_namespaces(self.abi, &self.layout, isolated, tmp)?, None)
            }
            Confine::LandlockOnly { ports } => (
                Some(landlock::alone(self.abi, &self.layout, ports)?),
                Some(seccomp::without_namespaces(self.abi, !ports.is_empty())?),
            ),
        };
        let give_up_rights = move || {
            // Root could otherwise make its mounts writable again.
            let none = CapabilitySet::empty();
            set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
            set_no_new_privs(true)?;
            ruleset.take().map(landlock::enforce).transpose()?;
            filter.as_deref().map_or(Ok(()), seccomp::enforce)
        };
        // SAFETY: the keeper has one thread, so the forked child may do anything.
        unsafe { command.pre_exec(give_up_rights) };
        Ok(())
    }

    /// Takes write access to `.git` from whatever the shell left running. It fails if one of them
    /// has a file there open for writing.
    pub fn close_git(&self) -> io::Result<()> {
        match &self.confine {
            Confine::Namespaces(mounts) => mounts.close_git(),
            Confine::LandlockOnly { .. } => Ok(()),
        }
    }
}

/// A read-only mount does not stop a connection to a unix socket, and Docker's or D-Bus's leads
/// straight out. Where Landlock is too old to refuse them, those that exist now are covered.
pub fn hide_sockets(layout: &mut Layout, abi: u8) {
    /// These may be bound in from another network namespace, and so be missing from the table.
    const WELL_KNOWN: [&str; 5] = [
        "/var/run/docker.sock",
        "/run/podman/podman.sock",
        "/run/containerd/containerd.sock",
        "/run/dbus/system_bus_socket",
        "/run/systemd/private",
    ];
    if abi >= landlock::UNIX_SOCKET_ABI {
        return;
    }
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let listed = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..]));
    let agent = std::env::var("SSH_AUTH_SOCK").ok();
    let sockets: std::collections::BTreeSet<_> =
        listed.chain(WELL_KNOWN).chain(agent.as_deref()).collect();
    for socket in sockets.into_iter().filter_map(|socket| Path::new(socket).canonicalize().ok()) {
        if layout.access(&socket) == Access::Read
            && socket.metadata().is_ok_and(|it| it.file_type().is_socket())
        {
            layout.rules.insert(socket, Access::Hidden);
        }
    }
}

/// Says which step an error came from.
fn step<T>(name: impl std::fmt::Display, result: Result<T, impl Into<io::Error>>) -> io::Result<T> {
    result.map_err(|error| {
        let error: io::Error = error.into();
        io::Error::new(error.kind(), format!("{name}: {error}"))
    })
}
