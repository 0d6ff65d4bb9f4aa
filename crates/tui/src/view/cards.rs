//! How each kind of item looks in the transcript.

use belay_protocol::{
    Compaction, Level, PlanStep, StepStatus, ToolCall, ToolResult, ToolStatus, TurnOutcome,
    TurnStatus, UserCommand, UserMessage,
};
use ratatui_core::style::{Modifier, Style};

use super::wrap::{cells, pad};
use super::{ACCENT, BAD, BOLD, DIM, GOOD, Line, PLAIN, Row, SPECIAL, WARN, diff, headline, span};
use crate::format::{self, cost, count, duration, now, output_lines};

const OUTPUT_LINES: usize = 5;
const SHELL_LINES: usize = 40;
const DIFF_LINES: usize = 20;
const PROMPT_LINES: usize = 40;
const PROMPT_BYTES: usize = 4000;
/// Quicker calls show no duration.
const NOTABLE_MS: u64 = 100;

/// The part of a prompt that its card shows.
pub fn prompt_head(text: &str) -> &str {
    let lines: usize = text.split_inclusive('\n').take(PROMPT_LINES).map(str::len).sum();
    &text[..text.floor_char_boundary(lines.min(PROMPT_BYTES))]
}

pub fn user(message: &UserMessage) -> Vec<Row> {
    let shown = prompt_head(&message.text);
    let mut rows: Vec<Row> = Row::prose(shown, BOLD).collect();
    rows.extend(folded(0, shown != message.text));
    let attached = message.attachments.iter();
    rows.extend(attached.map(|name| Row::words(span(format!("attached {name}"), DIM))));
    rows.into_iter().map(|row| row.barred("▌ ", ACCENT)).collect()
}

pub fn thought(text: &str) -> Row {
    let gist = span(headline(text).replace("**", ""), DIM.add_modifier(Modifier::ITALIC));
    Row::clipped(vec![span("Thought ", DIM), gist]).marked("▸ ", DIM)
}

fn call_title(call: &ToolCall) -> Line {
    vec![span(&call.tool, BOLD), span(format!(" {}", headline(&call.title)), PLAIN)].into()
}

/// A call without a result. `progress` is its output so far.
pub fn running(call: &ToolCall, progress: &str, spinner: &str) -> Vec<Row> {
    let Some(started_at) = call.started_at else {
        return vec![Row::clipped(call_title(call)).marked("○ ", DIM)];
    };
    let mut title = call_title(call);
    let elapsed = now().saturating_sub(started_at) / 1000 * 1000;
    title.extend((elapsed > 0).then(|| span(format!(" · {}", seconds(elapsed)), DIM)));
    let mut rows = vec![Row::words(title).marked(&format!("{spinner} "), ACCENT)];
    let lines = output_lines(progress);
    let last = &lines[lines.len().saturating_sub(OUTPUT_LINES)..];
    rows.extend(last.iter().map(|text| inset(Row::clipped(span(text, DIM)))));
    rows
}

/// A running clock, which shows no tenths.
pub fn seconds(ms: u64) -> String {
    if ms < 10_000 { format!("{}s", ms / 1000) } else { duration(ms) }
}

pub fn finished(call: &ToolCall, result: &ToolResult) -> Vec<Row> {
    let (mark, style, verdict) = match result.status {
        ToolStatus::Ok => ("✓ ", GOOD, None),
        ToolStatus::Error => ("✗ ", BAD, Some("failed")),
        ToolStatus::DeniedByPolicy => ("✗ ", BAD, Some("denied by policy")),
        ToolStatus::DeniedByUser => ("✗ ", BAD, Some("denied")),
        ToolStatus::Cancelled => ("■ ", WARN, Some("cancelled")),
        ToolStatus::Unknown => ("? ", WARN, Some("outcome unknown")),
    };
    let mut title = call_title(call);
    let body = match (&result.diff, result.status) {
        (Some(patch), ToolStatus::Ok) => {
            let mut view = diff::render(patch);
            // The counts of a cut preview would be too low.
            if !result.truncated {
                title.extend(diff::stat(view.added, view.removed));
            }
            let hidden = view.rows.len().saturating_sub(DIFF_LINES);
            view.rows.truncate(DIFF_LINES);
            view.rows.extend(folded(hidden, result.truncated));
            view.rows
        }
        (_, ToolStatus::Ok) if only_looks(&call.tool) => Vec::new(),
        (_, ToolStatus::Cancelled | ToolStatus::DeniedByUser) => Vec::new(),
        (_, ToolStatus::Ok | ToolStatus::Error) if call.tool == "bash" => {
            last_lines(&result.output, OUTPUT_LINES, result.truncated, DIM)
        }
        _ => first_lines(&result.output, result.truncated),
    };
    title.extend(verdict.map(|verdict| span(format!(" · {verdict}"), style)));
    if result.duration_ms >= NOTABLE_MS {
        title.push_span(span(format!(" · {}", duration(result.duration_ms)), DIM));
    }
    titled(Row::words(title).marked(mark, style), body)
}

fn only_looks(tool: &str) -> bool {
    matches!(tool, "read" | "search" | "skill" | "web_fetch" | "web_search")
}

