//! What one command may do to each path. Every backend enforces the same layout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{caches, credentials};
use crate::files::is_present;
use crate::git::GitPlan;
use crate::{Confinement, ExecError, Spec};

/// When the workspace is the home folder, these would run a command's code on the host.
const STARTUP_FILES: [&str; 9] = [
    ".gitconfig",
    ".config/git",
    ".profile",
    ".bash_profile",
    ".bashrc",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".config/fish",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// The paths of a [`Spec`] that grant access, with links resolved.
#[derive(Clone)]
pub struct Roots {
    pub workspace: PathBuf,
    pub writable: Vec<PathBuf>,
    /// Holds this workspace's caches.
    pub cache_store: PathBuf,
}

impl Roots {
    pub fn resolve(spec: &Spec) -> Result<Self, ExecError> {
        let workspace = spec.workspace.canonicalize().map_err(|error| {
            ExecError::spawn(format!("the workspace {}: {error}", spec.workspace.display()))
        })?;
        // A path through the workspace is the repository's to aim, so it must not grant anything.
        let outside = |path: &&PathBuf| {
            follow(path).1.iter().all(|step| !step.starts_with(&workspace) || *step == workspace)
        };
        let writable: Vec<_> = spec
            .writable
            .iter()
            .filter(outside)
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        if writable.iter().chain([&workspace]).any(|root| root.parent().is_none()) {
            return Err(ExecError::sandbox(
                "the root folder cannot be writable; work in a folder below it",
            ));
        }
        Ok(Self { cache_store: caches::store(&spec.cache_dir, &workspace), workspace, writable })
    }
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The access to all that no rule covers.
    pub elsewhere: Access,
    /// Resolved paths that exist, parents first. The deepest rule applies.
    pub rules: BTreeMap<PathBuf, Access>,
    /// Folders and links on the way to a protected path, which must not be renamed or replaced.
    pub pins: BTreeSet<PathBuf>,
}

impl Layout {
    pub fn empty(elsewhere: Access) -> Self {
        Self { elsewhere, rules: BTreeMap::new(), pins: BTreeSet::new() }
    }

    pub fn build(
        spec: &Spec,
        roots: &Roots,
        git: &GitPlan,
        confinement: Confinement,
        elsewhere: Access,
        extra: impl Iterator<Item = (PathBuf, Access)>,
    ) -> Self {
        let mut layout = Self::empty(elsewhere);
        let granted =
            if confinement == Confinement::ReadOnly { Access::Read } else { Access::Write };
        let mut grants: BTreeMap<_, _> = extra.collect();
        grants.extend(
            roots.writable.iter().chain([&roots.workspace]).map(|root| (root.clone(), granted)),
        );
        layout.rules.clone_from(&grants);
        if let Some(top) = git.top.as_ref().filter(|top| layout.access(top) != Access::Write) {
            layout.rules.insert(top.clone(), Access::Read);
        }
        for path in credentials::locations().iter().chain(&spec.unreadable) {
            layout.restrict(path, Access::Hidden);
        }
        layout.rules.extend(grants);
        for path in spec
            .readable
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .chain(git.own_dirs.iter().cloned())
        {
            if layout.access(&path) == Access::Hidden {
                layout.rules.insert(path, Access::Read);
            }
        }
        if confinement == Confinement::GitWrite {
            for dir in &git.own_dirs {
                layout.pin(follow(dir).1);
                layout.rules.insert(dir.clone(), Access::Write);
            }
        }
        let home = std::env::home_dir().filter(|home| layout.access(home) == Access::Write);
        let startup = home.iter().flat_map(|home| STARTUP_FILES.map(|name| home.join(name)));
        for path in git.read_only.iter().chain(&spec.protected).chain(&Vec::from_iter(startup)) {
            layout.restrict(path, Access::Read);
        }
        layout
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|dir| self.rules.get(dir)).copied().unwrap_or(self.elsewhere)
    }

    pub fn access_above(&self, path: &Path) -> Access {
        path.parent().map_or(self.elsewhere, |parent| self.access(parent))
    }

    /// Lowers the access to `path`, if it exists and has more.
    pub fn restrict(&mut self, path: &Path, to: Access) {
        if !is_present(path) {
            return;
        }
        let (real, steps) = follow(path);
        self.pin(steps);
        if self.access(&real) > to && real.exists() && real.parent().is_some() {
            self.rules.insert(real, to);
        }
    }

    fn pin(&mut self, mut steps: Vec<PathBuf>) {
        steps.retain(|step| self.access_above(step) == Access::Write && is_present(step));
        self.pins.extend(steps);
    }
}

/// Resolves `path` as the kernel does, and lists each entry that it passes through.
fn follow(path: &Path) -> (PathBuf, Vec<PathBuf>) {
    const MAX_LINKS: usize = 40;
    let (mut real, mut steps, mut links) = (PathBuf::new(), Vec::new(), 0);
    let mut rest = path.to_owned();
    loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { return (real, steps) };
        let mut after = components.as_path().to_owned();
        match component {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            _ => {
                real.push(component);
                steps.push(real.clone());
                if let Some(target) = real.read_link().ok().filter(|_| links < MAX_LINKS) {
                    real.pop();
                    links += 1;
                    after = target.join(after);
                }
            }
        }
        rest = after;
    }
}
