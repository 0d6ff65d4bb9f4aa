//! Nudges, plans, hooks, and the repair of refused requests.

use belay_session::StepStatus::*;
use belay_session::*;

use crate::harness::*;

#[test]
fn a_cut_reply_is_continued_and_the_answer_is_whole() {
    let mut session = Scenario::working();

    session.model_stops("The answer ", Stop::Cut);
    assert!(session.last_sent().contains("cut by the output limit"));
    session.model_stops("is ", Stop::Cut);
    session.model_says("42.");

    assert_eq!(session.end().answer, "The answer is 42.");
}

#[test]
fn the_answer_is_the_last_reply_alone() {
    let mut session = Scenario::working();
    session.model_stops("Let me ", Stop::Cut);
    session.steps("read a", CallResult::ok("A"));

    session.model_says("Done.");

    assert_eq!((&*session.end().answer, session.end().steps), ("Done.", 3));
}

#[test]
fn replies_that_stay_cut_or_empty_end_the_turn_with_the_cause() {
    for (text, stop, replies, cause) in [
        ("more", Stop::Cut, 9, "model.max_output_tokens"),
        (" \n", Stop::Finished, 3, "empty replies"),
    ] {
        let mut session = Scenario::working();

        (0..replies).for_each(|_| session.model_stops(text, stop));

        session.assert_failed(cause);
    }
}

#[test]
fn a_model_that_declines_fails_the_turn() {
    let mut session = Scenario::working();

    session.model_stops("I cannot.", Stop::Refused);

    session.assert_failed("declined");
}

#[test]
fn an_open_plan_is_prompted_on_three_times_without_progress() {
    let mut session = Scenario::working();
    session.hears([plan([("a", Pending), ("b", Pending)])]);
    (0..3).for_each(|_| session.model_says("Stopping here."));
    assert!(session.last_sent().contains("open steps"));

    session.hears([plan([("a", Completed), ("b", InProgress)])]);
    (0..4).for_each(|_| session.model_says("Stopping here."));

    assert_eq!(session.end().status, TurnStatus::Completed);
}

#[test]
fn a_plan_is_not_prompted_on_when_closed_in_read_only_or_after_a_question() {
    let cases = [
        (Cancelled, "auto", "Done."),
        (Pending, "read-only", "Here is the plan."),
        (Pending, "auto", "**Which one?**\n\n1. Fast\n2. Safe"),
        (Pending, "auto", "要继续吗？"),
    ];
    for (status, mode, answer) in cases {
        let mut session = Scenario::working();
        session.hears([configured("small", 100_000, mode), plan([("a", status)])]);

        session.model_says(answer);

        assert_eq!(session.end().answer, answer);
    }
}

#[test]
fn an_earlier_turns_plan_is_not_prompted_on() {
    let mut session = Scenario::working();
    session.hears([plan([("a", Pending)])]);
    session.model_says("Shall I?");

    session.user_says("what time is it");
    session.model_says("Noon.");

    assert_eq!(session.end().answer, "Noon.");
}

#[test]
fn a_closing_hook_sends_the_model_back_at_most_three_times() {
    let mut session = Scenario::working();
    session.closing_hooks = true;

    for _ in 0..4 {
        session.model_says("Done.");
        assert!(matches!(&session.activity, Some((_, Task::Close(answer))) if answer == "Done."));
        session
            .try_report(Finding::Closed { objection: Some("lint fails".into()), news: vec![] })
            .unwrap();
        assert_eq!(session.last_sent(), "lint fails");
    }

    session.assert_failed("still objects");
}

#[test]
fn a_prompt_that_a_hook_blocks_never_reaches_the_model_nor_fills_its_window() {
    let mut session = Scenario::new();
    session.prompt_hooks = true;

    session.user_says(&"a secret ".repeat(100_000));
    session.opens(Some("it holds a secret"));
    session.assert_failed("it holds a secret");
    session.user_says("hello");
    session.opens(None);

    assert_eq!(session.sent(), ["hello"]);
}

