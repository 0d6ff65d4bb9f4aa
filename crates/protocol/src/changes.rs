//! Reviewing and taking back what a session changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// What the session, or one turn, changed, without what the user changed between steps. On stdio
/// and the WebSocket, a patch that would take the total past 16 MiB is left empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionDiff {
    pub session_id: String,
    pub turn_id: Option<u64>,
}

/// All that is uncommitted. A patch that would take the total past 16 MiB is left empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorkspaceDiff {
    pub workspace: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct FileDiff {
    pub path: String,
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub binary: bool,
    pub added: u64,
    pub removed: u64,
    /// In git's format, with its headers. Joined in order, the patches apply with `git apply`.
    pub patch: String,
    /// The exact bytes of the patch in base64, when they are not UTF-8 and `patch` is only for show.
    pub patch_base64: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Diff {
    pub files: Vec<FileDiff>,
    pub untracked: Vec<String>,
    /// What is missing from `files` or their patches, a sentence each.
    pub uncovered: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum RewindScope {
    #[default]
    Both,
    Files,
    Conversation,
}

/// Refused while a turn runs. It closes an interrupted one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionRewind {
    pub session_id: String,
    /// Go back to before this turn. By default, the last one that has not been taken back.
    pub turn_id: Option<u64>,
    /// By default `both`, or `files` when `only` is given.
    pub scope: Option<RewindScope>,
    /// Take back just these files. An empty list is refused.
    pub only: Option<Vec<String>>,
    pub except: Option<Vec<String>>,
    /// Undo the last rewind instead.
    pub undo: Option<bool>,
    /// Only preview. Never writes.
    pub dry_run: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum RewindAction {
    Restore,
    Delete,
    /// The user changed it too, and their change is kept.
    Merge,
    /// The user changed the same lines. It is left untouched.
    Conflict,
    /// No snapshot has its old content. It is left untouched.
    NotCovered,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct RewindFile {
    pub path: String,
    pub action: RewindAction,
    /// It changed while a command ran, so the change may be the user's. List these apart.
    pub during_command: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct RewindReport {
    pub turn_id: Option<u64>,
    /// That turn's prompt, for a client to put back in its composer.
    pub prompt: Option<String>,
    pub conversation: bool,
    pub files: Vec<RewindFile>,
    pub uncovered: Vec<String>,
}

/// A new session with this one's conversation. Files are left as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionFork {
    pub session_id: String,
    /// Branch before this turn. By default, after the last one that ended.
    pub turn_id: Option<u64>,
}

/// Merges the session's branch into the checkout that it came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorktreeMerge {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Merged {
    /// When there are any, nothing was merged.
    pub conflicts: Vec<String>,
    pub text: String,
}

/// Refused when it has unmerged work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorktreeRemove {
    pub session_id: String,
}
