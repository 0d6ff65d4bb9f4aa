//! Taking back the agent's changes while keeping everyone else's.

mod apply;
mod disk;
mod only_copy;
mod plan;
mod selection;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::selection::Selection;
use crate::history::Edit;
use crate::tree::State;
use crate::{FilePath, Uncovered};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Restore,
    Delete,
    /// The user changed it too, and their change is kept.
    Merge,
    /// The user's change collides with the agent's. It is left untouched.
    Conflict,
    /// No snapshot has its content. It is left untouched.
    NotCovered,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planned {
    pub path: FilePath,
    pub action: Action,
    /// It changed while a command ran, so the change may be the user's.
    pub during_command: bool,
}

/// A preview, and all that is needed to carry it out later, in any process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// By path. A folder is listed only if nothing inside it is.
    pub files: Vec<Planned>,
    pub uncovered: Vec<Uncovered>,
    /// Absolute.
    workspace: FilePath,
    /// By path.
    moves: Vec<Move>,
}

impl Plan {
    /// What applying would change. Pass these as extra paths to the snapshots around it.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.moves.iter().map(|step| step.path.0.clone()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Move {
    path: FilePath,
    from: State,
    to: State,
    /// For a merge, whose result is not stored: the edits whose undoing gives `to`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    undo: Vec<Edit>,
}

/// The paths that applying a plan left as they were, each with the cause.
pub type Skipped = BTreeMap<FilePath, String>;
