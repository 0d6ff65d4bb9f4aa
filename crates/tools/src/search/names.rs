//! Chooses files by name.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::{ResolvedPath, ToolError};

/// Each `{` that is open takes stack.
const MAX_GLOB_BYTES: usize = 1000;

/// A glob as in `.gitignore`: with no `/` it matches at any depth, and a leading `!` negates it.
pub(super) struct NameFilter {
    glob: GlobSet,
    name_only: bool,
    absolute: bool,
    negated: bool,
}

impl NameFilter {
    pub fn new(glob: &str) -> Result<Self, ToolError> {
        if glob.len() > MAX_GLOB_BYTES {
            let problem = format!("`glob` may have at most {MAX_GLOB_BYTES} bytes");
            return Err(ToolError::Arguments(problem));
        }
        let (negated, glob) = glob.strip_prefix('!').map_or((false, glob), |rest| (true, rest));
        let (name_only, absolute) = (!glob.contains('/'), glob.starts_with('/'));
        let below = if glob.ends_with('/') { "**" } else { "" };
        let glob = GlobBuilder::new(&[glob.trim_start_matches("./"), below].concat())
            .literal_separator(true)
            // Without this, `*.ts{,x}` would leave out `*.ts`.
            .empty_alternates(true)
            .build()
            .and_then(|glob| GlobSet::new([glob]))
            .map_err(|error| ToolError::Arguments(format!("`glob`: {}", error.kind())))?;
        Ok(Self { glob, name_only, absolute, negated })
    }

    /// A glob with folders in it may start at the searched folder, the workspace or the root.
    pub fn accepts(&self, searched: &ResolvedPath, file: &Path) -> bool {
        let matches = if self.name_only {
            file.file_name().is_some_and(|name| self.glob.is_match(name))
        } else {
            let below = file.strip_prefix(searched.as_path()).unwrap_or(file);
            self.glob.is_match(below)
                || self.glob.is_match(searched.shorten(file))
                || (self.absolute && self.glob.is_match(file))
        };
        matches != self.negated
    }
}
