//! Where guidance is looked for, and which of the files there may be read.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::repository_root;
use crate::text_file::{self, TextFile};

/// How many entries of one skills or agents folder are looked at.
const MAX_FOLDER_ENTRIES: usize = 1000;

/// The folders that a session takes its guidance from.
pub struct Places {
    pub(crate) workspace: PathBuf,
    /// The repository's root, or the workspace where there is no repository.
    root: PathBuf,
    pub(crate) config_dir: PathBuf,
    home: Option<PathBuf>,
    is_secret: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

/// The user's files may link anywhere. A project's are a stranger's, and must stay inside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Owner {
    User,
    Project,
}

/// A file that was skipped or cut. It displays as one line for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub path: PathBuf,
    pub problem: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.path.display(), self.problem)
    }
}

/// What a discovery found, and what the user should be told about it.
#[derive(Clone, Debug)]
pub struct Found<T> {
    pub items: Vec<T>,
    pub warnings: Vec<Warning>,
}

impl<T> Found<T> {
    pub(crate) fn new() -> Self {
        Self { items: Vec::new(), warnings: Vec::new() }
    }

    pub(crate) fn warn(&mut self, path: &Path, problem: impl Into<String>) {
        self.warnings.push(Warning { path: path.to_owned(), problem: problem.into() });
    }

    pub(crate) fn warn_if_garbled(&mut self, path: &Path, file: &TextFile) {
        if file.garbled {
            self.warn(path, "some characters were lost, because it is not UTF-8; save it as UTF-8");
        }
    }

    pub(crate) fn skip(&mut self, path: &Path, why: impl fmt::Display) {
        self.warn(path, format!("skipped, because {why}"));
    }
}

impl Places {
    /// `workspace` has its links resolved, and `config_dir` holds the user's belay config.
    /// A project's file that leads to a path for which `is_secret` is true is never read.
    pub fn new(
        workspace: &Path,
        config_dir: &Path,
        home: Option<&Path>,
        is_secret: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            workspace: workspace.to_owned(),
            root: repository_root(workspace).unwrap_or_else(|| workspace.to_owned()),
            config_dir: config_dir.to_owned(),
            home: home.map(Path::to_owned),
            is_secret: Box::new(is_secret),
        }
    }

    /// From the workspace up to the repository's root.
    pub(crate) fn project_folders(&self) -> impl Iterator<Item = &Path> {
        self.workspace.ancestors().take_while(|folder| folder.starts_with(&self.root))
    }

    /// Everything in the folders for `kind` (`skills` or `agents`), those that win a clash of
    /// names first. `bare` adds a project's folder called just `kind`.
    pub(crate) fn entries<T>(
        &self,
        kind: &str,
        bare: bool,
        found: &mut Found<T>,
    ) -> Vec<(PathBuf, Owner)> {
        let usual = |base: &Path| [".agents", ".claude"].map(|tool| base.join(tool).join(kind));
        let mut users = vec![self.config_dir.join(kind)];
        users.extend(self.home.as_deref().into_iter().flat_map(usual));
        let projects = (self.project_folders())
            .flat_map(|base| usual(base).into_iter().chain(bare.then(|| base.join(kind))))
            .filter(|folder| !users.contains(folder));
        let folders = (projects.map(|folder| (folder, Owner::Project)))
            .chain(users.iter().map(|folder| (folder.clone(), Owner::User)));
        let mut entries = Vec::new();
        for (folder, owner) in folders {
            let children = children(&folder);
            if children.len() > MAX_FOLDER_ENTRIES {
                found.warn(&folder, format!("only {MAX_FOLDER_ENTRIES} of its entries are used"));
            }
            entries.extend(children.into_iter().take(MAX_FOLDER_ENTRIES).map(|path| (path, owner)));
        }
        entries
    }

    /// `None` when there is no such file.
    pub(crate) fn read(
        &self,
        path: &Path,
        owner: Owner,
        max_bytes: usize,
    ) -> io::Result<Option<TextFile>> {
        if let Err(error) = fs::symlink_metadata(path) {
            let absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
            return if absent { Ok(None) } else { Err(error) };
        }
        let real = path.canonicalize().map_err(|_| io::Error::other("it is a broken link"))?;
        if owner == Owner::Project {
            let Ok(inside) = real.strip_prefix(&self.root) else {
                return Err(io::Error::other("it links to outside the repository"));
            };
            // A remote's address in `.git/config` can hold a token.
            let in_git = inside.iter().any(|part| part.eq_ignore_ascii_case(".git"));
            if in_git || (self.is_secret)(&real) {
                return Err(io::Error::other("it leads to a secret file"));
            }
        }
        text_file::read(&real, max_bytes).map(Some)
    }

    /// `path` relative to the workspace when it is inside, and otherwise in full.
    pub(crate) fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.workspace).unwrap_or(path)
    }
}

/// A folder's entries that are not hidden, sorted: one more than the limit shows that it is passed.
/// A folder that cannot be listed has none.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .take(MAX_FOLDER_ENTRIES + 1)
        .map(|entry| entry.path())
        .collect();
    children.sort_unstable();
    children
}
