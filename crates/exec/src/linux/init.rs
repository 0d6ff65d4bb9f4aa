//! Sets up a session's namespaces, in the process that then serves as their init.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::mount::{MountFlags, mount};
use rustix::thread::{UnshareFlags, unshare_unsafe};
use serde::{Deserialize, Serialize};

use super::mounts::{HOST_TMP_VIEW, STAGED_SHM, STAGING, attach, clone_tree, mount_tmpfs};
use super::namespaces::{Identity, bring_loopback_up, settle};
use super::{seccomp, step};
use crate::files::{create_private_dirs, remove_tree, unlock_tree};
use crate::wire::Channel;

/// A second network namespace, with no proxy in it, for commands that may reach nothing.
pub static OFFLINE_NETWORK: OnceLock<File> = OnceLock::new();

/// Init's first message. It replies with the names of the caches that got an overlay.
#[derive(Serialize, Deserialize)]
pub struct InitPlan {
    pub cache_store: PathBuf,
    pub caches: Vec<(String, PathBuf)>,
}

/// Returns the lock on the overlays' upper layers, to be held for life, or `None` on failure.
pub fn become_init(channel: &Channel, identity: &Identity) -> Option<Option<File>> {
    let (plan, _) = channel.receive::<InitPlan>().ok()?;
    if let Err(error) = set_up(identity) {
        let _ = channel.send(&Err::<(), _>(error.to_string()), &[]);
        return None;
    }
    let layer = lock_free_layer(&plan.cache_store).ok();
    let overlaid: Vec<_> = (plan.caches.iter())
        .filter(|(name, lower)| {
            layer.as_ref().is_some_and(|(dir, _)| overlay(name, lower, dir).is_ok())
        })
        .map(|(name, _)| name)
        .collect();
    channel.send(&Ok::<_, String>(overlaid), &[]).ok()?;
    Some(layer.map(|(_, lock)| lock))
}

fn set_up(identity: &Identity) -> io::Result<()> {
    step("entering the namespaces", settle(identity))?;
    let offline = File::open("/proc/self/ns/net")?;
    OFFLINE_NETWORK.get_or_init(|| offline);
    // SAFETY: the flag does not touch the table of descriptors.
    step("making a network", unsafe { unshare_unsafe(UnshareFlags::NEWNET) })?;
    bring_loopback_up()?;
    step("making /dev", make_dev())?;
    seccomp::enforce(&seccomp::beside_namespaces()?)
}

/// The host's `/dev` has disks and the user's terminals, which a read-only mount leaves open.
fn make_dev() -> io::Result<()> {
    let devices = ["null", "zero", "full", "random", "urandom", "tty"].map(|name| {
        let path = Path::new("/dev").join(name);
        clone_tree(&path).map(|tree| (path, tree))
    });
    let host_shm = clone_tree("/dev/shm".as_ref());
    mount_tmpfs("/dev".as_ref(), c"mode=755")?;
    for (path, tree) in devices.into_iter().flatten() {
        File::create(&path)?;
        attach(&tree, &path)?;
    }
    for dir in ["/dev/pts", "/dev/shm", STAGED_SHM, HOST_TMP_VIEW] {
        fs::create_dir_all(dir)?;
    }
    if let Ok(tree) = host_shm {
        attach(&tree, STAGED_SHM.as_ref())?;
    }
    mount_tmpfs("/dev/shm".as_ref(), c"mode=1777")?;
    mount(
        c"devpts",
        c"/dev/pts",
        c"devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        c"newinstance,ptmxmode=0666,mode=620",
    )?;
    for (name, target) in [
        ("ptmx", "pts/ptmx"),
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
    ] {
        symlink(target, Path::new("/dev").join(name))?;
    }
    Ok(())
}

/// Two overlays must not share an upper layer, so each session in a workspace takes a free one.
fn lock_free_layer(store: &Path) -> io::Result<(PathBuf, File)> {
    for number in 0..1024 {
        let dir = store.join(format!("layer-{number}"));
        create_private_dirs(&dir)?;
        let lock = File::open(&dir)?;
        if lock.try_lock().is_ok() {
            return Ok((dir, lock));
        }
    }
    Err(io::ErrorKind::ResourceBusy.into())
}

fn overlay(name: &str, lower: &Path, layer: &Path) -> io::Result<()> {
    let (upper, work) = (layer.join(name), layer.join(format!("{name}.work")));
    let target = Path::new(STAGING).join(name);
    // A volatile overlay leaves a marker that refuses the next mount. Without the option,
    // unmounting would sync the whole disk.
    remove_tree(&work);
    for dir in [&upper, &work, &target] {
        create_private_dirs(dir)?;
    }
    let [lower, upper, work_dir] = [lower, &upper, &work].map(|path| {
        path.to_string_lossy().replace('\\', r"\\").replace(',', r"\,").replace(':', r"\:")
    });
    let options = CString::new(format!(
        "userxattr,volatile,lowerdir={lower},upperdir={upper},workdir={work_dir}"
    ))?;
    mount(c"overlay", &target, c"overlay", MountFlags::empty(), options.as_c_str())?;
    // The kernel leaves folders with no permissions, which would stop the user's `rm -r`.
    unlock_tree(&work);
    Ok(())
}
