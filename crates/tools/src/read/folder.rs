//! What a folder holds: as a listing, and as suggestions for a name that is not there.

use std::ffi::OsStr;
use std::fmt::Write;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, FileType};

use super::page::Window;
use crate::workspace::one_line;
use crate::{ResolvedPath, ToolError, disk};

const MAX_ENTRIES: usize = 200_000;
const MAX_SUGGESTIONS: usize = 3;
const MIN_LIKENESS: f64 = 0.6;

fn entries(folder: OwnedFd) -> io::Result<Vec<(PathBuf, FileType)>> {
    let mut entries = Vec::new();
    let mut folder = Dir::new(folder)?;
    while entries.len() < MAX_ENTRIES
        && let Some(entry) = folder.next().transpose()?
    {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." {
            entries.push((PathBuf::from(name), entry.file_type()));
        }
    }
    entries.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(entries)
}

pub(super) fn list(
    path: &ResolvedPath,
    folder: OwnedFd,
    window: &Window,
) -> Result<String, ToolError> {
    let entries = entries(folder).map_err(|error| ToolError::io(path, error))?;
    let at_least = if entries.len() == MAX_ENTRIES { "at least " } else { "" };
    let mut text = format!("{path} is a folder. Entries: {at_least}{}\n", entries.len());
    for (number, (name, kind)) in (1..).zip(&entries).skip(window.first as usize - 1) {
        let line = one_line(name) + if kind.is_dir() { "/\n" } else { "\n" };
        let full = number > window.first && text.len() + line.len() > window.max_bytes;
        if full || number > window.last {
            let _ = write!(text, "[Continue with start_line={number}.]");
            break;
        }
        text += &line;
    }
    Ok(text)
}

/// The error for a path that does not exist, with the paths that were probably meant.
pub(crate) fn missing(path: &ResolvedPath) -> ToolError {
    let near: Vec<_> =
        near_paths(path.as_path()).iter().map(|near| one_line(path.shorten(near))).collect();
    let hint = match &near[..] {
        [] => "Find it with `search` and a `glob`".to_owned(),
        near => format!("Did you mean {}?", near.join(" or ")),
    };
    ToolError::Missing { path: path.to_string(), hint }
}

/// Corrects the first part of `path` that does not exist.
fn near_paths(path: &Path) -> Vec<PathBuf> {
    let nearest = path.ancestors().find_map(|above| Some((above, disk::open_folder(above).ok()?)));
    let Some((above, folder)) = nearest else { return Vec::new() };
    let mut below = path.iter().skip(above.iter().count());
    let wanted = below.next().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut near: Vec<_> = entries(folder)
        .unwrap_or_default()
        .into_iter()
        .map(|(name, _)| (likeness(&wanted, &name.to_string_lossy().to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= MIN_LIKENESS)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let corrected = |(_, name): (f64, PathBuf)| {
        let part = above.join(name);
        let whole: PathBuf = part.iter().chain(below.clone()).collect();
        if whole.exists() { whole } else { part }
    };
    near.into_iter().take(MAX_SUGGESTIONS).map(corrected).collect()
}

fn likeness(wanted: &str, name: &str) -> f64 {
    let same_stem = Path::new(wanted).file_stem() == Path::new(name).file_stem();
    strsim::normalized_damerau_levenshtein(wanted, name)
        + if same_stem { MIN_LIKENESS } else { 0.0 }
}
