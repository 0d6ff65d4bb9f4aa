//! Which files the user wants taken back.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::Plan;
use crate::path::{inside, resolve};
use crate::{Error, Result};

/// Paths are absolute or relative to the workspace, and a folder stands for all that it holds. The
/// default is every file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// If not empty, nothing else is touched.
    pub only: Vec<PathBuf>,
    pub except: Vec<PathBuf>,
}

/// A selection, as paths inside one workspace.
pub(super) struct Chosen {
    only: BTreeSet<PathBuf>,
    except: BTreeSet<PathBuf>,
}

impl Chosen {
    pub fn new(files: &Selection, workspace: &Path) -> Result<Self> {
        let within = |paths: &[PathBuf]| {
            let each = paths.iter().map(|path| readings(workspace, path));
            Ok::<_, Error>(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        };
        Ok(Self { only: within(&files.only)?, except: within(&files.except)? })
    }

    pub fn includes(&self, path: &Path) -> bool {
        (self.only.is_empty() || is_under(path, &self.only)) && !is_under(path, &self.except)
    }

    /// Whether a chosen file is inside `folder`.
    pub fn needs(&self, folder: &Path) -> bool {
        let next = self.only.range(folder.to_owned()..).next();
        next.is_some_and(|file| file.starts_with(folder)) && !is_under(folder, &self.except)
    }
}

impl Plan {
    /// The first path in `files` that is neither listed in this plan nor a folder of one that is.
    pub fn first_stranger<'a>(&self, files: &'a Selection) -> Result<Option<&'a Path>> {
        let known: HashSet<_> = self.files.iter().flat_map(|file| file.path.ancestors()).collect();
        for path in files.only.iter().chain(&files.except) {
            if !readings(&self.workspace, path)?.iter().any(|it| known.contains(it.as_path())) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}

fn is_under(path: &Path, tops: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|top| tops.contains(top))
}

/// Both readings of a path, since one may lead through a link.
fn readings(workspace: &Path, path: &Path) -> Result<Vec<PathBuf>> {
    let both = [path.to_owned(), resolve(&workspace.join(path))];
    let found: Vec<_> = both.iter().filter_map(|it| Some(inside(workspace, it)?.0)).collect();
    if found.is_empty() { Err(Error::Outside(path.into())) } else { Ok(found) }
}
