//! Reads `.mcp.json`. Other tools share that file, so what belay can't use is a notice, not an error.

use std::path::Path;

use serde_json::Value;

use crate::layer::Entry;
use crate::tables::MCP_FIELDS;
use crate::{Config, Dirs, Source};

pub(crate) fn parse(path: &Path, text: &str, dirs: &Dirs, notices: &mut Vec<String>) -> Vec<Entry> {
    let source = Source::File { path: path.to_owned(), line: None };
    let document = serde_json::from_str::<Value>(text);
    let servers = match &document {
        Ok(document) => {
            document["mcpServers"].as_object().ok_or("it has no \"mcpServers\" object".to_owned())
        }
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    };
    let servers = servers.map_err(|problem| notices.push(format!("Ignored {source}: {problem}")));
    let mut entries = Vec::new();
    for (name, server) in servers.into_iter().flatten() {
        if server["disabled"] == true || server["enabled"] == false {
            continue;
        }
        if server["type"] == "sse" {
            notices.push(format!(
                "Ignored the MCP server `{name}` in {source}: belay does not speak the old SSE \
                 transport; use the server's streamable HTTP address with \"type\": \"http\""
            ));
            continue;
        }
        let is_empty = |value: &Value| match value {
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            _ => value.is_null(),
        };
        let fields = MCP_FIELDS.into_iter().filter(|field| !is_empty(&server[field]));
        let value = fields.map(|field| (field, server[field].clone())).collect();
        let entry = Entry { key: format!("mcp.{name}"), value, source: source.clone() };
        match entry.apply(&mut Config::default(), dirs) {
            Ok(()) => entries.push(entry),
            Err(error) => notices.push(format!("Ignored a server in {error}")),
        }
    }
    entries
}
