//! Judging a batch of calls, and starting each when its place comes.

use std::sync::Arc;

use super::Draft;
use crate::*;

impl Draft<'_> {
    pub(super) fn propose(&mut self, calls: Vec<RequestedCall>) {
        let Some(judge) = self.given.judge else { return };
        let limit = self.given.limits.max_batch_calls;
        let mut gates = Vec::new();
        for (index, request) in calls.into_iter().enumerate() {
            let id = ToolCallId(self.control.seq + 1);
            let Judgement { title, lane, gate } = if index < limit {
                let only_reads_before =
                    self.control.calls().iter().all(|call| call.lane == Lane::Read);
                judge.judge(&self.control, id, &request, only_reads_before)
            } else {
                let cause = format!(
                    "Not run: a reply may hold at most {limit} calls (session.max_batch_tool_calls). Send it again in a later reply."
                );
                Judgement { title: String::new(), lane: Lane::Read, gate: Gate::Invalid(cause) }
            };
            self.record(Event::CallProposed { request: Arc::new(request), title, lane });
            gates.push((id, gate));
        }
        for (id, gate) in gates {
            // A verdict made a moment ago need not be made again.
            if self.pass(id, gate) && self.is_due(id) {
                self.start(id);
            }
        }
    }

    pub(super) fn start_due_calls(&mut self) {
        for id in self.calls_that(|call| call.progress == Progress::Ready) {
            if self.is_due(id)
                && let Some(gate) = self.gate(id)
                && self.pass(id, gate)
            {
                self.start(id);
            }
        }
    }

    pub(super) fn rejudge_waiting_calls(&mut self) {
        for id in self.calls_that(|call| matches!(call.progress, Progress::AwaitingApproval(_))) {
            if let Some(gate) = self.gate(id).filter(|gate| !matches!(gate, Gate::Ask(_))) {
                self.lapse(|approval| approval.call == Some(id));
                self.pass(id, gate);
            }
        }
    }

    pub(super) fn drop_unstarted_calls(&mut self) {
        self.lapse(|approval| approval.call.is_some());
        for call in self.calls_that(|call| !call.is_running() && !call.is_done()) {
            let result = CallResult::new(
                CallStatus::Cancelled,
                "Not run: the turn was cancelled before this call started.",
            );
            self.refuse(call, Event::CallFinished { call, result });
        }
    }

    /// Records why a call does not run. That is not the whole truth of a sub-agent which a crash cut off.
    pub(super) fn refuse(&mut self, call: ToolCallId, refusal: Event) {
        let event = match self.control.call(call).and_then(|call| call.agent.as_ref()) {
            Some(session) => {
                let text = format!(
                    "belay stopped while the sub-agent (session {session}) was working, and it was not resumed: outcome unknown."
                );
                Event::CallFinished { call, result: CallResult::new(CallStatus::Unknown, text) }
            }
            None => refusal,
        };
        self.record(event);
    }

    fn calls_that(&self, which: impl Fn(&Call) -> bool) -> Vec<ToolCallId> {
        self.control.calls().iter().filter(|call| which(call)).map(|call| call.id).collect()
    }

    fn is_due(&self, id: ToolCallId) -> bool {
        let Some(call) = self.control.call(id) else { return false };
        let mut earlier = self.control.calls().iter().take_while(|other| other.id != id);
        earlier.all(|other| other.is_done() || other.lane.overlaps(call.lane))
    }

    fn gate(&self, id: ToolCallId) -> Option<Gate> {
        Some(
            self.given
                .judge?
                .judge(&self.control, id, &self.control.call(id)?.request, self.is_due(id))
                .gate,
        )
    }

    /// Records what stops the call, if anything does.
    fn pass(&mut self, call: ToolCallId, gate: Gate) -> bool {
        let approved = self.control.call(call).and_then(|call| call.approved.as_deref());
        match gate {
            Gate::Allow => return true,
            Gate::Ask(question)
                if approved.is_some_and(|agreed| agreed.asks_the_same_as(&question)) =>
            {
                return true;
            }
            Gate::Ask(question) => {
                self.record(Event::ApprovalRequested { call: Some(call), question });
            }
            Gate::Deny(reason) => self.refuse(call, Event::DeniedByPolicy { call, reason }),
            Gate::Invalid(cause) => {
                self.refuse(call, Event::CallFinished { call, result: CallResult::error(cause) })
            }
        }
        false
    }

    fn start(&mut self, call: ToolCallId) {
        let execution = ExecutionId(self.record(Event::CallStarted { call }));
        self.decision.effects.push(Effect::Execute(call, execution));
    }
}
