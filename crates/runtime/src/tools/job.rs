use std::time::Duration;

use belay_policy::Verdict;
use belay_session::{CallResult, CallStatus, JobId, Lane};
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::bash::output_result;
use super::{Parsed, Tool, arguments};
use crate::execution::{Run, cancelled};
use crate::jobs::LiveJob;

pub const NAME: &str = "job";
pub const DESCRIPTION: &str =
    "Background jobs: list them, read one's new output, wait for its end, or stop it.";
pub const PARAMETERS: &str = r#"{"type":"object","properties":{"action":{"type":"string","enum":["list","read","wait","stop"]},"id":{"type":"integer"},"timeout_ms":{"type":"integer"}},"required":["action"]}"#;

const USUAL_WAIT: Duration = Duration::from_secs(300);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Read,
    Wait,
    Stop,
}

#[derive(Deserialize)]
struct Job {
    action: Action,
    id: Option<JobId>,
    timeout_ms: Option<u64>,
}

pub fn parse(json: &str) -> Parsed {
    let job: Job = arguments(json)?;
    if job.action != Action::List && job.id.is_none() {
        return Err("`id` is missing. `list` shows the ids.".into());
    }
    Ok(Box::new(job))
}

impl Tool for Job {
    fn title(&self) -> String {
        let action = format!("{:?}", self.action).to_lowercase();
        self.id.map_or(action.clone(), |id| format!("{action} {id}"))
    }

    fn lane(&self, _: &Verdict) -> Lane {
        // Files that change while the agent waits for a job are that job's work, so they get snapshots.
        if matches!(self.action, Action::Stop | Action::Wait) { Lane::Write } else { Lane::Read }
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            let Some(id) = self.id.filter(|_| self.action != Action::List) else {
                return list(run);
            };
            let job = match run.kit.jobs.get(id) {
                Ok(job) => job,
                Err(cause) => return CallResult::error(cause),
            };
            let _attending = job.attend();
            let patience = self
                .timeout_ms
                .filter(|ms| *ms > 0)
                .map_or(USUAL_WAIT, Duration::from_millis)
                .min(LONGEST_WAIT);
            match self.action {
                Action::Stop => job.stop().await,
                Action::Wait
                    if run
                        .cancel
                        .run_until_cancelled(tokio::time::timeout(patience, job.ended()))
                        .await
                        .is_none() =>
                {
                    return cancelled();
                }
                _ => {}
            }
            describe(id, &job, run).await
        })
    }
}

fn list(run: &Run) -> CallResult {
    let control = run.kit.feed.control();
    let jobs = control.iter().flat_map(|control| &control.jobs);
    let lines: Vec<_> = jobs
        .map(|it| {
            format!(
                "{} ({}): {}",
                it.job.id,
                it.ended.as_deref().unwrap_or("running"),
                it.job.title
            )
        })
        .collect();
    CallResult::ok(if lines.is_empty() { "There are no jobs.".into() } else { lines.join("\n") })
}

async fn describe(id: JobId, job: &LiveJob, run: &Run) -> CallResult {
    let mut result = match &job.process {
        Some(process) => output_result(CallStatus::Ok, process.read_new(), run).await,
        None => run
            .capped(CallStatus::Ok, &job.ending().map(|ending| ending.report).unwrap_or_default()),
    };
    // After the last wait, since an end that comes while the job is attended is told nowhere else.
    let state =
        job.ending().map_or("still running".into(), |ending| format!("ended: {}", ending.how));
    result.text = format!("Job {id} {state}\n{}", result.text);
    result
}
