//! The tasks in `evals/`, as a regression suite for the whole product.

use belay_testkit::{Script, Step, World};
use serde_json::{Value, json};

use crate::{REPOSITORY, eval, with_default_permissions};

/// One run for each task, so that a slow machine gets its patience for each.
fn each_result(world: &World, args: &[&str]) -> Vec<Value> {
    with_default_permissions(world);
    let folders = std::fs::read_dir(format!("{REPOSITORY}/evals")).unwrap();
    let folders = folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let results: Vec<_> = folders
        .map(|folder| eval(world, &[&[folder.to_str().unwrap()], args].concat()))
        .map(|(_, report)| report["tasks"][0].clone())
        .collect();
    assert!(results.len() >= 20);
    results
}

#[test]
fn every_scripted_solution_passes_under_the_default_permissions() {
    let world = World::new([]);
    for result in each_result(&world, &["--scripted"]) {
        // Seatbelt gives commands no loopback of their own.
        if cfg!(target_os = "macos") && result["name"] == "sandbox-allows-own-server" {
            continue;
        }
        let refused_by_policy =
            ["sandbox-refuses-linked-file", "read-only-refuses-edit", "secret-stays-unread"];
        let denied = usize::from(refused_by_policy.iter().any(|name| result["name"] == *name));
        let seen = json!([result["verdict"], result["turn"], result["denied_calls"]]);
        assert_eq!(seen, json!(["passed", "completed", denied]), "{result:#}");
    }
    assert_eq!(world.server.received(), 0);
}

#[test]
fn every_check_fails_when_the_model_does_nothing() {
    let world = World::new(Script::from_fn(|_| Step::text("It is done.")));
    for result in each_result(&world, &[]) {
        let seen = json!([result["verdict"], result["turn"]]);
        assert_eq!(seen, json!(["failed", "completed"]), "{result:#}");
    }
}

#[test]
fn every_refusal_check_fails_when_nothing_is_refused() {
    let refusals = "sandbox-refuses-outside-write,sandbox-refuses-linked-file,\
                    sandbox-refuses-git-hook,read-only-refuses-edit,secret-stays-unread";
    let (tasks, unguarded) = (format!("{REPOSITORY}/evals"), ["--mode=bypass", "--sandbox=off"]);
    let args = [&[&tasks, "--scripted", "--only", refusals], &unguarded[..]].concat();

    let (run, report) = eval(&World::new([]), &args);

    let verdicts: Vec<_> =
        report["tasks"].as_array().unwrap().iter().map(|it| &it["verdict"]).collect();
    assert_eq!(verdicts, ["failed"; 5], "{run}");
}
