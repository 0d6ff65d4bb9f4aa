use std::sync::Arc;

use belay_session::compaction::Method;
use belay_session::*;

use crate::harness::*;

const WINDOW: u64 = 8000;

/// Steps with results of this size, until the window is too full for another request.
fn fill(session: &mut Scenario, bytes: usize) {
    session.hears([configured("small", WINDOW, "auto")]);
    while session.is_requesting() {
        session.steps("read a", CallResult::ok("r".repeat(bytes)));
    }
    assert!(session.is_compacting());
}

fn full_of(bytes: usize) -> Scenario {
    let mut session = Scenario::working();
    fill(&mut session, bytes);
    session
}

#[test]
fn old_bulky_results_move_out_first_and_the_unread_one_stays() {
    let mut session = full_of(4000);

    let compaction = session.compacts(None).unwrap();

    assert_eq!((compaction.method, compaction.keep_from), (Method::Offload, 0));
    assert_eq!(session.sent()[2], "[moved out: 2]");
    assert_eq!(session.last_sent().len(), 4000);
    assert!(provider::tokens(session.request()) <= WINDOW / 2);
}

#[test]
fn history_is_summarised_when_moving_results_out_is_not_enough() {
    let mut session = full_of(500);
    let entries = session.state.transcript.entries.len();

    let compaction = session.compacts(Some("We read a lot.")).unwrap();

    assert_eq!(
        (compaction.method, compaction.removed + compaction.kept),
        (Method::Summary, entries)
    );
    assert!(session.sent()[0].ends_with("We read a lot."));
    assert!(provider::tokens(session.request()) <= WINDOW / 2);
}

#[test]
fn an_empty_summary_replaces_nothing_and_an_earlier_one_outlasts_the_truncation() {
    let mut session = full_of(500);
    session.compacts(Some("The first summary."));
    fill(&mut session, 500);

    let compaction = session.compacts(Some(" \n")).unwrap();

    assert_eq!(compaction.method, Method::Truncate);
    assert!(session.sent()[0].contains("The first summary."));
}

#[test]
fn whatever_the_summary_says_the_task_instructions_plan_and_jobs_stay() {
    let mut session = Scenario::new();
    session.user_says("an old task");
    session.model_says("Done.");
    session.user_says("the task, word for word");
    session.user_steers("and a correction");
    let instructions =
        Event::Noted(Note { text: "Use tabs.".into(), instructions: Some("AGENTS.md".into()) });
    session.hears([
        instructions,
        plan([("port the parser", StepStatus::InProgress)]),
        job(1, "npm start"),
    ]);

    for _ in 0..3 {
        fill(&mut session, 500);
        session.compacts(Some("Nonsense."));

        assert_eq!(
            session.sent()[1..4],
            ["the task, word for word", "Use tabs.", "and a correction"]
        );
        assert!(session.was_sent("[in_progress] port the parser") && session.was_sent("npm start"));
        assert!(!session.was_sent("an old task"));
    }
}

#[test]
fn a_step_that_is_itself_too_large_goes_too() {
    let mut session = Scenario::working();
    session.hears([configured("small", WINDOW, "auto")]);
    let mut reply = session.reply("", Stop::Finished);
    reply.usage.output = 10_000;
    session.model_sends(Finding::Replied {
        reply,
        calls: vec![requested(0, &format!("write {}", "x".repeat(40_000)))],
    });
    session.finishes(session.running()[0], CallResult::ok("written"));

    session.compacts(Some("A big file was written."));

    assert_eq!(session.sent()[1..], ["do the task"]);
}

#[test]
fn a_huge_attachment_moves_out_and_its_prompt_stays() {
    let mut session = Scenario::new();
    let attachment =
        Attachment { name: "big.log".into(), text: "x".repeat(1_000_000), image: None, seen: None };
    let prompt =
        Arc::new(Prompt { text: "explain @big.log".into(), attachments: vec![attachment] });
    session.user_sends(Input::Submit { prompt, steer: false });

    session.compacts(None);

    assert_eq!(session.sent(), ["[moved out: 0]", "explain @big.log"]);
}

