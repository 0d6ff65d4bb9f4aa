//! Carries the session forward until it has to wait.

use super::Draft;
use crate::compaction::Goal;
use crate::*;

const REPEATS_BEFORE_NUDGE: u32 = 3;
const REPEATS_BEFORE_STOP: u32 = 5;

impl Draft<'_> {
    pub(super) fn advance(&mut self) {
        loop {
            let before = self.control.seq;
            self.step();
            if self.control.seq == before {
                break;
            }
        }
    }

    fn step(&mut self) {
        let driven = self.given.judge.is_some();
        let Some(turn) = &self.control.turn else {
            let may_start = driven && self.is_quiet() && !self.given.following_jobs;
            if let Some(next) = self.control.queue.front().filter(|_| may_start) {
                self.record(Event::TurnStarted { turn: next.turn, prompt: next.prompt.clone() });
            }
            return;
        };
        if let Some(stopping) = turn.stopping.clone() {
            if self.given.owner {
                self.wind_down(stopping);
            }
        } else if !driven {
        } else if turn.suspended {
            self.record(Event::TurnContinued);
        } else if let Some(cause) = self.out_of_time().or_else(|| self.sub_agents_overspent()) {
            self.record(Event::LimitReached { cause });
        } else if self.control.activity.is_some() {
        } else if !turn.calls.iter().all(Call::is_done) {
            self.start_due_calls();
        } else if let Some(next) = self.control.queue.iter().find(|queued| queued.steer) {
            self.record(Event::TurnSteered { input: next.turn, prompt: next.prompt.clone() });
        } else if let Some(stop) = turn.replied {
            self.weigh_answer(stop);
        } else {
            self.prepare_request();
        }
    }

    fn wind_down(&mut self, stopping: Stopping) {
        self.drop_unstarted_calls();
        if self.control.calls().iter().any(Call::is_running) {
            return;
        }
        match stopping {
            Stopping::Cancel => self.end_turn(TurnStatus::Cancelled, None),
            Stopping::Limit(cause) => self.fail(cause),
        }
    }

    fn out_of_time(&self) -> Option<String> {
        let limits = self.given.limits;
        (self.given.now >= self.control.deadline(limits)?).then(|| {
            let limit = limits.max_turn_ms.unwrap_or_default();
            format!("the turn reached its time limit of {limit} ms; raise session.max_turn_time_ms, or prompt again to go on")
        })
    }

    fn out_of_money(&self) -> Option<String> {
        let (limit, spent) = (self.given.limits.max_cost_usd?, self.control.known_usd);
        (spent >= limit).then(|| {
            format!("the session has cost ${spent:.4}, which reaches its limit of ${limit}; raise session.max_cost_usd to go on")
        })
    }

    fn sub_agents_overspent(&self) -> Option<String> {
        let delegating =
            self.control.calls().iter().any(|call| call.is_running() && call.agent.is_some());
        self.out_of_money().filter(|_| delegating)
    }

    fn prepare_request(&mut self) {
        let Some(turn) = &self.control.turn else { return };
        let limits = self.given.limits;
        let repeats =
            turn.calls.iter().filter_map(|call| turn.effort.failures.get(&call.signature())).max();
        let repeats = repeats.copied().unwrap_or(0);
        let too_full = self.control.meter.tokens() > self.control.token_budget(limits)
            && !turn.effort.compacted;

        if !self.control.briefed || (self.given.prompt_hooks && !self.control.unopened.is_empty()) {
            let prompts = self.control.unopened.iter().map(|(_, prompt)| prompt.clone()).collect();
            self.begin(Event::OpeningStarted, Task::Open(prompts));
        } else if turn.steps >= limits.max_steps {
            let limit = limits.max_steps;
            self.fail(format!("the turn reached its limit of {limit} steps; raise session.max_steps, or prompt again to go on"));
        } else if let Some(cause) = self.out_of_money() {
            self.fail(cause);
        } else if repeats >= REPEATS_BEFORE_STOP {
            self.fail(format!("the model repeated the same failing call {repeats} times; give it a hint, or try another model"));
        } else if turn.effort.overflow.is_some() || too_full {
            self.begin_compaction(None, false);
        } else if self.control.has_gap {
            self.record(Event::Repaired(Repair::BridgeGap));
        } else {
            if repeats >= REPEATS_BEFORE_NUDGE {
                self.record(Event::note(format!(
                    "The same call has now failed {repeats} times. Repeating it will end the turn: \
                     read the error and try a different approach, or tell the user what blocks you."
                )));
            }
            self.begin(Event::ModelRequested, Task::Request);
        }
    }

    pub(super) fn begin_compaction(&mut self, focus: Option<String>, asked: bool) {
        let (tokens, budget) =
            (self.control.meter.tokens(), self.control.token_budget(self.given.limits));
        // Halving leaves room for many steps, so that the cache is seldom lost.
        let target = if asked { budget.min(tokens) / 4 } else { budget.min(tokens) / 2 };
        self.begin(
            Event::CompactionStarted,
            Task::Compact(Goal { tokens, budget, target, focus, asked }),
        );
    }
}
