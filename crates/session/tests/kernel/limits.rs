use belay_session::*;

use crate::harness::*;

#[test]
fn a_turn_stops_at_its_limit_of_steps_with_every_result_in_and_the_next_turn_works() {
    let mut session = Scenario::working();
    session.limits.max_steps = 2;

    session.steps("read a", CallResult::ok("A"));
    session.steps("read b", CallResult::ok("B"));
    session.assert_failed("session.max_steps");

    session.user_says("go on");
    assert_eq!(session.sent()[4..], ["B", "go on"]);
}

#[test]
fn a_turn_out_of_time_waits_for_its_running_call_and_starts_no_other() {
    let mut session = Scenario::working();
    session.limits.max_turn_ms = Some(1000);
    let [slow, next] = session.model_calls(["write slow", "write next"]);
    assert_eq!(session.state.control.deadline(&session.limits), Some(session.now + 1000));

    session.waits(999);
    assert_eq!(session.outcome(next), None);
    session.waits(1);
    assert_eq!(session.outcome(next), Some(CallStatus::Cancelled));
    session.finishes(slow, CallResult::new(CallStatus::Cancelled, "partial"));

    session.assert_failed("session.max_turn_time_ms");
}

#[test]
fn time_spent_dead_does_not_count_against_a_turn() {
    let mut session = Scenario::working();
    session.limits.max_turn_ms = Some(1000);
    session.now += 400;
    session.steps("read a", CallResult::ok("A"));

    session.now += 1_000_000;
    session.crash_and_reopen();
    session.carry_on();

    assert_eq!(session.state.control.deadline(&session.limits), Some(session.now + 600));
}

#[test]
fn calls_past_the_batch_limit_get_a_result_and_do_not_run() {
    let mut session = Scenario::working();
    session.limits.max_batch_calls = 2;

    let [a, b, c] = session.model_calls(["read a", "read b", "read c"]);

    assert_eq!(session.running(), [a, b]);
    assert!(session.witness.result(c).unwrap().text.contains("session.max_batch_tool_calls"));
}

#[test]
fn the_cost_limit_stops_a_turn_before_its_next_request() {
    let mut session = Scenario::working();
    session.limits.max_cost_usd = Some(0.015);

    session.steps("read a", CallResult::ok("A"));
    assert!(session.is_requesting());
    session.steps("read b", CallResult::ok("B"));

    session.assert_failed("session.max_cost_usd");
}

#[test]
fn one_reply_at_an_unknown_price_makes_the_cost_unknown_but_does_not_lift_the_limit() {
    let mut session = Scenario::working();
    session.limits.max_cost_usd = Some(0.005);
    session.hears([Event::Charged(Usage { usd: None, ..Usage::default() })]);

    session.steps("read a", CallResult::ok("A"));

    session.assert_failed("session.max_cost_usd");
    assert_eq!(session.state.control.usage.usd, None);
}

#[test]
fn what_sub_agents_spend_stops_them_while_they_run() {
    let mut session = Scenario::working();
    session.limits.max_cost_usd = Some(1.0);
    let [call] = session.model_calls(["task explore"]);

    let started = Event::AgentStarted { call, agent: "explorer".into(), session: "child".into() };
    session.hears([started, Event::Charged(Usage { usd: Some(2.0), ..Usage::default() })]);
    assert!(session.state.control.turn.as_ref().unwrap().stopping.is_some());
    session.finishes(call, CallResult::new(CallStatus::Cancelled, "stopped"));

    session.assert_failed("session.max_cost_usd");
    assert_eq!(session.end().usage.usd, Some(2.01));
}

#[test]
fn the_same_failing_call_gets_a_nudge_and_then_a_stop() {
    let mut session = Scenario::working();

    for failures in 1..5 {
        session.steps("write x", CallResult::error("no"));
        assert_eq!(session.last_sent().contains("The same call has now failed"), failures >= 3);
    }
    session.steps("write x", CallResult::error("no"));

    session.assert_failed("repeated the same failing call 5 times");
}

#[test]
fn twins_in_one_batch_cannot_end_the_turn_before_the_model_has_seen_them_fail() {
    let mut session = Scenario::working();

    session.model_calls(["forbidden x"; 6]);

    assert!(session.is_requesting());
}

#[test]
fn a_test_that_fails_between_edits_is_not_a_loop() {
    let mut session = Scenario::working();

    for _ in 0..8 {
        session.steps("write run-tests", CallResult::error("1 failed"));
        session.steps("write fix", CallResult::ok("edited"));
    }

    assert!(session.is_requesting() && !session.was_sent("The same call"));
}

#[test]
fn what_decisions_need_does_not_grow_with_history() {
    let mut session = Scenario::working();
    session.hears([configured("small", 10_000_000, "auto")]);

    for step in 1..300 {
        session.steps(&format!("read {step}"), CallResult::error("no such file"));
        session.hears([
            job(step, "a server"),
            Event::JobEnded { job: JobId(step), how: "exit 0".into() },
        ]);
    }

    assert!(serde_json::to_string(&session.state.control).unwrap().len() < 4000);
}

#[test]
fn wild_times_and_token_counts_in_a_log_stop_at_the_largest_number() {
    let mut state = State::default();
    state.apply(1, 1, &Event::TurnStarted { turn: TurnId(1), prompt: Default::default() });
    let usage = Usage { cache_read: u64::MAX, cache_write: u64::MAX, ..Usage::default() };
    let reply = serde_json::json!({"model_replied": {"stop": "finished", "usage": usage}});
    let reply: Event = serde_json::from_str(&reply.to_string()).unwrap();
    for (seq, at) in (2..).zip([u64::MAX, 1, u64::MAX]) {
        state.apply(seq, at, &reply);
    }
    let turn = state.control.turn.as_ref().unwrap();
    assert_eq!((turn.active_ms, turn.usage.cache_read), (u64::MAX, u64::MAX));
}

#[test]
fn a_log_with_the_largest_turn_number_still_takes_a_prompt() {
    let mut session = Scenario::new();
    session.state.control.last_input = TurnId(u64::MAX);
    let submit = Input::Submit { prompt: Default::default(), steer: false };
    assert!(session.try_input(submit).is_ok());
    assert_eq!(session.state.control.turn.as_ref().map(|turn| turn.id), Some(TurnId(u64::MAX)));
}
