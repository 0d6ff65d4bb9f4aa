use serde::{Deserialize, Serialize};

use crate::Rule;

/// What the policy says about one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub decision: Decision,
    /// Why, for a person who is being asked.
    pub cause: String,
    /// The cause. For an ask or a denial it also names the flag or rule that would allow the call.
    pub reason: String,
    pub risk: Risk,
    /// What "always" or "for this session" saves. Added to the allow rules, they stop this call
    /// from asking again. Empty when nothing safe can be saved.
    pub rules: Vec<Rule>,
    /// The call changes nothing, so it may run beside others like it.
    pub only_reads: bool,
    /// How a command must be run once it is allowed or approved.
    pub confinement: Confinement,
}

/// Ordered from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Risk {
    pub level: RiskLevel,
    /// Short phrases for the approver, such as "discards uncommitted work".
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RiskLevel {
    #[default]
    Low,
    Medium,
    High,
}

/// Ordered from the tightest to the widest. With no sandbox, every command is `Host`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// No writes and no network.
    ReadOnly,
    /// May write the workspace, but not `.git`.
    WorkspaceWrite,
    /// May also write `.git`, except what makes git run code.
    GitWrite,
    /// Outside the sandbox.
    Host,
}
