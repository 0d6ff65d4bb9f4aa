use std::path::{Path, PathBuf};

use belay_policy::{Disk, Paths, Rule};
use serde::{Deserialize, Serialize};

use crate::{Dirs, Error, files};

/// The allow rules that "always" saved for one workspace. They live outside it.
#[derive(Clone, Debug)]
pub struct SavedRules {
    path: PathBuf,
    workspace: PathBuf,
    /// The file as last read. It is small, and file times can miss a quick second change.
    seen: Option<Vec<u8>>,
    rules: Vec<Rule>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// For people who browse the directory.
    workspace: String,
    allow: Vec<Rule>,
}

impl SavedRules {
    /// Reads the rules of the absolute path `workspace`.
    pub fn load(dirs: &Dirs, workspace: &Path) -> Result<Self, Error> {
        let workspace = Disk.resolve(workspace);
        let path = dirs.workspace_state(&workspace).join("rules.json");
        let mut saved = Self { path, workspace, seen: None, rules: Vec::new() };
        saved.refresh()?;
        Ok(saved)
    }

    pub fn list(&self) -> &[Rule] {
        &self.rules
    }

    /// Picks up what other sessions saved or removed, and says whether anything changed.
    /// Cheap enough to call before every judgement.
    pub fn refresh(&mut self) -> Result<bool, Error> {
        let bytes = files::read_bytes(&self.path)?;
        if bytes == self.seen {
            return Ok(false);
        }
        self.rules = files::load::<Stored>(&self.path)?.allow;
        self.seen = bytes;
        Ok(true)
    }

    pub fn add(&mut self, rules: &[Rule]) -> Result<(), Error> {
        self.change(|saved| {
            for rule in rules {
                if !saved.contains(rule) {
                    saved.push(rule.clone());
                }
            }
        })
    }

    /// Removes a rule, and says whether it was there.
    pub fn remove(&mut self, rule: &Rule) -> Result<bool, Error> {
        self.change(|saved| saved.extract_if(.., |other| other == rule).count() > 0)
    }

    fn change<R>(&mut self, change: impl FnOnce(&mut Vec<Rule>) -> R) -> Result<R, Error> {
        let result = files::update(&self.path, |stored: &mut Stored| {
            stored.workspace = self.workspace.display().to_string();
            change(&mut stored.allow)
        })?;
        self.refresh()?;
        Ok(result)
    }
}
