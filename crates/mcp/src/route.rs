//! From what the model proposed to what would be reached.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Arguments, Origin};

/// What a proposed call would do.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// Looks through the servers' tool lists and runs nothing.
    Search { query: String, server: Option<String> },
    /// Runs a tool, which the server calls `tool`.
    Call { server: String, tool: String, arguments: Arguments },
}

/// Why a proposed call reaches nothing. The text is for the model.
#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error("there is no MCP tool `{0}`")]
    UnknownTool(String),
    #[error("there is no MCP server `{name}`; the configured ones are {known:?}")]
    UnknownServer { name: String, known: Vec<String> },
    #[error("bad arguments: {0}; send a JSON object that fits the tool's schema")]
    Arguments(#[from] serde_json::Error),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SearchArgs {
    query: Option<String>,
    server: Option<String>,
}

impl SearchArgs {
    pub const NAME: &str = "mcp_search";
    pub const DESCRIPTION: &str = "Find more tools, and their schemas, to run with mcp_call. \
        An empty query lists tool names. Servers:";
    pub const PARAMETERS: &str = r#"{"type":"object","properties":{"query":{"type":"string","description":"Keywords or a tool name"},"server":{"type":"string"}},"required":["query"]}"#;
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallArgs {
    server: String,
    tool: String,
    #[serde(default)]
    arguments: Value,
}

impl CallArgs {
    pub const NAME: &str = "mcp_call";
    pub const DESCRIPTION: &str = "Run a tool that mcp_search found.";
    pub const PARAMETERS: &str = r#"{"type":"object","properties":{"server":{"type":"string"},"tool":{"type":"string"},"arguments":{"type":"object","properties":{},"additionalProperties":true}},"required":["server","tool"]}"#;
}

impl Route {
    /// `origin` is what `name` stands for, if it is a server's own tool.
    pub(crate) fn new(
        name: &str,
        origin: Option<Origin>,
        arguments: &str,
    ) -> Result<Self, RouteError> {
        match (name, origin) {
            (SearchArgs::NAME, _) => {
                let SearchArgs { query, server } = parse(arguments)?;
                let server = server.filter(|name| !name.is_empty());
                Ok(Self::Search { query: query.unwrap_or_default(), server })
            }
            (CallArgs::NAME, _) => {
                let CallArgs { server, tool, arguments } = parse(arguments)?;
                let arguments = match arguments {
                    Value::Null => Arguments::new(),
                    // Models often quote a nested object.
                    Value::String(text) => parse(&text)?,
                    other => serde_json::from_value(other)?,
                };
                Ok(Self::Call { server, tool, arguments })
            }
            (_, Some(Origin { server, tool })) => {
                Ok(Self::Call { server, tool, arguments: parse(arguments)? })
            }
            (_, None) => Err(RouteError::UnknownTool(name.to_owned())),
        }
    }
}

/// Providers send no text at all for a call without arguments.
fn parse<T: DeserializeOwned>(arguments: &str) -> serde_json::Result<T> {
    serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments })
}
