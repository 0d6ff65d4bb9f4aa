//! Many sessions in one server, and looking after them.

use belay_testkit::{Gate, Script, Step, World};
use serde_json::{Value, json};

use crate::support::*;

fn listed(session: &mut Session, params: Value) -> Vec<Value> {
    pluck(list(&session.rpc.call("session.list", params)["sessions"]), "/session_id")
}

#[test]
fn sessions_run_at_once_and_nothing_of_one_reaches_another() {
    const SESSIONS: usize = 8;
    let gate = Gate::new();
    let held = gate.clone();
    let world = World::new(Script::from_fn(move |request| {
        let prompt = request.user_texts().concat();
        let name = &prompt[prompt.find("name-").unwrap()..][..6];
        match request.results().len() {
            0 => Step::write("own.txt", name).gated(&held),
            1 => Step::bash("cat own.txt"),
            _ => Step::text(&request.results()[1]),
        }
    }));
    let mut session = Session::attach(&world, "");
    let mut started = Vec::new();
    for number in 0..SESSIONS {
        let name = format!("name-{number}");
        world.write(format!("{name}/keep"), "");
        session.id =
            text(&session.rpc.call("session.create", json!({"workspace": name}))["session_id"])
                .into();
        session.call("session.subscribe", json!({"detail": "full"}));
        started.push((session.id.clone(), session.start(&name), name));
    }
    world.server.wait_for_requests(SESSIONS);
    gate.release();
    for (id, turn, name) in &started {
        session.id = id.clone();
        assert!(text(&session.wait(turn)["text"]).contains(name));
        assert_eq!(&world.read(format!("{name}/own.txt")), name);
    }
    for (id, _, name) in &started {
        for event in session.rpc.events().iter().filter(|event| event.to_string().contains(name)) {
            assert_eq!(&event["session_id"], id);
        }
    }
    for request in world.server.requests() {
        assert_eq!(started.iter().filter(|(_, _, name)| request.mentions(name)).count(), 1);
    }
}

#[test]
fn closing_one_session_or_changing_its_mode_leaves_the_others_alone() {
    let gate = Gate::new();
    let world =
        World::new([Step::write("kept", "").gated(&gate), Step::text("Never ends.").stall()]);
    let mut session = Session::create(&world);
    let (bystander, turn) = (session.id.clone(), session.start("one"));
    gate.wait_reached();
    session.switch_to_new(&world);
    session.call("session.configure", json!({"mode": "read-only"}));
    let doomed = session.start("two");
    world.server.wait_for_requests(2);
    session.call("session.close", json!({}));
    assert_eq!(session.wait(&doomed)["status"], "cancelled");
    assert_eq!(session.call("session.get", json!({}))["owner"], "nobody");
    gate.release();
    session.id = bystander;
    assert_eq!(session.wait(&turn)["status"], "completed");
    assert!(world.exists("kept"));
}

#[test]
fn sessions_are_listed_renamed_searched_and_deleted() {
    let world = World::new([Step::text("About walruses."), Step::text("About kestrels.")]);
    let mut session = Session::create(&world);
    session.rpc.call("session.watch", json!({}));
    let older = session.id.clone();
    session.run("first");
    let newer = session.switch_to_new(&world);
    session.run("second");
    assert_eq!(listed(&mut session, json!({})), [newer.as_str(), &older]);
    assert_eq!(listed(&mut session, json!({"limit": 1, "offset": 1})), [older.as_str()]);
    assert_eq!(listed(&mut session, json!({"workspace": world.home})), [""; 0]);
    let hits = session.rpc.call("session.search", json!({"query": "walruses"}));
    assert_eq!(pluck(list(&hits["hits"]), "/session/session_id"), [older.as_str()]);

    session.call("session.rename", json!({"title": "Birds"}));
    session.rpc.wait_for_message("the new title", |message| {
        message["method"] == "session.changed" && message["params"]["title"] == "Birds"
    });
    assert_eq!(
        session.rpc.call("session.resolve", json!({"session_id": &newer[..8]}))["session_id"],
        newer
    );
    session.call("session.delete", json!({}));
    assert_eq!(
        session
            .rpc
            .wait_for_message("the deletion", |message| message["method"] == "session.deleted")["params"]
            ["session_id"],
        newer
    );
    assert_eq!(listed(&mut session, json!({})), [older.as_str()]);
    assert_eq!(session.fail("session.resume", json!({})), NOT_FOUND);
}

