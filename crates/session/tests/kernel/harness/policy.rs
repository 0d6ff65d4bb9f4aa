//! A judge that goes by the tool's name.

use std::sync::Arc;

use belay_session::*;

/// `peek` is a read that asks, and `deploy` a write that asks.
pub const TOOLS: [&str; 7] = ["read", "write", "task", "peek", "deploy", "forbidden", "malformed"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    Usual,
    /// Asks where `Usual` does, for a graver reason.
    Wary,
    AllowAll,
    DenyAll,
}

pub fn question(tool: &str, input: &str, reason: &str) -> Arc<Question> {
    Arc::new(Question {
        tool: tool.into(),
        title: input.into(),
        input: input.into(),
        diff: None,
        reason: reason.into(),
        risk: Risk::Medium,
        risk_reasons: vec![],
        rules: vec![tool.into()],
        agent: None,
    })
}

impl Judge for Policy {
    fn judge(&self, control: &Control, _: ToolCallId, call: &RequestedCall, _: bool) -> Judgement {
        let lane = match &*call.tool {
            "read" | "peek" | "malformed" => Lane::Read,
            "task" => Lane::Delegate,
            _ => Lane::Write,
        };
        let gate = match (&*call.tool, self) {
            ("malformed", _) => Gate::Invalid("bad arguments".into()),
            ("forbidden", _) | (_, Self::DenyAll) => Gate::Deny("a rule forbids it".into()),
            ("peek" | "deploy", Self::Usual | Self::Wary)
                if !control.grants.contains(&call.tool) =>
            {
                let reason = if *self == Self::Wary { "it is dangerous" } else { "it is unusual" };
                Gate::Ask(question(&call.tool, &call.arguments, reason))
            }
            _ => Gate::Allow,
        };
        Judgement { title: call.arguments.clone(), lane, gate }
    }
}