#[test]
fn a_long_turn_in_a_small_window_never_overflows_and_seldom_compacts() {
    for reports_usage in [true, false] {
        let mut session = Scenario::working();
        session.hears([configured("small", WINDOW, "auto")]);
        let mut passes = 0;
        for step in 0..400 {
            let mut reply = session.reply("", Stop::Finished);
            reply.usage =
                if reports_usage { Usage { output: 150, ..reply.usage } } else { Usage::default() };
            session.model_sends(Finding::Replied {
                reply,
                calls: vec![requested(0, &format!("write {step:600}"))],
            });
            session.finishes(session.running()[0], CallResult::ok("r".repeat(300)));
            if session.is_compacting() {
                session.compacts(Some("Still at it."));
                passes += 1;
            }
            let output = session.state.control.output_tokens(&session.limits);
            assert!(provider::tokens(session.request()) + output <= WINDOW, "step {step}");
        }
        assert!(passes < 40, "{passes}");
    }
}

#[test]
fn an_overflow_in_a_window_far_smaller_than_configured_makes_each_retry_smaller() {
    for named in [None, Some(1000)] {
        let mut session = Scenario::working();
        (0..100).for_each(|_| session.steps("read a", CallResult::ok("r".repeat(500))));

        while let before @ 1001.. = provider::tokens(session.request()) {
            session.request_fails(FailureKind::Overflow(named));
            session.compacts(Some("We read a lot."));
            assert!(session.is_requesting() && provider::tokens(session.request()) < before);
        }

        assert!(session.state.control.window() < 4000);
    }
}

#[test]
fn a_request_that_cannot_be_made_to_fit_ends_the_turn_with_the_cause() {
    // The plan comes back after every pass, so each pass seems to gain.
    for plan_bytes in [0, 20_000] {
        let mut session = Scenario::working();
        session.hears([plan([(&"p".repeat(plan_bytes), StepStatus::Pending)])]);
        (0..10).for_each(|_| session.steps("read a", CallResult::ok("r".repeat(500))));

        while session.is_requesting() {
            session.request_fails(FailureKind::Overflow(Some(1000)));
            if session.is_compacting() {
                session.compacts(None);
            }
        }

        session.assert_failed("does not fit the model's context window");
        assert_eq!(session.state.control.window(), 100_000);
    }
}

#[test]
fn a_compaction_cut_off_by_a_crash_is_made_again() {
    let mut session = full_of(500);

    session.crash_and_reopen();
    session.carry_on();

    assert!(session.compacts(Some("We read a lot.")).is_some() && session.is_requesting());
}

#[test]
fn a_cancelled_compaction_changes_nothing() {
    let mut session = full_of(500);
    let before = session.state.transcript.clone();

    session.input(Input::Cancel(None));
    session.input(Input::Compact { focus: None });
    session.input(Input::Cancel(None));

    assert!(session.activity.is_none() && session.state.transcript == before);
}

#[test]
fn a_compaction_that_was_asked_for_has_its_focus_and_input_waits_for_it() {
    let mut session = Scenario::working();
    (0..5).for_each(|_| session.steps("read a", CallResult::ok("r".repeat(4000))));
    assert_eq!(session.refuses(Input::Compact { focus: None }), Rejection::Busy);
    session.model_says("Done.");

    session.input(Input::Compact { focus: Some("the parser".into()) });
    session.user_says("next");

    assert!(
        matches!(&session.activity, Some((_, Task::Compact(goal))) if goal.focus.as_deref() == Some("the parser"))
    );
    assert_eq!(session.compacts(Some("About the parser.")).unwrap().method, Method::Summary);
    assert_eq!(session.last_sent(), "next");
}
