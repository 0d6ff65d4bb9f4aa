//! Lists the nested repositories ("gitlinks") in git's index, without running git.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::files::{entries, read_regular};
use crate::lock;

const MAX_INDEX_BYTES: u64 = 1 << 30;
const MAX_REMEMBERED: usize = 1024;

type Stamp = (u64, u64, i64, i64);
type Links = Arc<[PathBuf]>;

/// An index is read again only after it changes.
pub fn gitlinks(git_dir: &Path, hash_bytes: impl Fn() -> usize) -> Links {
    static REMEMBERED: Mutex<BTreeMap<PathBuf, (Stamp, Links)>> = Mutex::new(BTreeMap::new());
    let index = git_dir.join("index");
    let Ok(metadata) = index.metadata() else { return Links::default() };
    let stamp = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    if let Some((_, links)) = lock(&REMEMBERED).get(&index).filter(|(known, _)| *known == stamp) {
        return links.clone();
    }
    let shared =
        entries(git_dir).filter(|entry| entry.file_name().as_bytes().starts_with(b"sharedindex."));
    let mut links = Vec::new();
    for file in shared.map(|entry| entry.path()).chain([index.clone()]) {
        read_regular(&file, MAX_INDEX_BYTES)
            .and_then(|bytes| parse(&bytes, hash_bytes(), &mut links));
    }
    links.retain(|link| link.components().all(|part| matches!(part, Component::Normal(_))));
    let links = Links::from(links);
    let mut remembered = lock(&REMEMBERED);
    if remembered.len() >= MAX_REMEMBERED {
        remembered.clear();
    }
    remembered.insert(index, (stamp, links.clone()));
    links
}

/// Versions 2 to 4. It stops at the first thing that is malformed.
fn parse(bytes: &[u8], hash_bytes: usize, links: &mut Vec<PathBuf>) -> Option<()> {
    const MODE_OFFSET: usize = 24;
    const STAT_BYTES: usize = 40;
    let word = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
    let (version, count) = (word(4)?, word(8)?);
    let mut at = 12;
    let mut path = Vec::new();
    for _ in 0..count {
        let start = at;
        let is_gitlink = word(start + MODE_OFFSET)? >> 12 == 0b1110;
        at += STAT_BYTES + hash_bytes;
        let has_more_flags = bytes.get(at)? & 0x40 != 0;
        at += if has_more_flags { 4 } else { 2 };
        // Version 4 says how much of the previous path to drop, and gives only the rest.
        let dropped = if version == 4 { varint(bytes, &mut at)? } else { path.len() };
        path.truncate(path.len().saturating_sub(dropped));
        let rest = std::ffi::CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_bytes();
        path.extend_from_slice(rest);
        at += rest.len() + 1;
        if version != 4 {
            at = start + (at - start).next_multiple_of(8);
        }
        if is_gitlink && (1..libc::PATH_MAX as usize).contains(&path.len()) {
            links.push(OsStr::from_bytes(&path).into());
        }
    }
    Some(())
}

fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}
