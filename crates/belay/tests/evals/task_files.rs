//! Task folders as people write them, mistakes included.

use belay_testkit::{Step, World};

use crate::{BELAY, write_task};

const GOOD: &str = "prompt = 'go'\ncheck = 'true'\n";

#[track_caller]
fn assert_refused(world: &World, args: &[&str], cause: &str) {
    let run = world.run(BELAY, ["eval"].iter().chain(args));
    assert!(run.code == Some(2) && run.stderr.contains(cause), "wanted {cause:?}: {run}");
    assert_eq!(world.server.received(), 0);
}

#[test]
fn a_task_saved_with_a_bom_and_crlf_runs_like_a_clean_one() {
    let world = World::new([Step::text("Done.")]);
    let definition =
        "\u{feff}prompt = 'go'\nsetup = '''\ntouch made\n'''\ncheck = '''\nls made\ntrue\n'''\n";
    write_task(&world, "a", &definition.replace('\n', "\r\n"));

    world.run(BELAY, ["eval", "tasks"]).success();
}

#[test]
fn a_mistake_in_any_task_is_named_before_a_model_is_called() {
    let world = World::new([]);
    write_task(&world, "a", GOOD);
    for (definition, cause) in [
        ("prompt = 'go'", "missing field `check`"),
        ("prompt = 'go'\ncheck = ' '", "its `check` is empty"),
        ("prompt = 'go'\nchek = 'true'", "unknown field `chek`"),
        ("version = 2\nnew = 1", "needs a newer belay"),
        (&"#".repeat(2 << 20), "larger than 1 MiB"),
    ] {
        write_task(&world, "z", definition);
        assert_refused(&world, &["tasks"], cause);
    }
}

#[test]
fn a_run_that_cannot_work_is_refused_with_its_cause() {
    let world = World::new([]);
    write_task(&world, "a", GOOD);
    world.write("old/report.md", "earlier").write("half/a/workspace/file", "");

    assert_refused(&world, &["nowhere"], "cannot read the tasks in nowhere");
    assert_refused(&world, &["old"], "there are no tasks in old");
    assert_refused(&world, &["half"], "a/task.toml");
    assert_refused(&world, &["tasks", "--only", "b"], "there is no task `b`; there are: a");
    assert_refused(&world, &["tasks", "--scripted"], "a/solution.json");
    assert_refused(&world, &["tasks", "--out", "old"], "it is not empty");
    assert_eq!(world.read("old/report.md"), "earlier");
    world.unset("model");
    assert_refused(&world, &["tasks"], "belay login");
}
