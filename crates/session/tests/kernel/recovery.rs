//! Crashes and cancels.

use belay_session::*;

use crate::harness::*;

#[test]
fn no_guessing_a_call_cut_off_by_a_crash_is_unknown_and_never_run_again() {
    let mut session = Scenario::working();
    let [cut_off, never_started] = session.model_calls(["write migrate", "write report"]);

    session.crash_and_reopen();
    assert_eq!(
        (session.outcome(cut_off), session.outcome(never_started)),
        (Some(CallStatus::Unknown), None)
    );
    assert_eq!(session.running(), []);

    session.carry_on();
    session.finishes(never_started, CallResult::ok("reported"));
    assert!(session.sent()[2].contains("outcome unknown"));
}

#[test]
fn no_guessing_a_call_whose_result_missed_the_log_is_unknown_whatever_it_was() {
    for crash in [Crash::BeforeWrite, Crash::Torn(250)] {
        let mut session = Scenario::working();
        let [call] = session.model_calls(["write x"]);

        session.crash = Some(crash);
        assert_eq!(
            session.try_finish(call, CallResult::error("exit 1"), vec![]),
            Err(Refusal::Crashed)
        );
        session.reopen();

        assert_eq!(session.outcome(call), Some(CallStatus::Unknown));
    }
}

#[test]
fn nothing_acknowledged_is_lost_a_prompt_in_the_log_is_carried_on() {
    let mut session = Scenario::new();
    (session.driving, session.crash) = (true, Some(Crash::BeforeEffects));
    assert_eq!(session.try_input(submit("do the task", false)), Err(Refusal::Crashed));

    session.reopen();
    session.carry_on();
    session.opens(None);

    assert_eq!(session.sent(), ["do the task"]);
}

#[test]
fn what_the_new_owner_can_prove_takes_the_place_of_unknown() {
    let mut session = Scenario::working();
    let [call] = session.model_calls(["write x"]);
    session.die();
    session.take_over();

    session.try_recover([(call, CallResult::ok("The file has the new content."))].into()).unwrap();

    assert_eq!(session.outcome(call), Some(CallStatus::Ok));
}

#[test]
fn recovery_starts_nothing_and_can_be_repeated() {
    let mut session = Scenario::working();
    session.model_calls(["write 1", "write 2"]);
    session.die();
    session.take_over();
    session.driving = true;

    session.try_recover([].into()).unwrap();
    let recovered = session.log.last;
    session.crash_and_reopen();

    assert_eq!((session.log.last, session.running()), (recovered, vec![]));
}

#[test]
fn a_new_prompt_closes_an_interrupted_turn_and_every_call_has_its_result() {
    let mut session = Scenario::working();
    let [_, waiting] = session.model_calls(["write x", "deploy y"]);
    session.crash_and_reopen();

    session.user_says("something else");

    assert_eq!(session.ends()[0].status, TurnStatus::Cancelled);
    assert_eq!(
        (session.outcome(waiting), session.approval(waiting)),
        (Some(CallStatus::Cancelled), None)
    );
    assert_eq!(session.last_sent(), "something else");
}

#[test]
fn a_request_cut_off_by_a_crash_is_made_again_unchanged() {
    let mut session = Scenario::working();
    session.steps("read a", CallResult::ok("A"));
    let before = session.request().entries.clone();

    session.crash_and_reopen();
    session.carry_on();

    assert!(session.is_requesting() && session.request().entries == before);
}

#[test]
fn a_reply_that_comes_while_the_owner_leaves_is_not_logged_without_its_calls() {
    let mut session = Scenario::working();
    let finding = Finding::Replied {
        reply: session.reply("Let me look.", Stop::Finished),
        calls: vec![requested(0, "read a")],
    };

    session.driving = false;

    assert_eq!(session.try_report(finding), Err(Refusal::Rejected(Rejection::Stale)));
}

#[test]
fn a_running_turn_cannot_be_abandoned_or_paused_mid_call() {
    let mut session = Scenario::working();
    session.model_calls(["write x"]);

    assert_eq!(session.refuses(Input::Abandon), Rejection::Busy);
    assert_eq!(session.refuses(Input::Pause), Rejection::Busy);
}

#[test]
fn the_model_learns_that_a_crash_ended_its_background_commands() {
    let mut session = Scenario::working();
    session.hears([job(1, "npm start")]);

    session.crash_and_reopen();
    session.carry_on();

    assert_eq!(session.state.control.running_jobs().count(), 0);
    assert!(
        session.last_sent().contains("`npm start`")
            && session.last_sent().contains("outcome unknown")
    );
}

fn crashed_during_a_sub_agent() -> (Scenario, ToolCallId) {
    let mut session = Scenario::working();
    let [call] = session.model_calls(["task explore"]);
    session.hears([Event::AgentStarted {
        call,
        agent: "explorer".into(),
        session: "child".into(),
    }]);
    session.crash_and_reopen();
    (session, call)
}

#[test]
fn a_sub_agents_call_attaches_to_the_same_session_again() {
    let (mut session, call) = crashed_during_a_sub_agent();

    session.carry_on();

    assert_eq!(session.running(), [call]);
    assert_eq!(session.state.control.call(call).unwrap().agent.as_deref(), Some("child"));
}

#[test]
fn no_guessing_a_sub_agent_that_is_not_resumed_is_unknown_rather_than_denied_or_not_run() {
    for (policy, input) in [(Policy::Usual, Input::Abandon), (Policy::DenyAll, Input::Rejudge)] {
        let (mut session, call) = crashed_during_a_sub_agent();

        (session.policy, session.driving) = (policy, true);
        session.input(input);

        assert_eq!(session.outcome(call), Some(CallStatus::Unknown));
    }
}

#[test]
fn a_cancel_keeps_partial_output_and_starts_nothing_more() {
    let mut session = Scenario::working();
    let [running, next, asking] = session.model_calls(["write 1", "write 2", "deploy 3"]);

    session.input(Input::Cancel(None));
    assert!(session.ends().is_empty());
    session.finishes(running, CallResult::new(CallStatus::Cancelled, "half of it"));

    assert_eq!(session.end().status, TurnStatus::Cancelled);
    assert_eq!([session.outcome(next), session.outcome(asking)], [Some(CallStatus::Cancelled); 2]);
    session.user_says("go on");
    assert_eq!(session.sent()[2], "half of it");
}

#[test]
fn a_cancel_from_another_process_beats_a_reply_that_was_already_on_its_way() {
    let mut session = Scenario::working();
    let finding = Finding::Replied {
        reply: session.reply("", Stop::Finished),
        calls: vec![requested(0, "write x")],
    };

    session.outsider(Input::Cancel(None)).unwrap();

    assert_eq!(session.try_report(finding), Err(Refusal::Rejected(Rejection::Stale)));
    session.input(Input::Tick);
    assert_eq!(session.end().status, TurnStatus::Cancelled);
}

#[test]
fn a_cancel_holds_after_a_crash_and_the_call_that_it_was_stopping_is_unknown() {
    let mut session = Scenario::working();
    let [call] = session.model_calls(["write x"]);
    session.outsider(Input::Cancel(None)).unwrap();

    session.crash_and_reopen();

    assert_eq!(
        (session.end().status, session.outcome(call)),
        (TurnStatus::Cancelled, Some(CallStatus::Unknown))
    );
}

#[test]
fn a_late_cancel_of_a_named_turn_spares_the_next_one() {
    let mut session = Scenario::new();
    let first = session.user_says("first");
    session.user_says("second");
    session.model_says("Done.");

    session.input(Input::Cancel(Some(first)));

    assert!(session.is_requesting());
}
