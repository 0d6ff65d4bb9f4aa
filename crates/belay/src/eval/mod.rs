//! `belay eval`: runs a folder of tasks with a model, and reports how many pass.

mod report;
mod task;
mod trial;

use std::fs::{DirBuilder, Permissions};
use std::num::NonZeroUsize;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::pin::pin;

use belay_protocol::{Client, OnAsk, SessionOptions};
use belay_server::{Leave, Server};
use futures_util::{StreamExt, stream};

use crate::args::SessionFlags;
use crate::failure::{Exit, Failure, Result};
use crate::output::{note, print, print_json, warn};
use crate::service::Place;
use crate::signals::Stop;
use report::Report;
use task::Task;
use trial::Runner;

#[derive(clap::Args)]
pub struct EvalArgs {
    /// A folder of tasks, or one task's folder
    dir: PathBuf,
    /// Only these tasks, by folder name
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// How many tasks run at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
    /// Play each task's solution.json instead of calling a model
    #[arg(long, conflicts_with_all = ["provider", "model", "base_url"])]
    scripted: bool,
    #[command(flatten)]
    flags: SessionFlags,
    /// Print the report as JSON instead of Markdown
    #[arg(long)]
    json: bool,
    /// Save both reports, and each task's transcript, in this new or empty folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub async fn eval(place: &Place, args: EvalArgs) -> Result<Exit> {
    let EvalArgs { dir, only, jobs, scripted, flags, json, out } = args;
    let tasks = task::find(&dir, &only, scripted)?;
    if let Some(out) = &out {
        claim(out)?;
    }
    let stop = Stop::on_signal()?;
    let unprepared = || Failure::cannot("make a scratch folder (TMPDIR names its parent)");
    let scratch = scratch_folder().map_err(unprepared())?;
    let root = scratch.path().canonicalize().map_err(unprepared())?;
    // Started in the scratch folder, so that the current one's settings have no say.
    let server = Server::scratch(place.config.clone(), &root, &root.join("state"))?;
    let runner = Runner {
        client: Client::connect(server.connect()).0,
        options: SessionOptions { on_ask: Some(OnAsk::Deny), ..flags.options() },
        scripted,
        scratch: root,
        transcripts: out.as_ref().map(|out| out.join("transcripts")),
    };

    let report = run_all(&runner, &tasks, jobs, stop).await;
    warn(server.shut_down(Leave::Cancel).await).await;
    warn(scratch.close().err().map(|cause| format!("cannot remove scratch files: {cause}"))).await;
    let report = report?;

    let printed = if json { print_json(&report).await } else { print(report.markdown()).await };
    if let Some(out) = &out {
        report.save(out).map_err(Failure::cannot(format!("save reports in {}", out.display())))?;
    }
    printed?;
    Ok(match &report.total {
        _ if !report.not_run.is_empty() => Exit::Cancelled,
        total if total.passed < total.tasks => Exit::Failed,
        _ => Exit::Completed,
    })
}

async fn run_all(
    runner: &Runner,
    tasks: &[Task],
    jobs: NonZeroUsize,
    mut stop: Stop,
) -> Result<Report> {
    let setting = runner.setting().await?;
    let trials = stream::iter(tasks).map(|task| runner.run(task)).buffer_unordered(jobs.get());
    let mut trials = pin!(trials.take_until(stop.asked()));
    let mut results = Vec::new();
    while let Some(result) = trials.next().await {
        note(format!("[{}/{}] {}", results.len() + 1, tasks.len(), result.summary())).await;
        results.push(result);
    }
    Ok(Report::new(setting, tasks, results))
}

fn scratch_folder() -> std::io::Result<tempfile::TempDir> {
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("belay-eval-").permissions(private).tempdir()
}

/// Done before any model is paid, and so that no earlier report is lost.
fn claim(out: &Path) -> Result {
    let unusable = |cause: &dyn std::fmt::Display| {
        Failure::usage(format!("cannot save reports in {}: {cause}", out.display()))
    };
    if out.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(unusable(&"it is not empty; name a new folder"));
    }
    let made = DirBuilder::new().recursive(true).mode(0o700).create(out.join("transcripts"));
    made.map_err(|cause| unusable(&cause))
}
