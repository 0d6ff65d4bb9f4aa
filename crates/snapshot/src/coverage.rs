//! What snapshots leave out, and why.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::FilePath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A larger file is not stored.
    pub max_file_bytes: u64,
    /// The size of the store, and the most that is covered of one workspace.
    pub max_total_bytes: u64,
    /// A workspace with more files and folders is not scanned.
    pub max_files: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_file_bytes: 16 << 20, max_total_bytes: 1 << 30, max_files: 200_000 }
    }
}

/// Stored in trees by position, so new reasons go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Ignored,
    TooLarge,
    NoRoom,
    Unreadable,
    Special,
    Repository,
    OwnData,
    HugeWorkspace,
    Outside,
    Expired,
    MovedIn,
}

impl Reason {
    /// Nobody expects git's files, belay's or a socket to be rewound.
    pub(crate) fn is_worth_telling(self) -> bool {
        !matches!(self, Self::Repository | Self::OwnData | Self::Special)
    }
}

/// Something whose changes cannot be shown or taken back. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncovered {
    /// Empty for the whole workspace.
    pub path: FilePath,
    pub reason: Reason,
}

impl fmt::Display for Uncovered {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let why = match self.reason {
            Reason::Ignored => "it is ignored, so only what file tools change there is kept",
            Reason::TooLarge => "it is over snapshots.max_file_bytes",
            Reason::NoRoom => "the workspace is over snapshots.max_total_bytes",
            Reason::Unreadable => "it cannot be read",
            Reason::Special => "it is not a file, a folder or a link",
            Reason::Repository => "it belongs to git",
            Reason::OwnData => "it holds belay's own data",
            Reason::Outside => "it is outside the workspace",
            Reason::HugeWorkspace => {
                "it is a home folder or too big to scan, so only what file tools change is kept; \
                 start in a project's folder, or raise snapshots.max_files and max_total_bytes"
            }
            Reason::MovedIn => {
                return out.write_str(
                    "Some files were moved from a place that snapshots do not cover. They may be \
                     the only copies, so they stay where they are now.",
                );
            }
            Reason::Expired => {
                return out.write_str(
                    "Some steps are left out: their snapshots were dropped to stay under \
                     snapshots.max_total_bytes.",
                );
            }
        };
        match self.path.bytes() {
            [] => write!(out, "The workspace is not covered by snapshots: {why}."),
            _ => write!(out, "{} is not covered by snapshots: {why}.", self.path),
        }
    }
}
