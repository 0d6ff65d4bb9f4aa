use belay_session::*;

use crate::harness::*;

#[test]
fn reads_run_side_by_side_and_their_results_keep_the_order_of_the_calls() {
    let mut session = Scenario::working();
    let [a, b, c] = session.model_calls(["read a", "read b", "read c"]);
    assert_eq!(session.running(), [a, b, c]);

    for (call, text) in [(c, "C"), (a, "A"), (b, "B")] {
        session.finishes(call, CallResult::ok(text));
    }

    assert_eq!(session.sent(), ["do the task", "", "A", "B", "C"]);
}

#[test]
fn a_write_waits_for_what_comes_before_it_and_holds_back_what_follows() {
    let mut session = Scenario::working();
    let [read, first, second, a, b] =
        session.model_calls(["read x", "write 1", "write 2", "read a", "read b"]);

    for (running, next) in [(read, vec![first]), (first, vec![second]), (second, vec![a, b])] {
        assert_eq!(session.running(), [running]);
        session.finishes(running, CallResult::ok("done"));
        assert_eq!(session.running(), next);
    }
}

#[test]
fn sub_agents_run_beside_each_other_and_beside_nothing_else() {
    let mut session = Scenario::working();
    let [a, b, read] = session.model_calls(["task a", "task b", "read x"]);
    assert_eq!(session.running(), [a, b]);

    session.finishes(b, CallResult::ok("B"));
    session.finishes(a, CallResult::ok("A"));

    assert_eq!(session.running(), [read]);
}

#[test]
fn a_batch_and_all_its_questions_are_one_record() {
    let mut session = Scenario::working();
    let records = session.log.records.len();

    let [a, b, _] = session.model_calls(["deploy a", "deploy b", "write c"]);

    assert_eq!(session.log.records.len(), records + 1);
    assert!(session.approval(a).is_some() && session.approval(b).is_some());
}

#[test]
fn errors_denials_and_bad_arguments_are_results_and_the_turn_goes_on() {
    let mut session = Scenario::working();
    let [_, _, write] = session.model_calls(["malformed", "forbidden", "write x"]);

    session.finishes(write, CallResult::error("disk on fire"));

    assert!(session.is_requesting());
    assert_eq!(session.sent()[2..], ["bad arguments", "Denied: a rule forbids it", "disk on fire"]);
    assert!(
        session.request().entries[2..]
            .iter()
            .all(|entry| matches!(entry.role, Role::Result { is_error: true, .. }))
    );
}

#[test]
fn a_call_is_judged_again_when_its_place_comes() {
    let mut session = Scenario::working();
    let [first, second] = session.model_calls(["write 1", "write 2"]);

    session.policy = Policy::DenyAll;
    session.finishes(first, CallResult::ok("done"));

    assert_eq!(session.outcome(second), Some(CallStatus::DeniedByPolicy));
}

#[test]
fn news_never_comes_between_a_call_and_its_result() {
    let mut session = Scenario::working();
    let [a, b] = session.model_calls(["read a", "read b"]);

    session.finishes(a, CallResult::ok("A"));
    session.hears([Event::note("job 1 ended")]);
    session.finishes(b, CallResult::ok("B"));

    assert_eq!(session.sent()[2..], ["A", "B", "job 1 ended"]);
}

#[test]
fn news_that_comes_during_a_request_follows_its_reply() {
    let mut session = Scenario::working();

    session.hears([Event::note("job 1 ended")]);
    session.steps("read a", CallResult::ok("A"));

    assert_eq!(session.sent(), ["do the task", "", "A", "job 1 ended"]);
}

#[test]
fn instructions_that_two_calls_found_are_delivered_once() {
    let mut session = Scenario::working();
    let found =
        Event::Noted(Note { text: "Use tabs.".into(), instructions: Some("sub/AGENTS.md".into()) });

    for call in session.model_calls(["read sub/a", "read sub/b"]) {
        session.try_finish(call, CallResult::ok("text"), vec![found.clone()]).unwrap();
    }

    assert_eq!(session.sent()[2..], ["text", "text", "Use tabs."]);
}

#[test]
fn a_second_report_of_the_same_work_is_refused() {
    let mut session = Scenario::working();
    let (began, _) = session.activity.clone().unwrap();
    let [call] = session.model_calls(["write x"]);
    let execution = session.running[&call];
    session.finishes(call, CallResult::ok("done"));

    let again = Input::CallDone { execution, result: CallResult::error("no"), news: vec![] };
    let late = Finding::Failed { kind: FailureKind::Other, message: "late".into() };
    assert_eq!(session.refuses(again), Rejection::Stale);
    assert_eq!(session.refuses(Input::ActivityDone(began, late)), Rejection::Stale);
}
