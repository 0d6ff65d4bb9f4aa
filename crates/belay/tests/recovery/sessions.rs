//! The list of sessions, and the index behind it.

use std::fs;

use belay_testkit::{Step, World};

use crate::support::*;

fn search(world: &World, query: &str) -> Vec<String> {
    let hits = world.json(&["sessions", "search", query]);
    hits.as_array()
        .unwrap()
        .iter()
        .map(|hit| hit["session"]["title"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_list_is_newest_first_with_title_messages_status_and_cost() {
    let world = World::new([Step::text("Fine.").usage(1_000_000, 0), Step::bash(ENDLESS)]);
    world.configure("model = { input_price = 2.0, output_price = 0.0, context_window = 2000000 }");
    world
        .belay(&["run", "A first line that is longer than thirty characters\nand a second"])
        .success();
    let run = world.start_command();

    let listed = world.json(&["sessions"]);
    assert_eq!(strings(&listed, "title"), ["do the task", "A first line that is longer th"]);
    assert_eq!(strings(&listed, "status"), ["running", "idle"]);
    assert_eq!(
        (listed[1]["messages"].as_u64(), listed[1]["cost_usd"].as_f64()),
        (Some(2), Some(2.0))
    );

    drop(run);
    assert_eq!(strings(&world.json(&["sessions"]), "status"), ["needs_recovery", "idle"]);
}

#[test]
fn what_was_said_just_before_a_crash_is_found_and_exported() {
    let world = World::new([Step::bash(ENDLESS).saying("The walrus needs migrating.")]);
    world.crash_in_command();

    assert_eq!(search(&world, "walrus"), ["do the task"]);
    assert_mentions(
        &world.belay(&["sessions", "export", "last"]).success().stdout,
        "The walrus needs migrating.",
    );
}

#[test]
fn an_index_that_is_lost_or_spoilt_is_rebuilt_from_the_logs() {
    let world = World::new([Step::text("A walrus."), Step::text("A heron.")]);
    world.belay(&["run", "first"]).success();
    world.belay(&["run", "second"]).success();
    world.belay(&["sessions", "rename", "last", "renamed"]).success();
    let listed = world.json(&["sessions"]);
    assert_eq!(strings(&listed, "title"), ["renamed", "first"]);
    let index =
        files(&world.belay_home).into_keys().find(|path| path.ends_with("index.sqlite")).unwrap();

    for garbage in [None, Some("not a database".repeat(1000))] {
        garbage
            .map_or_else(|| fs::remove_file(&index), |garbage| fs::write(&index, garbage))
            .unwrap();

        assert_eq!(world.json(&["sessions"]), listed);
        assert_eq!(search(&world, "heron"), ["renamed"]);
    }
}

#[test]
fn one_damaged_log_is_listed_as_such_hides_no_other_and_can_be_deleted() {
    let world = World::new([Step::text("A walrus.")]);
    world.belay(&["run", "first"]).success();
    world.replace_log(world.log().replace("walrus", "wXlrus"));
    world.belay(&["run", "second"]).success();

    let listed = world.json(&["sessions"]);
    assert_eq!(strings(&listed, "status"), ["idle", "damaged"]);

    world.belay(&["sessions", "delete", &strings(&listed, "session_id")[1]]).success();
    assert_eq!(strings(&world.json(&["sessions"]), "title"), ["second"]);
}

#[test]
fn delete_removes_all_that_the_session_owns_and_nothing_of_another() {
    let world = World::new([
        Step::text("A heron."),
        Step::bash("yes narwhal | head -n 50000"),
        Step::text("A narwhal."),
    ]);
    world.configure("durable.checkpoint_every_events = 1");
    world.belay(&["run", "kept"]).success();
    world.belay(&["run", "about a narwhal"]).success();
    assert_eq!(search(&world, "narwhal"), ["about a narwhal"]);

    world.belay(&["sessions", "delete", "last"]).success();

    let holds_it = |content: &Vec<u8>| String::from_utf8_lossy(content).contains("narwhal");
    let traces: Vec<_> = files(&world.belay_home)
        .into_iter()
        .filter(|(_, content)| holds_it(content))
        .map(|(path, _)| path)
        .collect();
    assert!(traces.is_empty(), "{traces:?}");
    assert_eq!((search(&world, "narwhal"), search(&world, "heron")), (vec![], vec!["kept".into()]));
    assert_eq!(world.inspect()["title"], "kept");
}

#[test]
fn disk_use_follows_new_content_however_long_the_history_is() {
    let world = World::new(vec![Step::text(&"word ".repeat(400)); 12]);
    world.belay(&["run", "again"]).success();

    let growth = [(); 11].map(|()| {
        let before = world.log().len();
        world.belay(&["run", "--continue", "again"]).success();
        world.log().len() - before
    });

    assert!(growth[10] < growth[0] + 100, "{growth:?}");
}

#[test]
fn a_deleted_sessions_log_and_snapshots_go_with_its_last_fork() {
    let world = World::new([Step::bash("rm secret"), Step::text("A narwhal.")]);
    world.write("secret", "an axolotl").belay(&["run", "go"]).success();
    let source = strings(&world.json(&["sessions"]), "session_id").remove(0);
    let fork = |id: &str| world.belay(&["fork", id]).success().stdout.trim().to_owned();
    let child = fork(&source);
    let grandchild = fork(&child);
    let on_disk = || {
        let all = files(&world.belay_home).into_values().collect::<Vec<_>>().concat();
        ["narwhal", "axolotl"].map(|word| String::from_utf8_lossy(&all).contains(word))
    };

    for id in [&source, &child] {
        world.belay(&["sessions", "delete", id]).success();
        assert_eq!(on_disk(), [true; 2]);
    }
    world.belay(&["sessions", "delete", &grandchild]).success();
    assert_eq!(on_disk(), [false; 2]);
}
