//! A session as a Markdown document.

use std::collections::HashMap;
use std::fmt::Write;

use belay_protocol::{Detail, EventBody, StepStatus, TurnStatus};
use belay_runtime::{History, Logged};
use belay_session::{Control, Event, ToolCallId};

use crate::error::Result;

pub(crate) fn markdown(history: &History, id: &str, control: &Control) -> Result<String> {
    let (setup, workspace) = (&control.setup, &control.origin.workspace);
    let mut page = format!(
        "# {}\n\nSession {id} in {workspace}, with {} ({}).\n",
        control.title, setup.model, setup.provider
    );
    let mut calls = HashMap::new();
    history.each(|Logged { seq, event, .. }| {
        let section = if let Event::CallProposed { request, .. } = &event {
            calls.insert(ToolCallId(seq), request.clone());
            None
        } else if let Some((call, result)) = event.call_result() {
            calls.remove(&call).map(|request| {
                let output = result
                    .diff
                    .as_ref()
                    .map_or_else(|| fenced("", &result.text), |diff| fenced("diff", diff));
                format!(
                    "### Tool: {} ({:?})\n\n{}\n\n{output}",
                    request.tool,
                    result.status,
                    fenced("json", &request.arguments)
                )
            })
        } else {
            super::event(&event, seq, Detail::Full).and_then(section)
        };
        if let Some(section) = section {
            let _ = write!(page, "\n{}\n", section.trim_end());
        }
    })?;
    Ok(page)
}

fn section(body: EventBody) -> Option<String> {
    Some(match body {
        EventBody::TurnStarted(user) | EventBody::TurnSteered(user) => {
            format!("## User\n\n{}", user.text)
        }
        EventBody::Message(reply) if !reply.text.is_empty() => {
            format!("## Assistant\n\n{}", reply.text)
        }
        EventBody::PlanUpdated(plan) => {
            let tick = |status| if status == StepStatus::Completed { 'x' } else { ' ' };
            plan.steps
                .iter()
                .map(|step| format!("- [{}] {}\n", tick(step.status), step.text))
                .collect()
        }
        EventBody::Shell(run) => format!(
            "## User's command\n\n{}\n\n{}",
            fenced("sh", &run.command),
            fenced("", &run.output)
        ),
        EventBody::Notice(notice) => quoted(&notice.text),
        EventBody::Rewound(rewound) => quoted(&rewound.text),
        EventBody::Compacted(record) => quoted(&format!(
            "Compacted from {} to {} tokens.",
            record.tokens_before, record.tokens_after
        )),
        EventBody::TurnEnded(end) if end.status != TurnStatus::Completed => quoted(&format!(
            "The turn did not complete: {}",
            end.error.as_deref().unwrap_or("it was cancelled")
        )),
        _ => return None,
    })
}

fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}\n")).collect()
}

/// The fence is longer than any run of backticks inside, so the text stays text.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}
