//! Each tool as the policy and the actor see it.

pub mod bash;
mod files;
mod job;
pub mod mcp;
mod memory;
mod plan;
mod skill;
mod task;
mod web;

use belay_guidance::skills;
use belay_policy::{Action, Confinement, MARKER, Verdict};
use belay_session::{CallResult, Event, Json, Lane, RequestedCall, ToolSpec, Transcript};
use belay_tools::{Fingerprint, ResolvedPath, Workspace, edit, read, search, write};
use belay_web::{FetchArgs, SearchArgs};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

pub(crate) use self::mcp::mcp_spec;
use crate::execution::Run;
use crate::kit::Kit;

/// A call whose arguments make sense.
pub(crate) trait Tool: Send + Sync {
    /// One line for a person.
    fn title(&self) -> String;

    fn action(&self) -> Action<'_> {
        Action::Internal
    }

    fn lane(&self, verdict: &Verdict) -> Lane {
        if verdict.only_reads { Lane::Read } else { Lane::Write }
    }

    /// Whether a call in the `Write` lane needs snapshots around it.
    fn may_change_files(&self) -> bool {
        true
    }

    /// The file or folder that it works on.
    fn path(&self) -> Option<&ResolvedPath> {
        None
    }

    /// Where it works, as far as can be told, for the instructions that apply there.
    fn places(&self, _workspace: &Workspace) -> Vec<ResolvedPath> {
        self.path().cloned().into_iter().collect()
    }

    /// What an approver is shown in place of the raw arguments.
    fn command(&self) -> Option<&String> {
        None
    }

    /// The diff that it would make now, or why it would fail.
    fn preview(&self, _last_seen: Option<String>) -> Result<Option<String>, String> {
        Ok(None)
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult>;
}

pub(crate) struct Prepared {
    pub tool: Box<dyn Tool>,
    pub confinement: Confinement,
}

type Parsed = Result<Box<dyn Tool>, String>;

/// The error is for the model.
pub(crate) fn parse(kit: &Kit, transcript: &Transcript, call: &RequestedCall) -> Parsed {
    let (name, json) = (call.tool.as_str(), call.arguments.as_str());
    let offered =
        transcript.brief.iter().flat_map(|brief| &brief.tools).map(|tool| tool.name.as_str());
    if !offered.clone().any(|offered| offered == name) {
        return Err(format!(
            "There is no tool `{name}`. The tools are: {}.",
            offered.collect::<Vec<_>>().join(", ")
        ));
    }
    match name {
        read::NAME => files::parse_read(kit, json),
        search::NAME => files::parse_search(kit, json),
        write::NAME => files::parse_write(kit, json),
        edit::NAME => files::parse_edit(kit, json),
        bash::NAME => bash::parse(json),
        job::NAME => job::parse(json),
        plan::NAME => plan::parse(json),
        task::NAME => task::parse(kit, json),
        skills::NAME => Ok(Box::new(arguments::<skill::Load>(json)?)),
        belay_memory::tool::NAME => Ok(Box::new(memory::Remember(arguments(json)?))),
        FetchArgs::NAME => web::parse_fetch(json),
        SearchArgs::NAME => web::parse_search(kit, json),
        _ => mcp::parse(kit, name, json),
    }
}

/// A tool with nothing behind it is not offered.
pub(crate) fn built_in_specs(kit: &Kit) -> Vec<ToolSpec> {
    let mut specs = vec![
        spec(read::NAME, read::DESCRIPTION, read::PARAMETERS),
        spec(write::NAME, write::DESCRIPTION, write::PARAMETERS),
        spec(edit::NAME, edit::DESCRIPTION, edit::PARAMETERS),
        spec(search::NAME, search::DESCRIPTION, search::PARAMETERS),
        bash::spec(kit),
        spec(job::NAME, job::DESCRIPTION, job::PARAMETERS),
        spec(plan::NAME, plan::DESCRIPTION, plan::PARAMETERS),
        spec(
            belay_memory::tool::NAME,
            belay_memory::tool::DESCRIPTION,
            belay_memory::tool::PARAMETERS,
        ),
        spec(FetchArgs::NAME, FetchArgs::DESCRIPTION, FetchArgs::PARAMETERS),
    ];
    if kit.agent.is_none() {
        specs.push(task::spec(kit));
    }
    if !skills::index(&kit.skills.items).is_empty() {
        specs.push(spec(skills::NAME, skills::DESCRIPTION, skills::PARAMETERS));
    }
    if web::search_service(kit).is_some() {
        specs.push(spec(SearchArgs::NAME, SearchArgs::DESCRIPTION, SearchArgs::PARAMETERS));
    }
    specs
}

fn spec(name: &str, description: &str, parameters: &str) -> ToolSpec {
    let parameters =
        Json(RawValue::from_string(parameters.into()).expect("a built-in schema is JSON"));
    ToolSpec { name: name.into(), description: description.into(), parameters, source: None }
}

fn arguments<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    belay_tools::parse_args(json).map_err(|cause| cause.to_string())
}

/// Writing the marker would put it in place of the secret that it stands for.
fn refuse_marker(text: &str) -> Result<(), String> {
    if text.contains(MARKER) {
        return Err(format!(
            "Nothing was written: the text holds `{MARKER}`, which stands for a secret. Use `edit` on the text around it."
        ));
    }
    Ok(())
}

fn saw(path: &ResolvedPath, state: &Fingerprint) -> Event {
    Event::FileSeen {
        path: path.as_path().to_string_lossy().into(),
        fingerprint: state.as_str().into(),
    }
}
