//! The path that every call takes: policy, hooks, snapshots, the tool, redaction and caps.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use belay_guidance::instructions;
use belay_policy::{Action, Confinement, Decision, Disk, Verdict};
use belay_session::*;
use belay_telemetry::Span;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::actor::Tuning;
use crate::hooks::Point;
use crate::kit::{Kit, OUTPUTS};
use crate::permissions::{nobody_to_ask, question};
use crate::tools::{self, Prepared, Tool};
use crate::{OnAsk, blocking, head_and_tail};

/// Judges calls for one decision, and keeps what it parsed for those that start.
pub(crate) struct Gatekeeper<'a> {
    kit: &'a Kit,
    transcript: &'a Transcript,
    /// Part of this decision, so not yet in the transcript.
    news: &'a [Event],
    prepared: RefCell<HashMap<ToolCallId, Prepared>>,
}

impl<'a> Gatekeeper<'a> {
    pub fn new(kit: &'a Kit, transcript: &'a Transcript, input: &'a Input) -> Self {
        let news = match input {
            Input::CallDone { news, .. } => news.as_slice(),
            _ => &[],
        };
        Self { kit, transcript, news, prepared: RefCell::default() }
    }

    pub fn into_prepared(self) -> HashMap<ToolCallId, Prepared> {
        self.prepared.into_inner()
    }

    fn last_seen(&self, tool: &dyn Tool) -> Option<&String> {
        let path = tool.path()?.as_path().to_string_lossy();
        let just_seen = self.news.iter().find_map(|event| match event {
            Event::FileSeen { path: seen, fingerprint } if *seen == path => Some(fingerprint),
            _ => None,
        });
        just_seen.or(self.transcript.seen.get(&*path))
    }
}

impl Judge for Gatekeeper<'_> {
    fn judge(
        &self,
        control: &Control,
        id: ToolCallId,
        call: &RequestedCall,
        due: bool,
    ) -> Judgement {
        let kit = self.kit;
        let tool = match tools::parse(kit, self.transcript, call) {
            Ok(tool) => tool,
            Err(cause) => {
                return Judgement {
                    title: String::new(),
                    lane: Lane::Read,
                    gate: Gate::Invalid(cause),
                };
            }
        };
        if kit.agent.is_none() {
            kit.permissions.grants.lock().set_for_session(&control.grants);
        }
        let verdict = verdict(kit, &*tool);
        let (title, lane, confinement) = (tool.title(), tool.lane(&verdict), verdict.confinement);
        // A question that an earlier process put to a person stays theirs to answer.
        let was_asked = control.call(id).is_some_and(|call| {
            call.approved.is_some() || matches!(call.progress, Progress::AwaitingApproval(_))
        });
        let gate = match verdict.decision {
            Decision::Allow => Gate::Allow,
            Decision::Deny => Gate::Deny(verdict.reason),
            Decision::Ask if kit.permissions.on_ask == OnAsk::Deny && !was_asked => {
                Gate::Deny(nobody_to_ask(&verdict.reason))
            }
            Decision::Ask => match tool.preview(self.last_seen(&*tool).cloned()) {
                Err(cause) if due => Gate::Invalid(kit.redact(&cause)),
                diff => {
                    let diff = diff.ok().flatten().map(|diff| kit.redact(&diff));
                    let input = tool.command().unwrap_or(&call.arguments).into();
                    Gate::Ask(Arc::new(question(&call.tool, title.clone(), input, diff, verdict)))
                }
            },
        };
        self.prepared.borrow_mut().insert(id, Prepared { tool, confinement });
        Judgement { title, lane, gate }
    }
}

fn verdict(kit: &Kit, tool: &dyn Tool) -> Verdict {
    let (policy, action) = (kit.permissions.policy(), tool.action());
    let verdict = policy.judge(&action, &Disk);
    // The errors and the diff of a change quote the file, so changing it is also reading it.
    let quoted =
        tool.path().filter(|path| matches!(action, Action::Write(_)) && path.as_path().exists());
    match quoted.map(|path| policy.judge(&Action::Read(path.as_path()), &Disk)) {
        Some(reading) if reading.decision > verdict.decision => {
            Verdict { only_reads: false, ..reading }
        }
        _ => verdict,
    }
}

/// What a tool has while it runs.
pub(crate) struct Run {
    pub kit: Arc<Kit>,
    pub tuning: Arc<Tuning>,
    pub call: Call,
    pub cancel: CancellationToken,
    pub span: Span,
    /// Of the file that the call names.
    pub last_seen: Option<String>,

    pub max_text_bytes: usize,
    pub confinement: Confinement,
    /// Logged together with the result.
    pub news: Vec<Event>,
}

