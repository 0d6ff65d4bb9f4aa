//! The timeline, exports and earlier prompts.

use belay_protocol::fold_event;
use belay_testkit::{Step, World};
use serde_json::json;

use crate::support::*;

fn with_history() -> (World, Session) {
    let step = |n| {
        Step::parallel([Step::bash(&format!("echo {n}")), Step::read("missing")])
            .saying("Two calls.")
    };
    let world =
        World::new([step(1), step(2), Step::text("One done."), step(3), Step::bash("true")]);
    let mut session = Session::create(&world).subscribed("full");
    session.run("one");
    session.run("two");
    (world, session)
}

#[test]
fn a_reopened_session_reads_as_it_did_live_with_each_call_and_its_result_as_one_item() {
    let (world, mut session) = with_history();
    let mut live = Vec::new();
    for event in session.rpc.events() {
        fold_event(&mut live, serde_json::from_value(event).unwrap());
    }
    let page = Session::attach(&world, &session.id).call("session.timeline", json!({}));
    assert_eq!(page, json!({"items": live, "next_before_seq": null}));
    let calls: Vec<_> =
        list(&page["items"]).iter().filter(|item| item["kind"] == "tool").cloned().collect();
    assert_eq!(
        pluck(&calls, "/result/status"),
        ["ok", "error", "ok", "error", "ok", "error", "ok"]
    );
}

#[test]
fn pages_of_any_size_add_up_to_the_whole() {
    let (_world, mut session) = with_history();
    let whole = session.call("session.timeline", json!({}))["items"].take();
    for limit in 0..=list(&whole).len() {
        let (mut items, mut before_seq) = (Vec::new(), json!(null));
        loop {
            let mut page =
                session.call("session.timeline", json!({"limit": limit, "before_seq": before_seq}));
            assert!(list(&page["items"]).len() <= limit + 4, "{page}");
            items.splice(..0, list(&page["items"]).to_vec());
            before_seq = page["next_before_seq"].take();
            if before_seq.is_null() {
                break;
            }
        }
        assert_eq!(items, list(&whole), "pages of {limit}");
    }
}

#[test]
fn an_export_says_in_words_what_became_of_each_call_and_names_attachments() {
    let world = asking([Step::read("missing"), Step::bash("touch a"), Step::bash("touch b")]);
    world.write("notes.txt", "Notes.");
    let mut session = Session::create(&world).subscribed("safe");
    session.start("See @notes.txt");
    let denied = session.rpc.wait_for_event("approval.requested")["approval_id"].take();
    session.call("approval.respond", json!({"approval_id": denied, "decision": "deny"}));
    session.rpc.wait_for_message("the second question", |message| {
        message["params"]["type"] == "approval.requested"
            && message["params"]["approval_id"] != denied
    });
    let exported = session.call("session.export", json!({}));
    let lines = text(&exported["markdown"]).lines();
    assert_eq!(
        Vec::from_iter(lines.filter(|line| line.starts_with("###") || line.starts_with("> Att"))),
        [
            "> Attached: notes.txt",
            "### Tool: read (failed)",
            "### Tool: bash (denied by the user)",
            "### Tool: bash (no result yet)"
        ]
    );
}

#[test]
fn earlier_prompts_come_newest_first_each_once_and_without_huge_pastes() {
    let world = World::new([]);
    let mut session = Session::create(&world);
    for prompt in ["one", "two", &"paste ".repeat(11_000), "one"] {
        session.run(prompt);
    }
    let found = session.rpc.call("workspace.prompts", json!({"workspace": world.workspace}));
    assert_eq!(found["prompts"], json!(["one", "two"]));
}
