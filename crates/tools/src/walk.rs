//! The one rule for which files belong to a project.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ignore::{DirEntry, WalkBuilder, WalkState};

const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];
const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".git/info/exclude"];

/// Visits, in parallel and in no order, all that is below `root` and not ignored. Hidden files
/// count, and links are not followed. Each thread gets a visitor of its own.
///
/// If ignore files hide everything, then `root` was asked for in spite of them and they are set
/// aside. Returns how many folders could not be entered.
pub(crate) fn walk<'a, V>(root: &Path, visitor: impl Fn() -> V) -> usize
where
    V: FnMut(&DirEntry) -> WalkState + Send + 'a,
{
    let failures = Arc::new(AtomicUsize::new(0));
    let visited = AtomicUsize::new(0);
    let run = |use_ignore_files: bool| {
        let refused = failures.clone();
        let mut builder = WalkBuilder::new(root);
        builder.standard_filters(use_ignore_files).hidden(false);
        // Inside a repository, this keeps out the ignore files of folders above it.
        builder.require_git(root.ancestors().any(|folder| folder.join(".git").exists()));
        builder.filter_entry(move |entry| {
            if VERSION_CONTROL.iter().any(|name| entry.file_name() == *name) {
                return false;
            }
            let blocked = use_ignore_files && is_folder(entry) && would_block(entry.path());
            refused.fetch_add(usize::from(blocked), Relaxed);
            !blocked
        });
        builder.build_parallel().run(|| {
            let (mut visit, failures, visited) = (visitor(), &failures, &visited);
            Box::new(move |entry| match entry {
                Ok(entry) if entry.depth() == 0 => WalkState::Continue,
                Ok(entry) => {
                    visited.store(1, Relaxed);
                    visit(&entry)
                }
                Err(error) => {
                    failures.fetch_add(usize::from(error.is_io()), Relaxed);
                    WalkState::Continue
                }
            })
        });
    };
    if !root.ancestors().any(would_block) {
        run(true);
    }
    if visited.load(Relaxed) == 0 {
        failures.store(0, Relaxed);
        run(false);
    }
    failures.load(Relaxed)
}

pub(crate) fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Whether one of the folder's ignore files is a pipe or a device, which could be read forever.
fn would_block(folder: &Path) -> bool {
    let mut found = IGNORE_FILES.iter().filter_map(|name| folder.join(name).metadata().ok());
    found.any(|file| !file.is_file() && !file.is_dir())
}
