//! Ignore rules. They are compiled only when a folder or a big file is judged by them.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

pub const RULES_FILE: &[u8] = b".gitignore";
/// Folders that hold one of these were made by a tool, with or without git.
pub const GENERATED_MARKS: [&[u8]; 2] = [b"CACHEDIR.TAG", b"pyvenv.cfg"];
const GENERATED_NAMES: [&str; 2] = ["node_modules", "__pycache__"];
const MAX_RULES_BYTES: u64 = 1 << 20;

/// One ignore file.
pub struct Rules {
    base: PathBuf,
    pub text: Vec<u8>,
    compiled: OnceCell<Gitignore>,
}

/// The ignore files that apply in a folder, innermost first.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Around(&'a [Rules]),
    Inside(&'a Rules, &'a Scope<'a>),
}

impl Rules {
    pub fn read(base: &Path, file: &Path) -> Option<Self> {
        file.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= MAX_RULES_BYTES)?;
        Some(Self {
            base: base.to_owned(),
            text: std::fs::read(file).ok()?,
            compiled: OnceCell::new(),
        })
    }

    /// The rules that reach a workspace from outside it: its repository's, then the user's.
    pub fn around(workspace: &Path) -> Vec<Self> {
        let Some(top) = workspace.ancestors().find(|dir| dir.join(".git").exists()) else {
            return Vec::new();
        };
        let above = workspace.ancestors().skip(1).take_while(|dir| dir.starts_with(top));
        let shared = [Some(top.join(".git/info/exclude")), gitconfig_excludes_path()];
        let mut rules: Vec<_> = above
            .filter_map(|dir| Self::read(dir, &dir.join(".gitignore")))
            .chain(shared.iter().flatten().filter_map(|file| Self::read(top, file)))
            .collect();
        // Rules that shut out the workspace itself, as a repository of dotfiles does, are not its own.
        if workspace != top {
            rules.retain(|rules| rules.verdict(workspace, true) != Some(true));
        }
        rules
    }

    fn verdict(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let compiled = self.compiled.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(&self.base);
            for line in String::from_utf8_lossy(&self.text).trim_start_matches('\u{feff}').lines() {
                // Like git, pass over a pattern that makes no sense.
                let _ = builder.add_line(None, line);
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        });
        let found = compiled.matched(path, is_folder);
        (!found.is_none()).then(|| found.is_ignore())
    }
}

impl Scope<'_> {
    pub fn ignores(self, path: &Path, is_folder: bool) -> bool {
        match self {
            Self::Inside(rules, outer) => {
                rules.verdict(path, is_folder).unwrap_or_else(|| outer.ignores(path, is_folder))
            }
            Self::Around(all) => {
                all.iter().find_map(|rules| rules.verdict(path, is_folder)).unwrap_or_else(|| {
                    is_folder && GENERATED_NAMES.iter().any(|name| path.ends_with(name))
                })
            }
        }
    }
}
