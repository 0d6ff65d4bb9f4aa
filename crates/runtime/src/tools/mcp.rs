//! MCP tools, and their servers' processes.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use belay_exec::Executor;
use belay_mcp::{CallError, Guard, Hub, Launcher, Origin, Output, Program, Route};
use belay_policy::Action;
use belay_session::{CallResult, CallStatus, Json, ToolSpec, Transcript};
use futures_util::future::BoxFuture;

use super::{Parsed, Tool};
use crate::execution::{Run, cancelled};
use crate::first_line;
use crate::kit::Kit;

/// Starts servers under the session's supervisor, so that they die with belay.
pub struct Supervised {
    pub executor: Arc<Executor>,
    pub folder: PathBuf,
}

struct Server(belay_exec::Process);

impl Guard for Server {
    fn stderr_tail(&self) -> String {
        self.0.tail()
    }
}

impl Launcher for Supervised {
    async fn launch(&self, program: &Program) -> io::Result<belay_mcp::Process> {
        let env: Vec<_> = program.env.clone().into_iter().collect();
        let piped = self
            .executor
            .spawn_piped(&program.command, &program.args, &env, &self.folder)
            .await
            .map_err(io::Error::other)?;
        Ok(belay_mcp::Process {
            stdin: Box::new(piped.stdin),
            stdout: Box::new(piped.stdout),
            guard: Box::new(Server(piped.process)),
        })
    }
}

pub fn mcp_spec(tool: belay_mcp::ToolSpec) -> Option<ToolSpec> {
    let parameters = Json(serde_json::value::to_raw_value(&tool.parameters).ok()?);
    let source = tool.origin.map(|origin| (origin.server, origin.tool));
    Some(ToolSpec { name: tool.name, description: tool.description, parameters, source })
}

/// Tells the hub what the names in a resumed session's frozen tool list stand for.
pub fn restore(kit: &Kit, transcript: &Transcript) {
    if let Some((hub, brief)) = kit.mcp.as_ref().zip(transcript.brief.as_ref()) {
        hub.restore(
            brief
                .tools
                .iter()
                .filter_map(|tool| tool.source.clone())
                .map(|(server, tool)| Origin { server, tool }),
        );
    }
}

struct Mcp(Route, Arc<Hub>);

pub fn parse(kit: &Kit, name: &str, json: &str) -> Parsed {
    let hub = kit.mcp.clone().ok_or("No MCP server is configured any more.")?;
    Ok(Box::new(Mcp(hub.route(name, json).map_err(|cause| cause.to_string())?, hub)))
}

impl Tool for Mcp {
    fn title(&self) -> String {
        match &self.0 {
            Route::Search { query, .. } => first_line(query),
            Route::Call { server, tool, .. } => first_line(&format!("{server}/{tool}")),
        }
    }

    fn action(&self) -> Action<'_> {
        match &self.0 {
            Route::Search { .. } => Action::Internal,
            Route::Call { server, tool, .. } => Action::Mcp { server, tool },
        }
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        let Self(route, hub) = *self;
        Box::pin(async move {
            match route {
                Route::Search { query, server } => {
                    let found =
                        run.cancel.run_until_cancelled(hub.search(&query, server.as_deref())).await;
                    found.map_or_else(cancelled, |text| run.capped(CallStatus::Ok, &text))
                }
                Route::Call { server, tool, arguments } => {
                    match run.cancel.run_until_cancelled(hub.call(&server, &tool, arguments)).await
                    {
                        Some(Ok(output)) => result(output, run),
                        Some(Err(cause @ CallError::NotSent(_))) => CallResult::error(cause),
                        Some(Err(cause)) => CallResult::new(
                            CallStatus::Unknown,
                            format!("Outcome unknown: {cause}"),
                        ),
                        None => CallResult::new(
                            CallStatus::Unknown,
                            "It was cancelled, but the server may have run it: outcome unknown.",
                        ),
                    }
                }
            }
        })
    }
}

fn result(output: Output, run: &Run) -> CallResult {
    let mut result =
        run.capped(if output.is_error { CallStatus::Error } else { CallStatus::Ok }, &output.text);
    for image in output.images {
        let limits =
            run.tuning.model.image_limits().ok_or_else(|| "this model takes no images".to_owned());
        let fitted = limits.and_then(|limits| {
            belay_tools::Image::fit(image, limits).map_err(|cause| cause.to_string())
        });
        match fitted.and_then(|image| run.kit.keep_image(&image).map_err(|cause| cause.to_string()))
        {
            Ok(image) => result.images.push(image),
            Err(cause) => result.text += &format!("\n[An image was left out: {cause}]"),
        }
    }
    result
}
