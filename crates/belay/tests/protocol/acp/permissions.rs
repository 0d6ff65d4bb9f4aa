//! Permission requests and modes.

use belay_testkit::{Script, Step};
use serde_json::json;

use super::editor::Editor;
use crate::support::*;

#[test]
fn an_edit_is_shown_as_a_diff_and_waits_for_permission() {
    let world = asking([Step::read("a b.txt"), Step::edit("a b.txt", "last", "-- final")]);
    world.write("a b.txt", "1\n2\n3\n4\n5\nlast");
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("edit it");
    let question = editor.next_question();
    let path = world.workspace.join("a b.txt");
    let diff = json!({"type": "diff", "path": path, "oldText": "3\n4\n5\nlast", "newText": "3\n4\n5\n-- final"});
    assert_eq!(question["params"]["toolCall"]["content"][0], diff);
    assert_eq!(question["params"]["toolCall"]["toolCallId"], editor.cards()[1]["toolCallId"]);
    let kinds = pluck(list(&question["params"]["options"]), "/kind");
    assert_eq!(kinds, ["allow_once", "allow_always", "allow_always", "reject_once"]);
    assert!(world.read("a b.txt").ends_with("last"));

    editor.choose(&question, "once");
    editor.expect_stop(prompt, "end_turn");
    assert!(world.read("a b.txt").ends_with("-- final"));
    let card = &editor.cards()[1];
    assert_eq!((text(&card["kind"]), text(&card["status"])), ("edit", "completed"));
    assert_eq!(
        (&card["content"], &card["locations"]),
        (&json!([diff]), &json!([{"path": path, "line": 6}]))
    );
}

#[test]
fn whatever_is_not_a_yes_is_a_no() {
    let world = asking([Step::parallel(["a", "b", "c", "d"].map(|name| Step::write(name, "")))]);
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("go");
    let [denied, unknown, failed, garbled] = [(); 4].map(|()| editor.next_question());
    editor.choose(&denied, "deny");
    editor.choose(&denied, "once");
    editor.choose(&unknown, "perhaps");
    editor.rpc.send_line(
        json!({"jsonrpc": "2.0", "id": failed["id"], "error": {"code": -32601, "message": "no"}})
            .to_string(),
    );
    editor.answer(&garbled, json!(true));
    editor.expect_stop(prompt, "end_turn");
    assert_eq!(pluck(&editor.cards(), "/status"), ["failed"; 4]);
    assert!(["a", "b", "c", "d"].iter().all(|name| !world.exists(name)));
}

#[test]
fn a_cancel_ends_a_turn_that_waits_for_permission() {
    let world = asking([Step::bash("touch ran")]);
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("go");
    let question = editor.next_question();
    assert!(question["params"]["toolCall"]["content"].to_string().contains("touch ran"));
    editor.cancel();
    editor.answer(&question, json!({"outcome": "cancelled"}));
    editor.expect_stop(prompt, "cancelled");
    assert!(!world.exists("ran"));
    editor.run("again");
}

#[test]
fn a_question_that_is_answered_elsewhere_is_taken_back() {
    let world = asking([Step::bash("touch ran")]);
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("go");
    let question = editor.next_question();
    world.run(BELAY, ["approve", text(&editor.session)]).success();
    editor.expect_stop(prompt, "end_turn");
    assert_eq!(
        editor.nth(0, |message| message["method"] == "$/cancel_request")["params"]["requestId"],
        question["id"]
    );
    assert!(world.exists("ran"));
}

#[test]
fn a_sub_agents_question_gets_a_card_of_its_own() {
    let world = asking(Script::from_fn(|request| {
        match (request.user_texts().concat().contains("errand"), request.results().len()) {
            (false, 0) => Step::call("task", json!({"prompt": "errand"})),
            (true, 0) => Step::bash("touch ran"),
            _ => Step::text("Finished."),
        }
    }));
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("go");
    let question = editor.next_question();
    editor.choose(&question, "once");
    editor.expect_stop(prompt, "end_turn");
    assert_eq!(pluck(&editor.cards(), "/status"), ["completed"; 2]);
    assert!(world.exists("ran"));
}

#[test]
fn a_question_left_open_when_the_editor_quits_is_asked_again_on_continue() {
    let world = asking([Step::bash("touch ran")]);
    let mut editor = Editor::with_session(&world);
    editor.begin("go");
    editor.next_question();
    let mut editor = editor.reopen(&world, "session/load");
    let prompt = editor.begin("/continue");
    let question = editor.next_question();
    editor.choose(&question, "once");
    editor.expect_stop(prompt, "end_turn");
    assert!(world.exists("ran") && editor.said().contains("/continue"));
}

#[test]
fn the_mode_and_the_model_can_be_changed() {
    let world = asking([Step::write("denied", ""), Step::text("No."), Step::write("allowed", "")]);
    let mut editor = Editor::start(&world, json!({}));
    let created = editor.create(&world, json!([]));
    assert_eq!(created["modes"]["currentModeId"], "ask");
    assert_eq!(
        pluck(list(&created["modes"]["availableModes"]), "/id"),
        ["read-only", "ask", "auto", "bypass"]
    );
    editor.call("session/set_mode", json!({"modeId": "read-only"}));
    editor.run("one");
    editor.call("session/set_config_option", json!({"configId": "mode", "value": "auto"}));
    let options = editor
        .call("session/set_config_option", json!({"configId": "model", "value": "other-model"}));
    assert_eq!(pluck(list(&options["configOptions"]), "/currentValue"), ["auto", "other-model"]);
    editor.run("two");
    assert_eq!([world.exists("denied"), world.exists("allowed")], [false, true]);
    assert_eq!(world.server.last().json["model"], "other-model");
    assert_eq!(
        pluck(&editor.updates("current_mode_update"), "/currentModeId"),
        ["read-only", "auto"]
    );
    assert_eq!(editor.fail("session/set_mode", json!({"modeId": "reckless"})), -32602);
}
