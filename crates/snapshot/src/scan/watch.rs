//! Learning what changed without looking at everything.
//!
//! The kernel queues an event before the call that caused it returns, so draining the queue gives
//! an exact answer. A folder without a watch is simply scanned each time.

use std::path::Path;

use super::node::Paths;

#[derive(Default)]
pub struct Watcher {
    pub dirty: Paths,
    kernel: Option<kernel::Watches>,
    refused: bool,
}

impl Watcher {
    /// Watches nothing from now on.
    pub fn refuse(&mut self) {
        (self.kernel, self.refused) = (None, true);
    }

    /// Makes later calls of `watch` work, if the system allows.
    pub fn switch_on(&mut self) {
        if self.kernel.is_none() && !self.refused {
            self.kernel = kernel::Watches::new();
            self.refused = self.kernel.is_none();
        }
    }

    /// Call before listing the folder. Returns whether its changes will be reported.
    pub fn watch(&mut self, workspace: &Path, folder: &Path) -> bool {
        self.kernel.as_mut().is_some_and(|kernel| kernel.add(workspace, folder))
    }

    /// The paths that may have changed since the last call.
    pub fn drain(&mut self) -> Paths {
        if let Some(kernel) = &mut self.kernel {
            kernel.drain(&mut self.dirty);
        }
        std::mem::take(&mut self.dirty)
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::collections::HashMap;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::Paths;
    use crate::path::os;

    /// Against a writer that is faster than we can read.
    const MAX_EVENTS: usize = 100_000;

    pub struct Watches {
        queue: OwnedFd,
        /// Relative to the workspace. An outdated one only causes a needless look.
        folders: HashMap<i32, PathBuf>,
        /// Half of the user's allowance, so that editors keep theirs.
        most: usize,
    }

    impl Watches {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let allowance = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok();
            let most = allowance.and_then(|text| text.trim().parse().ok()).unwrap_or(8192) / 2;
            Some(Self { queue, folders: HashMap::new(), most })
        }

        pub fn add(&mut self, workspace: &Path, folder: &Path) -> bool {
            let events = WatchFlags::MODIFY
                | WatchFlags::CLOSE_WRITE
                | WatchFlags::ATTRIB
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE
                | WatchFlags::ONLYDIR
                | WatchFlags::DONT_FOLLOW;
            let Ok(relative) = folder.strip_prefix(workspace) else { return false };
            self.folders.len() < self.most
                && inotify::add_watch(&self.queue, folder, events)
                    .map(|watch| self.folders.insert(watch, relative.to_owned()))
                    .is_ok()
        }

        pub fn drain(&mut self, dirty: &mut Paths) {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            for _ in 0..MAX_EVENTS {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(Errno::AGAIN) => return,
                    Err(_) => break,
                };
                let flags = event.events();
                dirty.deep |= flags.contains(ReadFlags::QUEUE_OVERFLOW);
                let Some(folder) = self.folders.get(&event.wd()) else { continue };
                let mut place = dirty.add(folder);
                if let Some(name) = event.file_name() {
                    place = place.add(os(name.to_bytes()).as_ref());
                    place.touched = true;
                }
                place.deep |= flags.intersects(ReadFlags::ISDIR | ReadFlags::IGNORED);
                if flags.contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                }
            }
            dirty.deep = true;
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use super::{Path, Paths};

    pub enum Watches {}

    impl Watches {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(&mut self, _workspace: &Path, _folder: &Path) -> bool {
            match *self {}
        }

        pub fn drain(&mut self, _dirty: &mut Paths) {
            match *self {}
        }
    }
}
