//! One task, from its starting files to its verdict.

use std::path::{Path, PathBuf};
use std::time::Duration;

use belay_protocol::*;

use super::report::{Setting, TaskResult, Verdict, write_private};
use super::task::Task;
use crate::failure::{Failure, Result};
use crate::output::warn;

/// Every program that the check starts inherits it, and Linux limits the size of a variable.
const MAX_ANSWER_BYTES: usize = 16 << 10;

pub struct Runner {
    pub client: Client,
    pub options: SessionOptions,
    pub scripted: bool,
    pub scratch: PathBuf,
    pub transcripts: Option<PathBuf>,
}

impl Runner {
    /// Opens one empty session, so that a missing key or sandbox stops the run before it starts.
    pub async fn setting(&self) -> Result<Setting> {
        let empty = self.scratch.join("empty");
        std::fs::create_dir(&empty).map_err(Failure::cannot("make a scratch folder"))?;
        let state = self
            .in_session(&empty, None, async |session_id| {
                Ok(self.client.call(SessionGet { session_id: session_id.into() }).await?)
            })
            .await?;
        let SessionState { provider, model, sandbox, .. } = state;
        Ok(Setting { provider, model, sandbox, scripted: self.scripted })
    }

    pub async fn run(&self, task: &Task) -> TaskResult {
        let mut result = TaskResult::new(&task.name);
        if let Err(failure) = self.attempt(task, &mut result).await {
            result.error = Some(failure.message);
        }
        result
    }

    async fn attempt(&self, task: &Task, result: &mut TaskResult) -> Result {
        let place = self.scratch.join("tasks").join(&task.name);
        let workspace = task.lay_out(&place).map_err(Failure::cannot("copy the starting files"))?;
        let definition = &task.definition;
        let shell = |session_id: &str, script: &str, sandboxed| {
            self.client.call(SessionShell {
                session_id: session_id.into(),
                command: format!("set -e\n{script}"),
                sandboxed: Some(sandboxed),
                timeout_ms: Some(definition.check_timeout_ms),
            })
        };

        // In a session of its own, since a model is told of its session's commands.
        if let Some(setup) = &definition.setup {
            let set_up = async |session_id: &str| Ok(shell(session_id, setup, false).await?);
            let setup = self.in_session(&workspace, Some(task), set_up).await?;
            if setup.failed {
                return Err(Failure::new(format!("the setup failed: {}", setup.output)));
            }
        }
        self.in_session(&workspace, Some(task), async |session_id| {
            let answer = self.take_turn(session_id, task, result).await?;
            result.denied_calls = self.denied_calls(session_id).await?;
            let check = shell(session_id, &with_answer(&answer, &definition.check), true).await?;
            result.verdict = if check.failed { Verdict::Failed } else { Verdict::Passed };
            result.check_output = check.output;
            warn(self.save_transcript(session_id, task).await.err().map(|it| it.message)).await;
            Ok(())
        })
        .await
    }

    /// Closing the session ends its jobs, however `work` went.
    async fn in_session<T>(
        &self,
        workspace: &Path,
        task: Option<&Task>,
        work: impl AsyncFnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let mut options = self.options.clone();
        options.mode = options.mode.or(task.and_then(|task| task.definition.mode));
        if self.scripted {
            options.provider = Some("mock".into());
            options.model = Some("mock".into());
            options.base_url = task.map(|task| task.solution().to_string_lossy().into());
        }
        let workspace = workspace.to_string_lossy().into();
        let create = SessionCreate { workspace, worktree: None, options: Some(options) };
        let session_id = self.client.call(create).await?.session_id;
        let done = work(&session_id).await;
        warn(self.client.call(SessionClose { session_id }).await.err()).await;
        done
    }

    /// Returns the model's final answer.
    async fn take_turn(
        &self,
        session_id: &str,
        task: &Task,
        result: &mut TaskResult,
    ) -> Result<String> {
        let (id, limit_ms) = (|| session_id.to_owned(), task.definition.timeout_ms);
        let prompt = task.definition.prompt.trim().into();
        let start = TurnStart { session_id: id(), prompt, ..TurnStart::default() };
        let turn_id = self.client.call(start).await?.turn_id;
        let mut wait = std::pin::pin!(self.client.call(TurnWait { session_id: id(), turn_id }));
        let outcome = tokio::select! {
            outcome = &mut wait => outcome?,
            () = tokio::time::sleep(Duration::from_millis(limit_ms)), if limit_ms > 0 => {
                self.client.call(TurnCancel { session_id: id(), turn_id: Some(turn_id) }).await?;
                result.error = Some(format!("the turn ran past its timeout_ms of {limit_ms}"));
                wait.await?
            }
        };
        result.error = result.error.take().or(outcome.error);
        result.turn = Some(outcome.status);
        (result.steps, result.duration_ms) = (outcome.steps, outcome.duration_ms);
        result.usage = outcome.usage;
        Ok(outcome.text)
    }

    async fn denied_calls(&self, session_id: &str) -> Result<usize> {
        let was_denied = |item: &&Item| match &item.body {
            ItemBody::Tool(ToolCall { result: Some(result), .. }) => {
                matches!(result.status, ToolStatus::DeniedByPolicy | ToolStatus::DeniedByUser)
            }
            _ => false,
        };
        let (mut denied, mut before_seq) = (0, None);
        loop {
            let timeline =
                SessionTimeline { session_id: session_id.into(), before_seq, limit: None };
            let page = self.client.call(timeline).await?;
            denied += page.items.iter().filter(was_denied).count();
            before_seq = page.next_before_seq;
            if before_seq.is_none() {
                return Ok(denied);
            }
        }
    }

    async fn save_transcript(&self, session_id: &str, task: &Task) -> Result {
        let Some(folder) = &self.transcripts else { return Ok(()) };
        let export = self.client.call(SessionExport { session_id: session_id.into() }).await?;
        let path = folder.join(format!("{}.md", task.name));
        write_private(&path, &export.markdown)
            .map_err(Failure::cannot(format!("write {}", path.display())))
    }
}

fn with_answer(answer: &str, check: &str) -> String {
    let answer = &answer[..answer.floor_char_boundary(MAX_ANSWER_BYTES)];
    format!("export ANSWER='{}'\n{check}", answer.replace('\0', "").replace('\'', r"'\''"))
}
