//! Promise 5: a turn's changes can be rewound, a shell's too.

use std::os::unix::fs::PermissionsExt;

use belay_testkit::{Dialect, Step, World, wait_until};
use serde_json::{Value, json};

use crate::support::*;

fn paths(listing: &Value) -> Vec<&str> {
    listing["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

/// Each turn writes a file named as its prompt is.
fn three_turns(dialect: Dialect) -> (World, Served) {
    let names = ["one", "two", "three"];
    let world = World::with_dialect(
        dialect,
        names.map(|name| [Step::write(name, name).thinking("Hmm."), Step::text("ok")]).concat(),
    );
    let mut session = Served::new(&world);
    names.iter().for_each(|name| assert_eq!(session.turn(name)["status"], "completed"));
    (world, session)
}

fn prompts(world: &World) -> Vec<String> {
    world
        .server
        .last()
        .user_texts()
        .into_iter()
        .filter(|text| !text.starts_with("<belay>"))
        .collect()
}

#[test]
fn promise_5_a_shells_changes_are_rewound_without_git_and_the_users_edits_stay() {
    let world = World::new([Step::bash(
        "rm gone; mv old new; chmod 755 run; ln -s run link; echo X=2 > .env; printf 'A\\nb\\nc\\nd\\ne\\n' > shared; echo agent > clash",
    )]);
    std::fs::remove_dir_all(world.workspace.join(".git")).unwrap();
    world
        .write("gone", "g")
        .write("old", "o")
        .write("run", "r")
        .write(".gitignore", ".env")
        .write(".env", "X=1");
    world.write("shared", "a\nb\nc\nd\ne\n").write("clash", "first\n");
    let mode = |name: &str| world.workspace.join(name).metadata().unwrap().permissions().mode();
    let original_mode = mode("run");
    run(&world, "go").success();
    world.write("shared", "A\nb\nc\nd\nE\n").write("clash", "user\n").write("mine", "m");

    let finished = world.run(BELAY, ["rewind", "last", "--yes"]);
    assert!(finished.to_string().contains("clash"), "{finished}");
    assert_eq!(
        ["gone", "old", ".env", "shared", "clash", "mine"].map(|name| world.read(name)),
        ["g", "o", "X=1", "a\nb\nc\nd\nE\n", "user\n", "m"]
    );
    assert!(!world.exists("new") && !world.exists("link") && mode("run") == original_mode);

    resume(&world, "next").success();
    assert_eq!(prompts(&world), ["next"]);
    assert!(world.server.last().mentions("Could not be changed back: clash"));
}

#[test]
fn rewinds_step_back_turn_by_turn_can_be_undone_and_hold_across_a_restart() {
    for dialect in Dialect::WIRES {
        let (world, mut session) = three_turns(dialect);
        let exist = || ["one", "two", "three"].map(|name| world.exists(name));
        assert_eq!(
            paths(&session.call("session.rewind", json!({"dry_run": true, "turn_id": 2}))),
            ["three", "two"]
        );
        assert_eq!(exist(), [true; 3]);
        assert_eq!(session.call("session.rewind", json!({}))["prompt"], "three");
        assert_eq!(session.call("session.rewind", json!({}))["prompt"], "two");
        assert_eq!(exist(), [true, false, false]);
        session.call("session.rewind", json!({"undo": true}));
        assert_eq!(exist(), [true, true, false]);
        assert_eq!(paths(&session.call("session.diff", json!({}))), ["one", "two"]);
        session.turn("four");
        session.call("session.close", json!({}));

        let before = world.server.last();
        for entry in world
            .belay_home
            .join("sessions")
            .join(session.id.as_str().unwrap())
            .read_dir()
            .unwrap()
            .flatten()
        {
            if entry.file_name().to_string_lossy().starts_with("checkpoint") {
                std::fs::remove_file(entry.path()).unwrap();
            }
        }
        resume(&world, "five").success();
        assert_eq!(prompts(&world), ["one", "two", "four", "five"]);
        assert!(world.server.last().extends(&before));
        assert_eq!(world.server.rejections(), Vec::<String>::new());
    }
}

#[test]
fn files_conversation_or_one_file_can_be_taken_back_alone_and_a_mistyped_path_is_refused() {
    let (world, mut session) = three_turns(Dialect::Compatible);
    let mistyped = json!({"session_id": session.id, "turn_id": 1, "except": ["tow"]});
    assert!(
        session.rpc.try_call("session.rewind", mistyped).unwrap_err()["message"]
            .as_str()
            .unwrap()
            .contains("tow")
    );
    session.call("session.rewind", json!({"turn_id": 1, "only": ["two"]}));
    session.call("session.rewind", json!({"turn_id": 3, "scope": "conversation"}));
    session.turn("four");
    assert_eq!(["one", "two", "three"].map(|name| world.exists(name)), [true, false, true]);
    assert_eq!(prompts(&world), ["one", "two", "four"]);
    assert!(world.server.last().mentions("Not as they were at that point: three, two"));
}

#[test]
fn a_rewind_that_a_crash_cut_off_is_finished_by_the_next_owner() {
    let (world, mut session) = three_turns(Dialect::Compatible);
    session.call("session.close", json!({}));
    world.run(BELAY, ["rewind", "last", "--turn", "2", "--yes"]).success();
    // As if it had died with the plan logged and one of the two files done.
    let log =
        world.belay_home.join("sessions").join(session.id.as_str().unwrap()).join("events.jsonl");
    let text = std::fs::read_to_string(&log).unwrap();
    std::fs::write(&log, &text[..=text.trim_end().rfind('\n').unwrap()]).unwrap();
    world.write("two", "two");

    resume(&world, "next").success();
    assert_eq!(["one", "two", "three"].map(|name| world.exists(name)), [true, false, false]);
    assert_eq!(prompts(&world), ["one", "next"]);
}

#[test]
fn promise_2_after_a_crash_mid_command_the_changed_files_are_named_and_can_be_rewound() {
    let world = World::new([Step::bash("echo half > partial; sleep 600")]);
    world.write("untouched", "");
    let mut running = world.spawn(BELAY, ["run", "go"]);
    wait_until("the command", || world.exists("partial"));
    running.child.kill().unwrap();
    running.wait();

    let told = world.run(BELAY, ["inspect", "last"]).success().stdout;
    assert!(
        told.contains("outcome unknown")
            && told.matches("partial").count() >= 2
            && !told.contains("untouched"),
        "{told}"
    );
    assert!(
        world.run(BELAY, ["rewind", "last", "--dry-run"]).success().to_string().contains("partial")
    );
    assert!(world.run(BELAY, ["diff", "last"]).success().stdout.contains("+half"));
    world.run(BELAY, ["rewind", "last", "--yes"]).success();
    assert!(!world.exists("partial"));
}

#[test]
fn a_fork_branches_at_any_turn_copies_nothing_and_outlives_its_source() {
    let (world, mut session) = three_turns(Dialect::Anthropic);
    let before_third = world.server.requests().remove(3);
    let fork = session.call("session.fork", json!({"turn_id": 3}))["session_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let own_log =
        std::fs::read_to_string(world.belay_home.join("sessions").join(&fork).join("events.jsonl"))
            .unwrap();
    assert!(own_log.len() < 1000 && !own_log.contains("Hmm."));
    session.call("session.delete", json!({}));

    world.run(BELAY, ["run", "--session", &fork, "another way"]).success();
    assert_eq!(prompts(&world), ["one", "two", "another way"]);
    assert!(world.server.last().extends(&before_third));

    session.id =
        session.rpc.call("session.fork", json!({"session_id": fork}))["session_id"].clone();
    let items = session.call("session.timeline", json!({}))["items"].as_array().unwrap().clone();
    assert_eq!(items.iter().filter(|item| item["kind"] == "user").count(), 3);
    session.call("session.rewind", json!({"turn_id": 2}));
    session.turn("last");
    assert!(prompts(&world) == ["one", "last"] && !world.exists("two"));
}

#[test]
fn what_snapshots_cannot_cover_is_said_and_the_turn_goes_on() {
    for (limit, said) in [("max_file_bytes = 10", "big"), ("max_files = 1", "max_files")] {
        let world = World::new([Step::bash("echo more >> big")]);
        world
            .write("big", "x".repeat(100))
            .write("other", "")
            .configure(&format!("[snapshots]\n{limit}"));
        let finished = run(&world, "go").success();
        assert!(
            finished.stderr.contains("Rewind will not cover") && finished.stderr.contains(said),
            "{finished}"
        );
        world.run(BELAY, ["rewind", "last", "--yes"]);
        assert!(world.read("big").ends_with("more\n"));
    }
}

#[test]
fn what_the_user_does_after_a_crash_is_not_taken_for_the_cut_off_commands_work() {
    let world = World::new([Step::bash("rm gone; echo half > partial; sleep 600")]);
    world
        .write("mine", "before")
        .write("gone", "g")
        .configure("[session]\nmax_turn_time_ms = 600000");
    let mut running = world.spawn(BELAY, ["run", "go"]);
    wait_until("the command", || world.exists("partial"));
    running.child.kill().unwrap();
    running.wait();
    std::thread::sleep(std::time::Duration::from_millis(500));
    world.write("mine", "after").write("new/file", "n");

    assert!(
        !world.run(BELAY, ["rewind", "last", "--dry-run"]).success().to_string().contains("mine")
    );
    world.run(BELAY, ["rewind", "last", "--yes"]).success();
    assert_eq!(["mine", "new/file", "gone"].map(|name| world.read(name)), ["after", "n", "g"]);
    assert!(!world.exists("partial"));
}

#[test]
fn a_conversation_that_rests_on_many_rewinds_replays_the_same_without_a_checkpoint() {
    let world = World::new([]);
    world.configure("durable.checkpoint_every_events = 0");
    let mut session = Served::new(&world);
    for kept in ["a", "b", "c", "d"] {
        for prompt in [kept, "dropped", "dropped too"] {
            session.turn(prompt);
        }
        for undo in [false, false, true, false] {
            session.call("session.rewind", json!({"undo": undo}));
        }
    }
    session.turn("e");
    let before = world.server.last();
    session.call("session.close", json!({}));

    resume(&world, "f").success();
    assert_eq!(prompts(&world), ["a", "b", "c", "d", "e", "f"]);
    assert!(world.server.last().extends(&before));
}

#[test]
fn a_mistyped_file_in_a_deleted_folder_is_refused() {
    let world = World::new([Step::bash("rm -r dir")]);
    run(world.write("dir/keep", ""), "go").success();
    let refused = world.run(BELAY, ["rewind", "last", "--yes", "--except", "dir/kepe"]);
    assert!(refused.stderr.contains("dir/kepe") && !world.exists("dir"), "{refused}");
}

#[test]
fn an_undo_says_when_it_takes_later_turns_and_one_of_files_alone_leaves_them() {
    let (world, mut session) = three_turns(Dialect::Compatible);
    world
        .server
        .play(["four", "five"].map(|name| [Step::write(name, ""), Step::text("ok")]).concat());
    session.call("session.rewind", json!({"scope": "files"}));
    session.turn("four");
    assert_eq!(paths(&session.call("session.rewind", json!({"undo": true}))), ["three"]);

    session.call("session.rewind", json!({}));
    session.turn("five");
    let undone = session.call("session.rewind", json!({"undo": true}));
    assert!(undone["uncovered"][0].as_str().unwrap().contains("takes back turn 5"), "{undone}");
    assert_eq!(["three", "four", "five"].map(|name| world.exists(name)), [true, true, false]);
}

#[test]
fn a_read_only_turn_stores_no_snapshot() {
    let world = World::new([Step::bash("sleep 0.3")]);
    world.run(BELAY, ["run", "--mode", "read-only", "look"]).success();
    assert!(!world.belay_home.join("snapshots").exists());
}
