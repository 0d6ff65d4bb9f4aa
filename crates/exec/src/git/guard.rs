//! Sets aside new files that would make the host's git run code. It never deletes: the user may
//! have made them while the command ran.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::config::{changes_only_branches, keep_harmless};
use super::repository::{CONTROL_FILES, Repository, git_dirs};
use crate::files::{MAX_TEXT_BYTES, entries, is_present, is_real_dir, read_text, unlock_dir};

#[derive(Serialize, Deserialize)]
pub struct Guard {
    workspace: PathBuf,
    session_start: SystemTime,
    /// Every work tree known before the command.
    pub(super) trees: BTreeSet<PathBuf>,
    /// Those with no `.git`.
    pub(super) vacant: Vec<PathBuf>,
    /// Git folders that the command may write.
    pub(super) open_dirs: Vec<PathBuf>,
    /// Paths that a config names and that do not exist.
    pub(super) absent: Vec<PathBuf>,
    /// Control files that were there before, with their text.
    known: BTreeMap<PathBuf, String>,
    /// Configs that the command may write, with the modes that they had.
    lent: BTreeMap<PathBuf, u32>,
    /// belay's settings files that the workspace does not have.
    forbidden: Vec<PathBuf>,
}

impl Guard {
    pub const MAX_REPORTED: usize = 16;

    pub(super) fn new(workspace: &Path, session_start: SystemTime) -> Self {
        Self {
            workspace: workspace.to_owned(),
            session_start,
            trees: BTreeSet::new(),
            vacant: Vec::new(),
            open_dirs: Vec::new(),
            absent: Vec::new(),
            known: BTreeMap::new(),
            lent: BTreeMap::new(),
            forbidden: Vec::new(),
        }
    }

    /// Accepts a file as it is now, and says whether it exists.
    pub(super) fn know(&mut self, path: &Path) -> bool {
        let present = is_present(path);
        if present {
            self.known.insert(path.to_owned(), read_text(path).unwrap_or_default());
        }
        present
    }

    /// Takes on a known config, if it could put the file back exactly, and says whether it did.
    pub(super) fn lend(&mut self, config: &Path) -> bool {
        let is_exact = self.known.get(config).is_some_and(|text| !text.contains('\u{fffd}'));
        let mode = plain_file(config).filter(|_| is_exact).map(|file| file.mode());
        self.lent.extend(mode.map(|mode| (config.to_owned(), mode)));
        mode.is_some()
    }

    /// Notes which of `paths` do not exist, for [`Self::sweep_forbidden`].
    pub fn forbid_new(&mut self, paths: &[PathBuf]) {
        self.forbidden.extend(paths.iter().filter(|path| !is_present(path)).cloned());
    }

    /// For when the shell exits. Later, while only a server runs, such a file is the user's.
    pub fn sweep_forbidden(&self) -> Vec<PathBuf> {
        let mut sweep = Sweep { guard: self, spare_old: false, set_aside: Vec::new() };
        self.forbidden.iter().for_each(|path| sweep.absent(path));
        sweep.set_aside
    }

    /// Returns the paths that it set aside.
    pub fn sweep(&self) -> Vec<PathBuf> {
        let mut sweep = Sweep { guard: self, spare_old: false, set_aside: Vec::new() };
        self.open_dirs.iter().for_each(|dir| sweep.git_dir(dir));
        self.vacant.iter().for_each(|tree| sweep.new_repository(tree));
        self.absent.iter().for_each(|path| sweep.absent(path));
        self.trees.iter().for_each(|tree| sweep.bare_repository(tree));
        // A repository that was only just added to an index may be the user's own, from before.
        sweep.spare_old = true;
        let changeable = if self.open_dirs.is_empty() {
            self.vacant.clone()
        } else {
            Vec::from_iter(self.trees.clone())
        };
        let (mut pending, mut seen) = (changeable, self.trees.clone());
        while let Some(tree) = pending.pop() {
            for nested in Repository::at(&tree).iter().flat_map(|it| it.nested_work_trees(&tree)) {
                if seen.insert(nested.clone()) {
                    sweep.new_repository(&nested);
                    pending.push(nested);
                }
            }
        }
        sweep.set_aside
    }
}

struct Sweep<'a> {
    guard: &'a Guard,
    spare_old: bool,
    set_aside: Vec<PathBuf>,
}

