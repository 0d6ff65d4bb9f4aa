//! Commands that look into a session and what is around it.

use std::time::Duration;

use belay_protocol::{
    AgentList, Job, JobOutput, JobStop, McpServerStatus, McpState, McpStatus, Memory, MemoryList,
    MemoryRemove, MemorySave, PortOpen, SessionContext, SessionExport, SessionGet,
};

use super::details::output_rows;
use super::{Flow, Stop, Ui, refused, session};
use crate::dialog::{Choice, Field, Pager, Picker};
use crate::format::{self, ago, count, tokens};
use crate::view::cards::columns;
use crate::view::status::{meter, percent};
use crate::view::{DIM, Row, markdown, span};

pub async fn context(ui: &Ui, _: &str) -> Flow {
    let context = ui.call(SessionContext { session_id: session::needed(ui).await? }).await?;
    let total = format!(" · {} of {} tokens", tokens(context.tokens), tokens(context.window));
    let total = vec![meter(percent(context.tokens, context.window), 20), span(total, DIM)];
    let parts =
        context.parts.iter().map(|part| (&part.name, format!("{:>6}", tokens(part.tokens))));
    let parts = columns(&parts.collect::<Vec<_>>());
    ui.print("Context", std::iter::once(Row::words(total).indented()).chain(parts));
    Ok(())
}

pub async fn cost(ui: &Ui, _: &str) -> Flow {
    let usage = ui.call(SessionGet { session_id: ui.session_id()? }).await?.usage;
    let input = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
    let cached = percent(usage.cache_read_tokens, input);
    let rows = [
        ("input", format!("{} tokens, {cached}% read from the cache", tokens(input))),
        ("output", format!("{} tokens", tokens(usage.output_tokens))),
        ("total", format::cost(usage.cost_usd)),
    ];
    ui.print("Cost of this session", columns(&rows));
    Ok(())
}

pub async fn jobs(ui: &Ui, _: &str) -> Flow {
    let jobs: Vec<Job> =
        ui.with(|app| app.session.iter().flat_map(|open| &open.jobs).cloned().collect());
    if jobs.is_empty() {
        return Err(Stop::Nothing("There are no background jobs."));
    }
    let choice = |job: &Job| {
        let running = || format!("running, started {}", ago(job.started_at));
        Choice::new(&job.title, job.ended.clone().unwrap_or_else(running))
    };
    let job = &jobs[ui.pick(Picker::new("Background jobs", jobs.iter().map(choice))).await?];
    let (session_id, job_id) = (ui.session_id()?, job.job_id);
    let options = [("Show its output", "", false), ("Stop it", "", true)];
    if job.ended.is_none() && ui.choose(&job.title, &options).await? {
        return ui.call(JobStop { session_id, job_id }).await.map(drop);
    }
    if let Some(agent) = &job.agent_session_id {
        return read_session(ui, &job.title, agent).await;
    }
    let output = ui.call(JobOutput { session_id, job_id }).await?.output;
    if output.is_empty() {
        return Err(Stop::Nothing("That job has written nothing."));
    }
    ui.read(Pager::new(&job.title, output_rows(&output))).await.map(drop)
}

pub async fn agents(ui: &Ui, _: &str) -> Flow {
    let agents = ui.call(AgentList { session_id: ui.session_id()? }).await?.sessions;
    if agents.is_empty() {
        return Err(Stop::Nothing("This session has started no sub-agents."));
    }
    let picker = Picker::new("Sub-agents", agents.iter().map(session::choice)).searchable();
    let agent = &agents[ui.pick(picker).await?];
    read_session(ui, session::title(agent), &agent.session_id).await
}

async fn read_session(ui: &Ui, title: &str, id: &str) -> Flow {
    let text = ui.call(SessionExport { session_id: id.into() }).await?.markdown;
    ui.read(Pager::new(title, markdown::render(&text).rows)).await.map(drop)
}

pub async fn mcp(ui: &Ui, _: &str) -> Flow {
    const POLLS: u32 = 20;
    let status = McpStatus { session_id: session::needed(ui).await? };
    let mut servers = ui.call(status.clone()).await?.servers;
    // A session that was made for this command has only just started them.
    for _ in 0..POLLS {
        if servers.iter().all(|server| server.state != McpState::Connecting) {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
        servers = ui.call(status.clone()).await?.servers;
    }
    if servers.is_empty() {
        return Err(Stop::Nothing(
            "No MCP servers are set up. Add one under [mcp.NAME] in the config.",
        ));
    }
    let state = |server: &McpServerStatus| match server.state {
        McpState::Connecting => "connecting".into(),
        McpState::Ready => format!("ready, {}", count(server.tools as usize, "tool")),
        McpState::Failed => format!("failed: {}", server.error.as_deref().unwrap_or_default()),
    };
    let rows: Vec<(&String, String)> =
        servers.iter().map(|server| (&server.name, state(server))).collect();
    ui.print("MCP servers", columns(&rows));
    Ok(())
}

pub async fn ports(ui: &Ui, port: &str) -> Flow {
    let port = (!port.is_empty()).then(|| port.parse()).transpose();
    let port = port.map_err(|_| refused("Use /ports, or /ports and a number up to 65535."))?;
    let ports = ui.call(PortOpen { session_id: ui.session_id()?, port }).await?.ports;
    if ports.is_empty() {
        return Err(Stop::Nothing("Nothing listens in the sandbox."));
    }
    let rows: Vec<_> = ports.into_iter().map(|open| (open.port.to_string(), open.url)).collect();
    ui.print("Open on this machine", columns(&rows));
    Ok(())
}

pub async fn memory(ui: &Ui, text: &str) -> Flow {
    if !text.is_empty() {
        return save_memory(ui, None, text.into()).await;
    }
    let workspace = ui.workspace();
    let memories =
        ui.call(MemoryList { workspace: workspace.clone(), query: None }).await?.memories;
    let choice = |memory: &Memory| {
        Choice::new(&memory.text, if memory.global { "global" } else { "project" })
    };
    let picker = Picker::new("Memory", memories.iter().map(choice)).or_other("Add a memory…");
    let (chosen, typed) = ui.pick_with_query(picker).await?;
    let memory = memories.get(chosen);
    if let Some(Memory { memory_id, text, .. }) = memory
        && ui.choose(text, &[("Edit it", "", false), ("Forget it", "", true)]).await?
    {
        ui.call(MemoryRemove { workspace, memory_id: *memory_id }).await?;
        ui.say(&format!("Forgot: {text}"));
        return Ok(());
    }
    let field = Field::new("What should belay remember?", "");
    let text = ui.ask(field.holding(memory.map_or(&typed, |memory| &memory.text))).await?;
    save_memory(ui, memory.map(|memory| memory.memory_id), text).await
}

async fn save_memory(ui: &Ui, memory_id: Option<i64>, text: String) -> Flow {
    let save = MemorySave {
        workspace: ui.workspace(),
        memory_id,
        text: Some(text),
        ..MemorySave::default()
    };
    ui.say(&format!("Remembered: {}", ui.call(save).await?.text));
    Ok(())
}
