//! Finds out, after a crash, whether a change was made.

use std::io;

use rustix::fs::OFlags;

use super::staging::{Site, overwrite};
use crate::disk::{self, Loaded};
use crate::{Fingerprint, ResolvedPath};

/// What became of a change that was cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settled {
    Applied,
    NotApplied,
    /// The file is in neither state: something else has changed it, or it cannot be read.
    Unknown,
}

/// Compares the file with a change's logged fingerprints. It never writes.
pub fn compare(path: &ResolvedPath, before: Option<&Fingerprint>, after: &Fingerprint) -> Settled {
    match Loaded::from(path).map(|file| file.map(|file| file.fingerprint)) {
        Ok(now) if now.as_ref() == Some(after) => Settled::Applied,
        Ok(now) if now.as_ref() == before => Settled::NotApplied,
        _ => Settled::Unknown,
    }
}

/// Like [`compare`], but first undoes a half-finished write and removes what the change left.
///
/// It can be repeated.
pub fn settle(path: &ResolvedPath, before: Option<&Fingerprint>, after: &Fingerprint) -> Settled {
    if let Ok(site) = Site::new(path.as_path(), after, disk::open_folder) {
        let torn = compare(path, before, after) == Settled::Unknown;
        // If the repair fails, the copies are all that is left of the file, so they stay.
        if !torn || undo_torn_write(&site, path, before, after).is_ok() {
            site.remove_copies();
        }
    }
    compare(path, before, after)
}

fn undo_torn_write(
    site: &Site,
    path: &ResolvedPath,
    before: Option<&Fingerprint>,
    after: &Fingerprint,
) -> io::Result<()> {
    let copy = |name: &str, expected: Option<&Fingerprint>| {
        let copy = Loaded::from(&path.sibling(name)).ok()??;
        (Some(&copy.fingerprint) == expected).then_some(copy.bytes)
    };
    if let Some(old) = copy(&site.old_copy, before)
        && let Some(new) = copy(&site.new_copy, Some(after))
        && let Ok(Some(now)) = Loaded::from(path)
        && is_mixture(&now.bytes, &old, &new)
    {
        overwrite(&site.open(site.target, OFlags::WRONLY)?, &old)?;
    }
    Ok(())
}

/// Whether `now` is `old` partly overwritten with `new`, and not somebody's later work.
fn is_mixture(now: &[u8], old: &[u8], new: &[u8]) -> bool {
    now.len() >= old.len().min(new.len())
        && now.iter().enumerate().all(|(at, byte)| [old.get(at), new.get(at)].contains(&Some(byte)))
}
