//! Finding and killing descendants on Linux, where a subreaper inherits every orphan.

use std::fs;
use std::time::Duration;

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{
    DumpableBehavior, Pid, Resource, Rlimit, Signal, WaitOptions, WaitStatus, getpid, getppid,
    getrlimit, kill_process, set_child_subreaper, set_dumpable_behavior,
    set_parent_process_death_signal, setrlimit, wait, waitpid,
};

use crate::files::entries;

/// One command's processes, as its keeper sees them.
#[derive(Default)]
pub struct Tree {}

impl Tree {
    /// Every change here comes with a signal.
    pub const POLL_INTERVAL: Option<Duration> = None;

    /// Collects those that have ended, and says whether any remain.
    pub fn reap(&mut self, mut ended: impl FnMut(Pid, WaitStatus)) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => ended(pid, status),
                result => return !matches!(result, Err(Errno::CHILD)),
            }
        }
    }

    pub fn kill(&mut self, ended: impl FnMut(Pid, WaitStatus)) {
        kill_children(|_| true, ended);
    }
}

pub fn adopt_orphans() {
    let _ = set_child_subreaper(Some(getpid()));
}

pub fn forbid_inspection() {
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
}

/// Returns false if the parent has died already.
pub fn end_with_parent(parent: Option<Pid>) -> bool {
    let _ = set_parent_process_death_signal(Some(Signal::TERM));
    getppid() == parent
}

/// Kills the chosen children, then the orphans that this brings, until there are no more. Only
/// this process can reap them, so no id is reused in between.
pub fn kill_children(chosen: impl Fn(Pid) -> bool, mut ended: impl FnMut(Pid, WaitStatus)) {
    loop {
        let mut killed = children();
        killed.retain(|&pid| chosen(pid) && kill_process(pid, Signal::KILL).is_ok());
        if killed.is_empty() {
            return;
        }
        for pid in killed {
            if let Ok(Some((pid, status))) =
                retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()))
            {
                ended(pid, status);
            }
        }
    }
}

/// Linux ignores the limit on file locks, yet passes it on and lets nobody but root raise it. That
/// makes a lowered one a mark on all that the supervisor starts.
pub fn mark_descendants() {
    let mark = Some(lock_limit().min(1 << 40).saturating_sub(1));
    let _ = setrlimit(Resource::Locks, Rlimit { current: mark, maximum: mark });
    // Not "belay", so that killing belay by name leaves someone to clean up.
    let _ = rustix::thread::set_name(c"command-keeper");
}

/// In belay, after a supervisor was killed: ends what it left, and spares belay's other children.
pub fn kill_adopted() {
    let own_limit = lock_limit();
    let is_marked = |pid: Pid| {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
        let hard = limits.lines().find_map(|line| {
            line.strip_prefix("Max file locks")?.split_whitespace().nth(1)?.parse::<u64>().ok()
        });
        hard.is_some_and(|hard| hard < own_limit)
    };
    kill_children(is_marked, |_, _| {});
}

fn lock_limit() -> u64 {
    getrlimit(Resource::Locks).maximum.unwrap_or(u64::MAX)
}

/// Any thread can be the one that adopts an orphan.
fn children() -> Vec<Pid> {
    let own = getpid().to_string();
    let parse = |pid: &str| Pid::from_raw(pid.parse().ok()?);
    let lists: Vec<_> = entries("/proc/self/task".as_ref())
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    if !lists.is_empty() {
        return lists.iter().flat_map(|list| list.split_whitespace()).filter_map(parse).collect();
    }
    // Some kernels are built without that file.
    entries("/proc".as_ref())
        .filter_map(|entry| {
            let pid = parse(entry.file_name().to_str()?)?;
            let stat = fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            (stat.rsplit_once(')')?.1.split_whitespace().nth(1)? == own).then_some(pid)
        })
        .collect()
}
