//! Finding and killing descendants on macOS, which has no subreaper. A process that leaves both
//! its session and its parent between two looks is missed.

use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, getsid, kill_process, wait};

/// A process id and its start time, which tells it from a later process with the same id.
type Identity = (Pid, u64, u64);

/// One command's processes, as its keeper sees them.
#[derive(Default)]
pub struct Tree {
    known: Vec<Identity>,
}

impl Tree {
    pub const POLL_INTERVAL: Option<Duration> = Some(Duration::from_millis(50));

    /// Collects those that have ended, and says whether any remain.
    pub fn reap(&mut self, mut ended: impl FnMut(Pid, WaitStatus)) -> bool {
        self.look();
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => ended(pid, status),
                result => return result.is_ok() || !self.known.is_empty(),
            }
        }
    }

    pub fn kill(&mut self, mut ended: impl FnMut(Pid, WaitStatus)) {
        let mut killed_any = false;
        for _ in 0..1000 {
            self.look();
            self.known.retain(|(pid, ..)| kill_process(*pid, Signal::KILL).is_ok());
            if self.known.is_empty() {
                break;
            }
            killed_any = true;
            std::thread::sleep(Duration::from_millis(1));
        }
        let options = if killed_any { WaitOptions::empty() } else { WaitOptions::NOHANG };
        while let Ok(Some((pid, status))) = retry_on_intr(|| wait(options)) {
            ended(pid, status);
        }
    }

    /// Keeps those seen before, and adds the keeper's session and everyone's children.
    fn look(&mut self) {
        let own = getpid();
        let mut others = living();
        let mut found: Vec<Identity> = Vec::new();
        loop {
            let more: Vec<_> = others
                .extract_if(.., |(process, parent)| {
                    process.0 != own
                        && (self.known.contains(process)
                            || found.iter().any(|(pid, ..)| pid.as_raw_pid() == *parent)
                            || getsid(Some(process.0)) == Ok(own))
                })
                .map(|(process, _)| process)
                .collect();
            if more.is_empty() {
                break;
            }
            found.extend(more);
        }
        self.known = found;
    }
}

/// Every visible process but the zombies, with its parent's id.
fn living() -> Vec<(Identity, i32)> {
    let mut pids = vec![0; 16_384];
    // SAFETY: the size given is that of the buffer, in bytes.
    let count =
        unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&*pids) as i32) };
    pids.truncate(count.max(0) as usize);
    let describe = |pid: i32| {
        let size = size_of::<libc::proc_bsdinfo>() as i32;
        // SAFETY: the struct is plain data, and the size given is its own.
        let (filled, info) = unsafe {
            let mut info: libc::proc_bsdinfo = std::mem::zeroed();
            (libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size), info)
        };
        let identity = (Pid::from_raw(pid)?, info.pbi_start_tvsec, info.pbi_start_tvusec);
        (filled == size && info.pbi_status != libc::SZOMB)
            .then_some((identity, info.pbi_ppid as i32))
    };
    pids.into_iter().filter_map(describe).collect()
}

pub fn forbid_inspection() {
    // Refusing a debugger outright would kill a belay that was started under one.
    let no_core_file = rustix::process::Rlimit {
        current: Some(0),
        ..rustix::process::getrlimit(rustix::process::Resource::Core)
    };
    let _ = rustix::process::setrlimit(rustix::process::Resource::Core, no_core_file);
}

// Orphans go to launchd, so a killed keeper leaves nothing here to find.

pub fn adopt_orphans() {}

pub fn mark_descendants() {}

pub fn kill_adopted() {}

pub fn kill_children(_chosen: impl Fn(Pid) -> bool, _ended: impl FnMut(Pid, WaitStatus)) {}

pub fn end_with_parent(_parent: Option<Pid>) -> bool {
    true
}
