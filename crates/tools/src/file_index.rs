//! Completes the path after an `@`.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ignore::WalkState;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::walk::{is_folder, walk};

/// Up to `limit` of the paths that `search` would look at, relative to `root` and sorted.
/// Folders are included, and end in `/`.
pub fn list_files(root: &Path, limit: usize) -> Vec<String> {
    let paths = Mutex::new(Vec::new());
    walk(root, || {
        |entry| {
            let relative = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
            let path =
                relative.map(|path| [path, if is_folder(entry) { "/" } else { "" }].concat());
            let mut paths = paths.lock().unwrap_or_else(PoisonError::into_inner);
            if paths.len() >= limit {
                return WalkState::Quit;
            }
            paths.extend(path);
            WalkState::Continue
        }
    });
    let mut paths = paths.into_inner().unwrap_or_else(PoisonError::into_inner);
    paths.sort_unstable();
    paths
}

/// Paths to match loosely against what the user has typed.
#[derive(Clone, Debug, Default)]
pub struct FileIndex {
    paths: Vec<String>,
}

impl FileIndex {
    /// Takes the result of [`list_files`].
    pub fn new(paths: Vec<String>) -> Self {
        Self { paths }
    }

    /// The best matches first. Among equals, and for an empty query, the shallowest paths lead.
    pub fn complete(&self, query: &str, limit: usize) -> Vec<String> {
        let pattern =
            Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let mut buffer = Vec::new();
        let mut score = |text| pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher);
        let mut ranked: Vec<_> = (self.paths.iter())
            .filter_map(|path| {
                let in_path = score(path)?;
                let trimmed = path.trim_end_matches('/');
                let in_name = score(trimmed.rsplit('/').next()?).unwrap_or(0);
                let length = if query.is_empty() { 0 } else { path.len() };
                Some((Reverse(in_path + in_name), trimmed.matches('/').count(), length, path))
            })
            .collect();
        if ranked.len() > limit {
            ranked.select_nth_unstable(limit);
            ranked.truncate(limit);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., path)| path.clone()).collect()
    }
}
