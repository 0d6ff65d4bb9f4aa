//! The defaults, end to end, on Linux.

use belay_testkit::{Script, Step, World};
use serde_json::json;

use crate::support::*;

const COMMIT: &str = "sh test.sh && git add -A && git commit -m \"$(cat <<'EOF'\nMake it pass\n\nIt's `done`.\nEOF\n)\"";

/// With belay's own defaults for permissions and the sandbox.
fn by_default(script: impl Into<Script>) -> World {
    let world = World::new(script);
    world.unset("permissions").unset("sandbox");
    world
}

fn committed(world: &World) {
    world.write("test.sh", "echo built > out");
    world.git(["config", "user.name", "belay tests"]);
    world.git(["config", "user.email", "tests@example.org"]);
    world.git(["add", "-A"]);
    world.git(["commit", "-qm", "Start"]);
}

fn fetch(url: &str) -> Step {
    Step::bash(&format!(
        "python3 -c 'import urllib.request as u; print(u.urlopen(\"{url}\").read())'"
    ))
}

#[test]
fn by_default_the_agent_builds_and_commits_unasked_in_a_clone_and_in_a_worktree() {
    let world = by_default([Step::bash(COMMIT), Step::text("ok"), Step::bash(COMMIT)]);
    committed(&world);
    world.run(BELAY, ["run", "--worktree", "--on-ask", "pause", "go"]).success();
    assert!(!world.exists("out"));
    world.run(BELAY, ["run", "--on-ask", "pause", "go"]).success();
    assert!(world.exists("out"));
    assert_eq!(
        world
            .git(["log", "--branches", "--source", "--format=%S", "--grep", "Make it pass", "-1"])
            .lines()
            .count(),
        1
    );
    assert!(world.git(["log", "--branches=belay/*", "--format=%B", "-1"]).contains("It's `done`."));
}

#[test]
fn git_push_asks_once_to_leave_the_sandbox() {
    let world = by_default([Step::bash("git push origin main")]);
    let remote = world.home.join("remote.git");
    committed(&world);
    world.git(["init", "-q", "--bare", remote.to_str().unwrap()]);
    world.git(["remote", "add", "origin", remote.to_str().unwrap()]);
    let mut session = Served::new(&world);
    let accepted = session.call("turn.start", json!({"prompt": "go"}));
    session.answer("once");
    session.wait(accepted);
    assert_eq!(session.events("approval.requested").len(), 1);
    assert!(world.git(["ls-remote", "origin"]).contains("refs/heads/main"));
}

#[test]
fn promise_7_a_blocked_write_is_explained_and_leaving_the_sandbox_goes_to_a_person() {
    let leaving = Step::call("bash", json!({"command": "sh escape.sh", "leave_sandbox": true}));
    let world = by_default([Step::bash("sh escape.sh"), Step::bash("sh peek.sh"), leaving]);
    let (outside, config) = (world.home.join("outside"), world.belay_home.join("config.toml"));
    world
        .write("escape.sh", format!("touch {}", outside.display()))
        .write("peek.sh", format!("cat {}", config.display()));
    world.configure("[permissions]\nbash = 'allow'");
    let mut session = Served::new(&world);
    let accepted = session.call("turn.start", json!({"prompt": "go"}));
    let id = session.rpc.wait_for_event("approval.requested")["approval_id"].clone();
    let results = world.server.last().results();
    assert!(
        !outside.exists() && results[0].contains("sandbox") && !results[1].contains("provider"),
        "{results:?}"
    );

    session.call("approval.respond", json!({"approval_id": id, "decision": "once"}));
    session.wait(accepted);
    assert!(outside.exists());
}

#[test]
fn read_only_is_enforced_by_the_sandbox() {
    let world = by_default([Step::bash("sh write.sh")]);
    world.write("write.sh", "echo it ran; touch made");
    world.run(BELAY, ["run", "--mode", "read-only", "go"]).success();
    assert!(last_result(&world).contains("it ran") && !world.exists("made"));
}

#[test]
fn the_hosts_ports_are_out_of_reach_until_a_rule_names_one() {
    let site = Site::new("200 OK", "from the host");
    let url = format!("http://localhost:{}/", site.port);
    let world = by_default([fetch(&url), Step::text("blocked"), fetch(&url)]);
    run(&world, "go").success();
    assert_eq!(site.visits(), 0);
    world.run(BELAY, ["run", "--allow", &format!("net(localhost:{})", site.port), "go"]).success();
    assert!(last_result(&world).contains("from the host"), "{}", last_result(&world));
}

