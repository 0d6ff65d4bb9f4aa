//! Each log event becomes at most one protocol event, so that `after_seq` is exact.

use belay_protocol::*;
use belay_runtime::{Live, head_and_tail};
use belay_session as log;

pub(crate) fn event(event: &log::Event, seq: log::Seq, detail: Detail) -> Option<EventBody> {
    use log::Event as Log;
    let full = detail == Detail::Full;
    let preview = |text: &str| {
        if full { head_and_tail(text, PREVIEW_BYTES).into_owned() } else { String::new() }
    };
    let notice = |level, text: String| EventBody::Notice(Notice { level, text });
    Some(match event {
        Log::InputQueued(input) => EventBody::TurnQueued(queued(input)),
        Log::InputWithdrawn { turn } => EventBody::TurnWithdrawn { turn_id: turn.0 },
        Log::TurnStarted { turn, prompt } => {
            EventBody::TurnStarted(user_message(*turn, prompt, false))
        }
        Log::TurnSteered { input, prompt } => {
            EventBody::TurnSteered(user_message(*input, prompt, true))
        }
        Log::TurnEnded(end) => EventBody::TurnEnded(outcome(end)),
        Log::ModelReplied(reply) => EventBody::Message(AssistantMessage {
            text: reply.text.clone(),
            thinking: reply.thinking.clone(),
            usage: usage(&reply.usage),
            cache_miss: reply.cache_miss.clone(),
        }),
        Log::CallProposed { request, title, .. } => EventBody::ToolProposed(ToolCall {
            call_id: seq,
            tool: request.tool.clone(),
            title: preview(title),
            input: preview(&request.arguments),
            started_at: None,
            result: None,
            agent_session_id: None,
        }),
        Log::CallStarted { call } => EventBody::ToolStarted { call_id: call.0 },
        Log::ApprovalRequested { call, question } => {
            EventBody::ApprovalRequested(approval(log::ApprovalId(seq), *call, question))
        }
        Log::ApprovalAnswered { approval, answer } => EventBody::ApprovalResolved {
            approval_id: approval.0,
            decision: Some(decision(answer)),
        },
        Log::ApprovalLapsed { approval } => {
            EventBody::ApprovalResolved { approval_id: approval.0, decision: None }
        }
        Log::PlanUpdated { steps } => {
            let steps = plan(steps)
                .into_iter()
                .map(|step| if full { step } else { PlanStep { text: String::new(), ..step } });
            EventBody::PlanUpdated(Plan { steps: steps.collect() })
        }
        Log::AgentStarted { call, agent, session } => EventBody::AgentStarted {
            call_id: call.0,
            agent: agent.clone(),
            agent_session_id: session.clone(),
        },
        Log::CompactionStarted => EventBody::Compacting,
        Log::Compacted(record) => EventBody::Compacted(compaction(record, full)),
        Log::CompactionDropped => notice(Level::Info, "Nothing was compacted.".into()),
        Log::Rewound { rewind, text, files } => EventBody::Rewound(Rewound {
            text: text.clone(),
            conversation_seq: rewind.conversation,
            files: if full { files.clone() } else { Vec::new() },
        }),
        Log::UserRan { command, output, failed } => EventBody::Shell(UserCommand {
            command: preview(command),
            output: preview(output),
            failed: *failed,
        }),
        Log::Noticed { level: given, text } if full => notice(level(*given), text.clone()),
        // It may quote a memory that was saved, or what a hook printed about a call.
        Log::Noticed { level: given, .. } => {
            notice(level(*given), "A notice needs `full` detail to be read.".into())
        }
        Log::Created(log::Origin { fork: Some(fork), .. }) => {
            notice(Level::Info, format!("Forked from session {}.", fork.session))
        }
        Log::TurnSuspended { crashed: true } => {
            notice(Level::Warning, "belay stopped in the middle of this turn.".into())
        }
        Log::JobEnded { job, how } => notice(Level::Info, format!("Job {job} ended: {how}.")),
        Log::NotCovered { notes } if full => {
            notice(Level::Warning, format!("Rewind will not cover everything. {}", notes.join(" ")))
        }
        Log::Repaired(repair) => notice(Level::Warning, repair_text(*repair).into()),
        other => {
            let (call, result) = other.call_result()?;
            let longest = result.text.len().max(result.diff.as_ref().map_or(0, String::len));
            let result = ToolResult {
                status: tool_status(result.status),
                duration_ms: result.duration_ms,
                output: preview(&result.text),
                diff: result.diff.as_deref().filter(|_| full).map(diff_preview),
                truncated: longest > PREVIEW_BYTES || result.fuller_copy.is_some(),
            };
            EventBody::ToolFinished { call_id: call.0, result }
        }
    })
}

pub(crate) fn live(live: &Live, detail: Detail) -> Option<EventBody> {
    let full = detail == Detail::Full;
    Some(match live {
        Live::Text(text) => EventBody::TextDelta { text: text.to_string() },
        Live::Thinking(text) => EventBody::ThinkingDelta { text: text.to_string() },
        Live::Reset => EventBody::StreamReset,
        Live::Retry { attempt, wait, reason } => EventBody::Retry {
            attempt: *attempt,
            wait_ms: wait.as_millis() as u64,
            reason: reason.to_string(),
        },
        Live::Output { call, text } => {
            EventBody::ToolOutput { call_id: call.0, text: full.then(|| text.to_string())? }
        }
        Live::Agent { call, agent, steps, activity } => {
            let activity = if full { activity.to_string() } else { String::new() };
            EventBody::AgentProgress {
                call_id: call.0,
                agent: agent.to_string(),
                steps: *steps,
                activity,
            }
        }
    })
}