#[test]
fn a_watcher_hears_of_each_of_many_changes_at_once_and_of_no_other_session() {
    let world = World::new([]);
    let mut maker = Session::attach(&world, "");
    let ids: Vec<_> = (0..9).map(|_| maker.switch_to_new(&world)).collect();
    let (untouched, renamed) = ids.split_first().unwrap();
    for id in &ids {
        maker.rpc.call("session.close", json!({"session_id": id}));
    }
    let mut rpc = world.serve(BELAY);
    rpc.call("session.watch", json!({}));
    for id in renamed {
        rpc.send("session.rename", json!({"session_id": id, "title": id}));
    }
    for id in renamed {
        rpc.wait_for_message("its new title", |message| {
            assert_ne!(&message["params"]["session_id"], untouched);
            message["params"]["title"] == *id
        });
    }
}

#[test]
fn a_rewind_of_no_files_is_refused_rather_than_taken_for_all() {
    let world = World::new([Step::write("kept", "1")]);
    let mut session = Session::create(&world);
    session.run("one");
    for params in [json!({"only": []}), json!({"only": ["kept"], "scope": "conversation"})] {
        assert_eq!(session.fail("session.rewind", params), -32602);
    }
    assert!(world.exists("kept"));
}

#[test]
fn a_deletion_names_the_forks_that_still_hold_the_log() {
    let world = World::new([]);
    let mut session = Session::create(&world);
    session.run("one");
    let fork = session.call("session.fork", json!({}))["session_id"].take();
    assert_eq!(session.call("session.delete", json!({}))["kept_by"], json!([fork]));
}

#[test]
fn a_compaction_that_is_cancelled_is_seen_to_end() {
    let long = "words ".repeat(5000);
    let world = World::new([Step::text(&long), Step::text(&long)]);
    world.server.on_summary([Step::text("Never ends.").stall()]);
    let mut session = Session::create(&world).subscribed("safe");
    session.run("one");
    session.run("two");
    let compacting = session.send("session.compact", json!({}));
    session.rpc.wait_for_event("compacting");
    session.call("turn.cancel", json!({}));
    session.rpc.response(compacting).unwrap();
    assert_eq!(session.events("notice").pop().unwrap()["text"], "Nothing was compacted.");
}

#[test]
fn a_running_session_cannot_be_deleted() {
    let world = World::new([Step::text("Never ends.").stall()]);
    let mut session = Session::create(&world);
    session.start("go");
    assert_eq!(session.fail("session.delete", json!({})), REFUSED);
    assert_eq!(session.call("session.get", json!({}))["status"], "running");
}

#[test]
fn a_resumed_session_extends_its_last_request() {
    let world = World::new([Step::bash("echo hi")]);
    let mut first = Session::create(&world);
    first.run("one");
    first.call("session.close", json!({}));
    let mut second = Session::attach(&world, &first.id);
    assert_eq!(second.call("session.resume", json!({}))["session_id"], first.id);
    second.run("two");
    world.server.assert_valid_and_append_only();
}

#[test]
fn a_setting_is_saved_for_new_sessions_and_no_answer_holds_a_key() {
    let world = World::new([]);
    let mut session = Session::create(&world);
    session.rpc.call("settings.set", json!({"key": "permissions.mode", "value": "read-only"}));
    session
        .rpc
        .try_call("settings.set", json!({"key": "permissions.mode", "value": "reckless"}))
        .unwrap_err();
    session.switch_to_new(&world);
    assert_eq!(session.call("session.get", json!({}))["mode"], "read-only");

    session.rpc.call("provider.login", json!({"provider": "anthropic", "key": World::KEY}));
    for method in ["settings.get", "provider.list", "model.list"] {
        let answer = session.rpc.call(method, json!({})).to_string();
        assert!(answer.len() > 100 && !answer.contains(World::KEY), "{method}: {answer}");
    }
}

#[test]
fn a_session_that_cannot_start_says_why_and_leaves_nothing() {
    let world = World::new([]);
    let mut session = Session::attach(&world, "");
    for (params, cause) in [
        (json!({"workspace": "no/such/folder"}), "no/such/folder"),
        (json!({"workspace": ".", "options": {"provider": "nobody"}}), "nobody"),
        (json!({"workspace": ".", "options": {"allow": ["bash("]}}), "bash("),
    ] {
        let error = session.rpc.try_call("session.create", params).unwrap_err();
        assert!(text(&error["message"]).contains(cause), "{error}");
    }
    assert_eq!(listed(&mut session, json!({})), [""; 0]);
}
