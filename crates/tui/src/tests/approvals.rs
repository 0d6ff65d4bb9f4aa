use belay_protocol::Decision;
use serde_json::{Value, json};

use super::{Desk, merged};
use crate::app::{Action, Answer, Control};

fn ask(desk: &mut Desk, changes: Value) {
    let approval = json!({
        "approval_id": 1, "tool": "bash", "risk": "medium", "title": "cargo test",
        "input": "cargo test", "reason": "ask mode asks before commands", "risk_reasons": [],
        "rules": ["bash(cargo test)"],
    });
    let approval = merged(approval, changes);
    let later = merged(approval.clone(), json!({"approval_id": 2}));
    desk.state(json!({"status": "needs_approval", "approvals": [approval, later]}));
    assert_eq!(desk.actions(), [Action::ShowApproval(1)]);
    desk.app.show_approval(serde_json::from_value(approval).unwrap(), desk.now);
    desk.draw();
}

fn asked(changes: Value) -> Desk {
    let mut desk = Desk::new(60, 24);
    ask(&mut desk, changes);
    desk.wait(1000);
    desk
}

fn decided(decision: Decision) -> [Action; 1] {
    [Action::Respond(1, Answer::Decide(decision))]
}

#[test]
fn an_approval_shows_the_command_the_risk_and_five_answers() {
    let desk = asked(json!({}));
    insta::assert_snapshot!(desk.text());
    assert_eq!(desk.app.controls, [Control::Alert("belay needs your approval")]);
    assert_eq!(desk.app.next_tick(desk.now), None);
}

#[test]
fn each_answer_has_a_letter_and_a_place_in_the_list() {
    let decisions = [Decision::Once, Decision::Session, Decision::Always, Decision::Deny];
    let answers = decisions.map(Answer::Decide).into_iter().chain([Answer::Explain]);
    for (place, (letter, answer)) in "ysanf".chars().zip(answers).enumerate() {
        for keys in [letter.to_string(), "\x1b[B".repeat(place)] {
            let mut desk = asked(json!({}));
            desk.press(&format!("{keys}\r"));
            assert_eq!(desk.actions(), [Action::Respond(1, answer)]);
            assert_eq!(desk.app.composer.text(), "");
        }
    }
}

#[test]
fn typing_that_an_approval_interrupts_never_answers_it() {
    for typed in ["yes and also\r\r\r", "y\r", "a\r\r", "no\tsay\r", "\r\r\r\r\r\r\r\r\r"] {
        for appears_at in 0..typed.len() {
            let mut desk = Desk::new(60, 24);
            for (index, key) in typed.chars().enumerate() {
                if index == appears_at {
                    desk.actions();
                    ask(&mut desk, json!({}));
                }
                desk.wait(150);
                desk.press(&key.to_string());
            }
            let answered =
                desk.actions().iter().any(|action| matches!(action, Action::Respond(..)));
            assert!(!answered, "{typed:?} at {appears_at}");
        }
    }
}

#[test]
fn a_sentence_that_starts_with_an_answers_letter_is_a_sentence() {
    let mut desk = asked(json!({}));
    desk.press("also lint\r");
    assert_eq!(desk.actions(), [Action::Submit { text: "also lint".into(), steer: true }]);
    desk.wait(1000);
    desk.press("\r");
    assert_eq!(desk.actions(), decided(Decision::Once));
}

#[test]
fn tab_reaches_the_approval_and_the_draft_is_kept() {
    let mut desk = asked(json!({}));
    desk.press("my draft");
    desk.wait(1000);
    desk.press("\tn\r");
    assert_eq!(desk.actions(), decided(Decision::Deny));
    assert_eq!(desk.app.composer.text(), "my draft");
}

#[test]
fn high_risk_is_red_and_starts_on_deny() {
    let mut desk = asked(json!({"risk": "high"}));
    assert!(desk.written.contains("31m  high risk"));
    desk.press("\r");
    assert_eq!(desk.actions(), decided(Decision::Deny));
}

#[test]
fn a_command_taller_than_the_screen_is_shown_whole_and_once() {
    let command: String = (0..100).map(|number| format!("echo step{number};\n")).collect();
    let text = asked(json!({"input": command + "echo safe\rhidden"})).text();
    assert!((0..100).all(|number| text.matches(&format!("step{number};")).count() == 1));
    assert!(text.contains("echo safe␍hidden") && text.contains("Allow once"));
}
