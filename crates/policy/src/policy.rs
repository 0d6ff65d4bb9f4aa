use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::fence::Fences;
use crate::finding::{Finding, Match, conclude};
use crate::{Confinement, Decision, HostPattern, Paths, RiskLevel, Rule, Verdict};

/// Everything that a verdict depends on. Paths are absolute, with links resolved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub mode: Mode,
    /// Overrides the mode for reading the workspace.
    pub read_workspace: Option<Decision>,
    /// Overrides the mode for writing the workspace.
    pub edit_workspace: Option<Decision>,
    /// Overrides the mode for every command.
    pub bash: Option<Decision>,
    pub rules: Rules,
    pub blocked_hosts: Vec<HostPattern>,
    pub sandbox: Sandbox,
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
    /// belay's config, keys and state: directories or files, a `--config` file included.
    pub own: Vec<PathBuf>,
    /// Directories treated like the workspace: `sandbox.writable` and the session's temp directory.
    pub writable: Vec<PathBuf>,
    /// Directories that may be read freely, even inside `own`: saved outputs and skills.
    pub readable: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rules {
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
}

/// Ordered from the strictest to the loosest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    ReadOnly,
    #[default]
    Ask,
    Auto,
    Bypass,
}

/// How much of a sandbox is in force for commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sandbox {
    #[default]
    None,
    /// The Landlock fallback, which can't protect `.git` or hide credentials.
    Partial,
    Full,
}

/// A call, as far as the policy cares. A path is absolute or relative to the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Read(&'a Path),
    /// A search under a path. The tool leaves out each file that [`Policy::hider`] picks.
    Search(&'a Path),
    Write(&'a Path),
    Command {
        script: &'a str,
        leave_sandbox: bool,
    },
    Net {
        host: &'a str,
        port: u16,
    },
    Mcp {
        server: &'a str,
        tool: &'a str,
    },
    Memory {
        global: bool,
    },
    /// `plan`, `skill`, `task` and `job`, which touch nothing but the session.
    Internal,
}

impl Policy {
    pub fn judge(&self, action: &Action, paths: &impl Paths) -> Verdict {
        let read = |finding| conclude(vec![finding], true, Confinement::ReadOnly);
        let change = |finding| conclude(vec![finding], false, Confinement::WorkspaceWrite);
        let locate = |path| self.locate(&self.workspace, path, paths);
        let fences = || Fences::new(self, paths);
        match *action {
            Action::Command { script, leave_sandbox } => {
                crate::command::judge(self, script, leave_sandbox, paths)
            }
            Action::Read(path) | Action::Search(path) => {
                read(self.read(&locate(path), &fences(), paths))
            }
            Action::Write(path) => change(self.write(&locate(path), &fences(), paths)),
            Action::Net { host, port } => read(self.connect(host, port)),
            Action::Mcp { server, tool } => change(self.gated(
                format!("uses the MCP tool {server}/{tool}"),
                |rule| rule.covers_mcp(server, tool),
                Rule::for_mcp(server, tool),
            )),
            Action::Memory { global: true } => change(self.gated(
                "uses the memory that all projects share".to_owned(),
                Rule::covers_global_memory,
                Some(Rule::for_global_memory()),
            )),
            Action::Memory { global: false } => change(Finding::allow("uses the project's memory")),
            Action::Internal => read(Finding::allow("stays within the session")),
        }
    }

    /// Whether an allow rule names this very host, with no wildcard. A private address needs that.
    pub fn names_host(&self, host: &str, port: u16) -> bool {
        let mut hosts = self.rules.allow.iter().filter_map(Rule::host);
        hosts.any(|pattern| pattern.names(host, port))
    }

    /// The host's loopback ports that rules like `net(localhost:5432)` bring into the sandbox.
    pub fn host_ports(&self) -> Vec<u16> {
        let hosts = self.rules.allow.iter().filter_map(Rule::host);
        let mut ports: Vec<u16> = hosts.filter_map(HostPattern::loopback_port).collect();
        ports.retain(|&port| self.connect("localhost", port).decision == Decision::Allow);
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    fn connect(&self, host: &str, port: u16) -> Finding {
        let what = format!("connects to {host}:{port}");
        if let Some(blocked) = self.blocked_hosts.iter().find(|b| b.covers(host, port)) {
            let remedy = format!("remove `{blocked}` from `sandbox.blocked_hosts` to allow it");
            return Finding::deny(format!("{what}, which is blocked")).unless(remedy);
        }
        let covers = |rule: &Rule| rule.host().is_some_and(|pattern| pattern.covers(host, port));
        self.gated(what, covers, Rule::for_host(host, port))
    }

    /// A call that asks in every mode but `bypass`, unless a rule covers it.
    fn gated(&self, what: String, covers: impl Fn(&Rule) -> bool, save: Option<Rule>) -> Finding {
        self.by_rules(&what, None, |rule, _| Match::from(covers(rule)))
            .unwrap_or_else(|| self.ask_unless_bypassed(what).saving(save))
            .at_risk(RiskLevel::Medium)
    }
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::ReadOnly, Self::Ask, Self::Auto, Self::Bypass];

    /// The mode when none is configured.
    pub fn default_for(sandbox: Sandbox) -> Self {
        if sandbox == Sandbox::Full { Self::Auto } else { Self::Ask }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Ask => "ask",
            Self::Auto => "auto",
            Self::Bypass => "bypass",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|mode| mode.as_str() == text);
        found.ok_or_else(|| format!("`{text}` is not a mode; use read-only, ask, auto or bypass"))
    }
}
