//! What an untrusted workspace's file may change.

use belay_policy::{Decision, Mode, Rule, RuleKind};
use serde_json::Value;

use crate::PermissionsConfig;

/// When a new value for a key tightens it.
#[derive(Clone, Copy)]
pub(crate) enum Tightens {
    Never,
    /// A list whose entries only restrict.
    Always,
    /// A limit, where unset means none.
    WhenLower,
    /// A duration, where zero means none.
    WhenShorter,
    /// Towards the end of these choices. Unset counts as `ask`, the stricter of the defaults.
    Along(&'static [&'static str]),
}

impl Tightens {
    pub fn accepts(self, current: &Value, new: &Value) -> bool {
        let limit = |value: &Value| value.as_f64().unwrap_or(f64::INFINITY);
        let duration =
            |value: &Value| if limit(value) == 0.0 { f64::INFINITY } else { limit(value) };
        match self {
            Self::Never => false,
            Self::Always => true,
            Self::WhenLower => limit(new) <= limit(current),
            Self::WhenShorter => duration(new) <= duration(current),
            Self::Along(choices) => {
                let rank = |value: &Value| {
                    choices
                        .iter()
                        .position(|choice| *choice == value.as_str().unwrap_or("ask").trim())
                };
                matches!((rank(current), rank(new)), (Some(current), Some(new)) if new >= current)
            }
        }
    }
}

/// Settings that look stricter can still loosen, through the order in which the policy applies
/// them. `trusted` is what the permissions would be without the untrusted file.
pub(crate) fn undo_loosening(merged: &mut PermissionsConfig, trusted: &PermissionsConfig) {
    // An ask rule comes before the three keys, so it would turn their "deny" into a question.
    merged.ask.retain(|rule| trusted.ask.contains(rule) || !is_denied_by_key(rule, trusted));
    // `read-only` runs commands unasked, in a read-only sandbox.
    if merged.mode == Some(Mode::ReadOnly) && trusted.mode == Some(Mode::Ask) {
        merged.bash.get_or_insert(Decision::Ask);
    }
}

fn is_denied_by_key(rule: &Rule, permissions: &PermissionsConfig) -> bool {
    let key = match rule.kind() {
        RuleKind::Bash => permissions.bash,
        RuleKind::Read => permissions.read_workspace,
        RuleKind::Edit => permissions.edit_workspace,
        RuleKind::Net | RuleKind::Mcp | RuleKind::Memory => None,
    };
    key == Some(Decision::Deny)
}
