//! Rewinds, forks and salvaged logs.

use std::sync::Arc;

use belay_session::*;

use crate::harness::*;

fn two_turns() -> (Scenario, Seq) {
    let mut session = Scenario::new();
    session.user_says("first");
    session.model_says("One.");
    let second = session.user_says("second");
    session.hears([plan([("a step", StepStatus::Completed)]), job(1, "npm start")]);
    let [call] = session.model_calls(["deploy x"]);
    session.user_answers(call, Answer::Session);
    session.finishes(call, CallResult::ok("deployed"));
    session.model_says("Two.");
    let before_second = session.log.before(second).unwrap();
    (session, before_second)
}

#[test]
fn a_rewind_restores_the_conversation_and_the_plan_but_not_the_money() {
    let (mut session, before_second) = two_turns();
    session.crash_and_reopen();
    let spent = session.state.control.usage;

    session.rewinds_to(before_second);
    let turn = session.user_says("instead");

    assert_eq!(session.sent(), ["first", "One.", "instead"]);
    assert!(session.state.control.plan.is_empty());
    assert_eq!((turn, session.state.control.usage), (TurnId(3), spent));
}

#[test]
fn a_rewind_can_be_undone() {
    let (mut session, before_second) = two_turns();
    let (before_rewind, entries) = (session.log.last, session.state.transcript.entries.clone());

    session.rewinds_to(before_second);
    session.rewinds_to(before_rewind);
    session.crash_and_reopen();

    assert_eq!(session.state.transcript.entries, entries);
}

#[test]
fn a_rewind_reaches_back_through_a_compaction() {
    let mut session = Scenario::working();
    (0..20).for_each(|_| session.steps("read a", CallResult::ok("r".repeat(500))));
    session.model_says("Done.");
    let (before, entries) = (session.log.last, session.state.transcript.entries.clone());
    session.input(Input::Compact { focus: None });
    session.compacts(Some("A summary.")).unwrap();

    session.rewinds_to(before);

    assert_eq!(session.state.transcript.entries, entries);
}

#[test]
fn input_waits_for_a_rewind_and_one_to_the_very_start_briefs_the_model_again() {
    let (mut session, _) = two_turns();
    let rewind = Arc::new(Rewind {
        turn: Some(TurnId(1)),
        conversation: session.log.before(TurnId(1)),
        files: None,
    });
    session.input(Input::StartRewind(rewind.clone()));
    session.user_says("afresh");
    assert_eq!(session.activity, None);

    session.input(Input::FinishRewind { text: "Rewound.".into(), files: vec![], news: vec![] });
    session.carry_on();
    session.opens(None);

    assert_eq!(session.sent(), ["afresh"]);
    assert_eq!(session.refuses(Input::StartRewind(rewind)), Rejection::Busy);
}

#[test]
fn a_fork_takes_the_conversation_and_nothing_that_its_source_was_doing_had_spent_or_was_allowed() {
    let (mut source, _) = two_turns();
    let third = source.user_says("third");
    source.user_says("queued");

    let mut fork = source.fork(source.log.before(third).unwrap());
    let control = &fork.state.control;
    assert!(control.grants.is_empty() && control.jobs.is_empty() && control.queue.is_empty());
    assert_eq!((control.usage, control.plan.len(), control.messages), (Usage::default(), 1, 5));
    fork.user_says("another way");

    assert_eq!(fork.sent(), ["first", "One.", "second", "", "deployed", "Two.", "another way"]);
}

#[test]
fn a_call_that_may_have_started_in_a_lost_record_is_unknown_and_never_run_again() {
    let mut session = Scenario::working();
    let [first, second] = session.model_calls(["write 1", "write 2"]);
    session.finishes(first, CallResult::ok("done"));

    let mut salvaged = session.without_record(session.log.records.len() - 1);
    salvaged.reopen();
    salvaged.carry_on();

    assert!(!salvaged.running.contains_key(&second));
    assert!(salvaged.sent()[2..].iter().all(|result| result.contains("outcome unknown")));
}

#[test]
fn a_question_whose_answer_was_lost_cannot_run_its_call_again() {
    let mut session = Scenario::working();
    let [call, next] = session.model_calls(["deploy x", "deploy y"]);
    session.user_answers(call, Answer::Once);
    session.finishes(call, CallResult::ok("deployed"));

    let mut salvaged = session.without_record(session.log.records.len() - 2);
    salvaged.reopen();

    assert_eq!((salvaged.approval(call), salvaged.approval(next)), (None, None));
}

#[test]
fn a_rewind_whose_end_was_lost_is_not_finished_over_later_work() {
    let (mut session, before_second) = two_turns();
    session.rewinds_to(before_second);
    let rewound = session.log.records.len() - 1;
    session.user_says("later work");

    let mut salvaged = session.without_record(rewound);
    salvaged.reopen();

    assert_eq!(salvaged.state.control.rewinding, None);
}

#[test]
fn a_turn_whose_end_was_lost_does_not_outlive_a_later_rewind() {
    let (mut session, before_second) = two_turns();
    let ended = session.log.records.len() - 1;
    session.rewinds_to(before_second);

    let mut salvaged = session.without_record(ended);
    salvaged.reopen();

    assert_eq!(salvaged.state.control.turn, None);
}

#[test]
fn a_log_with_any_one_or_two_records_missing_still_makes_a_valid_request() {
    let (mut session, before_second) = two_turns();
    session.user_says("third");
    for _ in 0..4 {
        for call in session.model_calls(["read a", "read b", "write c"]) {
            session.finishes(call, CallResult::ok("r".repeat(1200)));
        }
    }
    session.request_fails(FailureKind::Overflow(None));
    session.compacts(Some("A summary.")).unwrap();
    session.model_stops("Thr", Stop::Cut);
    session.model_says("ee.");
    let before_rewind = session.log.last;
    session.rewinds_to(before_second);
    session.rewinds_to(before_rewind);
    session.user_says("fourth");
    session.model_calls(["write x", "deploy y"]);

    let records = session.log.records.len();
    for (first, second) in
        (0..records).flat_map(|first| (0..=first).map(move |second| (first, second)))
    {
        let mut salvaged = session.without_record(first);
        if second < first {
            salvaged = salvaged.without_record(second);
        }
        salvaged.reopen();
        if salvaged.state.control.rewinding.is_some() {
            salvaged.input(Input::FinishRewind {
                text: "Rewound.".into(),
                files: vec![],
                news: vec![],
            });
        }
        salvaged.hears([configured("small", 100_000, "auto")]);

        salvaged.user_says("go on");

        assert_eq!(salvaged.last_sent(), "go on", "without records {first} and {second}");
    }
}