#[test]
fn a_prompt_whose_hook_was_cut_off_still_has_to_pass_it() {
    let mut session = Scenario::new();
    session.prompt_hooks = true;
    session.user_says("a secret");
    session.crash_and_reopen();

    session.user_says("go on");

    let Some((_, Task::Open(prompts))) = &session.activity else { panic!("no hook runs") };
    assert_eq!(Vec::from_iter(prompts.iter().map(|prompt| &*prompt.text)), ["a secret", "go on"]);
}

fn has_reasoning(request: &Transcript) -> bool {
    request
        .entries
        .iter()
        .any(|entry| matches!(entry.role, Role::Assistant { native: Some(_), .. }))
}

#[test]
fn refused_reasoning_is_dropped_and_the_request_is_made_once_more() {
    let mut session = Scenario::working();
    session.steps("read a", CallResult::ok("A"));
    assert!(has_reasoning(session.request()));

    session.request_fails(FailureKind::ReasoningRefused);
    assert!(session.is_requesting() && !has_reasoning(session.request()));
    session.request_fails(FailureKind::ReasoningRefused);

    session.assert_failed("the provider's words");
}

#[test]
fn a_refused_image_is_replaced_by_a_word_about_it() {
    let mut session = Scenario::working();
    session.steps("read a.png", CallResult { images: vec![image()], ..CallResult::ok("a.png") });

    session.request_fails(FailureKind::ImageRefused);

    assert!(session.request().entries.iter().all(|entry| entry.images.is_empty()));
    assert!(session.last_sent().contains("An image was here"));
}

#[test]
fn a_refusal_that_repeats_in_the_next_turn_withholds_only_what_was_never_accepted() {
    let mut session = Scenario::working();
    session.steps("read a", CallResult::ok("harmless"));
    session.steps("read poison", CallResult::ok("poison"));
    session.request_fails(FailureKind::Refused);
    session.assert_failed("the provider's words");

    session.user_says("try again");
    assert!(session.was_sent("poison"));
    session.request_fails(FailureKind::Refused);

    assert!(session.is_requesting() && session.was_sent("harmless") && !session.was_sent("poison"));
    assert_eq!(session.request().entries[3].calls()[0].arguments, "{}");
}

#[test]
fn a_refused_result_is_still_found_after_a_compaction_has_moved_it() {
    let mut session = Scenario::working();
    (0..30).for_each(|step| {
        session.steps(&format!("read {step}"), CallResult::ok("harmless ".repeat(50)))
    });
    session.steps("read b", CallResult::ok("poison"));
    session.request_fails(FailureKind::Refused);
    session.input(Input::Compact { focus: None });
    session.compacts(Some("So far so good."));

    session.user_says("try again");
    session.request_fails(FailureKind::Refused);

    assert!(
        session.was_sent("So far so good.")
            && session.was_sent("harmless")
            && !session.was_sent("poison")
    );
}

#[test]
fn an_outage_changes_no_history() {
    let mut session = Scenario::working();

    for _ in 0..3 {
        session.request_fails(FailureKind::Other);
        session.user_says("again");
    }

    assert_eq!(session.sent(), ["do the task", "again", "again", "again"]);
}

#[test]
fn a_cache_miss_comes_with_its_cause() {
    let cause_after = |happening: fn(&mut Scenario)| {
        let mut session = Scenario::working();
        let answer = |session: &mut Scenario, input, cache_read| {
            let reply = Reply {
                usage: Usage { input, cache_read, ..Usage::default() },
                ..session.reply("Done.", Stop::Finished)
            };
            session.model_sends(Finding::Replied { reply, calls: vec![] });
        };
        answer(&mut session, 100, 5000);
        happening(&mut session);
        session.user_says("more");
        answer(&mut session, 5200, 0);
        let causes = session.log.events().filter_map(|event| {
            if let Event::ModelReplied(reply) = event { reply.cache_miss.clone() } else { None }
        });
        causes.collect::<Vec<_>>()
    };

    assert_eq!(
        cause_after(|session| session.waits(600_000)),
        ["the cache expired in 10 idle minutes"]
    );
    assert_eq!(
        cause_after(|session| session.hears([configured("large", 100_000, "auto")])),
        ["the change of model changed the start of the request"]
    );
    assert_eq!(cause_after(|_| {}), ["the provider dropped its cache; the request was unchanged"]);
}
