//! Folders, their trust, and what belay remembers of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Mode, Sandbox};

/// What a new session there would start with. It succeeds also when no provider is set up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorkspaceGet {
    pub workspace: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    NothingToTrust,
    Untrusted,
    Trusted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Skill {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct WorkspaceInfo {
    /// Absolute, with links resolved.
    pub path: String,
    /// None outside a git repository.
    pub branch: Option<String>,
    pub trust: Trust,
    /// What trusting it enables, a line each.
    pub trust_grants: Vec<String>,
    /// Ignored settings, skipped skills and the like.
    pub notices: Vec<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Why there is no usable provider.
    pub model_error: Option<String>,
    pub mode: Mode,
    pub sandbox: Sandbox,
    pub skills: Vec<Skill>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorkspaceTrust {
    pub workspace: String,
    pub trusted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorkspaceRecent {}

/// The folders inside `path` (by default the user's home), for a folder picker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorkspaceBrowse {
    pub path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Folder {
    pub path: String,
    pub parent: Option<String>,
    pub folders: Vec<String>,
}

/// Fuzzy file completion, best match first. The list is renewed when it is over five seconds old,
/// and in a big tree the old one answers meanwhile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorkspaceFiles {
    pub workspace: String,
    pub query: String,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Paths {
    pub paths: Vec<String>,
}

/// The prompts last typed in a workspace, newest first, for a composer's history: up to 500, and
/// none over 64 KiB.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct WorkspacePrompts {
    pub workspace: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Prompts {
    pub prompts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Memory {
    pub memory_id: i64,
    pub text: String,
    pub global: bool,
    pub importance: u8,
    pub expires_at: Option<u64>,
}

/// The project's entries and the global ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct MemoryList {
    pub workspace: String,
    pub query: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Memories {
    pub memories: Vec<Memory>,
}

/// Adds an entry, or changes the one that `memory_id` names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct MemorySave {
    pub workspace: String,
    pub memory_id: Option<i64>,
    pub text: Option<String>,
    pub global: Option<bool>,
    pub importance: Option<u8>,
    pub expires_in_days: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct MemoryRemove {
    pub workspace: String,
    pub memory_id: i64,
}
