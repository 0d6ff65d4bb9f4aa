//! How each event changes the control state.

use std::sync::Arc;

use super::title_of;
use crate::*;

const ENDED_JOBS_KEPT: usize = 8;
const FAILURES_KEPT: usize = 64;

impl Control {
    pub fn apply(&mut self, seq: Seq, at: Millis, event: &Event) {
        self.tick(at, event);
        self.seq = seq;
        self.meter.apply(at, event, &self.setup);
        self.apply_to_session(seq, at, event);
        self.apply_to_approvals(seq, event);
        if let Some(turn) = &mut self.turn {
            turn.apply(seq, event);
        }
    }

    /// Any unfinished call may have started in what was lost, unless a later event shows otherwise.
    pub(crate) fn skip_to(&mut self, last: Seq) {
        (self.seq, self.has_gap) = (last, true);
        for call in
            self.turn.iter_mut().flat_map(|turn| &mut turn.calls).filter(|call| !call.is_done())
        {
            call.progress = Progress::Running(ExecutionId(last));
        }
    }

    fn tick(&mut self, at: Millis, event: &Event) {
        let elapsed = self.time_since_last_event(at);
        // The time up to a suspension was spent dead.
        if let Some(turn) =
            self.turn.as_mut().filter(|_| !matches!(event, Event::TurnSuspended { .. }))
        {
            turn.active_ms = turn.active_ms.saturating_add(elapsed);
        }
        if self.created_at == 0 {
            self.created_at = at;
        }
        self.updated_at = at;
    }

    fn apply_to_session(&mut self, seq: Seq, at: Millis, event: &Event) {
        match event {
            Event::Created(origin) => {
                self.origin = Arc::new(origin.clone());
                if origin.fork.is_some() {
                    self.leave_source(at);
                }
            }
            Event::Configured(setup) => self.setup = setup.clone(),
            Event::Briefed(_) => self.briefed = true,
            Event::Renamed { title } => self.title.clone_from(title),
            Event::InputQueued(queued) => {
                self.last_input = self.last_input.max(queued.turn);
                self.queue.push_back(queued.clone());
            }
            Event::InputWithdrawn { turn } => self.queue.retain(|queued| queued.turn != *turn),
            Event::TurnStarted { turn, prompt } => {
                self.turn = Some(Turn { id: *turn, ..Turn::default() });
                (self.activity, self.rewinding) = (None, None);
                self.take_input(*turn, prompt);
            }
            Event::TurnSteered { input, prompt } => self.take_input(*input, prompt),
            Event::OpeningStarted => self.activity = Some((seq, Activity::Opening)),
            Event::Opened => {
                self.activity = None;
                self.unopened.clear();
            }
            Event::PromptsBlocked { .. } => {
                self.unopened.drain(..).for_each(|(_, prompt)| self.meter.forget(&prompt))
            }
            Event::ModelRequested => {
                self.activity = Some((seq, Activity::Requesting));
                self.unopened.clear();
            }
            Event::CompactionStarted => self.activity = Some((seq, Activity::Compacting)),
            Event::ClosingStarted => self.activity = Some((seq, Activity::Closing)),
            Event::ModelReplied(reply) => {
                (self.activity, self.refused_in) = (None, None);
                self.messages += 1;
                self.charge(reply.usage);
            }
            Event::RequestFailed { kind, .. } => {
                self.activity = None;
                if *kind == FailureKind::Refused {
                    self.refused_in = self.refused_in.or(self.turn.as_ref().map(|turn| turn.id));
                }
            }
            Event::Nudged { .. }
            | Event::Compacted(_)
            | Event::CompactionDropped
            | Event::TurnSuspended { .. } => self.activity = None,
            Event::TurnEnded(end) => {
                (self.turn, self.activity) = (None, None);
                // A salvaged log may have lost the record in which these left the queue.
                self.last_input = self.last_input.max(end.turn);
                self.queue
                    .retain(|queued| queued.turn != end.turn && !end.joined.contains(&queued.turn));
            }
            Event::Repaired(Repair::BridgeGap) => self.has_gap = false,
            Event::Charged(usage) => self.charge(*usage),
            Event::PlanUpdated { steps } => {
                let closed = |plan: &[PlanStep]| plan.iter().filter(|step| !step.is_open()).count();
                if let Some(turn) =
                    self.turn.as_mut().filter(|_| closed(steps) > closed(&self.plan))
                {
                    turn.effort.plan_prompts = 0;
                }
                self.plan = Arc::new(steps.clone());
            }
            Event::JobStarted(job) => {
                self.last_job = self.last_job.max(job.id);
                self.jobs.push(JobRecord { job: job.clone(), started_at: at, ended: None });
            }
            Event::JobEnded { job, how } => self.end_job(*job, how),
            Event::Snapshotted { tree } => self.tree.clone_from(tree),
            // Only a salvaged log gets here with a turn open.
            Event::RewindStarted(rewind) => {
                (self.rewinding, self.turn, self.activity) = (Some(rewind.clone()), None, None)
            }
            Event::Rewound { .. } => self.rewinding = None,
            _ => {}
        }
    }

