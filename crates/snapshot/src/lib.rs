//! Workspace snapshots, and the diffs, rewinds and worktrees that let a user take work back.
//!
//! A [`Tracker`] takes snapshots into a [`Store`]. Two of them make a [`Step`], and lists of steps
//! are what [`Store::diff`] and [`Store::plan_rewind`] work on. Every call blocks.

mod collect;
mod coverage;
mod database;
mod diff;
mod error;
mod git;
mod history;
mod merge;
mod objects;
mod patch;
mod path;
mod rewind;
mod scan;
mod store;
mod tracker;
mod tree;

pub use coverage::{Limits, Reason, Uncovered};
pub use diff::{Diff, FileDiff, Status};
pub use error::{Error, Result};
pub use git::uncommitted::{Uncommitted, uncommitted};
pub use git::worktree::{Merge, Worktree};
pub use history::{Change, Step};
pub use path::FilePath;
pub use rewind::{Action, Plan, Planned, Selection, Skipped};
pub use store::Store;
pub use tracker::{Snapshot, Tracker};
pub use tree::TreeId;
