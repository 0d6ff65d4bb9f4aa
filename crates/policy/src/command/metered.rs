//! Limits how much one command line may make the policy ask of the disk.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Kind, Paths};

/// A look-up of a long path counts as several.
const MAX_LOOKUPS: usize = 200_000;
const BYTES_PER_LOOKUP: usize = 128;

/// Finds nothing once it is spent, so then what was judged can't be trusted.
pub(super) struct Metered<'a, P> {
    paths: &'a P,
    lookups_left: Cell<usize>,
}

impl<'a, P: Paths> Metered<'a, P> {
    pub fn new(paths: &'a P) -> Self {
        Self { paths, lookups_left: Cell::new(MAX_LOOKUPS) }
    }

    pub fn is_spent(&self) -> bool {
        self.lookups_left.get() == 0
    }

    fn spend(&self, path: &Path) -> Option<&'a P> {
        let cost = 1 + path.as_os_str().len() / BYTES_PER_LOOKUP;
        self.lookups_left.update(|left| left.saturating_sub(cost));
        (!self.is_spent()).then_some(self.paths)
    }
}

impl<P: Paths> Paths for Metered<'_, P> {
    fn kind(&self, path: &Path) -> Option<Kind> {
        self.spend(path)?.kind(path)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.spend(path)?.link_target(path)
    }

    fn entries(&self, dir: &Path, limit: usize) -> Vec<(OsString, Kind)> {
        self.spend(dir).map(|paths| paths.entries(dir, limit)).unwrap_or_default()
    }
}
