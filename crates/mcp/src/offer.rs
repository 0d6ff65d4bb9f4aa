//! Choosing which tools the model is told of, and which it must search for.

use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::link::{Link, State};
use crate::route::{CallArgs, SearchArgs};
use crate::{Origin, schema, shorten};

const MAX_DIRECT_TOOLS: usize = 40;
/// Names, descriptions and schemas together: some 8,000 tokens.
const MAX_DIRECT_BYTES: usize = 32 * 1024;
/// Some OpenAI-compatible hosts refuse a description over 1,024 characters.
const MAX_DESCRIPTION: usize = 1000;

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
    /// What the name stands for; `None` for the search-and-call pair.
    pub origin: Option<Origin>,
}

impl ToolSpec {
    fn direct(server: &str, tool: &Tool) -> Option<Self> {
        let origin = Origin { server: server.to_owned(), tool: tool.name.to_string() };
        let description = tool.description.as_deref().filter(|text| !text.trim().is_empty());
        Some(Self {
            name: origin.name(),
            description: shorten(description.unwrap_or(&tool.name), MAX_DESCRIPTION),
            parameters: schema::portable(&tool.input_schema)?,
            origin: Some(origin),
        })
    }

    fn built_in(name: &str, description: String, parameters: &str) -> Self {
        let parameters = serde_json::from_str(parameters).expect("a built-in schema is JSON");
        Self { name: name.to_owned(), description, parameters, origin: None }
    }

    fn bytes(&self) -> usize {
        self.name.len() + self.description.len() + self.parameters.to_string().len()
    }
}

/// Offers whole servers, smallest first, while they fit. The pair reaches everything else.
pub(crate) fn specs(links: &[Link]) -> Vec<ToolSpec> {
    let (mut ready, mut searched) = (Vec::new(), Vec::new());
    for link in links {
        match link.state() {
            State::Ready(connection) => ready.push((link.name.as_str(), connection)),
            _ => searched.push(link.name.as_str()),
        }
    }
    ready.sort_by_key(|(_, connection)| connection.tools.len());

    let (mut specs, mut bytes) = (Vec::new(), 0);
    for (server, connection) in ready {
        let (tools, before) = (&connection.tools, specs.len());
        if before + tools.len() <= MAX_DIRECT_TOOLS {
            let direct = tools.iter().filter_map(|tool| ToolSpec::direct(server, tool));
            let direct: Vec<_> = direct.collect();
            let total = bytes + direct.iter().map(ToolSpec::bytes).sum::<usize>();
            if total <= MAX_DIRECT_BYTES {
                bytes = total;
                specs.extend(direct);
            }
        }
        if specs.len() - before < tools.len() || connection.tools_may_change {
            searched.push(server);
        }
    }
    specs.sort_by(|a, b| a.name.cmp(&b.name));

    if !searched.is_empty() {
        searched.sort_unstable();
        let search = format!("{} {}", SearchArgs::DESCRIPTION, searched.join(", "));
        let search = shorten(&search, MAX_DESCRIPTION);
        specs.extend([
            ToolSpec::built_in(SearchArgs::NAME, search, SearchArgs::PARAMETERS),
            ToolSpec::built_in(CallArgs::NAME, CallArgs::DESCRIPTION.into(), CallArgs::PARAMETERS),
        ]);
    }
    specs
}
