//! Enforces a layout with mounts. Each command gets fresh ones, because a mount over a file is
//! lost when the host replaces that file.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, fstat};
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, mount, move_mount, open_tree};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe};
use serde::{Deserialize, Serialize};

use super::init::OFFLINE_NETWORK;
use super::namespaces::{make_all_read_only, make_read_only};
use super::step;
use crate::files::is_real_dir;
use crate::sandbox::{Access, Layout};

/// Where init keeps the mounts that commands get copies of. Commands cannot see it.
pub const STAGING: &str = "/dev/.staging";
/// The host's `/dev/shm`, which may hold a workspace.
pub const STAGED_SHM: &str = "/dev/.staging/host-shm";
pub const TMP: &str = "/tmp";
/// Where a command with a `/tmp` of its own sees the host's.
pub const HOST_TMP_VIEW: &str = "/dev/.host-tmp";

#[derive(Serialize, Deserialize)]
pub struct Mounts {
    /// The name of each staged overlay, and the path in the layout that it goes to.
    pub overlays: Vec<(String, PathBuf)>,
    /// Writable only until the shell exits.
    pub git_dirs: Vec<PathBuf>,
    pub offline: bool,
    pub tmp: Option<TmpMounts>,
}

#[derive(Serialize, Deserialize)]
pub struct TmpMounts {
    /// The session's folder that takes the place of `/tmp`.
    pub folder: PathBuf,
    /// The entries of the host's `/tmp` that stay at their paths.
    pub mounted: BTreeSet<OsString>,
    pub writable: bool,
}

impl TmpMounts {
    fn clone_folder(&self) -> io::Result<OwnedFd> {
        let tree = clone_tree(&on_host(&self.folder))?;
        if !self.writable {
            make_read_only(&tree, true)?;
        }
        Ok(tree)
    }

    /// The layout is in force by now, so each copy hides and protects what the original does.
    fn replace_tmp(&self, folder: &OwnedFd) -> io::Result<()> {
        let paths = self.mounted.iter().map(|name| Path::new(TMP).join(name));
        let kept: Vec<_> =
            paths.map(|path| Ok((clone_tree(&path)?, path))).collect::<io::Result<_>>()?;
        let view = clone_tree(TMP.as_ref())?;
        make_read_only(&view, true)?;
        attach(&view, HOST_TMP_VIEW.as_ref())?;
        attach(folder, TMP.as_ref())?;
        kept.iter().try_for_each(|(tree, path)| attach(tree, path))
    }

    /// Whether any folder of the host that is not the command's to write lies below `/tmp`.
    pub fn holds_host_files(&self, layout: &Layout) -> bool {
        self.mounted.iter().any(|name| layout.access(&Path::new(TMP).join(name)) != Access::Write)
    }
}

impl Mounts {
    pub fn apply(&self, layout: &Layout) -> io::Result<()> {
        if self.offline {
            let network = OFFLINE_NETWORK.get().ok_or(io::ErrorKind::NotFound)?;
            move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
        }
        copy_mount_namespace()?;
        let tmp = step(TMP, self.tmp.as_ref().map(TmpMounts::clone_folder).transpose())?;
        let shm = clone_tree("/dev/shm".as_ref())?;
        let mut trees = Vec::new();
        for (path, access) in &layout.rules {
            trees.push((path, *access, step(path.display(), self.tree_for(path, *access))?));
        }
        // A mount point cannot be renamed, even when its mount lies covered, as these soon will.
        // Left in sight, they would make renames into these folders fail.
        for pin in &layout.pins {
            let source = on_host(pin);
            let tree =
                clone_tree(if is_real_dir(&source) { &source } else { "/dev/null".as_ref() });
            step(pin.display(), tree.and_then(|tree| attach(&tree, &source)))?;
        }
        make_all_read_only()?;
        attach(&shm, "/dev/shm".as_ref())?;
        let mut covers = Vec::new();
        for (path, access, tree) in trees {
            let mounted = match (tree, access) {
                (Some(tree), Access::Hidden) => attach(&tree, path),
                (Some(tree), _) => make_mount_point(&tree, path).and_then(|()| attach(&tree, path)),
                (None, _) => cover(path).map(|root| covers.push(root)),
            };
            if !(access == Access::Hidden
                && mounted.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound))
            {
                step(path.display(), mounted)?;
            }
        }
        covers.push(cover(STAGING.as_ref())?);
        covers.iter().try_for_each(|root| make_read_only(root, false))?;
        let mut tmp = self.tmp.iter().zip(tmp);
        step(TMP, tmp.try_for_each(|(mounts, folder)| mounts.replace_tmp(&folder)))
    }

    /// What to mount at `path`, or `None` for an empty folder.
    fn tree_for(&self, path: &Path, access: Access) -> io::Result<Option<OwnedFd>> {
        let source = match self.overlays.iter().find(|(_, target)| target == path) {
            _ if access == Access::Hidden && path.is_dir() => return Ok(None),
            _ if access == Access::Hidden => "/dev/null".into(),
            Some((name, _)) => Path::new(STAGING).join(name),
            None => on_host(path),
        };
        let tree = clone_tree(&source)?;
        if access != Access::Write {
            make_read_only(&tree, true)?;
        }
        Ok(Some(tree))
    }

    /// The caller moves to a copy of the mounts as they were, where it can still set files aside.
    pub fn close_git(&self) -> io::Result<()> {
        if self.git_dirs.is_empty() {
            return Ok(());
        }
        let current = || File::open("/proc/self/ns/mnt");
        let enter =
            |it: File| move_into_link_name_space(it.as_fd(), Some(LinkNameSpaceType::Mount));
        let commands = current()?;
        copy_mount_namespace()?;
        let own = current()?;
        enter(commands)?;
        let closed =
            self.git_dirs.iter().try_for_each(|dir| make_read_only(File::open(dir)?, true));
        enter(own)?;
        closed
    }
}

fn copy_mount_namespace() -> io::Result<()> {
    // SAFETY: the flag does not touch the table of descriptors.
    step("making a mount namespace", unsafe { unshare_unsafe(UnshareFlags::NEWNS) })
}

fn on_host(path: &Path) -> PathBuf {
    path.strip_prefix("/dev/shm")
        .map_or_else(|_| path.to_owned(), |rest| Path::new(STAGED_SHM).join(rest))
}

/// An exception inside a hidden folder has nothing to be mounted on yet.
fn make_mount_point(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    if FileType::from_raw_mode(fstat(tree)?.st_mode).is_dir() {
        return fs::create_dir_all(path);
    }
    path.parent().map(fs::create_dir_all).transpose()?;
    File::create(path).map(drop)
}

fn cover(dir: &Path) -> io::Result<File> {
    mount_tmpfs(dir, c"mode=700")?;
    File::open(dir)
}

pub fn mount_tmpfs(dir: &Path, options: &CStr) -> io::Result<()> {
    Ok(mount(c"tmpfs", dir, c"tmpfs", MountFlags::NOSUID | MountFlags::NODEV, options)?)
}

pub fn clone_tree(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    Ok(open_tree(CWD, path, flags)?)
}

/// A link at `target` is covered, not followed.
pub fn attach(tree: &OwnedFd, target: &Path) -> io::Result<()> {
    Ok(move_mount(tree, c"", CWD, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}
