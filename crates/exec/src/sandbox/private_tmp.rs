//! A `/tmp` that commands can write, which is not the host's.
//!
//! A folder of the session is mounted there. So that a tool or a file in the host's `/tmp` stays
//! in reach, its entries appear as links into a read-only view of it. An entry that the
//! layout has a rule in, as for a workspace, is mounted instead, and so keeps its real path.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use super::temp::{self, TempFolder};
use super::{Access, Layout};
use crate::files::{entries, is_present, is_real_dir};
use crate::linux::{HOST_TMP_VIEW, TMP, TmpMounts};
use crate::supervisor::Supervisor;
use crate::{ExecError, lock};

/// The entries past these, and those with hidden names, are linked once a command's text or variables name them.
const MAX_LISTED: usize = 1000;
/// Two changes this close together may leave a folder with the same time.
const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct PrivateTmp {
    folder: TempFolder,
    links: Mutex<Option<Links>>,
}

#[derive(Default)]
struct Links {
    names: BTreeSet<OsString>,
    /// The time of the host's `/tmp` when it was last listed.
    listed_at: Option<SystemTime>,
}

impl PrivateTmp {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `None` if the command keeps the host's `/tmp`: the user has opened it, or the command only
    /// reads and nothing has been written yet. `texts` may name entries that it needs.
    pub fn prepare<'a>(
        &self,
        supervisor: &Supervisor,
        layout: &Layout,
        writable: bool,
        texts: impl Iterator<Item = &'a str>,
    ) -> Result<Option<TmpMounts>, ExecError> {
        let (host, mut links) = (Path::new(TMP), lock(&self.links));
        if (links.is_none() && !writable) || layout.access(host) != Access::Read {
            return Ok(None);
        }
        let Some(changed) = modified(host) else { return Ok(None) };
        self.folder.create(supervisor)?;
        let open = layout.rules.iter().filter(|(_, access)| **access != Access::Hidden);
        let mut mounted: BTreeSet<_> =
            open.filter_map(|(path, _)| entry_name(path)).map(OsStr::to_owned).collect();
        mounted.retain(|name| is_real_dir(&host.join(name)));
        for point in mounted.iter().map(|name| self.folder().join(name)) {
            if !is_real_dir(&point) {
                let _ = fs::remove_file(&point);
                let _ = fs::create_dir(&point);
            }
        }
        let links = links.get_or_insert_default();
        if links.listed_at != Some(changed) {
            links.refresh(self.folder(), changed);
        }
        for name in texts.flat_map(named_entries).map(OsStr::new) {
            if !links.names.contains(name) && is_on_host(name) {
                links.add(self.folder(), name);
            }
        }
        Ok(Some(TmpMounts { folder: self.folder().to_owned(), mounted, writable }))
    }

    /// Where the host finds `path`, if a command made it in the session's `/tmp`.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let name = entry_name(path)?;
        let own = self.folder().join(name);
        (is_present(&own) && !is_view_link(&own) && !is_on_host(name))
            .then(|| self.folder().join(path.strip_prefix(TMP).unwrap_or(path)))
    }
}

impl Links {
    /// Hidden names are mostly other programs' scratch files, and each link costs time.
    fn refresh(&mut self, folder: &Path, changed: SystemTime) {
        let is_settled = changed.elapsed().is_ok_and(|age| age > CLOCK_TICK);
        self.listed_at = is_settled.then_some(changed);
        let listed = entries(TMP.as_ref()).map(|entry| entry.file_name());
        let listed: BTreeSet<_> = listed
            .filter(|name| !name.as_encoded_bytes().starts_with(b".") && !temp::is_ours(name))
            .take(MAX_LISTED)
            .collect();
        self.names.retain(|name| {
            let is_there = listed.contains(name) || is_on_host(name);
            if !is_there && is_view_link(&folder.join(name)) {
                let _ = fs::remove_file(folder.join(name));
            }
            is_there
        });
        listed.iter().for_each(|name| self.add(folder, name));
    }

    fn add(&mut self, folder: &Path, name: &OsStr) {
        if !self.names.contains(name) {
            // It fails where the session has its own file of that name.
            let _ = symlink(Path::new(HOST_TMP_VIEW).join(name), folder.join(name));
            self.names.insert(name.to_owned());
        }
    }
}

fn is_on_host(name: &OsStr) -> bool {
    is_present(&Path::new(TMP).join(name))
}

/// `None` unless it is a real folder.
fn modified(dir: &Path) -> Option<SystemTime> {
    dir.symlink_metadata().ok().filter(fs::Metadata::is_dir)?.modified().ok()
}

/// The entry of `/tmp` that `path` is in.
fn entry_name(path: &Path) -> Option<&OsStr> {
    path.strip_prefix(TMP).ok()?.iter().next()
}

fn named_entries(text: &str) -> impl Iterator<Item = &str> {
    let ends_name = |c: char| c.is_whitespace() || "/:;,&|<>()'\"`".contains(c);
    text.split("/tmp/").skip(1).filter_map(move |rest| rest.split(ends_name).next())
}

fn is_view_link(path: &Path) -> bool {
    path.read_link().is_ok_and(|target| target.starts_with(HOST_TMP_VIEW))
}