pub fn shell(command: &UserCommand) -> Vec<Row> {
    let mut title = vec![span(headline(&command.command), BOLD)];
    title.extend(command.failed.then(|| span(" · failed", BAD)));
    let output = last_lines(&command.output, SHELL_LINES, false, PLAIN);
    titled(Row::words(title).marked("! ", SPECIAL), output)
}

fn titled(title: Row, body: Vec<Row>) -> Vec<Row> {
    std::iter::once(title).chain(body.into_iter().map(inset)).collect()
}

fn inset(row: Row) -> Row {
    row.barred("  │ ", DIM)
}

fn first_lines(output: &str, cut: bool) -> Vec<Row> {
    let lines = output_lines(output);
    let shown = lines.iter().take(OUTPUT_LINES).map(|text| Row::words(span(headline(text), DIM)));
    shown.chain(folded(lines.len().saturating_sub(OUTPUT_LINES), cut)).collect()
}

fn last_lines(output: &str, limit: usize, cut: bool, style: Style) -> Vec<Row> {
    let lines = output_lines(output);
    let hidden = lines.len().saturating_sub(limit);
    let shown = lines[hidden..].iter().map(|text| Row::clipped(span(text, style)));
    folded(hidden, cut).into_iter().chain(shown).collect()
}

/// `cut` says that there is more than the `hidden` lines.
fn folded(hidden: usize, cut: bool) -> Option<Row> {
    let what = if cut { "more".into() } else { count(hidden, "more line") };
    (cut || hidden > 0).then(|| Row::clipped(span(format!("… {what} (ctrl-o)"), DIM)))
}

/// A call's arguments, with each string as the text that it holds.
pub fn arguments(input: &str) -> Vec<Row> {
    let Ok(serde_json::Value::Object(fields)) = serde_json::from_str(input) else {
        return exact_lines(input).collect();
    };
    let field = |(name, value): (&String, &serde_json::Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if text.contains('\n') {
            let name = Row::exact(span(format!("{name}:"), DIM));
            std::iter::once(name).chain(exact_lines(&text).map(Row::indented)).collect()
        } else {
            vec![Row::exact(vec![span(format!("{name}: "), DIM), span(text, PLAIN)])]
        }
    };
    fields.iter().flat_map(field).collect()
}

pub fn exact_lines(text: &str) -> impl Iterator<Item = Row> {
    text.split_terminator('\n').map(|text| Row::exact(span(text, PLAIN)))
}

pub fn plan(steps: &[PlanStep]) -> Vec<Row> {
    let done = steps.iter().filter(|step| step.status == StepStatus::Completed).count();
    let title = vec![span("Plan", BOLD), span(format!(" · {done} of {} done", steps.len()), DIM)];
    let step = |step: &PlanStep| {
        let (mark, mark_style, style) = match step.status {
            StepStatus::Pending => ("○ ", DIM, PLAIN),
            StepStatus::InProgress => ("● ", ACCENT, BOLD),
            StepStatus::Completed => ("✓ ", GOOD, DIM),
            StepStatus::Cancelled => ("✗ ", DIM, DIM.add_modifier(Modifier::CROSSED_OUT)),
        };
        Row::words(span(&step.text, style)).marked(mark, mark_style).indented()
    };
    let title = Row::words(title).marked("≡ ", ACCENT);
    std::iter::once(title).chain(steps.iter().map(step)).collect()
}

pub fn notice(level: Level, text: &str) -> Vec<Row> {
    let (mark, mark_style, style) = match level {
        Level::Info => ("· ", DIM, DIM),
        Level::Warning => ("! ", WARN.patch(BOLD), PLAIN),
        Level::Error => ("✗ ", BAD, BAD),
    };
    let mark = |(index, row): (usize, Row)| match index {
        0 => row.marked(mark, mark_style),
        _ => row.indented(),
    };
    Row::prose(text, style).enumerate().map(mark).collect()
}

pub fn compaction(compaction: &Compaction) -> Vec<Row> {
    let hint = if compaction.summary.is_some() { " (ctrl-o)" } else { "" };
    notice(Level::Info, &(format::compaction(compaction) + hint))
}

pub fn turn_end(outcome: &TurnOutcome) -> Vec<Row> {
    match outcome.status {
        TurnStatus::Completed | TurnStatus::Paused => {
            let mut text = format!("Done in {}", duration(outcome.duration_ms));
            text.extend(outcome.usage.cost_usd.map(|usd| format!(" · {}", cost(Some(usd)))));
            notice(Level::Info, &text)
        }
        TurnStatus::Cancelled => vec![Row::from("Cancelled").marked("■ ", WARN)],
        TurnStatus::Failed => {
            notice(Level::Error, outcome.error.as_deref().unwrap_or("The turn failed"))
        }
    }
}

/// Names and what goes with them, in two columns.
pub fn columns<N: AsRef<str>, V: AsRef<str>>(pairs: &[(N, V)]) -> Vec<Row> {
    let width = pairs.iter().map(|(name, _)| cells(name.as_ref())).max().unwrap_or(0) + 2;
    let row = |(name, value): &(N, V)| {
        Row::from(value.as_ref()).marked(&pad(name.as_ref(), width), ACCENT).indented()
    };
    pairs.iter().map(row).collect()
}
