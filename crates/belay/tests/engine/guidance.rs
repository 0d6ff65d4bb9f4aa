//! Instructions, attachments, skills and memory, as they reach the model.

use belay_testkit::{Dialect, Step, World};
use serde_json::json;

use crate::support::*;

const ONE_PIXEL_GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

#[test]
fn a_subfolders_instructions_arrive_once_when_the_agent_first_works_there() {
    let reads = Step::parallel([Step::read("web/a"), Step::read("web/b")]);
    let world = World::new([Step::read("top"), reads, Step::text("ok"), Step::read("web/a")]);
    std::fs::write(world.belay_home.join("AGENTS.md"), "the user's rule").unwrap();
    world.write("CLAUDE.md", "the root rule").write("web/AGENTS.md", "the web rule");
    world.write("top", "").write("web/a", "").write("web/b", "");
    run(&world, "go").success();
    resume(&world, "again").success();

    let requests = world.server.requests();
    assert!(
        requests[0].system().contains("the user's rule")
            && requests[0].system().contains("the root rule")
    );
    let deliveries: Vec<_> =
        requests.iter().map(|request| request.body.matches("the web rule").count()).collect();
    assert_eq!(deliveries, [0, 0, 1, 1, 1]);
    world.server.assert_valid_and_append_only();
}

#[test]
fn a_command_that_works_in_a_subfolder_brings_its_instructions_too() {
    let world = World::new([Step::bash("cd web && ls")]);
    world.write("web/AGENTS.md", "the web rule");
    run(&world, "go").success();
    assert!(world.server.last().mentions("the web rule"));
}

#[test]
fn a_mention_attaches_a_file_or_an_image_but_never_a_secret() {
    for dialect in Dialect::WIRES {
        let world = World::with_dialect(dialect, [Step::read("dot.gif")]);
        world
            .write("notes.txt", "line one\nline two\n")
            .write("dot.gif", ONE_PIXEL_GIF)
            .write(".env", "PLAIN=hunter2");
        run(&world, "See @notes.txt:2-2, @dot.gif and @.env, and tell @alice").success();
        resume(&world, "again").success();

        let request = world.server.last();
        assert!(
            request.mentions("line two")
                && !request.mentions("line one")
                && !request.mentions("hunter2")
        );
        assert_eq!(request.images().len(), 2);
        world.server.assert_valid_and_append_only();
    }
}

#[test]
fn only_the_skill_index_is_in_the_prompt_until_a_skill_is_loaded() {
    let world = World::new([Step::call("skill", json!({"name": "deploy"}))]);
    world.write(".agents/skills/deploy/SKILL.md", "\u{feff}---\r\nname: deploy\r\ndescription: Use when: shipping\r\n---\r\nPush to $ARGUMENTS.\r\n");
    world.write("skills/broken/SKILL.md", b"\0\0\0");
    let finished = run(&world, "go").success();
    assert!(finished.stderr.contains("broken"), "{finished}");
    let first = world.server.requests().remove(0);
    assert!(first.system().contains("deploy: Use when: shipping") && !first.mentions("Push to"));
    assert!(last_result(&world).contains("Push to"));

    run(&world, "/deploy staging").success();
    assert!(world.server.last().mentions("Push to staging."));
}

#[test]
fn a_memory_is_shown_to_the_user_and_opens_the_projects_next_session() {
    let remember = |text: &str, global: bool| {
        Step::call("memory", json!({"action": "add", "text": text, "global": global}))
    };
    let world =
        World::new([remember("测试要用 nextest", false), remember("for every project", true)]);
    let finished = run(&world, "go").success();
    assert!(finished.stderr.contains("测试要用 nextest"), "{finished}");
    assert!(last_result(&world).contains("needs approval"));
    world.server.assert_valid_and_append_only();

    run(&world, "a new session").success();
    let system = world.server.last().system();
    assert!(system.contains("测试要用 nextest") && !system.contains("for every project"));

    let elsewhere = tempfile::tempdir().unwrap();
    world.run(BELAY, ["run", "--workspace", elsewhere.path().to_str().unwrap(), "go"]).success();
    assert!(!world.server.last().system().contains("nextest"));
}

#[test]
fn a_subfolders_instructions_that_cannot_be_used_are_warned_of_once() {
    let world = World::new([Step::read("sub/a"), Step::read("sub/a")]);
    world.write("sub/a", "a").write("sub/AGENTS.md", b"\0\x01binary\0");
    let finished = run(&world, "go").success();
    assert_eq!(finished.stderr.matches("AGENTS.md").count(), 1, "{finished}");
}
