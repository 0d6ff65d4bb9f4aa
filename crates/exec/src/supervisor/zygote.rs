//! The loop of the supervisor and of a sandbox's init: fork on request, and clean up after any
//! child that did not end in good order.

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

use super::signals::Signals;
use super::tree;
use crate::files::remove_tree;
use crate::wire::{Channel, Order, readable};

pub enum Child {
    Keeper(Channel),
    #[cfg(target_os = "linux")]
    Init(Channel, crate::linux::Identity),
}

/// Returns `Some` in each forked child, and `None` here once the orders and the children end.
pub fn serve(orders: Channel) -> Option<Child> {
    tree::adopt_orphans();
    let signals = Signals::listen().ok()?;
    let own_pid = getpid();
    let mut orders = Some(orders);
    // A child's channel stays open here, so that belay sees it close only after the clean-up.
    let mut children: Vec<(Pid, OwnedFd)> = Vec::new();
    let mut leftovers: Vec<PathBuf> = Vec::new();
    loop {
        if signals.take_termination() {
            orders = None;
            for (pid, _) in &children {
                let _ = kill_process(*pid, Signal::TERM);
            }
        }
        reap(&mut children);
        if orders.is_none() && children.is_empty() {
            leftovers.iter().for_each(|dir| remove_tree(dir));
            return None;
        }
        let [_, ordered] =
            readable(&[Some(signals.as_fd()), orders.as_ref().map(AsFd::as_fd)], None);
        let Some(received) = orders.as_ref().filter(|_| ordered).map(Channel::receive) else {
            continue;
        };
        match received.map(|(order, mut fds)| (order, fds.pop())) {
            Ok((Order::Keeper, Some(channel))) => {
                // SAFETY: this process has one thread.
                match unsafe { libc::fork() } {
                    0 if tree::end_with_parent(Some(own_pid)) => {
                        return Some(Child::Keeper(channel.into()));
                    }
                    0 => return None,
                    pid => children.extend(Pid::from_raw(pid.max(0)).map(|pid| (pid, channel))),
                }
            }
            #[cfg(target_os = "linux")]
            Ok((Order::Init, Some(channel))) => {
                let identity = crate::linux::Identity::current();
                // SAFETY: this process has one thread.
                match unsafe { crate::linux::fork_into_namespaces() } {
                    Ok(Some(pid)) => children.push((pid, channel)),
                    Ok(None) => {
                        tree::end_with_parent(None);
                        return Some(Child::Init(channel.into(), identity));
                    }
                    Err(error) => {
                        let refusal = Err::<(), _>(format!("cannot make namespaces: {error}"));
                        let _ = Channel::from(channel).send(&refusal, &[]);
                    }
                }
            }
            Ok((Order::RemoveAtExit(dir), _)) => {
                leftovers.retain(|dir| dir.exists());
                leftovers.push(dir);
            }
            // Out of descriptors: the channel was dropped, and belay sees that.
            Ok((_, None)) => {}
            Err(_) => orders = None,
        }
    }
}

fn reap(children: &mut Vec<(Pid, OwnedFd)>) {
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
        if status.stopped() {
            // A stopped keeper could not end its tree.
            let _ = kill_process(pid, Signal::KILL);
        } else if let Some(index) = children.iter().position(|(child, _)| *child == pid) {
            let _channel = children.swap_remove(index);
            if status.exit_status() != Some(0) {
                tree::kill_children(
                    |orphan| children.iter().all(|(child, _)| *child != orphan),
                    |_, _| {},
                );
            }
        }
    }
}