impl Sweep<'_> {
    fn is_in_workspace(&self, dir: &Path) -> bool {
        dir.canonicalize().is_ok_and(|real| real.starts_with(&self.guard.workspace))
    }

    fn new_repository(&mut self, tree: &Path) {
        let dot_git = tree.join(".git");
        if !tree.starts_with(&self.guard.workspace) || !self.is_in_workspace(tree) {
            return;
        }
        unlock_dir(tree);
        if is_real_dir(&dot_git) {
            self.git_dir(&dot_git);
        } else if is_present(&dot_git)
            && !Repository::at(tree).is_some_and(|it| self.is_open_worktree(&it))
        {
            self.set_aside(&dot_git);
        }
    }

    /// `git worktree add` made it, and its files are swept with the folder that holds them.
    fn is_open_worktree(&self, repository: &Repository) -> bool {
        repository.belongs_here && self.guard.open_dirs.contains(&repository.common_dir)
    }

    /// Git takes a folder with these in it for a repository, and reads its `config`.
    fn bare_repository(&mut self, tree: &Path) {
        let head = tree.join("HEAD");
        if !self.guard.known.contains_key(&head)
            && head.symlink_metadata().is_ok_and(|head| !head.is_dir())
            && ["refs", "commondir"].iter().any(|name| is_present(&tree.join(name)))
            && self.is_in_workspace(tree)
        {
            self.set_aside(&head);
        }
    }

    fn absent(&mut self, path: &Path) {
        if is_present(path) && path.parent().is_some_and(|parent| self.is_in_workspace(parent)) {
            self.set_aside(path);
        }
    }

    fn git_dir(&mut self, root: &Path) {
        let mut links = Vec::new();
        let dirs = git_dirs(root, |link| links.push(link.to_owned()));
        for link in links.iter().filter(|link| !self.guard.is_old(link)) {
            // Any name under `modules` could be a submodule's, so the link has to leave it.
            self.move_aside(link, &root.join("link"));
        }
        for dir in dirs {
            for name in CONTROL_FILES {
                let path = dir.join(name);
                let known = self.guard.known.get(&path);
                match name {
                    _ if self.guard.lent.contains_key(&path) => self.lent_config(&path),
                    _ if !is_present(&path) => {}
                    "config" | "config.worktree" => self.config(&path, known),
                    _ if known.is_some() => {}
                    "hooks" if is_real_dir(&path) => self.hooks(&path),
                    "commondir" if is_ordinary_commondir(&dir) => {}
                    _ => drop(self.set_aside(&path)),
                }
            }
        }
    }

    fn hooks(&mut self, dir: &Path) {
        unlock_dir(dir);
        // Git runs hooks by exact name, and no such name has a dot.
        for hook in entries(dir).filter(|hook| !hook.file_name().as_encoded_bytes().contains(&b'.'))
        {
            self.set_aside(&hook.path());
        }
    }

    fn config(&mut self, path: &Path, before: Option<&String>) {
        let text = read_text(path);
        if text.is_some() && text.as_ref() == before {
            return;
        }
        let kept = keep_harmless(text.as_deref().unwrap_or(""), before.map_or("", |text| text));
        if !(plain_file(path).is_some() && text.as_ref() == Some(&kept)) && self.set_aside(path) {
            create(path, &kept, 0o600);
        }
    }

    fn lent_config(&mut self, path: &Path) {
        let (before, mode) = (&self.guard.known[path], self.guard.lent[path]);
        let text = plain_file(path).and_then(|_| read_text(path));
        if !text.is_some_and(|text| changes_only_branches(&text, before)) {
            self.set_aside(path);
            create(path, before, mode);
        }
    }

    fn set_aside(&mut self, path: &Path) -> bool {
        self.move_aside(path, path)
    }

    /// Renames `path` to `name` with `.blocked` added.
    fn move_aside(&mut self, path: &Path, name: &Path) -> bool {
        if self.spare_old && self.guard.is_old(path) {
            return false;
        }
        let mut aside = name.with_added_extension("blocked");
        while is_present(&aside) {
            aside = name.with_added_extension(format!("blocked-{}", fastrand::u32(..)));
        }
        let done = fs::rename(path, aside).is_ok();
        self.set_aside.extend(done.then(|| path.to_owned()));
        done
    }
}

impl Guard {
    /// Unchanged since before the session. File times come from a clock that can lag by a tick.
    fn is_old(&self, path: &Path) -> bool {
        const TICK: Duration = Duration::from_millis(10);
        path.symlink_metadata().is_ok_and(|file| {
            let changed =
                UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
            changed + TICK < self.session_start
        })
    }
}

/// A file that is read whole, and has no other name by which it could be changed later.
fn plain_file(path: &Path) -> Option<fs::Metadata> {
    let file = path.symlink_metadata().ok()?;
    (file.is_file() && file.nlink() == 1 && file.len() < MAX_TEXT_BYTES).then_some(file)
}

fn create(path: &Path, text: &str, mode: u32) {
    let file = File::options().write(true).create_new(true).mode(mode).open(path);
    let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
}

fn is_ordinary_commondir(dir: &Path) -> bool {
    let file = dir.join("commondir");
    dir.parent().is_some_and(|parent| parent.ends_with("worktrees"))
        && plain_file(&file).is_some()
        && read_text(&file).is_some_and(|text| text == "../..\n")
}
