//! The kinds of sub-agent: two built in, and more from Markdown files.

use std::io;
use std::path::Path;

use crate::front_matter::Markdown;
use crate::places::{Found, Owner, Places};
use crate::text_file::{self, summary};

/// The agent for a task that names none.
pub const GENERAL: &str = "general";
const EXPLORER: &str = "explorer";

const MAX_FILE_BYTES: usize = 64 << 10;
const MAX_DESCRIPTION_BYTES: usize = 1024;
const MAX_INDEX_BYTES: usize = 3000;
/// Claude Code's words for a class of model. They name none that a provider would accept.
const MODEL_CLASSES: [&str; 4] = ["inherit", "haiku", "sonnet", "opus"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Agent {
    /// In lower case, with no spaces.
    pub name: String,
    pub description: String,
    /// What to add to the sub-agent's system prompt.
    pub prompt: String,
    /// The tools that it may use, by belay's names; `None` for all. See [`Agent::allows`].
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    /// `None` for the parent's model.
    pub model: Option<String>,
    pub max_steps: Option<u32>,
    /// Whether it runs in `read-only` mode.
    pub read_only: bool,
}

impl Agent {
    /// Whether the definition lets it use `tool`. `mcp__SERVER` stands for all of a server's tools.
    pub fn allows(&self, tool: &str) -> bool {
        let covers = |entry: &String| match entry.strip_suffix('*') {
            Some(prefix) => tool.starts_with(prefix),
            None => tool.strip_prefix(entry).is_some_and(|r| r.is_empty() || r.starts_with("__")),
        };
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(covers))
            && !self.denied_tools.iter().any(covers)
    }
}

/// Every kind of agent, sorted by name. Of two with one name, the one nearer the workspace is
/// kept, and a file replaces a built-in one.
pub fn discover(places: &Places) -> Found<Agent> {
    let mut found = Found::new();
    for (path, owner) in places.entries("agents", false, &mut found) {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
            && let Err(problem) = define(places, &path, owner, &mut found)
        {
            found.skip(&path, problem);
        }
    }
    found.items.extend(built_in());
    found.items.sort_by(|a, b| a.name.cmp(&b.name));
    found.items.dedup_by(|later, first| later.name == first.name);
    found
}

/// One `- name: description` line for each agent, in at most 3,000 bytes.
pub fn index(agents: &[Agent]) -> String {
    let entries: Vec<_> = agents.iter().map(|agent| (&*agent.name, &*agent.description)).collect();
    text_file::index(&entries, MAX_INDEX_BYTES)
}

fn built_in() -> [Agent; 2] {
    let explorer = Agent {
        name: EXPLORER.into(),
        description: "finds and explains things; read-only".into(),
        prompt: "Investigate without changing anything. Only your last message is passed on: \
                 answer the question there, with paths and line numbers."
            .into(),
        denied_tools: vec!["write".into(), "edit".into()],
        read_only: true,
        ..Agent::default()
    };
    let general = Agent {
        name: GENERAL.into(),
        description: "does any self-contained task".into(),
        prompt: "Do the task and verify it. Only your last message is passed on: say there what \
                 you changed, what you checked and what is left."
            .into(),
        ..Agent::default()
    };
    [explorer, general]
}

fn define(places: &Places, path: &Path, owner: Owner, found: &mut Found<Agent>) -> io::Result<()> {
    let Some(file) = places.read(path, owner, MAX_FILE_BYTES)? else { return Ok(()) };
    if file.cut {
        return Err(io::Error::other(format!("it is longer than {MAX_FILE_BYTES} bytes")));
    }
    found.warn_if_garbled(path, &file);
    let markdown = Markdown::parse(&file.text).map_err(io::Error::other)?;
    if !markdown.has_header() {
        // Taking it as it is would give every tool to an agent whose header is merely misplaced.
        let readme = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
        let problem = "it does not start with front matter between `---` lines";
        return if readme { Ok(()) } else { Err(io::Error::other(problem)) };
    }
    let mut unknown = Vec::new();
    found.items.push(from_markdown(&markdown, path, &mut unknown).map_err(io::Error::other)?);
    if !unknown.is_empty() {
        let names = summary(&unknown.join(", "), 200);
        found.warn(path, format!("left out of its tools, since belay has no such tool: {names}"));
    }
    Ok(())
}

fn from_markdown(
    markdown: &Markdown,
    path: &Path,
    unknown: &mut Vec<String>,
) -> Result<Agent, String> {
    let name = markdown.name(path.file_stem())?;
    let listed = markdown.list(&["tools", "allowedtools"]);
    if listed.iter().flatten().any(|item| item.ends_with(':')) {
        return Err("`tools` must be a list, such as `tools: read, search`".into());
    }
    let tools = listed.map(|listed| {
        let known = |item: String| tool_name(&item).ok_or(item).map_err(|i| unknown.push(i)).ok();
        let mut tools: Vec<_> = listed.into_iter().filter_map(known).collect();
        tools.sort();
        tools.dedup();
        tools
    });
    // A limit such as `Bash(rm:*)` cannot be kept, so the doubt goes against the whole tool.
    let denied = markdown.list(&["disallowedtools"]).unwrap_or_default();
    let denied_tools =
        denied.iter().filter_map(|item| tool_name(item.split('(').next()?)).collect();
    let max_steps = (markdown.word(&["maxsteps", "maxturns", "steps"]))
        .map(|steps| {
            steps.parse().map_err(|_| format!("its step limit, `{steps}`, is not a whole number"))
        })
        .transpose()?;
    Ok(Agent {
        description: summary(&markdown.description()?, MAX_DESCRIPTION_BYTES),
        prompt: markdown.body.to_owned(),
        tools,
        denied_tools,
        model: markdown.word(&["model"]).filter(|m| !MODEL_CLASSES.contains(&&*m.to_lowercase())),
        max_steps,
        read_only: name == EXPLORER
            || markdown.flag("readonly")?
            || markdown.word(&["permissionmode"]).is_some_and(|mode| mode == "plan"),
        name,
    })
}

/// belay's name for a tool that is spelled its way or Claude Code's.
fn tool_name(spelled: &str) -> Option<String> {
    let name = match &*spelled.replace(['_', '-'], "").to_lowercase() {
        _ if spelled.starts_with("mcp__") => spelled,
        "*" | "all" => "*",
        "read" | "notebookread" => "read",
        "write" => "write",
        "edit" | "multiedit" | "notebookedit" => "edit",
        "search" | "grep" | "glob" | "ls" => "search",
        "bash" => "bash",
        "job" | "bashoutput" | "killshell" | "killbash" => "job",
        "plan" | "todowrite" | "todoread" => "plan",
        "skill" => "skill",
        "memory" => "memory",
        "webfetch" => "web_fetch",
        "websearch" => "web_search",
        _ => return None,
    };
    Some(name.to_owned())
}
