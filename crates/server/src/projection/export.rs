//! A session as a Markdown document.

use std::collections::BTreeMap;
use std::fmt::Write;

use belay_protocol::{Detail, EventBody, StepStatus, TurnStatus};
use belay_runtime::{History, Logged};
use belay_session::{CallStatus, Control, Event, RequestedCall, ToolCallId};

use crate::error::Result;
use crate::markdown::{fenced, fenced_as, quoted};

pub(crate) fn markdown(history: &History, id: &str, control: &Control) -> Result<String> {
    let (setup, workspace) = (&control.setup, &control.origin.workspace);
    let title = if control.title.is_empty() { "Untitled" } else { &control.title };
    let mut page = format!(
        "# {title}\n\nSession {id} in {workspace}, with {} ({}).\n",
        setup.model, setup.provider
    );
    let mut add = |section: String| {
        let _ = write!(page, "\n{}\n", section.trim_end());
    };
    let mut open_calls = BTreeMap::new();
    history.each(|Logged { seq, event, .. }| {
        if let Event::CallProposed { request, .. } = event {
            open_calls.insert(ToolCallId(seq), request);
        } else if let Some((id, result)) = event.call_result() {
            if let Some(request) = open_calls.remove(&id) {
                let diff = result.diff.as_ref().map(|diff| fenced_as("diff", diff));
                let output = diff.unwrap_or_else(|| fenced(&result.text));
                add(call(&request, in_words(result.status)) + &output);
            }
        } else if let Some(section) = super::event(&event, seq, Detail::Full).and_then(section) {
            add(section);
        }
    })?;
    open_calls.values().for_each(|request| add(call(request, "no result yet")));
    Ok(page)
}

fn call(request: &RequestedCall, outcome: &str) -> String {
    let arguments = fenced_as("json", &request.arguments);
    format!("### Tool: {} ({outcome})\n\n{arguments}\n\n", request.tool)
}

fn in_words(status: CallStatus) -> &'static str {
    match status {
        CallStatus::Ok => "done",
        CallStatus::Error => "failed",
        CallStatus::DeniedByPolicy => "denied by policy",
        CallStatus::DeniedByUser => "denied by the user",
        CallStatus::Cancelled => "cancelled",
        CallStatus::Unknown => "outcome unknown",
    }
}

fn section(body: EventBody) -> Option<String> {
    Some(match body {
        EventBody::TurnStarted(user) | EventBody::TurnSteered(user) => {
            let attached = user.attachments.iter().map(|name| format!("\n\n> Attached: {name}"));
            format!("## User\n\n{}{}", user.text, attached.collect::<String>())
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
            fenced_as("sh", &run.command),
            fenced(&run.output)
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
