//! What follows a reply, a failed request, a compaction or a hook.

use std::sync::Arc;

use super::Draft;
use crate::compaction::{Compaction, reminder};
use crate::*;

const MAX_CUT_REPLIES: u32 = 8;
const MAX_EMPTY_REPLIES: u32 = 2;
const MAX_PLAN_PROMPTS: u32 = 3;
const MAX_HOOK_OBJECTIONS: u32 = 3;
const MAX_WEAK_COMPACTIONS: u32 = 3;
/// A pass can look strong and gain nothing, as when it removes only the reminder that follows it.
const MAX_OVERFLOWS: u32 = 12;

impl Draft<'_> {
    pub(super) fn take_finding(&mut self, finding: Finding) {
        match finding {
            Finding::Opened { brief, news, blocked } => self.take_opening(brief, news, blocked),
            Finding::Replied { mut reply, calls } => {
                reply.cache_miss = self.control.meter.cache_miss(&reply.usage, self.given.now);
                self.record(Event::ModelReplied(Arc::new(reply)));
                self.propose(calls);
            }
            Finding::Failed { kind, message } => self.take_failure(kind, message),
            Finding::Compacted { compaction, news } => {
                self.record_news(news);
                self.take_compaction(compaction);
            }
            Finding::Closed { objection, news } => {
                self.record_news(news);
                match objection {
                    Some(text) if self.effort().hook_objections < MAX_HOOK_OBJECTIONS => {
                        self.nudge(Nudge::Hook, text)
                    }
                    Some(text) => self.fail(format!(
                        "a turn_end hook still objects after {MAX_HOOK_OBJECTIONS} tries: {text}"
                    )),
                    None => self.end_turn(TurnStatus::Completed, None),
                }
            }
        }
    }

    fn effort(&self) -> Effort {
        self.control.turn.as_ref().map(|turn| turn.effort.clone()).unwrap_or_default()
    }

    fn nudge(&mut self, why: Nudge, text: impl Into<String>) {
        self.record(Event::Nudged { why, text: text.into() });
    }

    fn take_opening(
        &mut self,
        brief: Option<Arc<Brief>>,
        news: Vec<Event>,
        blocked: Option<String>,
    ) {
        if let Some(brief) = brief {
            self.record(Event::Briefed(brief));
        }
        self.record_news(news);
        let Some(reason) = blocked else {
            self.record(Event::Opened);
            return;
        };
        let inputs = self.control.unopened.iter().map(|(input, _)| *input).collect();
        self.record(Event::PromptsBlocked { inputs });
        self.fail(reason);
    }

    fn take_failure(&mut self, kind: FailureKind, message: String) {
        let turn = self.control.turn.as_ref().map(|turn| turn.id);
        let refused_in_an_earlier_turn =
            self.control.refused_in.is_some_and(|refused| Some(refused) != turn);
        self.record(Event::RequestFailed { kind, message: message.clone() });
        let effort = self.effort();
        let repair = match kind {
            FailureKind::Overflow(_)
                if effort.weak_compactions < MAX_WEAK_COMPACTIONS
                    && effort.overflows < MAX_OVERFLOWS =>
            {
                return;
            }
            FailureKind::Overflow(_) => return self.fail(cannot_fit(&message)),
            FailureKind::ReasoningRefused => Some(Repair::DropReasoning),
            FailureKind::ImageRefused => Some(Repair::DropImages),
            // A first refusal may be the provider's whim. A second shows that the history is at fault.
            FailureKind::Refused if refused_in_an_earlier_turn => Some(Repair::Withhold),
            FailureKind::Refused | FailureKind::Other => None,
        };
        match repair.filter(|repair| !effort.repairs.contains(repair)) {
            Some(repair) => {
                self.record(Event::Repaired(repair));
            }
            None => {
                if self.control.meter.before_sacrifice.is_some() {
                    self.record(Event::Repaired(Repair::Undo));
                }
                self.fail(message);
            }
        }
    }

    fn take_compaction(&mut self, compaction: Option<Compaction>) {
        let Some(compaction) = compaction else {
            self.record(Event::CompactionDropped);
            if let Some(message) = self.effort().overflow {
                self.fail(cannot_fit(&message));
            }
            return;
        };
        self.record(Event::Compacted(compaction));
        if let Some(text) = reminder(&self.control) {
            self.record(Event::note(text));
        }
    }

    /// The model called nothing. The turn ends, unless its work is plainly unfinished.
    pub(super) fn weigh_answer(&mut self, stop: Stop) {
        let Some(turn) = &self.control.turn else { return };
        let (effort, answer) = (&turn.effort, turn.answer.trim());
        let plan_is_open = effort.plan_touched && self.control.plan.iter().any(PlanStep::is_open);
        let may_act = self.control.setup.mode != "read-only" && !asks_the_user(answer);
        match stop {
            Stop::Refused => self.fail(format!("the model declined to answer; rephrase the request, or try another model. {answer}")),
            Stop::Cut if effort.cut_replies >= MAX_CUT_REPLIES => self.fail(format!(
                "the reply was still cut by the token limit after {MAX_CUT_REPLIES} continuations; raise model.max_output_tokens"
            )),
            Stop::Cut => self.nudge(
                Nudge::Cut,
                "Your reply was cut by the output limit. Go on from exactly where it stopped. \
                 A call that was cut did not run: send it again in smaller pieces.",
            ),
            Stop::Finished if answer.is_empty() && effort.empty_replies >= MAX_EMPTY_REPLIES => {
                self.fail("the model keeps sending empty replies; try again, or try another model".into());
            }
            Stop::Finished if answer.is_empty() => {
                self.nudge(Nudge::Empty, "Your reply was empty. Go on with the task, or give your final answer.");
            }
            Stop::Finished if plan_is_open && may_act && effort.plan_prompts < MAX_PLAN_PROMPTS => self.nudge(
                Nudge::PlanOpen,
                "Your plan still has open steps. Carry on with them, or mark them completed or cancelled with `plan`.",
            ),
            Stop::Finished if self.given.closing_hooks => self.begin(Event::ClosingStarted, Task::Close(answer.into())),
            Stop::Finished => self.end_turn(TurnStatus::Completed, None),
        }
    }
}

/// A question among the last lines counts too, since options or a closing remark often follow it.
fn asks_the_user(answer: &str) -> bool {
    let last_lines = answer.lines().rev().filter(|line| !line.trim().is_empty()).take(6);
    last_lines.flat_map(str::split_whitespace).any(|word| {
        word.contains('？') || word.trim_end_matches(['*', '_', ')', '"']).ends_with('?')
    })
}

fn cannot_fit(provider_message: &str) -> String {
    format!(
        "the request does not fit the model's context window, and compaction cannot make it smaller; \
         shorten the prompt or the instructions, or use a model with a larger window ({provider_message})"
    )
}
