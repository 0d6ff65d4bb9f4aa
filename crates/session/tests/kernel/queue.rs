use belay_session::*;

use crate::harness::*;

#[test]
fn queued_input_runs_first_in_first_out_even_after_a_crash() {
    let mut session = Scenario::working();
    session.user_says("second");
    session.user_says("third");

    session.crash_and_reopen();
    session.user_says("fourth");

    for prompt in ["second", "third", "fourth"] {
        assert_eq!(session.last_sent(), prompt);
        session.model_says("Done.");
    }
    assert_eq!(Vec::from_iter(session.ends().iter().map(|end| end.turn.0)), [1, 2, 3, 4]);
}

#[test]
fn a_full_queue_refuses_before_anything_is_logged() {
    for room in [0, 2] {
        let mut session = Scenario::working();
        session.limits.max_queued_inputs = room;
        for _ in 0..room {
            session.user_says("later");
        }

        assert_eq!(session.refuses(submit("too much", false)), Rejection::QueueFull(room));
        assert_eq!(session.refuses(submit("too much", true)), Rejection::QueueFull(room));
    }
}

#[test]
fn steering_joins_the_turn_at_its_next_step_ahead_of_queued_input() {
    let mut session = Scenario::working();
    let [call] = session.model_calls(["write x"]);
    session.user_says("afterwards");
    let steer = session.user_steers("use tabs");

    session.finishes(call, CallResult::ok("written"));
    assert_eq!(session.sent()[2..], ["written", "use tabs"]);
    session.model_says("Done.");

    assert_eq!(session.ends()[0].joined, [steer]);
    assert_eq!(session.last_sent(), "afterwards");
}

#[test]
fn steering_that_meets_the_final_answer_keeps_the_turn_going() {
    let mut session = Scenario::working();
    session.user_steers("one more thing");

    session.model_says("Done.");

    assert!(session.ends().is_empty());
    assert_eq!(session.last_sent(), "one more thing");
}

#[test]
fn steering_that_a_cancel_overtakes_becomes_a_turn_of_its_own() {
    let mut session = Scenario::working();
    let steer = session.user_steers("use tabs");

    session.input(Input::Cancel(None));
    session.model_says("Done.");

    assert_eq!(session.end().turn, steer);
}

#[test]
fn withdrawn_input_never_runs_and_started_input_cannot_be_withdrawn() {
    let mut session = Scenario::working();
    let (unwanted, wanted) = (session.user_says("unwanted"), session.user_says("wanted"));

    session.input(Input::Withdraw(unwanted));
    session.model_says("Done.");

    assert_eq!(session.sent(), ["do the task", "Done.", "wanted"]);
    assert_eq!(session.refuses(Input::Withdraw(wanted)), Rejection::NotQueued(wanted));
}

#[test]
fn abandoning_a_turn_starts_no_queued_input() {
    let mut session = Scenario::working();
    session.user_says("later");
    session.crash_and_reopen();

    session.input(Input::Abandon);

    assert_eq!(
        (session.end().status, session.state.control.queue.len()),
        (TurnStatus::Cancelled, 1)
    );
}

#[test]
fn the_title_is_the_first_line_cut_to_thirty_characters() {
    let mut session = Scenario::new();

    session.user_says(&format!("\r\n  {}\r\nmore", "修".repeat(40)));
    session.user_says("something else");

    assert_eq!(session.state.control.title, "修".repeat(30));
}
