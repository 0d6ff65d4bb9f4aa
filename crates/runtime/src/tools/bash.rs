//! `bash`, and the user's own commands.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use belay_exec::{Capture, Command, Confinement, Level, Outcome, Output, Status};
use belay_policy::Action;
use belay_session::{CallResult, CallStatus, Event, Lane, ToolSpec};
use belay_tools::{ResolvedPath, Workspace};
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Parsed, Tool, arguments, refuse_marker};
use crate::execution::{Run, cancelled};
use crate::kit::Kit;
use crate::{Error, Live, Result, first_line};

pub const NAME: &str = "bash";
const MAX_WORDS_TAKEN_FOR_PATHS: usize = 32;
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

pub fn spec(kit: &Kit) -> ToolSpec {
    let description = "Run a command with bash, in a new shell in the workspace, with no stdin. Long output is cut, and saved. \
         With background it runs on as a job, as does whatever a command leaves running; you are told when a job ends.";
    let leaving = match kit.enforcement.level {
        Level::Off => "",
        _ => {
            r#","leave_sandbox":{"type":"boolean","description":"Only after the sandbox blocked it. Asks the user"}"#
        }
    };
    let parameters = format!(
        r#"{{"type":"object","properties":{{"command":{{"type":"string"}},"timeout_ms":{{"type":"integer"}},"background":{{"type":"boolean"}}{leaving}}},"required":["command"]}}"#
    );
    super::spec(NAME, description, &parameters)
}

#[derive(Deserialize)]
struct Bash {
    command: String,
    timeout_ms: Option<u64>,
    background: Option<bool>,
    leave_sandbox: Option<bool>,
}

pub fn parse(json: &str) -> Parsed {
    let bash: Bash = arguments(json)?;
    if bash.command.trim().is_empty() || bash.command.contains('\0') {
        return Err("`command` is empty, or holds a NUL character. Send a shell command.".into());
    }
    Ok(Box::new(bash))
}

impl Tool for Bash {
    fn title(&self) -> String {
        first_line(&self.command)
    }

    fn action(&self) -> Action<'_> {
        Action::Command { script: &self.command, leave_sandbox: self.leave_sandbox == Some(true) }
    }

    fn places(&self, workspace: &Workspace) -> Vec<ResolvedPath> {
        let words = self.command.split(|it: char| it.is_whitespace() || ";&|<>()'\"=".contains(it));
        let words = words.filter(|word| !word.is_empty()).take(MAX_WORDS_TAKEN_FOR_PATHS);
        words
            .filter(|word| workspace.root().join(word).exists())
            .map(|word| workspace.resolve(word))
            .collect()
    }

    fn command(&self) -> Option<&String> {
        Some(&self.command)
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            if run.call.lane != Lane::Read
                && let Err(cause) = refuse_marker(&self.command)
            {
                return CallResult::error(cause);
            }
            let (kit, background) = (run.kit.clone(), self.background == Some(true));
            let process = match run
                .cancel
                .run_until_cancelled(kit.executor.spawn(self.to_command(run, background)))
                .await
            {
                Some(Ok(process)) => Arc::new(process),
                Some(Err(cause)) => return CallResult::error(format!("Not run: {cause}")),
                None => return cancelled(),
            };
            if background {
                return match kit.adopt_process(process, self.title(), run).await {
                    Ok(job) => {
                        CallResult::ok(format!("Started job {job}. You will be told when it ends."))
                    }
                    Err(cause) => CallResult::error(cause),
                };
            }
            // The model may not lift the limit altogether.
            let timeout = timeout(&kit, self.timeout_ms.filter(|ms| *ms > 0));
            let outcome = process.wait(timeout, &run.cancel).await;
            let lingering = outcome.lingering;
            let mut result = report(outcome, timeout, run).await;
            if lingering && let Ok(job) = kit.adopt_process(process, self.title(), run).await {
                let _ =
                    write!(result.text, "\n[It left processes running, which are now job {job}.]");
            }
            result
        })
    }
}