    /// A fork takes the conversation, and nothing that its source was doing, had spent or was allowed.
    fn leave_source(&mut self, at: Millis) {
        let source = std::mem::take(self);
        *self = Self {
            seq: source.seq,
            created_at: at,
            updated_at: at,
            origin: source.origin,
            setup: source.setup,
            briefed: source.briefed,
            title: source.title,
            messages: source.messages,
            meter: source.meter,
            last_input: source.last_input,
            unopened: source.unopened,
            plan: source.plan,
            last_job: source.last_job,
            has_gap: source.has_gap,
            ..Self::default()
        };
    }

    fn take_input(&mut self, input: TurnId, prompt: &Arc<Prompt>) {
        self.last_input = self.last_input.max(input);
        self.queue.retain(|queued| queued.turn != input);
        self.messages += 1;
        if self.title.is_empty() {
            self.title = title_of(prompt);
        }
        self.unopened.push((input, prompt.clone()));
    }

    fn charge(&mut self, usage: Usage) {
        self.usage += usage;
        self.known_usd += usage.usd.unwrap_or(0.0);
    }

    fn end_job(&mut self, id: JobId, how: &str) {
        if let Some(record) = self.jobs.iter_mut().find(|record| record.job.id == id) {
            record.ended = Some(how.into());
        }
        if self.jobs.len() - self.running_jobs().count() > ENDED_JOBS_KEPT
            && let Some(oldest) = self.jobs.iter().position(|record| record.ended.is_some())
        {
            self.jobs.remove(oldest);
        }
    }

    fn apply_to_approvals(&mut self, seq: Seq, event: &Event) {
        let (id, answer) = match event {
            // Only in a salvaged log is the call missing, or does it move on with its question open.
            Event::ApprovalRequested { call: Some(call), .. } if self.call(*call).is_none() => {
                return;
            }
            Event::CallStarted { call }
            | Event::CallFinished { call, .. }
            | Event::DeniedByPolicy { call, .. }
            | Event::DeniedByUser { call, .. } => {
                return self.approvals.retain(|approval| approval.call != Some(*call));
            }
            Event::TurnStarted { .. }
            | Event::TurnEnded(_)
            | Event::ModelRequested
            | Event::ModelReplied(_) => {
                return self.approvals.retain(|approval| approval.call.is_none());
            }
            Event::ApprovalRequested { call, question } => {
                self.approvals.retain(|approval| call.is_none() || approval.call != *call);
                let id = ApprovalId(seq);
                return self.approvals.push(Approval {
                    id,
                    call: *call,
                    question: question.clone(),
                });
            }
            Event::ApprovalAnswered { approval, answer } => (approval, Some(answer)),
            Event::ApprovalLapsed { approval } => (approval, None),
            _ => return,
        };
        let Some(index) = self.approvals.iter().position(|approval| approval.id == *id) else {
            return;
        };
        let approval = self.approvals.remove(index);
        if answer == Some(&Answer::Session) {
            Arc::make_mut(&mut self.grants).extend_from_slice(&approval.question.rules);
        }
        if let Some(call) =
            self.turn.as_mut().zip(approval.call).and_then(|(turn, id)| turn.call_mut(id))
        {
            call.progress = Progress::Ready;
            let agreed = matches!(answer, Some(Answer::Once | Answer::Session | Answer::Always));
            call.approved = agreed.then_some(approval.question);
        }
    }
}

impl Turn {
    fn call_mut(&mut self, id: ToolCallId) -> Option<&mut Call> {
        self.calls.iter_mut().find(|call| call.id == id)
    }

    fn update_call(&mut self, id: ToolCallId, update: impl FnOnce(&mut Call)) {
        self.call_mut(id).map(update);
    }

