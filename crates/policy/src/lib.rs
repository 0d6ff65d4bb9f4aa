//! Decides whether a call may run: an [`Action`] goes in, a [`Verdict`] comes out.
//!
//! [`Policy::judge`] is a pure function of the policy, the action and what [`Paths`] says about
//! the disk. It does not know how a call runs. [`Redactor`] keeps secrets out of what comes back.

mod command;
mod fence;
mod file;
mod finding;
mod glob;
mod paths;
mod policy;
mod program;
mod rule;
mod secret;
mod shell;
mod verdict;

pub use paths::{Disk, Kind, Paths};
pub use policy::{Action, Mode, Policy, Rules, Sandbox};
pub use rule::{HostPattern, Rule, RuleError, RuleKind};
pub use secret::{MARKER, RedactStream, Redactor, env_pairs, is_secret_file};
pub use verdict::{Confinement, Decision, Risk, RiskLevel, Verdict};

/// The files in a workspace that configure belay. Writing one asks, and trust is bound to them.
pub const WORKSPACE_CONFIG_FILES: [&str; 2] = ["belay.toml", ".mcp.json"];