/// Whole lines from the start, so that it still reads as a diff.
fn diff_preview(diff: &str) -> String {
    let head = &diff[..diff.floor_char_boundary(PREVIEW_BYTES)];
    let whole_lines =
        head.rfind('\n').filter(|_| head.len() < diff.len()).map_or(head, |end| &head[..=end]);
    whole_lines.into()
}

fn user_message(turn: log::TurnId, prompt: &log::Prompt, steered: bool) -> UserMessage {
    let attachments = prompt.attachments.iter().map(|attachment| attachment.name.clone()).collect();
    UserMessage { turn_id: turn.0, text: prompt.text.clone(), attachments, steered }
}

pub(crate) fn queued(input: &log::Queued) -> QueuedInput {
    QueuedInput { turn_id: input.turn.0, text: input.prompt.text.clone(), steer: input.steer }
}

pub(crate) fn turn_status(status: log::TurnStatus) -> TurnStatus {
    match status {
        log::TurnStatus::Completed => TurnStatus::Completed,
        log::TurnStatus::Failed => TurnStatus::Failed,
        log::TurnStatus::Cancelled => TurnStatus::Cancelled,
    }
}

pub(crate) fn outcome(end: &log::TurnEnd) -> TurnOutcome {
    TurnOutcome {
        turn_id: end.turn.0,
        status: turn_status(end.status),
        text: end.answer.clone(),
        error: end.error.clone(),
        usage: usage(&end.usage),
        steps: end.steps,
        duration_ms: end.duration_ms,
    }
}

pub(crate) fn usage(usage: &log::Usage) -> Usage {
    Usage {
        input_tokens: usage.input,
        cache_read_tokens: usage.cache_read,
        cache_write_tokens: usage.cache_write,
        output_tokens: usage.output,
        cost_usd: usage.usd,
    }
}

pub(crate) fn approval(
    id: log::ApprovalId,
    call: Option<log::ToolCallId>,
    question: &log::Question,
) -> ApprovalSummary {
    let risk = match question.risk {
        log::Risk::Low => Risk::Low,
        log::Risk::Medium => Risk::Medium,
        log::Risk::High => Risk::High,
    };
    ApprovalSummary {
        approval_id: id.0,
        call_id: call.map(|call| call.0),
        tool: question.tool.clone(),
        risk,
        agent: question.agent.clone(),
    }
}

pub(crate) fn plan(steps: &[log::PlanStep]) -> Vec<PlanStep> {
    let status = |status| match status {
        log::StepStatus::Pending => StepStatus::Pending,
        log::StepStatus::InProgress => StepStatus::InProgress,
        log::StepStatus::Completed => StepStatus::Completed,
        log::StepStatus::Cancelled => StepStatus::Cancelled,
    };
    steps
        .iter()
        .map(|step| PlanStep { text: step.text.clone(), status: status(step.status) })
        .collect()
}

fn compaction(record: &log::compaction::Compaction, full: bool) -> Compaction {
    use log::compaction::Method;
    Compaction {
        method: match record.method {
            Method::Offload => CompactionKind::Offload,
            Method::Summary => CompactionKind::Summary,
            Method::Truncate => CompactionKind::Truncate,
        },
        tokens_before: record.tokens_before,
        tokens_after: record.tokens_after,
        removed: record.removed as u32,
        kept: record.kept as u32,
        // A summary may quote what tools printed.
        summary: (full && record.method == Method::Summary).then(|| record.summary.clone()),
    }
}

fn decision(answer: &log::Answer) -> Decision {
    match answer {
        log::Answer::Once => Decision::Once,
        log::Answer::Session => Decision::Session,
        log::Answer::Always => Decision::Always,
        log::Answer::Deny { .. } => Decision::Deny,
    }
}

fn tool_status(status: log::CallStatus) -> ToolStatus {
    match status {
        log::CallStatus::Ok => ToolStatus::Ok,
        log::CallStatus::Error => ToolStatus::Error,
        log::CallStatus::DeniedByPolicy => ToolStatus::DeniedByPolicy,
        log::CallStatus::DeniedByUser => ToolStatus::DeniedByUser,
        log::CallStatus::Cancelled => ToolStatus::Cancelled,
        log::CallStatus::Unknown => ToolStatus::Unknown,
    }
}

fn level(level: log::Level) -> Level {
    match level {
        log::Level::Info => Level::Info,
        log::Level::Warning => Level::Warning,
        log::Level::Error => Level::Error,
    }
}

fn repair_text(repair: log::Repair) -> &'static str {
    match repair {
        log::Repair::DropReasoning => {
            "The provider refused earlier reasoning, so it is no longer sent."
        }
        log::Repair::BridgeGap => {
            "Part of the log was lost, so earlier reasoning is no longer sent."
        }
        log::Repair::Undo => "That did not help, so the history is as it was.",
        log::Repair::DropImages => {
            "The provider refused an image, so images so far are no longer sent."
        }
        log::Repair::Withhold => {
            "The provider refused the request again, so what it never accepted is no longer sent."
        }
    }
}