impl Bash {
    fn to_command(&self, run: &Run, background: bool) -> Command {
        let kit = &run.kit;
        let confinement = match run.confinement {
            belay_policy::Confinement::ReadOnly => Confinement::ReadOnly,
            belay_policy::Confinement::WorkspaceWrite => Confinement::WorkspaceWrite,
            belay_policy::Confinement::GitWrite => Confinement::GitWrite,
            belay_policy::Confinement::Host => Confinement::Host,
        };
        let mut command = Command::new(&self.command, confinement);
        command.capture = Capture {
            max_text_bytes: run.max_text_bytes,
            spill_path: Some(run.output_file()),
            max_spill_bytes: kit.loaded.config.execution.max_output_bytes,
        };
        if !background {
            let (feed, call, redactor, mut stream) =
                (kit.feed.clone(), run.call.id, kit.redactor.clone(), None);
            command.on_output = Some(Box::new(move |text| {
                let stream = stream.get_or_insert_with(|| {
                    redactor.refresh();
                    redactor.stream()
                });
                let text = stream.push(text);
                if !text.is_empty() {
                    feed.live(Live::Output { call, text: text.into() });
                }
            }));
        }
        command
    }
}

/// Zero is no limit.
fn timeout(kit: &Kit, asked_ms: Option<u64>) -> Option<Duration> {
    let ms = asked_ms.unwrap_or(kit.loaded.config.execution.default_timeout_ms);
    (ms > 0).then(|| Duration::from_millis(ms).min(MAX_TIMEOUT))
}

async fn report(outcome: Outcome, timeout: Option<Duration>, run: &Run) -> CallResult {
    let (status, ending) = match outcome.status {
        Status::Exited(0) => (CallStatus::Ok, None),
        Status::Exited(code) => (CallStatus::Error, Some(format!("Exit code {code}"))),
        Status::TimedOut => {
            let ms = timeout.unwrap_or_default().as_millis();
            (
                CallStatus::Error,
                Some(format!(
                    "It timed out after {ms} ms and was killed. Raise timeout_ms, or use background."
                )),
            )
        }
        Status::Cancelled => (
            CallStatus::Cancelled,
            Some("The command was cancelled and killed. Its output so far is above.".into()),
        ),
        Status::Lost => (
            CallStatus::Unknown,
            Some("Its supervisor was killed, so the command was ended: outcome unknown.".into()),
        ),
        signal @ Status::Signaled(_) => (CallStatus::Error, Some(signal.to_string())),
    };
    let mut result = output_result(status, outcome.output, run).await;
    for note in ending.into_iter().chain(outcome.blocked.iter().map(ToString::to_string)) {
        let _ =
            write!(result.text, "{}[{note}]", if result.text.ends_with('\n') { "" } else { "\n" });
    }
    result
}

pub async fn output_result(status: CallStatus, output: Output, run: &Run) -> CallResult {
    let text = if output.text.is_empty() { "(no output)".into() } else { output.text };
    let copy = match output.spill {
        Some(path) => run.kit.redact_file(path).await,
        None => None,
    };
    run.with_fuller_copy(CallResult::new(status, text), copy)
}

/// The user typed it, so no policy applies. Returns its output, and whether it failed.
pub async fn run_for_user(
    kit: &Kit,
    script: String,
    sandboxed: bool,
    timeout_ms: Option<u64>,
) -> Result<(String, bool)> {
    let confinement = if sandboxed { Confinement::WorkspaceWrite } else { Confinement::Host };
    let process = kit
        .executor
        .spawn(Command::new(&script, confinement))
        .await
        .map_err(|cause| Error::Refused(cause.to_string()))?;
    let outcome = process.wait(timeout(kit, timeout_ms), &kit.user_commands()).await;
    let failed = outcome.status != Status::Exited(0);
    let mut output = kit.redact(&outcome.output.text);
    if failed {
        let _ = write!(output, "[{}]", outcome.status);
    }
    let command = kit.redact(&script);
    let note = Event::note(format!("The user ran `{command}`:\n{output}"));
    kit.session
        .record(vec![Event::UserRan { command, output: output.clone(), failed }, note])
        .await?;
    Ok((output, failed))
}
