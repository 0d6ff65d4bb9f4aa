//! Finding tools by keyword.

use rmcp::model::Tool;
use serde_json::json;

use crate::link::{Link, State};
use crate::shorten;

/// How many matches are shown with their schemas.
const MAX_DETAILED: usize = 5;
/// How many further matches are named.
const MAX_NAMED: usize = 30;
const MAX_DESCRIPTION: usize = 4000;
const MAX_QUERY_WORDS: usize = 32;
/// How much more a word counts in a tool's name than in its description.
const NAME_WEIGHT: f64 = 3.0;

/// The best matches for `query`, or every tool's name when there are none.
pub(crate) fn report(links: &[&Link], query: &str) -> String {
    let (mut servers, mut unavailable) = (Vec::new(), Vec::new());
    for link in links {
        let name = link.name.as_str();
        match link.state() {
            State::Ready(connection) => servers.push((name, connection.tools)),
            State::Connecting => unavailable.push(format!("{name} is still starting.")),
            State::Failed { cause, .. } => unavailable.push(format!("{name} is down: {cause}")),
        }
    }
    let tools = servers.iter().flat_map(|(name, tools)| tools.iter().map(|tool| (*name, tool)));
    let matches = rank(tools.collect(), query);

    let mut lines = Vec::new();
    if matches.is_empty() {
        if !query.trim().is_empty() {
            lines.push("No tool matches. Search for one of these names:".to_owned());
        }
        lines.extend(servers.iter().map(|(server, tools)| {
            let names: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
            format!("{server} ({} tools): {}", names.len(), names.join(", "))
        }));
    }
    let (detailed, rest) = matches.split_at(matches.len().min(MAX_DETAILED));
    lines.extend(detailed.iter().map(|(server, tool)| {
        let description = shorten(tool.description.as_deref().unwrap_or(""), MAX_DESCRIPTION);
        let (name, schema) = (&tool.name, &*tool.input_schema);
        json!({"server": server, "tool": name, "description": description, "schema": schema})
            .to_string()
    }));
    if !rest.is_empty() {
        let names = rest.iter().take(MAX_NAMED);
        let names: Vec<_> = names.map(|(server, tool)| format!("{server}/{}", tool.name)).collect();
        lines.push(format!("{} more match, best first: {}", rest.len(), names.join(", ")));
    }
    lines.extend(unavailable);
    lines.join("\n")
}

/// The tools that match, best first. A rare word counts for more, and an exact name wins.
fn rank<'a>(tools: Vec<(&'a str, &'a Tool)>, query: &str) -> Vec<(&'a str, &'a Tool)> {
    let query = query.trim().to_lowercase();
    let texts: Vec<(String, String)> = (tools.iter())
        .map(|(server, tool)| {
            let about = format!("{server} {}", tool.description.as_deref().unwrap_or(""));
            (tool.name.to_lowercase(), about.to_lowercase())
        })
        .collect();
    let mut scores: Vec<f64> =
        texts.iter().map(|(name, _)| if *name == query { f64::INFINITY } else { 0.0 }).collect();

    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    for word in words.take(MAX_QUERY_WORDS) {
        // "issues" should find `create_issue`.
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let weight = |text: &str, weight| if text.contains(stem) { weight } else { 0.0 };
        let hits = texts.iter().map(|(name, about)| weight(name, NAME_WEIGHT) + weight(about, 1.0));
        let hits: Vec<f64> = hits.collect();
        let found_in = hits.iter().filter(|hit| **hit > 0.0).count().max(1);
        let rarity = (tools.len() as f64 / found_in as f64).ln_1p();
        scores.iter_mut().zip(hits).for_each(|(score, hit)| *score += hit * rarity);
    }

    let mut scored: Vec<_> = scores.into_iter().zip(tools).filter(|(s, _)| *s > 0.0).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    scored.into_iter().map(|(_, tool)| tool).collect()
}
