use belay_guidance::agents::{self, Agent, GENERAL};
use belay_policy::{Action, Verdict};
use belay_session::{CallResult, Lane, ToolSpec};
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Parsed, Tool, arguments};
use crate::agents::Delegation;
use crate::execution::Run;
use crate::first_line;
use crate::kit::Kit;

pub const NAME: &str = "task";
const PARAMETERS: &str = r#"{"type":"object","properties":{"prompt":{"type":"string"},"agent":{"type":"string"},"background":{"type":"boolean"},"worktree":{"type":"boolean","description":"Work on a git branch of its own"}},"required":["prompt"]}"#;

pub fn spec(kit: &Kit) -> ToolSpec {
    let description = format!(
        "Give a self-contained task to a sub-agent. It sees only your prompt, and only its answer comes back. Several run side by side. Agents:\n{}",
        agents::index(&kit.agents.items).trim_end()
    );
    super::spec(NAME, &description, PARAMETERS)
}

#[derive(Deserialize)]
struct Args {
    prompt: String,
    agent: Option<String>,
    background: Option<bool>,
    worktree: Option<bool>,
}

struct Task {
    args: Args,
    agent: Agent,
    root: std::path::PathBuf,
}

pub fn parse(kit: &Kit, json: &str) -> Parsed {
    let args: Args = arguments(json)?;
    let name = args.agent.as_deref().filter(|name| !name.is_empty()).unwrap_or(GENERAL);
    let agent =
        kit.agents.items.iter().find(|agent| agent.name.eq_ignore_ascii_case(name)).cloned();
    let agent = agent.ok_or_else(|| {
        format!("There is no agent `{name}`. The agents are:\n{}", agents::index(&kit.agents.items))
    })?;
    Ok(Box::new(Task { args, agent, root: kit.workspace.root().into() }))
}

impl Tool for Task {
    fn title(&self) -> String {
        first_line(&format!("{}: {}", self.agent.name, self.args.prompt))
    }

    fn action(&self) -> Action<'_> {
        // A worktree adds a branch to the repository, so it is judged as a change to the workspace.
        if self.args.worktree == Some(true) { Action::Write(&self.root) } else { Action::Internal }
    }

    fn lane(&self, _: &Verdict) -> Lane {
        Lane::Delegate
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        let (title, Self { args, agent, .. }) = (self.title(), *self);
        let delegation =
            Delegation { agent, prompt: args.prompt, worktree: args.worktree == Some(true) };
        Box::pin(
            delegation.run(run, args.background.filter(|background| *background).map(|_| title)),
        )
    }
}
