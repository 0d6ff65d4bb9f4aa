//! A new user's first commands.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use belay_testkit::{Running, World, wait_for};
use serde_json::json;

use crate::terminal::Terminal;
use crate::*;

const KEY: &str = "sk-typed-0123456789abcdef";

fn unconfigured() -> World {
    let world = World::new([]);
    fs::remove_dir_all(&world.belay_home).unwrap();
    world
}

fn setting(world: &World, key: &str) -> Value {
    let settings = last_json(&belay(world, ["config", "--json"]).success());
    settings.as_array().unwrap().iter().find(|it| it["key"] == key).unwrap().clone()
}

#[test]
fn the_demo_fixes_its_test_with_no_key_or_sandbox_and_leaves_nothing() {
    let (world, temp) = (unconfigured(), tempfile::tempdir().unwrap());
    let mut command = world.command(BELAY);
    command.arg("demo").env("TMPDIR", temp.path()).env("BELAY_SANDBOX", "container");
    let demo = Running::start(&mut command).wait();
    assert_exit(&demo, 0, ["scripted", "FAIL: the sum", "-total=1", "+total=0"]);
    assert_has(&demo.stdout, ["ok: the sum of 1 2 3 is 6"]);
    assert!(!world.belay_home.exists());
    assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 0);
}

#[test]
fn demo_read_shows_a_real_file_and_fails_on_one_it_may_not_read() {
    let world = unconfigured();
    world.write("notes/a b.txt", "the walrus\n").write("../home/far.txt", "far away\n");
    assert_has(&belay(&world, ["demo", "read", "notes/a b.txt"]).success().stdout, ["the walrus"]);
    assert_has(&belay(&world, ["demo", "read", "../home/far.txt"]).success().stdout, ["far away"]);
    assert_exit(&belay(&world, ["demo", "read", "missing"]), 1, ["missing"]);
    world.write(".env", "TOKEN=abc\n");
    assert_exit(&belay(&world, ["demo", "read", ".env"]), 1, ["denied"]);
}

#[test]
fn init_writes_a_private_valid_config_and_never_replaces_one() {
    let world = unconfigured();
    let path = world.belay_home.join("config.toml");
    assert_has(&belay(&world, ["init"]).success().stdout, [path.to_str().unwrap()]);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(setting(&world, "session.max_steps")["source"], "default");

    fs::write(&path, "mine").unwrap();
    assert_has(&belay(&world, ["init"]).success().stdout, ["left as it is"]);
    assert_eq!(fs::read_to_string(path).unwrap(), "mine");
}

#[test]
fn config_set_takes_text_numbers_and_lists_and_refuses_the_rest() {
    let world = unconfigured();
    for (key, typed, stored) in [
        ("permissions.mode", "read-only", json!("read-only")),
        ("session.max_steps", "7", json!(7)),
        ("model.name", "2025-01-01", json!("2025-01-01")),
        ("permissions.allow", "['bash(cargo test)']", json!(["bash(cargo test)"])),
    ] {
        assert_has(
            &belay(&world, ["config", "set", key, typed]).success().stdout,
            [key, "config.toml:"],
        );
        assert_eq!(setting(&world, key)["value"], stored);
    }
    assert_exit(&belay(&world, ["config", "set", "session.max_step", "7"]), 2, ["max_steps"]);
    assert_exit(
        &belay(&world, ["config", "set", "session.max_steps", "many"]),
        2,
        ["nothing was changed: `session.max_steps`"],
    );
    belay(&world, ["config", "unset", "session.max_steps"]).success();
    assert_eq!(setting(&world, "session.max_steps")["value"], 1000);
}

#[test]
fn trust_says_what_it_enables_and_can_be_revoked() {
    let world = World::new([]);
    world.write("belay.toml", "permissions.mode = 'bypass'\n");
    assert_has(&belay(&world, ["trust"]).success().stdout, ["Trusted", "bypass"]);
    assert_eq!(setting(&world, "permissions.mode")["value"], "bypass");
    belay(&world, ["trust", "--revoke"]).success();
    assert_ne!(setting(&world, "permissions.mode")["value"], "bypass");
    world.write(".mcp.json", "{\"mcpServers\": {},}");
    assert_exit(&belay(&world, ["trust"]), 0, [".mcp.json", "not valid JSON"]);
}