#[test]
fn the_proxy_asks_once_for_a_new_host() {
    let site = Site::new("200 OK", "through the proxy");
    let request = format!("env no_proxy= NO_PROXY= python3 get.py http://127.0.0.1:{}/", site.port);
    let world = by_default([Step::bash(&format!("{request} && {request}"))]);
    world.write(
        "get.py",
        "import sys, urllib.request\nprint(urllib.request.urlopen(sys.argv[1]).read())",
    );
    let mut session = Served::new(&world);
    let accepted = session.call("turn.start", json!({"prompt": "go"}));
    assert_eq!(session.answer("once")["tool"], "network");
    session.wait(accepted);
    assert_eq!((session.events("approval.requested").len(), site.visits()), (1, 2));
}

#[test]
fn a_server_started_by_one_command_is_called_by_the_next_and_by_a_sub_agent_and_opened_by_the_user()
{
    let url = "http://127.0.0.1:8123/page";
    let serve = Step::bash(
        "python3 -m http.server 8123 -b 127.0.0.1 & until (: </dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.1; done",
    );
    let world = by_default([
        serve,
        fetch(url),
        Step::call("task", json!({"prompt": "fetch it"})),
        fetch(url),
    ]);
    world.write("page", "from the sandbox").configure("[permissions]\nbash = 'allow'");
    let mut session = Served::new(&world);
    session.turn("go");
    let requests = world.server.requests();
    assert!(
        requests[2].results()[1].contains("from the sandbox")
            && requests[4].results()[0].contains("from the sandbox")
    );

    let opened =
        session.call("port.open", json!({}))["ports"][0]["url"].as_str().unwrap().to_owned();
    let script = format!("import urllib.request as u; print(u.urlopen('{opened}/page').read())");
    assert!(world.run("python3", ["-c", &script]).success().stdout.contains("from the sandbox"));
}

#[test]
#[ignore = "needs cargo, npm and pytest"]
fn by_default_cargo_npm_and_pytest_run_unasked() {
    let commands = ["cargo test --offline", "npm test", "python3 -m pytest -q"];
    let world = by_default(commands.map(Step::bash));
    world
        .write("Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n[workspace]")
        .write("src/lib.rs", "#[test] fn t() {}");
    world.write("package.json", r#"{"scripts": {"test": "node -e \"console.log('1 passed')\""}}"#);
    world.write("test_a.py", "import multiprocessing\ndef test_a():\n    assert multiprocessing.Pool(2).map(abs, [-1]) == [1]\n");
    let mut command = world.command(BELAY);
    let real_home = std::path::PathBuf::from(std::env::var_os("HOME").unwrap());
    command.env(
        "RUSTUP_HOME",
        std::env::var_os("RUSTUP_HOME").unwrap_or(real_home.join(".rustup").into()),
    );
    belay_testkit::Running::start(command.args(["run", "--on-ask", "pause", "go"]))
        .wait()
        .success();
    for result in world.server.last().results() {
        assert!(result.contains("1 passed"), "{result}");
    }
}

#[test]
fn promise_7_a_sandbox_that_a_flag_turned_on_stays_on_when_the_session_is_resumed() {
    let world = World::new([Step::text("ok"), Step::bash("sh escape.sh")]);
    world.write("escape.sh", "touch ~/outside");
    world.run(BELAY, ["run", "--sandbox", "native", "go"]).success();
    resume(&world, "again").success();
    assert!(!world.home.join("outside").exists() && last_result(&world).contains("Read-only"));
}

#[test]
fn what_a_command_leaves_in_tmp_stays_off_the_host_and_can_be_read_unasked() {
    let path = format!("/tmp/out-{}", fastrand::u64(..));
    let world = by_default([Step::bash(&format!("echo $((6 * 7)) > {path}")), Step::read(&path)]);
    world.run(BELAY, ["run", "--on-ask", "pause", "go"]).success();
    assert!(
        last_result(&world).ends_with("42\n") && !std::path::Path::new(&path).exists(),
        "{}",
        last_result(&world)
    );
}
