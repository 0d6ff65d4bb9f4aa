//! The settings that are tables of their own: hooks and MCP servers.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::value::{Base, FromValue, check_url, expected, nearest, scalar_text};
use crate::{Env, Hook, McpServer, McpTransport};

const HOOK_FIELDS: [&str; 3] = ["command", "tools", "timeout_ms"];
pub(crate) const MCP_FIELDS: [&str; 6] = ["command", "args", "env", "url", "headers", "timeout_ms"];
const DEFAULT_HOOK_TIMEOUT_MS: u64 = 60_000;
const TOOLS: [&str; 14] = [
    "read",
    "write",
    "edit",
    "bash",
    "search",
    "job",
    "plan",
    "skill",
    "memory",
    "task",
    "web_fetch",
    "web_search",
    "mcp_search",
    "mcp_call",
];

/// The valid fields of the table at `key`, if it is one of these.
pub(crate) fn fields_of(key: &str) -> Option<&'static [&'static str]> {
    match key.split_once('.')?.0 {
        "hooks" => Some(&HOOK_FIELDS),
        "mcp" => Some(&MCP_FIELDS),
        _ => None,
    }
}

fn field<T: FromValue>(table: &Value, name: &str, base: &Base) -> Result<Option<T>, String> {
    let value = table.get(name).map(|value| T::from_value(value, base));
    value.transpose().map_err(|problem| format!("`{name}`: {problem}"))
}

impl FromValue for Hook {
    fn from_value(value: &Value, base: &Base) -> Result<Self, String> {
        let command = field(value, "command", base)?.ok_or("a hook is a table with a `command`")?;
        let tools: Vec<String> = field(value, "tools", base)?.unwrap_or_default();
        // A guard with a misspelt tool would never run.
        let is_tool = |name: &&String| TOOLS.contains(&name.as_str()) || name.starts_with("mcp__");
        if let Some(wrong) = tools.iter().find(|name| !is_tool(name)) {
            let nearest = nearest(wrong, TOOLS.into_iter());
            return Err(format!("`tools`: no tool is named `{wrong}`; did you mean `{nearest}`?"));
        }
        let timeout_ms = field(value, "timeout_ms", base)?.unwrap_or(DEFAULT_HOOK_TIMEOUT_MS);
        Ok(Self { command, tools, timeout_ms })
    }
}

impl FromValue for McpServer {
    fn from_value(value: &Value, base: &Base) -> Result<Self, String> {
        let lacks = |names: &[&str]| names.iter().all(|name| value.get(name).is_none());
        let transport = match (field(value, "command", base)?, field::<String>(value, "url", base)?)
        {
            (Some(command), None) if lacks(&["headers"]) => {
                let args = match value.get("args") {
                    None => Vec::new(),
                    Some(Value::Array(args)) => {
                        args.iter().map(scalar_text).collect::<Result<_, _>>()?
                    }
                    Some(other) => return Err(format!("`args`: {}", expected("a list", other))),
                };
                McpTransport::Stdio {
                    command,
                    args,
                    env: field(value, "env", base)?.unwrap_or_default(),
                }
            }
            (None, Some(url)) if lacks(&["args", "env"]) => {
                if !url.contains("${") {
                    check_url(&url).map_err(|problem| format!("`url`: {problem}"))?;
                }
                McpTransport::Http {
                    url,
                    headers: field(value, "headers", base)?.unwrap_or_default(),
                }
            }
            _ => {
                return Err("a server has either a `command` (with `args` and `env`) or a `url` \
                            (with `headers`)"
                    .to_owned());
            }
        };
        Ok(Self { transport, timeout_ms: field(value, "timeout_ms", base)? })
    }
}

impl McpServer {
    /// Fills in `${VAR}`. The error is the name of an unset variable.
    pub(crate) fn expand(&mut self, from: &Env) -> Result<(), String> {
        match &mut self.transport {
            McpTransport::Stdio { command, args, env } => {
                expand_each(args.iter_mut().chain([command]).chain(env.values_mut()), from)
            }
            McpTransport::Http { url, headers } => {
                expand_each(headers.values_mut().chain([url]), from)
            }
        }
    }
}

pub(crate) fn expand_each<'a>(
    mut texts: impl Iterator<Item = &'a mut String>,
    env: &Env,
) -> Result<(), String> {
    texts.try_for_each(|text| env.expand(text).map(|expanded| *text = expanded))
}

/// A setting as it may be shown: headers and variables often hold tokens.
pub(crate) fn masked(key: &str, value: &Value) -> Value {
    let hide = |table: &Value| {
        let entries = table.as_object().into_iter().flatten().map(|(name, value)| {
            (name, value.as_str().filter(|text| text.contains("${")).unwrap_or("(hidden)"))
        });
        serde_json::json!(entries.collect::<BTreeMap<_, _>>())
    };
    let mut shown = if key == "telemetry.headers" { hide(value) } else { value.clone() };
    for name in ["env", "headers"] {
        if let Some(table) = shown.get_mut(name).filter(|_| key.starts_with("mcp.")) {
            *table = hide(table);
        }
    }
    shown
}