    fn apply(&mut self, seq: Seq, event: &Event) {
        match event {
            Event::TurnSteered { input, .. } => {
                self.joined.push(*input);
                self.replied = None;
            }
            Event::TurnSuspended { .. } => {
                self.suspended = true;
                // A sub-agent is a session of its own, so its call attaches to it again.
                for call in
                    self.calls.iter_mut().filter(|call| call.is_running() && call.agent.is_some())
                {
                    call.progress = Progress::Ready;
                }
            }
            Event::TurnContinued => self.suspended = false,
            Event::CancelRequested => self.stopping = Some(Stopping::Cancel),
            Event::LimitReached { cause } => self.stopping = Some(Stopping::Limit(cause.clone())),
            Event::ModelRequested => self.calls.clear(),
            Event::ModelReplied(reply) => self.take_reply(reply),
            Event::RequestFailed { kind: FailureKind::Overflow(_), message } => {
                self.effort.overflow = Some(message.clone());
                self.effort.overflows += 1;
            }
            Event::Repaired(repair) => self.effort.repairs.push(*repair),
            Event::Nudged { why, .. } => {
                self.replied = None;
                *match why {
                    Nudge::Cut => &mut self.effort.cut_replies,
                    Nudge::Empty => &mut self.effort.empty_replies,
                    Nudge::PlanOpen => &mut self.effort.plan_prompts,
                    Nudge::Hook => &mut self.effort.hook_objections,
                } += 1;
            }
            Event::Compacted(compaction) => {
                (self.effort.compacted, self.effort.overflow) = (true, None);
                self.effort.weak_compactions += u32::from(compaction.is_weak());
            }
            Event::CompactionDropped => self.effort.compacted = true,
            Event::Charged(usage) => self.usage += *usage,
            Event::PlanUpdated { .. } => self.effort.plan_touched = true,
            _ => self.apply_to_calls(seq, event),
        }
    }

    fn take_reply(&mut self, reply: &Reply) {
        let effort = &mut self.effort;
        if effort.cut_replies == 0 {
            self.answer = Arc::default();
        }
        Arc::make_mut(&mut self.answer).push_str(&reply.text);
        if reply.stop != Stop::Cut {
            effort.cut_replies = 0;
        }
        if !reply.text.trim().is_empty() {
            effort.empty_replies = 0;
        }
        effort.repairs.clear();
        (effort.compacted, effort.weak_compactions) = (false, 0);
        (effort.overflows, effort.overflow) = (0, None);
        self.calls.clear();
        self.replied = Some(reply.stop);
        self.steps += 1;
        self.usage += reply.usage;
    }

    fn apply_to_calls(&mut self, seq: Seq, event: &Event) {
        match event {
            Event::CallProposed { request, title, lane } => {
                self.replied = None;
                self.effort.empty_replies = 0;
                self.calls.push(Call {
                    id: ToolCallId(seq),
                    request: request.clone(),
                    title: title.clone(),
                    lane: *lane,
                    progress: Progress::Ready,
                    approved: None,
                    write: None,
                    agent: None,
                });
            }
            Event::ApprovalRequested { call: Some(call), .. } => {
                self.update_call(*call, |call| {
                    call.progress = Progress::AwaitingApproval(ApprovalId(seq))
                });
            }
            Event::CallStarted { call } => {
                self.update_call(*call, |call| call.progress = Progress::Running(ExecutionId(seq)));
            }
            Event::WriteIntended { call, write } => {
                self.update_call(*call, |call| call.write = Some(write.clone()))
            }
            Event::AgentStarted { call, session, .. } => {
                self.update_call(*call, |call| call.agent = Some(session.clone()));
            }
            _ => {
                if let Some((id, result)) = event.call_result() {
                    self.finish_call(id, &result);
                }
            }
        }
    }

    fn finish_call(&mut self, id: ToolCallId, result: &CallResult) {
        let Some(index) = self.calls.iter().position(|call| call.id == id) else { return };
        // Twins in one batch count once, since the model saw neither fail before it sent the other.
        let twin_failed =
            self.calls.iter().any(|other| other.has_failed() && other.repeats(&self.calls[index]));
        let call = &mut self.calls[index];
        call.progress =
            Progress::Done { status: result.status, changed_files: result.changed_files.clone() };
        let failures = &mut self.effort.failures;
        match result.status {
            CallStatus::Ok if call.lane != Lane::Read => failures.clear(),
            CallStatus::Ok => drop(failures.remove(&call.signature())),
            _ if call.has_failed() && !twin_failed => {
                if failures.len() >= FAILURES_KEPT {
                    failures.retain(|_, count| *count > 1);
                }
                if failures.len() < FAILURES_KEPT {
                    *failures.entry(call.signature()).or_default() += 1;
                }
            }
            _ => {}
        }
    }
}
