//! The user's commands at fixed points of a turn. They can block or add context, and nothing else.

use std::time::Duration;

use belay_config::Hook;
use belay_exec::{Command, Confinement, Status, Stdin};
use belay_session::{Event, Level};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::first_line;
use crate::kit::Kit;

const BLOCKING_EXIT_CODE: i32 = 2;
const MAX_OUTPUT_BYTES: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Point {
    SessionStart,
    Prompt,
    BeforeTool,
    AfterTool,
    TurnEnd,
}

#[derive(Default)]
pub(crate) struct Said {
    pub any_ran: bool,
    pub blocked: Option<String>,
    /// For the model.
    pub context: Vec<String>,
    pub warnings: Vec<Event>,
}

impl Kit {
    /// Runs the hooks of `point` in order, until one blocks. `details` is built only if there are any.
    pub async fn run_hooks(
        &self,
        point: Point,
        tool: Option<&str>,
        details: impl Fn() -> Value,
        cancel: &CancellationToken,
    ) -> Said {
        let config = &self.loaded.config.hooks;
        let (name, hooks) = match point {
            Point::SessionStart => ("session_start", &config.session_start),
            Point::Prompt => ("prompt", &config.prompt),
            Point::BeforeTool => ("before_tool", &config.before_tool),
            Point::AfterTool => ("after_tool", &config.after_tool),
            Point::TurnEnd => ("turn_end", &config.turn_end),
        };
        let applies = |hook: &&Hook| {
            hook.tools.is_empty() || tool.is_none_or(|tool| hook.tools.iter().any(|it| it == tool))
        };
        let mut said = Said::default();
        for hook in hooks.iter().filter(applies) {
            said.any_ran = true;
            let mut input = details();
            input["event"] = json!(name);
            input["session_id"] = json!(self.id);
            input["workspace"] = json!(self.workspace.root().to_string_lossy());
            let failure = match self.run_hook(hook, input, cancel).await {
                Ok((Status::Exited(0), stdout, _)) => {
                    said.context.extend(Some(stdout).filter(|text| !text.is_empty()));
                    continue;
                }
                Ok((Status::Exited(BLOCKING_EXIT_CODE), stdout, stderr)) => {
                    let reason = if stderr.is_empty() { stdout } else { stderr };
                    said.blocked = Some(format!("A {name} hook objects: {reason}"));
                    break;
                }
                Ok((status, _, stderr)) => format!("{status}. {stderr}"),
                Err(cause) => cause,
            };
            let text = format!(
                "The {name} hook `{}` failed: {}",
                first_line(&hook.command),
                failure.trim_end()
            );
            // A guard that could not look must not wave things through.
            if matches!(point, Point::Prompt | Point::BeforeTool) {
                said.blocked = Some(text);
                break;
            }
            said.warnings.push(Event::notice(Level::Warning, text));
        }
        said
    }

    async fn run_hook(
        &self,
        hook: &Hook,
        input: Value,
        cancel: &CancellationToken,
    ) -> Result<(Status, String, String), String> {
        let mut command = Command::new(&hook.command, Confinement::Host);
        // Else a full limit would block the very call that stops a job.
        command.counted = false;
        command.stdin = Stdin::Bytes(format!("{input}\n").into_bytes());
        command.capture.max_text_bytes = MAX_OUTPUT_BYTES;
        let process = self.executor.spawn(command).await.map_err(|cause| cause.to_string())?;
        let timeout =
            Some(Duration::from_millis(hook.timeout_ms)).filter(|timeout| !timeout.is_zero());
        let outcome = process.wait(timeout, cancel).await;
        Ok((
            outcome.status,
            self.redact(outcome.output.stdout.trim()),
            self.redact(outcome.output.stderr.trim()),
        ))
    }
}
