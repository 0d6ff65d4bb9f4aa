//! Listing, inspecting and looking after sessions.

use belay_testkit::{Step, World, wait_until};

use crate::*;

fn titles<const N: usize>(world: &World, args: [&str; N]) -> Vec<String> {
    let sessions = last_json(&belay(world, args).success());
    sessions.as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap().into()).collect()
}

#[test]
fn sessions_are_listed_newest_first_and_can_be_renamed_searched_exported_and_deleted() {
    let world = World::new([Step::text("The walrus is fine."), Step::text("Sure.")]);
    assert_exit(&belay(&world, ["sessions"]), 0, ["No sessions"]);
    belay(&world, ["run", "older"]).success();
    belay(&world, ["run", "newer", "--workspace", world.home.to_str().unwrap()]).success();
    assert_eq!(titles(&world, ["sessions", "--json"]), ["newer", "older"]);
    assert_eq!(titles(&world, ["sessions", "--json", "--here"]), ["older"]);

    let id = last_id(&world);
    belay(&world, ["sessions", "rename", "last", "a", "新", "name"]).success();
    assert_has(&belay(&world, ["sessions"]).success().stdout, [&id, "idle", "a 新 name"]);
    assert_has(&belay(&world, ["sessions", "search", "walrus"]).success().stdout, [&id, "walrus"]);
    assert_has(
        &belay(&world, ["sessions", "export", &id]).success().stdout,
        ["older", "The walrus is fine."],
    );
    belay(&world, ["sessions", "delete", &id]).success();
    assert_eq!(titles(&world, ["sessions", "--json"]), ["newer"]);
    assert_exit(&belay(&world, ["inspect", &id]), 1, [&id]);
}

#[test]
fn after_a_crash_inspect_says_what_is_unknown_and_what_to_run() {
    let world = World::new([Step::bash("touch started; sleep 600")]);
    let run = world.spawn(BELAY, ["run", "migrate"]);
    wait_until("the command to start", || world.exists("started"));
    assert_has(&belay(&world, ["inspect", "last"]).success().stdout, ["running", "belay cancel"]);
    drop(run);

    let id = last_id(&world);
    let log =
        || std::fs::read(world.belay_home.join("sessions").join(&id).join("events.jsonl")).unwrap();
    let before = log();
    let report = belay(&world, ["inspect", "last"]).success().stdout;
    assert_has(
        &report,
        ["interrupted", "migrate", "outcome unknown", "since it started: started", "Context: "],
    );
    assert_has(
        &report,
        [&format!("belay run --session {id}"), &format!("belay abandon-turn {id}")],
    );
    assert_eq!(log(), before);

    assert_has(&belay(&world, ["recover", "last"]).success().stdout, ["unknown"]);
    assert_has(&belay(&world, ["recover", "last"]).success().stdout, ["nothing to record"]);
    assert_eq!(belay(&world, ["abandon-turn", "last"]).success().stdout, "Abandoned turn 1.\n");
    assert_eq!(belay(&world, ["cancel", "last"]).success().stdout, "No turn is open.\n");
}

#[test]
fn cancel_from_another_process_ends_run_with_130() {
    let world = World::new([Step::bash("touch started; sleep 600")]);
    let run = world.spawn(BELAY, ["run", "go"]);
    wait_until("the command to start", || world.exists("started"));
    assert_eq!(belay(&world, ["cancel", "last"]).success().stdout, "Cancelled turn 1.\n");
    assert_exit(&run.wait(), 130, ["Cancelled"]);
}

#[test]
fn fork_prints_only_an_id_that_can_be_continued() {
    let world = World::new([Step::text("Alpha."), Step::text("Beta.")]);
    belay(&world, ["run", "one"]).success();
    belay(&world, ["run", "--continue", "two"]).success();
    let fork = belay(&world, ["fork", "last", "--turn", "2"]).success().stdout;
    belay(&world, ["run", "--session", fork.trim_end(), "three"]).success();
    let request = world.server.last();
    assert!(request.mentions("Alpha.") && !request.mentions("Beta."));
}

#[test]
fn compact_passes_its_focus_on_and_reports_the_sizes() {
    let world = World::new(vec![Step::text(&"long words ".repeat(2000)); 3]);
    belay(&world, ["run", "one"]).success();
    belay(&world, ["run", "--continue", "two"]).success();
    assert_has(&belay(&world, ["compact", "last", "the walrus"]).success().stdout, ["went from"]);
    assert!(world.server.summary_requests()[0].mentions("the walrus"));
}

#[test]
fn deleting_a_session_names_the_forks_that_keep_its_log() {
    let world = World::new([]);
    belay(&world, ["run", "go"]).success();
    let source = last_id(&world);
    let fork = belay(&world, ["fork", "last"]).success().stdout;
    assert_exit(&belay(&world, ["sessions", "delete", &source]), 0, ["stays on disk", fork.trim()]);
}
