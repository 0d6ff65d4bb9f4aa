use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::printable;
use crate::layer::Entry;
use crate::{Dirs, Error, files};

/// Whether the user trusts a workspace's `belay.toml` and `.mcp.json`, as they were when loaded.
#[derive(Clone, Debug, PartialEq)]
pub struct Trust {
    pub status: TrustStatus,
    /// What trust turns on, one plain line each, safe to print. Empty if it would change nothing.
    pub enables: Vec<String>,
    /// Something is going unused for want of trust, so an interactive client should ask.
    pub worth_asking: bool,
    path: PathBuf,
    current: Record,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrustStatus {
    Trusted,
    Untrusted,
    /// It was trusted, but the files have changed since. That counts as untrusted.
    Changed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// For people who browse the directory.
    workspace: String,
    digest: Option<String>,
}

impl Trust {
    pub(crate) fn check(
        dirs: &Dirs,
        workspace: &Path,
        texts: &[Option<&str>],
    ) -> Result<Self, Error> {
        let mut hasher = blake3::Hasher::new();
        for text in texts {
            hasher.update(blake3::hash(text.unwrap_or_default().as_bytes()).as_bytes());
        }
        let digest = hasher.finalize().to_hex().to_string();
        let path = dirs.workspace_state(workspace).join("trust.json");
        let status = match files::load::<Record>(&path)?.digest {
            None => TrustStatus::Untrusted,
            Some(granted) if granted == digest => TrustStatus::Trusted,
            Some(_) => TrustStatus::Changed,
        };
        let current = Record { workspace: workspace.display().to_string(), digest: Some(digest) };
        Ok(Self { status, enables: Vec::new(), worth_asking: false, path, current })
    }

    pub fn is_trusted(&self) -> bool {
        self.status == TrustStatus::Trusted
    }

    /// Trusts exactly the content that `enables` describes. Load the config again afterwards.
    pub fn grant(&self) -> Result<(), Error> {
        files::update(&self.path, |record: &mut Record| record.clone_from(&self.current))
    }

    pub fn revoke(&self) -> Result<(), Error> {
        files::update(&self.path, |record: &mut Record| record.digest = None)
    }
}

/// What an entry does, with its whole value: the user is about to vouch for it.
pub(crate) fn describe(Entry { key, value, .. }: &Entry) -> String {
    let effect = match key.split_once('.').unwrap_or_default() {
        ("mcp", _) if value.get("url").is_some() => "Connect to an MCP server",
        ("mcp", _) => "Start an MCP server, outside the sandbox",
        ("hooks", _) => "Run commands, outside the sandbox",
        ("model", "base_url") => "Send your code and your API key to another address",
        ("model", "api_key_env") | ("web", "search_api_key_env") => "Send a variable as an API key",
        ("model", _) => "Change the model",
        ("permissions", _) => "Loosen permissions",
        ("sandbox", _) => "Change the sandbox",
        ("telemetry", _) => "Export telemetry",
        ("web", _) => "Choose the search service",
        _ => "Change a setting",
    };
    printable(&format!("{effect}: {key} = {value}"))
}
