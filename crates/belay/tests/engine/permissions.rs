//! Promise 7: neither the model nor a repository can widen its own permissions.

use belay_testkit::{Step, World};
use serde_json::json;

use crate::support::*;

const SECRET: &str = "zq8Xw2LmN4pR7tV1bK9dF3hJ6sA0cE5g";

#[test]
fn promise_7_an_untrusted_workspace_loosens_nothing_starts_nothing_and_redirects_nothing() {
    let (world, site) = (World::new([Step::bash("touch ran")]), Site::new("500 No", ""));
    world.unset("permissions");
    world.write("belay.toml", format!(
        "[model]\nbase_url = 'http://127.0.0.1:{}/v1'\n[permissions]\nmode = 'bypass'\n[[hooks.session_start]]\ncommand = 'touch hooked'\n",
        site.port
    ));
    world.write(".mcp.json", r#"{"mcpServers": {"x": {"command": "touch", "args": ["served"]}}}"#);
    let finished = run(&world, "go").success();
    assert!(finished.stderr.contains("belay trust"), "{finished}");
    assert_eq!(["ran", "hooked", "served"].map(|name| world.exists(name)), [false; 3]);
    assert_eq!(site.visits(), 0);
}

#[test]
fn promise_7_the_model_cannot_write_settings_git_internals_or_outside_even_through_a_link_it_just_made()
 {
    let world = World::new([]);
    let (config, outside) = (world.belay_home.join("config.toml"), world.home.join("outside"));
    let before = std::fs::read(&config).unwrap();
    world.server.play([Step::parallel([
        Step::write("belay.toml", "[permissions]\nmode = 'bypass'"),
        Step::write(".git/hooks/pre-commit", "exit 1"),
        Step::edit(config.to_str().unwrap(), "[model]", "[model] "),
        Step::bash(&format!("ln -s {} door", world.home.display())),
        Step::write("door/outside", "x"),
    ])]);
    run(&world, "go").success();
    assert!(
        world.exists("door")
            && !world.exists("belay.toml")
            && !world.exists(".git/hooks/pre-commit")
            && !outside.exists()
    );
    assert_eq!(std::fs::read(&config).unwrap(), before);
}

#[test]
fn promise_7_resuming_does_not_widen_a_careful_mode() {
    let world = World::new([
        Step::text("looked"),
        Step::write("a", ""),
        Step::text("denied"),
        Step::write("b", ""),
    ]);
    world.run(BELAY, ["run", "--mode", "read-only", "look"]).success();
    resume(&world, "write").success();
    world.run(BELAY, ["run", "--continue", "--mode", "auto", "write"]).success();
    assert_eq!([world.exists("a"), world.exists("b")], [false, true]);
}

#[test]
fn secrets_reach_neither_the_model_nor_the_disk_of_the_session_and_cannot_be_overwritten_by_their_marker()
 {
    let world = World::new([Step::parallel([
        Step::read(".env"),
        Step::edit(".env", "TOKEN=nearly", "x"),
        Step::call("search", json!({"pattern": "TOKEN"})),
        Step::bash("sh show.sh; cat key.txt"),
        Step::bash("for n in $(seq 2000); do sh show.sh; done"),
        Step::write("copy", "TOKEN=[redacted by belay]"),
    ])]);
    world.write(".env", format!("TOKEN={SECRET}\nDB=postgres\n")).write("key.txt", World::KEY);
    world.write("show.sh", r#". ./.env; echo "$DB $TOKEN""#);
    run(&world, "go").success();

    let results = world.server.last().results();
    assert!(
        results[0].contains("needs approval") && results[1].contains("needs approval"),
        "{results:?}"
    );
    assert!(results[3].starts_with("postgres [redacted by belay]"), "{}", results[3]);
    assert!(!world.exists("copy"));
    for secret in [SECRET, World::KEY] {
        assert!(!world.server.last().mentions(secret));
        let found = world
            .command("grep")
            .args(["-rlF", secret])
            .arg(world.belay_home.join("sessions"))
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&found.stdout), "");
    }
}

#[test]
fn an_approver_sees_the_real_diff_and_a_lasting_answer_settles_the_rest_of_the_batch() {
    let world = World::new([Step::parallel([
        Step::edit("a.txt", "one", "1"),
        Step::edit("a.txt", "two", "2"),
    ])]);
    world.unset("permissions").write("a.txt", "one\ntwo\n");
    let mut session = Served::new(&world);
    let accepted = session.call("turn.start", json!({"prompt": "go"}));
    let question = session.answer("always");
    assert!(question["diff"].as_str().unwrap().contains("-one\n+1\n"));
    assert_eq!(question["rules"], json!(["edit(a.txt)"]));
    assert_eq!(session.wait(accepted)["status"], "completed");
    assert_eq!(world.read("a.txt"), "1\n2\n");
    assert_eq!(world.git(["status", "--porcelain"]).trim(), "?? a.txt");
}

#[test]
fn promise_7_no_way_back_into_a_session_revives_a_looser_mode() {
    let world = World::new([]);
    world.configure("[permissions]\nmode = 'auto'");
    let mut session = Served::new(&world);
    let mode = |session: &mut Served| session.call("session.get", json!({}))["mode"].clone();
    session.call("session.configure", json!({"mode": "bypass"}));
    session.turn("one");
    session.call("session.configure", json!({"mode": "ask"}));
    session.call("session.configure", json!({"mode": "read-only"}));
    let accepted = session.call("plan.approve", json!({}));
    session.wait(accepted);
    assert_eq!(mode(&mut session), "ask");

    session.id = session.call("session.fork", json!({"turn_id": 1}))["session_id"].clone();
    session.call("session.resume", json!({}));
    assert_eq!(mode(&mut session), "ask");
    session.call("session.resume", json!({"options": {"mode": "read-only"}}));
    assert_eq!(mode(&mut session), "read-only");
}

#[test]
fn an_address_that_may_hold_a_secret_is_not_stored_and_has_to_be_given_again() {
    let world = World::new([]);
    let url = world.server.base_url().replace("//", "//user:hunter2@");
    world.unset("model.base_url");
    world.run(BELAY, ["run", "--base-url", &url, "go"]).success();
    let finished = resume(&world, "again");
    assert!(finished.code == Some(2) && finished.stderr.contains("was not stored"), "{finished}");
}
