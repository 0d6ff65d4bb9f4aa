//! What goes into a prompt, and what streams out of it.

use belay_testkit::{Dialect, Gate, Step, World};
use serde_json::json;

use super::editor::Editor;
use crate::support::*;

#[test]
fn text_thinking_plans_and_calls_are_streamed_before_the_answer() {
    let world = World::new([
        Step::call("plan", json!({"steps": [{"text": "Look", "status": "in_progress"}]}))
            .thinking("Hmm.")
            .saying("I will look. "),
        Step::call("read", json!({"path": "./notes.txt", "start_line": 2})),
        Step::bash("echo '```live'; while [ ! -e seen ]; do sleep 0.02; done; exit 1"),
        Step::call("plan", json!({"steps": [{"text": "Look", "status": "completed"}]})),
        Step::text("All done."),
    ]);
    world.write("notes.txt", "one\ntwo\n");
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("look around");
    editor.nth(0, |message| {
        message["params"]["update"]["content"][0]["content"]["text"] == "````\n```live\n````"
    });
    world.write("seen", "");
    editor.expect_stop(prompt, "end_turn");

    assert_eq!(editor.said(), "I will look. All done.");
    assert_eq!(joined(&editor.updates("agent_thought_chunk"), "/content/text"), "Hmm.");
    assert_eq!(
        editor.first_update("plan")["entries"],
        json!([{"content": "Look", "priority": "medium", "status": "in_progress"}])
    );
    let cards = editor.cards();
    assert_eq!(pluck(&cards, "/kind"), ["think", "read", "execute", "think"]);
    assert_eq!(pluck(&cards, "/status"), ["completed", "completed", "failed", "completed"]);
    assert_eq!(
        cards[1]["locations"],
        json!([{"path": world.workspace.join("notes.txt"), "line": 2}])
    );
    assert_eq!(editor.first_update("session_info_update")["title"], "look around");
    assert_eq!(editor.first_update("usage_update")["size"], 200_000);
}

#[test]
fn a_big_new_file_is_shown_whole() {
    let content = "@@ a line\n".repeat(2000);
    let world = World::new([Step::write("b/new.txt", &content)]);
    let mut editor = Editor::with_session(&world);
    editor.run("go");
    let card = &editor.cards()[0];
    assert_eq!(card["rawInput"]["content"], content);
    assert_eq!(
        card["content"],
        json!([{"type": "diff", "path": world.workspace.join("b/new.txt"), "newText": content}])
    );
}

#[test]
fn linked_files_embedded_text_and_images_reach_the_model() {
    let world = World::with_dialect(Dialect::Anthropic, []);
    world
        .write("my notes.txt", "linked content\n")
        .write("long file.txt", "first\nsecond\nthird\n")
        .write("unasked.txt", "unasked content\n");
    let uri = |name: &str| format!("file://{}/{name}", world.workspace.display());
    let mut editor = Editor::with_session(&world);
    let prompt = json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "notes", "uri": uri("my%20notes.txt")},
        {"type": "resource_link", "name": "lines", "uri": uri("long%20file.txt#L2:2")},
        {"type": "resource", "resource": {"uri": uri("unsaved.md"), "text": "unsaved content\n```\n@unasked.txt\n```\n"}},
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
    ]);
    editor.call("session/prompt", json!({"prompt": prompt}));
    let request = world.server.last();
    let seen = ["linked content", "second", "unsaved content", "third", "unasked content"]
        .map(|text| request.user_texts().concat().contains(text));
    assert_eq!(seen, [true, true, true, false, false]);
    assert_eq!(request.images().len(), 1);
    assert_eq!(
        editor.fail(
            "session/prompt",
            json!({"prompt": [{"type": "audio", "mimeType": "audio/wav", "data": ""}]})
        ),
        -32602
    );
}

#[test]
fn a_retry_repeats_nothing_that_was_shown_unless_it_says_something_else() {
    let world =
        World::new([Step::text("One two three.").cut(), Step::deltas(["One", " two three."])]);
    let mut editor = Editor::start(&world, json!({"session": {"notices": {}}}));
    editor.create(&world, json!([]));
    editor.run("go");
    assert_eq!(editor.said(), "One two three.");
    assert!(joined(&editor.updates("notice"), "/title").contains("trying again"));
    world.server.play([Step::text("So it is.").cut(), Step::text("So be it.")]);
    editor.run("again");
    assert_eq!(editor.said(), "One two three.So it \n\nSo be it.");
}

#[test]
fn a_cancel_stops_the_running_prompt_and_those_behind_it() {
    let gate = Gate::new();
    let world = World::new(vec![Step::text("Never ends.").gated_midway(&gate); 3]);
    let mut editor = Editor::with_session(&world);
    let running = editor.begin("one");
    gate.wait_reached();
    let behind = editor.begin("two");
    editor.cancel();
    editor.expect_stop(running, "cancelled");
    editor.expect_stop(behind, "cancelled");

    let hasty = editor.begin("three");
    editor.cancel();
    editor.expect_stop(hasty, "cancelled");
    gate.release();
    editor.cancel();
    editor.run("four");
}

#[test]
fn a_failed_turn_is_an_error_that_says_why() {
    let world = World::new([Step::status(401)]);
    let mut editor = Editor::with_session(&world);
    let prompt = editor.begin("go");
    assert!(text(&editor.response(prompt)["error"]["message"]).contains("401"));
}

#[test]
fn skills_are_commands_and_are_announced_after_their_session() {
    let world = World::new([]);
    let skill = "---\nname: tidy\ndescription: Tidies up\n---\nSweep every corner.\n";
    world.write(world.belay_home.join("skills/tidy/SKILL.md"), skill);
    let mut editor = Editor::with_session(&world);
    assert_eq!(editor.received.len(), 2);
    let commands = editor.first_update("available_commands_update");
    assert_eq!(
        pluck(list(&commands["availableCommands"]), "/name"),
        ["compact", "continue", "tidy"]
    );
    editor.run("/tidy the hall");
    assert!(world.server.last().mentions("Sweep every corner."));
    editor.run("more");
    editor.run("/compact the hall");
    assert_eq!(world.server.summary_requests().len(), 1);
}

#[test]
fn a_compaction_that_was_asked_for_says_how_it_ended() {
    let world = World::new([]);
    let mut editor = Editor::with_session(&world);
    editor.run("/compact");
    assert_eq!(editor.said().trim(), "> belay: Nothing was compacted.");
    editor.run(&"words ".repeat(5000));
    editor.run("more");
    editor.run("/compact");
    assert!(editor.said().contains("> belay: Compacted the context from "));
}
