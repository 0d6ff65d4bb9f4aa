use belay_session::*;

use crate::harness::*;

const DAY: Millis = 24 * 60 * 60 * 1000;

#[test]
fn a_question_holds_back_only_the_calls_that_could_depend_on_it() {
    let mut session = Scenario::working();
    let [secret, read, write] = session.model_calls(["peek secret", "read a", "write b"]);
    assert_eq!(session.running(), [read]);
    session.finishes(read, CallResult::ok("A"));
    assert!(session.state.control.only_awaits_approval());

    session.user_answers(secret, Answer::Once);
    assert_eq!(session.running(), [secret]);
    session.finishes(secret, CallResult::ok("S"));
    assert_eq!(session.running(), [write]);
}

#[test]
fn answers_out_of_order_do_not_reorder_the_calls() {
    let mut session = Scenario::working();
    let [first, second] = session.model_calls(["deploy 1", "deploy 2"]);

    session.user_answers(second, Answer::Once);
    assert_eq!(session.running(), []);
    session.user_answers(first, Answer::Once);
    session.finishes(first, CallResult::ok("done"));

    assert_eq!(session.running(), [second]);
}

#[test]
fn a_question_is_answered_exactly_once_even_by_a_process_that_saw_it_open() {
    let mut session = Scenario::working();
    let [call] = session.model_calls(["deploy x"]);
    let (approval, mut stale) = (session.approval(call).unwrap(), session.state.clone());

    session.user_answers(call, Answer::Deny { feedback: None });

    let late = session.try_outsider(&mut stale, Input::Answer(approval, Answer::Once));
    assert_eq!(late, Err(Refusal::Rejected(Rejection::NotOpen(approval))));
    assert_eq!(session.outcome(call), Some(CallStatus::DeniedByUser));
}

#[test]
fn an_answer_from_another_process_starts_the_call_in_the_owner() {
    let mut session = Scenario::working();
    let [call] = session.model_calls(["deploy x"]);

    session.outsider(Input::Answer(session.approval(call).unwrap(), Answer::Once)).unwrap();
    assert_eq!(session.running(), []);
    session.input(Input::Tick);

    assert_eq!(session.running(), [call]);
}

#[test]
fn a_users_denial_and_a_policys_are_different_events_and_feedback_reaches_the_model() {
    let mut session = Scenario::working();
    let [forbidden, asked] = session.model_calls(["forbidden", "deploy x"]);

    session.user_answers(asked, Answer::Deny { feedback: Some("use staging".into()) });

    assert!(
        session
            .log
            .events()
            .any(|event| matches!(event, Event::DeniedByPolicy { call, .. } if *call == forbidden))
    );
    assert!(
        session
            .log
            .events()
            .any(|event| matches!(event, Event::DeniedByUser { call, .. } if *call == asked))
    );
    assert!(session.last_sent().contains("use staging"));
}

#[test]
fn an_answer_for_the_session_settles_like_questions_now_and_after_a_restart() {
    let mut session = Scenario::working();
    let [first, second, other] = session.model_calls(["deploy 1", "deploy 2", "peek secret"]);

    session.user_answers(first, Answer::Session);
    assert_eq!(session.approval(second), None);
    assert!(session.approval(other).is_some());

    session.crash_and_reopen();
    session.user_says("again");
    let [later] = session.model_calls(["deploy 3"]);
    assert_eq!(session.running(), [later]);
}

#[test]
fn an_answer_for_once_covers_no_other_call() {
    let mut session = Scenario::working();
    let [first] = session.model_calls(["deploy x"]);
    session.user_answers(first, Answer::Once);
    session.finishes(first, CallResult::ok("done"));

    let [again] = session.model_calls(["deploy x"]);

    assert!(session.approval(again).is_some());
}

#[test]
fn an_approval_does_not_cover_a_graver_question() {
    let mut session = Scenario::working();
    let [write, deploy] = session.model_calls(["write link", "deploy link"]);
    session.user_answers(deploy, Answer::Once);

    session.policy = Policy::Wary;
    session.finishes(write, CallResult::ok("done"));

    assert_eq!(session.running(), []);
    assert!(session.approval(deploy).is_some());
}

#[test]
fn a_change_of_policy_settles_open_questions_either_way() {
    for (policy, outcome) in
        [(Policy::AllowAll, None), (Policy::DenyAll, Some(CallStatus::DeniedByPolicy))]
    {
        let mut session = Scenario::working();
        let [call] = session.model_calls(["deploy x"]);

        session.policy = policy;
        session.input(Input::Rejudge);

        assert_eq!((session.approval(call), session.outcome(call)), (None, outcome));
        assert_eq!(session.running.contains_key(&call), policy == Policy::AllowAll);
    }
}

#[test]
fn a_paused_question_waits_for_days_and_its_answer_runs_nothing_until_the_turn_is_continued() {
    let mut session = Scenario::working();
    session.limits.max_turn_ms = Some(1000);
    let [call] = session.model_calls(["deploy x"]);
    session.waits(DAY);
    session.input(Input::Pause);
    session.die();

    session.now += DAY;
    session.reopen();
    session.user_answers(call, Answer::Once);
    assert_eq!(session.running(), []);
    session.now += DAY;
    session.crash_and_reopen();
    session.carry_on();

    session.finishes(call, CallResult::ok("done"));
    session.model_says("Deployed.");
    assert_eq!((session.end().status, session.end().duration_ms), (TurnStatus::Completed, 0));
}

#[test]
fn a_question_from_something_that_was_running_dies_with_the_process() {
    let mut session = Scenario::working();
    session.model_calls(["write x"]);
    session.input(Input::Ask(question("net", "example.org", "a new host")));
    assert!(!session.state.control.only_awaits_approval());

    session.crash_and_reopen();

    assert_eq!(session.state.control.approvals, []);
}
