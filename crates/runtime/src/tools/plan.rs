use belay_session::{CallResult, Event, PlanStep};
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Parsed, Tool, arguments};
use crate::execution::Run;

pub const NAME: &str = "plan";
pub const DESCRIPTION: &str = "Set or update your plan, for a task with several steps. Send every step each time. The user sees it.";
pub const PARAMETERS: &str = r#"{"type":"object","properties":{"steps":{"type":"array","items":{"type":"object","properties":{"text":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","completed","cancelled"]}},"required":["text","status"]}}},"required":["steps"]}"#;

/// The plan outlasts every compaction, so it has to stay small.
const MAX_STEPS: usize = 100;
const MAX_BYTES: usize = 16_000;

#[derive(Deserialize)]
struct Plan {
    steps: Vec<PlanStep>,
}

pub fn parse(json: &str) -> Parsed {
    let plan: Plan = arguments(json)?;
    if plan.steps.len() > MAX_STEPS
        || plan.steps.iter().map(|step| step.text.len()).sum::<usize>() > MAX_BYTES
    {
        return Err(format!(
            "A plan may have at most {MAX_STEPS} steps and {MAX_BYTES} bytes. Send a shorter one."
        ));
    }
    Ok(Box::new(plan))
}

impl Tool for Plan {
    fn title(&self) -> String {
        let closed = self.steps.iter().filter(|step| !step.is_open()).count();
        format!("{closed} of {} steps done", self.steps.len())
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        let result = CallResult::ok(format!("Plan updated: {}.", self.title()));
        run.news.push(Event::PlanUpdated { steps: self.steps });
        Box::pin(async { result })
    }
}
