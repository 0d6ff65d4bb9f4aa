//! Keeps commands from changing anything that makes the host's git run code.
//!
//! What exists is made read-only. A mount cannot cover what does not exist yet, so a [`Guard`]
//! sets aside whatever appears in such a place.

mod config;
mod guard;
mod index;
mod repository;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use guard::Guard;
use repository::{CONTROL_FILES, Repository, git_dirs};

use crate::Confinement;
use crate::files::{entries, is_present, read_text};

/// What a command may write in the git folders of its workspace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    Data,
    /// Also the config, where git notes what each branch tracks. The guard undoes anything else.
    DataAndBranchSettings,
}

impl Writes {
    pub fn of(script: &str, confinement: Confinement) -> Self {
        let needs_config = |word| matches!(word, "branch" | "switch" | "checkout");
        match confinement {
            Confinement::GitWrite if script.split_whitespace().any(needs_config) => {
                Self::DataAndBranchSettings
            }
            Confinement::GitWrite => Self::Data,
            _ => Self::Nothing,
        }
    }
}

/// What a command may do to the repositories in and around its workspace.
pub struct GitPlan {
    /// Git folders that belong to the workspace, wherever they are.
    pub own_dirs: BTreeSet<PathBuf>,
    /// The top of the work tree, if the workspace is below it. Git takes what it cannot see there
    /// for deleted.
    pub top: Option<PathBuf>,
    /// Not resolved, as a link on the way needs protecting too.
    pub read_only: BTreeSet<PathBuf>,
    pub guard: Guard,
}

impl GitPlan {
    /// `workspace` is resolved.
    pub fn new(workspace: &Path, writes: Writes, session_start: SystemTime) -> Self {
        let guard = Guard::new(workspace, session_start);
        let enclosing = workspace.ancestors().find(|dir| is_present(&dir.join(".git")));
        let top =
            enclosing.filter(|top| *top != workspace && top.parent().is_some()).map(Path::to_owned);
        let mut plan = Self { own_dirs: BTreeSet::new(), top, read_only: BTreeSet::new(), guard };
        let mut pending = vec![workspace.to_owned()];
        pending.extend(enclosing.map(Path::to_owned));
        while let Some(tree) = pending.pop() {
            if plan.guard.trees.insert(tree.clone()) {
                let nested = plan.add_work_tree(&tree, writes);
                pending.extend(nested.into_iter().filter(|nested| nested.starts_with(workspace)));
            }
        }
        plan
    }

    /// Returns the work trees nested in this one, which the host's `git status` enters.
    fn add_work_tree(&mut self, tree: &Path, writes: Writes) -> Vec<PathBuf> {
        self.guard.know(&tree.join("HEAD"));
        let dot_git = tree.join(".git");
        if !is_present(&dot_git) {
            self.guard.vacant.push(tree.to_owned());
            return Vec::new();
        }
        let Some(repository) = Repository::at(tree) else {
            self.read_only.insert(dot_git);
            return Vec::new();
        };
        let Repository { git_dir, common_dir, belongs_here } = &repository;
        if *belongs_here {
            self.own_dirs.insert(common_dir.clone());
        }
        if writes != Writes::Nothing && *belongs_here {
            self.open(common_dir);
            let config = common_dir.join("config");
            if writes == Writes::DataAndBranchSettings && self.guard.lend(&config) {
                self.read_only.remove(&config);
            }
            self.read_only.extend((dot_git != *common_dir).then_some(dot_git));
        } else {
            self.read_only.extend([dot_git, git_dir.clone(), common_dir.clone()]);
        }
        self.protect_referred_files(tree, &repository);
        repository.nested_work_trees(tree)
    }

    fn open(&mut self, common_dir: &Path) {
        self.guard.open_dirs.push(common_dir.to_owned());
        for dir in git_dirs(common_dir, |_| {}) {
            for file in CONTROL_FILES.map(|name| dir.join(name)) {
                if self.guard.know(&file) {
                    self.read_only.insert(file);
                }
            }
        }
    }

    /// Hooks and config can live in the work tree, through links, `core.hooksPath` and includes.
    fn protect_referred_files(&mut self, tree: &Path, repository: &Repository) {
        let mut hook_dirs = vec![repository.common_dir.join("hooks")];
        let mut configs =
            vec![repository.common_dir.join("config"), repository.git_dir.join("config.worktree")];
        self.read_only
            .extend(hook_dirs.iter().chain(&configs).filter(|path| path.is_symlink()).cloned());
        let mut seen = BTreeSet::new();
        while let Some(file) = configs.pop() {
            let Some(text) = file
                .canonicalize()
                .ok()
                .filter(|real| seen.insert(real.clone()))
                .and_then(|real| read_text(&real))
            else {
                continue;
            };
            for (key, value) in config::settings(&text) {
                let (list, base) = match key.as_str() {
                    "core.hookspath" => (&mut hook_dirs, tree),
                    "include.path" | "includeif.path" => {
                        (&mut configs, file.parent().unwrap_or(tree))
                    }
                    _ => continue,
                };
                let path = config::path(value, base);
                if is_present(&path) {
                    self.read_only.insert(path.clone());
                } else {
                    self.guard.absent.push(path.clone());
                }
                list.push(path);
            }
        }
        let hooks = hook_dirs.iter().flat_map(|dir| entries(dir));
        let links = hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink()));
        self.read_only.extend(links.map(|link| link.path()));
        // `core.hooksPath = .` cannot be honoured without freezing the whole work tree.
        self.read_only.retain(|path| path != tree);
    }
}
