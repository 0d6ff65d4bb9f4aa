//! Protocol values in the words that several commands share.

use belay_protocol::{Approval, PlanStep, Risk, StepStatus, Usage, WorkspaceInfo};
use belay_tui::format::{cost, tokens};
use belay_tui::text::harmless_line;

/// All that was sent, from the cache or not.
pub fn input_tokens(usage: &Usage) -> u64 {
    usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
}

/// `12.3k in (80% cached) · 950 out · $0.02`.
pub fn usage(usage: &Usage) -> String {
    let input = input_tokens(usage);
    format!(
        "{} in ({}% cached) · {} out · {}",
        tokens(input),
        percent(usage.cache_read_tokens, input),
        tokens(usage.output_tokens),
        cost(usage.cost_usd)
    )
}

pub fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100).checked_div(whole).unwrap_or(0)
}

/// The first line of `text`, cut to `max_chars`.
pub fn headline(text: &str, max_chars: usize) -> String {
    let text = text.trim();
    let line: String = text.lines().next().unwrap_or_default().chars().take(max_chars).collect();
    format!("{}{}", harmless_line(&line), if line.len() < text.len() { "…" } else { "" })
}

/// ` --name value`, as a shell would need it.
pub fn option(name: &str, value: &str) -> String {
    format!(" {name} {}", shlex::try_quote(value).unwrap_or_default())
}

pub fn indented(text: &str) -> impl Iterator<Item = String> {
    text.split_terminator('\n').map(|line| format!("    {line}"))
}

pub fn plan(steps: &[PlanStep]) -> impl Iterator<Item = String> {
    steps.iter().map(|step| {
        let mark = match step.status {
            StepStatus::Pending => ' ',
            StepStatus::InProgress => '>',
            StepStatus::Completed => 'x',
            StepStatus::Cancelled => '-',
        };
        format!("  [{mark}] {}", harmless_line(&step.text))
    })
}

/// All that a person needs to judge a request. Nothing is cut.
pub fn approval(approval: &Approval) -> String {
    let Approval { summary, title, input, diff, reason, risk_reasons, rules } = approval;
    let asker = summary.agent.as_ref().map(|agent| format!(", for sub-agent {agent}"));
    let heading = format!(
        "Approval {}{}: {} {}",
        summary.approval_id,
        asker.unwrap_or_default(),
        summary.tool,
        if title == input { "" } else { title },
    );
    let mut lines = vec![harmless_line(heading.trim_end()).into_owned()];
    lines.extend(indented(diff.as_ref().unwrap_or(input)));
    let risk = match summary.risk {
        Risk::Low => "low",
        Risk::Medium => "medium",
        Risk::High => "HIGH",
    };
    let unsaid = risk_reasons.iter().filter(|risk| !reason.contains(*risk));
    let why_risky: String = unsaid.map(|risk| format!("; {risk}")).collect();
    let mut facts = vec![format!("  Why: {reason}"), format!("  Risk: {risk}{why_risky}")];
    if !rules.is_empty() {
        facts.push(format!("  Rule: {}", rules.join(", ")));
    }
    lines.extend(facts.iter().map(|fact| harmless_line(fact).into_owned()));
    lines.join("\n")
}

pub fn trust_grants(info: &WorkspaceInfo) -> String {
    info.trust_grants.iter().map(|grant| format!("\n  - {}", harmless_line(grant))).collect()
}
