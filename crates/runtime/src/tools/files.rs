//! `read`, `search`, `write` and `edit`.

use belay_policy::{Action, Disk, is_secret_file};
use belay_session::{CallResult, CallStatus, Event, WriteIntent};
use belay_tools::{Change, Fingerprint, ResolvedPath, ToolError, edit, read, search, write};
use futures_util::future::BoxFuture;

use super::{Parsed, Tool, arguments, refuse_marker, saw};
use crate::execution::{Run, cancelled};
use crate::kit::Kit;
use crate::{blocking, first_line, head_and_tail};

/// A longer diff is cut in the log. `belay diff` has all of it.
const MAX_LOGGED_DIFF_BYTES: usize = 256 << 10;

struct Read(read::Args, ResolvedPath);
struct Search(search::Args, ResolvedPath);
struct Modify(Modification, ResolvedPath);

enum Modification {
    Write(write::Args),
    Edit(edit::Args),
}

pub fn parse_read(kit: &Kit, json: &str) -> Parsed {
    let args: read::Args = arguments(json)?;
    let path = kit.resolve(&args.path);
    Ok(Box::new(Read(args, path)))
}

pub fn parse_search(kit: &Kit, json: &str) -> Parsed {
    let args: search::Args = arguments(json)?;
    let path = kit.resolve(args.path());
    Ok(Box::new(Search(args, path)))
}

pub fn parse_write(kit: &Kit, json: &str) -> Parsed {
    let args: write::Args = arguments(json)?;
    refuse_marker(&args.content)?;
    let path = kit.resolve(&args.path);
    Ok(Box::new(Modify(Modification::Write(args), path)))
}

pub fn parse_edit(kit: &Kit, json: &str) -> Parsed {
    let args: edit::Args = arguments(json)?;
    refuse_marker(&args.new_text)?;
    let path = kit.resolve(&args.path);
    Ok(Box::new(Modify(Modification::Edit(args), path)))
}

fn failed(cause: ToolError) -> CallResult {
    match cause {
        ToolError::Cancelled => cancelled(),
        cause => CallResult::error(cause),
    }
}

fn learn_secrets(kit: &Kit, path: &ResolvedPath) {
    if is_secret_file(path.as_path()) {
        kit.redactor.learn(path.as_path());
    }
}

impl Tool for Read {
    fn title(&self) -> String {
        match (self.0.start_line, self.0.end_line) {
            (None, None) => self.1.to_string(),
            (first, last) => format!(
                "{}:{}-{}",
                self.1,
                first.unwrap_or(1),
                last.map(|line| line.to_string()).unwrap_or_default()
            ),
        }
    }

    fn action(&self) -> Action<'_> {
        Action::Read(self.1.as_path())
    }

    fn path(&self) -> Option<&ResolvedPath> {
        Some(&self.1)
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            let (limits, path) = (run.tuning.read_limits(run.max_text_bytes), self.1.clone());
            learn_secrets(&run.kit, &path);
            let output = match run
                .interruptible(move |cancel| read::run(&self.0, &self.1, &limits, cancel))
                .await
            {
                Ok(output) => output,
                Err(cause) => return failed(cause),
            };
            run.news.extend(output.seen.map(|seen| saw(&path, &seen)));
            match output.image.map(|image| run.kit.keep_image(&image)).transpose() {
                Ok(image) => {
                    CallResult { images: Vec::from_iter(image), ..CallResult::ok(output.text) }
                }
                Err(cause) => CallResult::error(cause),
            }
        })
    }
}

impl Tool for Search {
    fn title(&self) -> String {
        let search::Args { pattern, glob, path } = &self.0;
        let place = path.as_ref().map(|_| format!("in {}", self.1));
        first_line(
            &[pattern.clone(), glob.clone(), place]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    fn action(&self) -> Action<'_> {
        Action::Search(self.1.as_path())
    }

    fn path(&self) -> Option<&ResolvedPath> {
        Some(&self.1)
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            let policy = run.kit.permissions.policy();
            let found = run
                .interruptible(move |cancel| {
                    search::run(&self.0, &self.1, &policy.hider(&Disk), cancel)
                })
                .await;
            found.map_or_else(failed, |text| run.capped(CallStatus::Ok, &text))
        })
    }
}

impl Modify {
    fn plan(&self, last_seen: Option<String>) -> Result<Change, ToolError> {
        let last_seen = last_seen.map(Fingerprint::from);
        match &self.0 {
            Modification::Write(args) => write::plan(args, &self.1, last_seen.as_ref()),
            Modification::Edit(args) => edit::plan(args, &self.1, last_seen.as_ref()),
        }
    }
}

impl Tool for Modify {
    fn title(&self) -> String {
        self.1.to_string()
    }

    fn action(&self) -> Action<'_> {
        Action::Write(self.1.as_path())
    }

    fn path(&self) -> Option<&ResolvedPath> {
        Some(&self.1)
    }

    fn preview(&self, last_seen: Option<String>) -> Result<Option<String>, String> {
        self.plan(last_seen).map(|change| Some(change.diff)).map_err(|cause| cause.to_string())
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            learn_secrets(&run.kit, &self.1);
            let last_seen = run.last_seen.take();
            let change = match blocking(move || self.plan(last_seen)).await {
                Ok(change) => change,
                Err(cause) => return failed(cause),
            };
            if run.cancel.is_cancelled() {
                return cancelled();
            }
            let write = WriteIntent {
                path: change.path.as_path().to_string_lossy().into(),
                before: change.before.as_ref().map(|state| state.as_str().into()),
                after: change.after.as_str().into(),
            };
            if let Err(cause) = run
                .kit
                .session
                .record(vec![Event::WriteIntended { call: run.call.id, write }])
                .await
            {
                return CallResult::error(cause);
            }
            let change = match blocking(move || change.commit().map(|()| change)).await {
                Ok(change) => change,
                Err(cause) => return failed(cause),
            };
            learn_secrets(&run.kit, &change.path);
            run.news.extend(change.seen.as_ref().map(|seen| saw(&change.path, seen)));
            let diff =
                head_and_tail(&run.kit.redact(&change.diff), MAX_LOGGED_DIFF_BYTES).into_owned();
            CallResult { diff: Some(diff), ..CallResult::ok(change.message) }
        })
    }
}