#[test]
fn doctor_fails_until_there_is_a_key_and_never_shows_it() {
    let world = unconfigured();
    belay(&world, ["config", "set", "sandbox.backend", "off"]).success();
    assert_exit(&belay(&world, ["run", "go"]), 2, ["API_KEY"]);
    let before = belay(&world, ["doctor"]);
    assert_exit(&before, 1, ["1 problem"]);
    assert_has(&before.stdout, ["✗ provider", "! sandbox", "writable", "git version"]);

    belay_fed(&world, ["login", "deepseek"], format!("{KEY}\r\n").as_bytes()).success();
    let after = belay(&world, ["doctor"]).success();
    assert_has(&after.stdout, ["deepseek", "key from `belay login`"]);
    assert!(!format!("{after}{}", belay(&world, ["config"])).contains(KEY));

    belay(&world, ["login", "deepseek", "--remove"]).success();
    assert_eq!(belay(&world, ["doctor"]).code, Some(1));
    let misplaced = belay(&world, ["login", KEY]);
    assert_exit(&misplaced, 2, ["anthropic"]);
    assert!(!misplaced.stderr.contains(KEY));
}

#[test]
fn login_hides_the_key_and_gives_the_terminal_back_even_after_ctrl_c() {
    let world = unconfigured();
    let mut interrupted = Terminal::start(&world, ["login", "openai"]);
    interrupted.expect("(not shown): ").press("\x03");
    assert_eq!((interrupted.exit_code(), interrupted.echoes()), (Some(130), true));

    let mut terminal = Terminal::start(&world, ["login"]);
    terminal.expect("Which provider?").expect("): ").press("openai\n");
    terminal.expect("(not shown): ").press(&format!("{KEY}\n")).expect("Stored the key");
    assert_eq!((terminal.exit_code(), terminal.echoes()), (Some(0), true));
    assert!(!terminal.text().contains(KEY));
    assert_has(&fs::read_to_string(world.belay_home.join("credentials.json")).unwrap(), [KEY]);
}

#[test]
fn memory_can_be_added_found_edited_and_removed() {
    let world = World::new([]);
    let added = last_json(
        &belay(&world, ["memory", "add", "--json", "tests", "need", "postgres"]).success(),
    );
    let id = added[0]["memory_id"].to_string();
    belay(&world, ["memory", "edit", &id, "--global", "--importance", "5", "--expires-in", "3"])
        .success();
    let found = belay(&world, ["memory", "search", "postgres"]).success().stdout;
    assert_has(&found, ["global", " 5 ", "in 3d", "tests need postgres"]);
    belay(&world, ["memory", "remove", &id]).success();
    assert_eq!(belay(&world, ["memory", "--json"]).success().stdout, "[]\n");
}

#[test]
fn models_completions_and_man_pages_need_no_setup() {
    let world = unconfigured();
    assert_has(
        &belay(&world, ["models", "deepseek"]).success().stdout,
        ["deepseek-flash (default)"],
    );
    world.write("belay.bash", belay(&world, ["completions", "bash"]).success().stdout);
    let complete = "source belay.bash; COMP_WORDS=(belay aban); COMP_CWORD=1; _belay belay aban belay; echo $COMPREPLY";
    assert_eq!(world.run("bash", ["-c", complete]).stdout, "abandon-turn\n");
    belay(&world, ["man", "pages"]).success();
    assert_has(&world.read("pages/belay-run.1"), ["keep\\-jobs"]);
    assert!(!world.belay_home.exists());
}

#[test]
fn web_opens_a_browser_without_putting_the_token_in_its_arguments() {
    let world = World::new([]);
    world.write("assets/index.html", "<p>workbench");
    for opener in ["bin/xdg-open", "bin/open"] {
        world.write(opener, "#!/bin/sh\necho \"$1\" > opened\n");
        fs::set_permissions(world.workspace.join(opener), fs::Permissions::from_mode(0o755))
            .unwrap();
    }
    let mut command = world.command(BELAY);
    command
        .args(["web", "--assets", "assets"])
        .env("PATH", world.workspace.join("bin"))
        .env("TMPDIR", &world.home);
    let web = Running::start(&mut command);
    let opened = || fs::read_to_string(world.workspace.join("opened")).ok();
    let page = wait_for("the browser", || opened()?.strip_suffix('\n').map(str::to_owned));
    let url = web.stdout();
    assert_has(&url, ["http://127.0.0.1:", "token="]);
    assert_has(&fs::read_to_string(&page).unwrap(), [url.trim()]);
    assert_eq!(fs::metadata(page).unwrap().permissions().mode() & 0o777, 0o600);
}
