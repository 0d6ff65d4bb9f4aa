//! Rules as users write them: `bash(cargo test)`, `edit(docs/**)`, `net(example.org)`.

mod host;
mod path;
mod prefix;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use host::HostPattern;
pub(crate) use path::PathPattern;
pub(crate) use prefix::Prefix;

/// A set of calls. The list that holds it says whether they are allowed, asked about or denied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule(Subject);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Bash,
    Read,
    Edit,
    Net,
    Mcp,
    Memory,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a valid rule: {problem}")]
pub struct RuleError {
    text: String,
    problem: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Subject {
    Bash(Prefix),
    Read(PathPattern),
    Edit(PathPattern),
    Net(HostPattern),
    Mcp { server: String, tool: String },
    GlobalMemory,
}

const FORMS: &str = "write bash(cargo test), read(PATH), edit(docs/**), net(example.org), mcp(SERVER/TOOL) or memory(global)";

impl Rule {
    pub fn kind(&self) -> RuleKind {
        match self.0 {
            Subject::Bash(_) => RuleKind::Bash,
            Subject::Read(_) => RuleKind::Read,
            Subject::Edit(_) => RuleKind::Edit,
            Subject::Net(_) => RuleKind::Net,
            Subject::Mcp { .. } => RuleKind::Mcp,
            Subject::GlobalMemory => RuleKind::Memory,
        }
    }

    pub(crate) fn for_command(prefix: Prefix) -> Option<Self> {
        Self(Subject::Bash(prefix)).if_storable()
    }

    pub(crate) fn for_path(kind: RuleKind, path: &Path, is_dir: bool) -> Option<Self> {
        let pattern = PathPattern::literal(path, is_dir)?;
        let subject = if kind == RuleKind::Read { Subject::Read } else { Subject::Edit };
        Self(subject(pattern)).if_storable()
    }

    pub(crate) fn for_host(host: &str, port: u16) -> Option<Self> {
        HostPattern::narrow(host, port).map(|pattern| Self(Subject::Net(pattern)))
    }

    pub(crate) fn for_mcp(server: &str, tool: &str) -> Option<Self> {
        let rule = Self(Subject::Mcp { server: server.to_owned(), tool: tool.to_owned() });
        rule.if_storable().filter(|_| !server.contains('*') && !tool.contains('*'))
    }

    pub(crate) fn for_global_memory() -> Self {
        Self(Subject::GlobalMemory)
    }

    pub(crate) fn prefix(&self) -> Option<&Prefix> {
        if let Subject::Bash(prefix) = &self.0 { Some(prefix) } else { None }
    }

    pub(crate) fn path(&self, kind: RuleKind) -> Option<&PathPattern> {
        match &self.0 {
            Subject::Read(pattern) | Subject::Edit(pattern) if self.kind() == kind => Some(pattern),
            _ => None,
        }
    }

    pub(crate) fn host(&self) -> Option<&HostPattern> {
        if let Subject::Net(pattern) = &self.0 { Some(pattern) } else { None }
    }

    pub(crate) fn covers_mcp(&self, called_server: &str, called_tool: &str) -> bool {
        let covers = |pattern: &str, name: &str| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == pattern,
        };
        matches!(&self.0, Subject::Mcp { server, tool }
            if covers(server, called_server) && covers(tool, called_tool))
    }

    pub(crate) fn covers_global_memory(&self) -> bool {
        self.0 == Subject::GlobalMemory
    }

    /// A rule is offered only if it is fit to show, and reads back as itself once saved.
    fn if_storable(self) -> Option<Self> {
        const MAX_BYTES: usize = 400;
        let text = self.to_string();
        let fit = text.len() <= MAX_BYTES && !text.contains(char::is_control);
        text.parse().ok().filter(|read_back| fit && *read_back == self)
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        parse(text.trim()).map(Self).map_err(|problem| RuleError { text: text.to_owned(), problem })
    }
}

fn parse(text: &str) -> Result<Subject, String> {
    let (kind, inner) = match text.split_once('(') {
        Some((kind, rest)) => (kind, rest.strip_suffix(')').ok_or("it must end with `)`")?.trim()),
        None => (text, "*"),
    };
    if inner.is_empty() {
        return Err(format!("the parentheses are empty; {FORMS}"));
    }
    let path = if text.contains('(') { inner } else { "**" };
    match kind.trim().to_ascii_lowercase().as_str() {
        "bash" => inner.parse().map(Subject::Bash),
        "read" => path.parse().map(Subject::Read),
        "edit" => path.parse().map(Subject::Edit),
        "net" => inner.parse().map(Subject::Net),
        "mcp" => {
            let (server, tool) = inner.split_once('/').unwrap_or((inner, "*"));
            let valid = |name: &str| !name.is_empty() && !name.trim_end_matches('*').contains('*');
            if !valid(server) || !valid(tool) {
                return Err("write mcp(SERVER/TOOL); a `*` may end either name".to_owned());
            }
            Ok(Subject::Mcp { server: server.trim().to_owned(), tool: tool.trim().to_owned() })
        }
        "memory" if matches!(inner, "global" | "*") => Ok(Subject::GlobalMemory),
        "write" => Err(format!("write edit({path}), which covers both `write` and `edit`")),
        "search" => Err(format!("write read({path}), which covers both `read` and `search`")),
        _ => Err(FORMS.to_owned()),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Subject::Bash(prefix) => write!(f, "bash({prefix})"),
            Subject::Read(pattern) => write!(f, "read({pattern})"),
            Subject::Edit(pattern) => write!(f, "edit({pattern})"),
            Subject::Net(pattern) => write!(f, "net({pattern})"),
            Subject::Mcp { server, tool } => write!(f, "mcp({server}/{tool})"),
            Subject::GlobalMemory => f.write_str("memory(global)"),
        }
    }
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(text: String) -> Result<Self, RuleError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}
