//! Tool calls and plans, as an editor shows them.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1 as acp;
use belay_protocol::*;
use serde_json::Value;

use super::session::Link;
use crate::markdown::fenced;

pub(super) fn kind(tool: &str) -> acp::ToolKind {
    match tool {
        "read" | "skill" => acp::ToolKind::Read,
        "write" | "edit" => acp::ToolKind::Edit,
        "bash" | "job" => acp::ToolKind::Execute,
        "search" => acp::ToolKind::Search,
        "web_fetch" | "web_search" | "network" => acp::ToolKind::Fetch,
        "plan" | "task" | "memory" => acp::ToolKind::Think,
        _ => acp::ToolKind::Other,
    }
}

pub(super) fn title(tool: &str, subject: &str) -> String {
    match tool {
        _ if subject.is_empty() || subject == tool => tool.into(),
        "bash" => subject.into(),
        _ => format!("{tool} {subject}"),
    }
}

pub(super) async fn proposed(link: &Link, call: &ToolCall) -> acp::ToolCall {
    // A preview that was cut is no longer JSON.
    let input = match serde_json::from_str(&call.input) {
        Ok(input) => Some(input),
        Err(_) => detail(link, call.call_id)
            .await
            .and_then(|whole| serde_json::from_str(&whole.input).ok()),
    };
    let location = input.as_ref().and_then(|input| location(&link.folder, &call.tool, input));
    acp::ToolCall::new(call.call_id.to_string(), title(&call.tool, &call.title))
        .name(call.tool.clone())
        .kind(kind(&call.tool))
        .locations(Vec::from_iter(location))
        .raw_input(input)
}

fn location(folder: &Path, tool: &str, input: &Value) -> Option<acp::ToolCallLocation> {
    let path =
        input["path"].as_str().filter(|_| matches!(tool, "read" | "write" | "edit" | "search"))?;
    let line = input["start_line"].as_u64().and_then(|line| u32::try_from(line).ok());
    Some(acp::ToolCallLocation::new(folder.join(path).components().collect::<PathBuf>()).line(line))
}

pub(super) async fn finished(
    link: &Link,
    call_id: u64,
    result: ToolResult,
) -> acp::ToolCallUpdateFields {
    let status = if result.status == ToolStatus::Ok {
        acp::ToolCallStatus::Completed
    } else {
        acp::ToolCallStatus::Failed
    };
    let diff = match result.diff {
        Some(_) if result.truncated => detail(link, call_id).await.and_then(|whole| whole.diff),
        diff => diff,
    };
    let mut fields = diff.map(|diff| changes(&link.folder, &diff)).unwrap_or_default();
    if fields.content.is_none() {
        fields = fields.content(vec![fenced(&result.output).into()]);
    }
    if result.status == ToolStatus::Unknown {
        // The protocol has no status for it, and "failed" alone would be a guess.
        fields = fields.title("Outcome unknown: belay stopped while this call ran");
    }
    fields.status(status)
}

async fn detail(link: &Link, call_id: u64) -> Option<CallDetail> {
    link.client.call(CallGet { session_id: link.id.clone(), call_id, offset: None }).await.ok()
}

/// The text before and after, and the place, of each hunk in one file's unified diff.
pub(super) fn changes(folder: &Path, diff: &str) -> acp::ToolCallUpdateFields {
    let lines: Vec<_> = diff.split_inclusive('\n').collect();
    let [from, to, body @ ..] = lines.as_slice() else { return acp::ToolCallUpdateFields::new() };
    // A change of line endings alone has no hunk.
    if !body.first().is_some_and(|line| line.starts_with("@@")) {
        return acp::ToolCallUpdateFields::new();
    }
    let name = to.trim_start_matches("+++ ").trim_end_matches('\n');
    let path = folder.join(name.strip_prefix("b/").unwrap_or(name));
    let is_new = *from == "--- /dev/null\n";
    let (mut content, mut locations) = (Vec::new(), Vec::new());
    for hunk in body.chunk_by(|_, next| !next.starts_with("@@")) {
        let old = (!is_new).then(|| side(&hunk[1..], '+'));
        content.push(acp::Diff::new(&path, side(&hunk[1..], '-')).old_text(old).into());
        locations.push(acp::ToolCallLocation::new(&path).line(first_changed_line(hunk)));
    }
    acp::ToolCallUpdateFields::new().content(content).locations(locations)
}

/// The lines of a hunk that are not marked as the other side's.
fn side(lines: &[&str], other: char) -> String {
    let (mut text, mut kept_last) = (String::new(), false);
    for line in lines {
        if line.starts_with('\\') {
            // "\ No newline at end of file" is about the line before.
            text.truncate(text.len() - usize::from(kept_last));
            continue;
        }
        kept_last = !line.starts_with(other);
        if kept_last {
            text.push_str(line.strip_prefix([' ', '+', '-']).unwrap_or(line));
        }
    }
    text
}

fn first_changed_line(hunk: &[&str]) -> Option<u32> {
    let start: u32 = hunk[0].split_once('+')?.1.split([',', ' ']).next()?.parse().ok()?;
    Some(start + hunk[1..].iter().take_while(|line| line.starts_with(' ')).count() as u32)
}

/// The protocol has no cancelled step, so those are left out.
pub(super) fn plan(steps: Vec<PlanStep>) -> acp::SessionUpdate {
    let entries = steps.into_iter().filter_map(|step| {
        let status = match step.status {
            StepStatus::Pending => acp::PlanEntryStatus::Pending,
            StepStatus::InProgress => acp::PlanEntryStatus::InProgress,
            StepStatus::Completed => acp::PlanEntryStatus::Completed,
            StepStatus::Cancelled => return None,
        };
        Some(acp::PlanEntry::new(step.text, acp::PlanEntryPriority::Medium, status))
    });
    acp::SessionUpdate::Plan(acp::Plan::new(entries.collect()))
}