impl Run {
    /// Runs disk work off the actor's thread. It is told of a cancel through the flag.
    pub async fn interruptible<T: Send + 'static>(
        &self,
        work: impl FnOnce(&AtomicBool) -> T + Send + 'static,
    ) -> T {
        let flag = Arc::new(AtomicBool::new(false));
        let shared = flag.clone();
        let mut work = std::pin::pin!(blocking(move || work(&shared)));
        if let Some(value) = self.cancel.run_until_cancelled(&mut work).await {
            return value;
        }
        flag.store(true, Ordering::Relaxed);
        work.await
    }

    pub fn output_file(&self) -> PathBuf {
        self.kit.dir.join(OUTPUTS).join(format!("{}.txt", self.call.id))
    }

    /// For a tool that does not cap its own output: the model gets head and tail, and can read the rest.
    pub fn capped(&self, status: CallStatus, text: &str) -> CallResult {
        if text.len() <= self.max_text_bytes {
            return CallResult::new(status, text);
        }
        let whole = self.kit.redact(text);
        let kept =
            head_and_tail(&whole, self.kit.loaded.config.execution.max_output_bytes as usize);
        let saved = self.kit.blobs.put(kept.as_bytes()).and_then(|blob| self.kit.blobs.path(&blob));
        self.with_fuller_copy(
            CallResult::new(status, head_and_tail(&whole, self.max_text_bytes)),
            saved.ok(),
        )
    }

    pub fn with_fuller_copy(&self, mut result: CallResult, copy: Option<PathBuf>) -> CallResult {
        if let Some(copy) = copy {
            result.text +=
                &format!("\n[To see more of the output, `read` or `search` {}]", copy.display());
            result.fuller_copy =
                copy.strip_prefix(&self.kit.dir).ok().map(|name| name.to_string_lossy().into());
        }
        result
    }
}

pub(crate) fn cancelled() -> CallResult {
    CallResult::new(CallStatus::Cancelled, "The call was cancelled before it finished.")
}

pub(crate) async fn execute(tool: Box<dyn Tool>, mut run: Run, execution: ExecutionId) -> Input {
    let started = Instant::now();
    run.span.input(&run.call.request.arguments);
    let places = tool.places(&run.kit.workspace);
    let mut result = guarded(tool, &mut run).await;

    let kit = &run.kit;
    result.text = kit.redact(&result.text);
    result.diff = result.diff.map(|diff| kit.redactor.redact(&diff).into_owned());
    result.duration_ms = started.elapsed().as_millis() as u64;
    for place in places {
        run.news.extend(undelivered_instructions(kit, place.as_path()).await);
    }
    run.span.output(&result.text);
    match result.status {
        CallStatus::Ok => run.span.succeed(),
        CallStatus::Cancelled => {}
        _ => run.span.fail("tool_error"),
    }
    Input::CallDone { execution, result, news: run.news }
}

async fn guarded(tool: Box<dyn Tool>, run: &mut Run) -> CallResult {
    let (kit, request, cancel) = (run.kit.clone(), run.call.request.clone(), run.cancel.clone());
    let details = || json!({"tool": request.tool, "input": serde_json::from_str::<Value>(&request.arguments).ok()});
    let before_hooks =
        kit.run_hooks(Point::BeforeTool, Some(&request.tool), details, &cancel).await;
    if cancel.is_cancelled() {
        return cancelled();
    }
    if let Some(reason) = before_hooks.blocked {
        return CallResult::new(CallStatus::DeniedByPolicy, format!("Not run. {reason}"));
    }

    let named = tool.path().map(|path| path.as_path().to_owned());
    let writes = run.call.lane == Lane::Write && tool.may_change_files();
    let begun = if writes { kit.snapshots.begin(named, &cancel).await } else { Ok(None) };
    let mut step = match begun {
        Ok(step) => step,
        Err(_) if cancel.is_cancelled() => return cancelled(),
        Err(cause) => return CallResult::error(format!("Not run: {cause}")),
    };
    let mut result = tool.run(run).await;

    let mut context = before_hooks.context;
    if !cancel.is_cancelled() {
        let details = || {
            let mut details = details();
            details["output"] = json!(kit.redact(&result.text));
            details["is_error"] = json!(result.status != CallStatus::Ok);
            details
        };
        let after_hooks =
            kit.run_hooks(Point::AfterTool, Some(&request.tool), details, &cancel).await;
        step.iter_mut().for_each(|step| step.by_command |= after_hooks.any_ran);
        context.extend(after_hooks.context.into_iter().chain(after_hooks.blocked));
        run.news.extend(after_hooks.warnings);
    }
    for text in context {
        result.text += &format!("\n\nFrom a hook:\n{text}");
    }
    if let Some(step) = step {
        kit.snapshots.end(step).await;
    }
    result
}

async fn undelivered_instructions(kit: &Kit, path: &std::path::Path) -> Vec<Event> {
    let found = instructions::for_path(&kit.places, path);
    let mut news = kit.warn_once(&found.warnings);
    if found.items.is_empty() {
        return news;
    }
    let sift = kit.session.with(move |actor| {
        let notes = found.items.into_iter().filter_map(|file| {
            let path = file.path.to_string_lossy().into_owned();
            let new = !actor.ledger.state.transcript.has_delivered(&path);
            new.then(|| {
                Event::Noted(Note { text: actor.kit.redact(&file.text), instructions: Some(path) })
            })
        });
        Ok(notes.collect::<Vec<_>>())
    });
    news.extend(sift.await.unwrap_or_default());
    news
}
