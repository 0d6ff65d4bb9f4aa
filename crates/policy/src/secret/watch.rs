//! Finds the secret files near the top of a workspace, and notices when they change.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{Disk, Kind, Paths, is_secret_file};

/// Deep enough for `apps/web/.env`.
const MAX_DEPTH: usize = 2;
const MAX_DIRS: usize = 64;
const MAX_ENTRIES_PER_DIR: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const SKIPPED_DIRS: [&str; 6] =
    ["node_modules", "target", "vendor", "dist", "build", "__pycache__"];
/// File times move in ticks, so a second change within this long may leave them as they were.
const TICK: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub(super) struct Watch {
    dirs: Vec<(PathBuf, usize, Option<Stamp>)>,
    files: BTreeMap<PathBuf, Option<Stamp>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    modified: SystemTime,
    len: u64,
    inode: u64,
}

impl Watch {
    pub fn new(workspace: &Path) -> Self {
        let mut watch = Self { dirs: vec![(workspace.to_owned(), 0, None)], ..Self::default() };
        watch.add(&workspace.join(".env"));
        watch
    }

    pub fn add(&mut self, file: &Path) {
        self.files.entry(file.to_owned()).or_default();
    }

    /// The text of each secret file that is new or has changed since the last call.
    pub fn changed(&mut self) -> Vec<String> {
        let mut next = 0;
        while let Some((dir, depth, stamp)) = self.dirs.get_mut(next) {
            if has_changed(dir, stamp) {
                let (dir, depth) = (dir.clone(), *depth);
                self.list(&dir, depth);
            }
            next += 1;
        }
        let files = self.files.iter_mut();
        files.filter_map(|(file, stamp)| has_changed(file, stamp).then(|| read(file))?).collect()
    }

    fn list(&mut self, dir: &Path, depth: usize) {
        for (name, kind) in Disk.entries(dir, MAX_ENTRIES_PER_DIR) {
            if kind != Kind::Dir {
                if is_secret_file(Path::new(&name)) {
                    self.add(&dir.join(name));
                }
            } else if depth < MAX_DEPTH
                && self.dirs.len() < MAX_DIRS
                && !name.as_encoded_bytes().starts_with(b".")
                && !SKIPPED_DIRS.iter().any(|skipped| name == *skipped)
            {
                let path = dir.join(name);
                if !self.dirs.iter().any(|(known, ..)| *known == path) {
                    self.dirs.push((path, depth + 1, None));
                }
            }
        }
    }
}

fn has_changed(path: &Path, last: &mut Option<Stamp>) -> bool {
    let Ok(metadata) = fs::metadata(path) else { return false };
    let Ok(modified) = metadata.modified() else { return true };
    let stamp = Stamp { modified, len: metadata.len(), inode: metadata.ino() };
    let changed = *last != Some(stamp);
    *last = Some(stamp).filter(|_| !modified.elapsed().is_ok_and(|age| age < TICK));
    changed
}

fn read(path: &Path) -> Option<String> {
    // Opening a named pipe would wait for a writer.
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
