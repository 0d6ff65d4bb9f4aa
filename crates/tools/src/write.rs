//! `write`: creates a file, or replaces one that the model has seen as it now is.

use serde::Deserialize;

use crate::disk::Loaded;
use crate::text::{Document, counted};
use crate::{Change, Fingerprint, ResolvedPath, ToolError};

pub const NAME: &str = "write";
pub const DESCRIPTION: &str = "Create a file, with any missing folders, or replace all of a file \
that you have read. To change part of a file, use edit.";
pub const PARAMETERS: &str = r#"{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}"#;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Args {
    #[serde(alias = "file_path")]
    pub path: String,
    pub content: String,
}

/// Works out the change and touches nothing. `last_seen` is what the model last saw of the file.
pub fn plan(
    args: &Args,
    path: &ResolvedPath,
    last_seen: Option<&Fingerprint>,
) -> Result<Change, ToolError> {
    if args.path.ends_with('/') {
        return Err(ToolError::Arguments("`path` must name a file, not a folder".into()));
    }
    let lines = counted(args.content.lines().count(), "line");
    let Some(old) = Loaded::from(path)? else {
        let message = format!("Created {path} ({lines}).");
        return Change::new(path, None, args.content.clone().into(), message, true);
    };

    let document = Document::new(&old.bytes);
    if document.would_lose_bytes(&args.content) {
        return Err(ToolError::Lossy { path: path.to_string() });
    }
    // `read` shows neither a BOM nor carriage returns, so the model cannot know to repeat them.
    let binary = document.text.contains('\0');
    let (new, kept) = match document.line_ending {
        _ if binary => (args.content.clone().into(), ""),
        "\r\n" if !args.content.contains('\r') => {
            let content = args.content.replace('\n', "\r\n");
            (document.rewritten(&content), ", keeping its CRLF line endings")
        }
        _ => (document.rewritten(&args.content), ""),
    };
    let message = match last_seen {
        _ if new == old.bytes => format!("{path} already has this content."),
        Some(seen) if old.is(seen) => format!("Replaced {path} ({lines}){kept}."),
        Some(_) => return Err(ToolError::Stale { path: path.to_string() }),
        None => return Err(ToolError::Unread { path: path.to_string() }),
    };
    Change::new(path, Some((&old.fingerprint, &document.text)), new, message, true)
}
