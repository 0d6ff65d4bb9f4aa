//! `search`: finds lines by a pattern, files by a glob, or both.

mod contents;
mod findings;
mod names;

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use ignore::WalkState;
use rustix::fs::OFlags;
use serde::Deserialize;

use self::contents::{Pattern, Scanner};
use self::findings::Findings;
use self::names::NameFilter;
use crate::cancel::{self, Cancellable};
use crate::disk::{self, Entry};
use crate::read::folder::missing;
use crate::walk::{is_folder, walk};
use crate::{ResolvedPath, ToolError};

pub const NAME: &str = "search";
pub const DESCRIPTION: &str = "Find lines that match pattern, as path:line:text. With no pattern, \
list files by name. Skips ignored and binary files.";
pub const PARAMETERS: &str = r#"{"type":"object","properties":{"pattern":{"type":"string","description":"Regex for one line; (?i) ignores case"},"glob":{"type":"string","description":"Only such files: *.{c,h} or src/**/test_*"},"path":{"type":"string","description":"Folder or file; default: the workspace"}}}"#;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Args {
    pub pattern: Option<String>,
    pub glob: Option<String>,
    pub path: Option<String>,
}

impl Args {
    /// The path to resolve and pass to [`run`].
    pub fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }
}

/// Returns the text for the model: at most about 30 kB, the same for the same files.
///
/// A file for whose absolute path `withhold` is true is never opened, and the result names it.
pub fn run(
    args: &Args,
    path: &ResolvedPath,
    withhold: &(dyn Fn(&Path) -> bool + Sync),
    cancel: &AtomicBool,
) -> Result<String, ToolError> {
    let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
    let pattern = given(&args.pattern).map(|pattern| Pattern::new(&pattern)).transpose()?;
    let glob = given(&args.glob).map(|glob| NameFilter::new(&glob)).transpose()?;
    let findings = Mutex::new(Findings::default());
    let any_file = AtomicBool::new(false);
    let record = || findings.lock().unwrap_or_else(PoisonError::into_inner);

    let visit = |scanner: &mut Option<Scanner>, file: &Path, regular: bool| {
        if glob.as_ref().is_some_and(|glob| !glob.accepts(path, file)) {
            return;
        }
        any_file.store(true, Relaxed);
        let name = path.shorten(file);
        match scanner {
            None => record().add(name, Default::default()),
            Some(_) if !regular => {}
            Some(_) if withhold(file) => record().withhold(name),
            Some(scanner) => {
                let opened = disk::open(file, OFlags::RDONLY).map(File::from);
                match opened.and_then(|file| scanner.scan(Cancellable(file, cancel))) {
                    Ok(hits) if hits.count == 0 => {}
                    Ok(hits) => record().add(name, hits),
                    Err(_) => record().unreadable += 1,
                }
            }
        }
    };
    let scanner = |skip_binary| pattern.as_ref().map(|pattern| Scanner::new(pattern, skip_binary));
    match disk::open_entry(path)? {
        Entry::Missing => return Err(missing(path)),
        // One stray NUL in a log that was asked for by name must not hide its lines.
        Entry::File(..) => visit(&mut scanner(false), path.as_path(), true),
        Entry::Folder(_) => {
            let closed_folders = walk(path.as_path(), || {
                let (mut scanner, visit) = (scanner(true), &visit);
                move |entry| {
                    if !is_folder(entry) {
                        let regular = entry.file_type().is_some_and(|kind| kind.is_file());
                        visit(&mut scanner, entry.path(), regular);
                    }
                    cancel::check(cancel).map_or(WalkState::Quit, |()| WalkState::Continue)
                }
            });
            record().unreadable += closed_folders;
        }
    }
    cancel::check(cancel)?;
    let glob_took_nothing = glob.is_some() && !any_file.load(Relaxed);
    let report = record().report(pattern.as_ref(), glob_took_nothing);
    Ok(report)
}
