//! `kill -9` at random moments, with a resume after each. `BELAY_KILLS=N` sets how many.

use std::collections::BTreeSet;
use std::time::Duration;

use belay_testkit::{Dialect, Request, Script, Step, World, wait_until};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

const QUICK_KILLS: usize = 20;
const MOST_KILLS_PER_SESSION: usize = 25;

#[test]
fn after_kills_at_random_moments_no_command_ran_twice_no_request_was_refused_and_no_process_is_left()
 {
    let kills = std::env::var("BELAY_KILLS")
        .map_or(QUICK_KILLS, |kills| kills.parse().expect("BELAY_KILLS is a number"));
    let per_session = kills.div_ceil(2).clamp(1, MOST_KILLS_PER_SESSION);
    for session in 0..kills.div_ceil(per_session) {
        let (dialect, backend) =
            (Dialect::ALL[session / 2 % Dialect::ALL.len()], ["off", "native"][session % 2]);
        let world = World::with_dialect(dialect, endless_work(session as u64));
        world.configure(&format!(
            "sandbox.backend = '{backend}'\ndurable.checkpoint_every_events = 20"
        ));
        world.configure("model.context_window = 10000000").write("runs", "");

        kill_and_resume(&world, per_session, Rng::with_seed(session as u64));
        world.server.play([Step::text("Done.")]);
        assert_eq!(world.belay(&["run", "--continue"]).success().stdout, "Done.\n");

        world.wait_until_no_process_is_left();
        assert_valid_and_append_only(&world);
        let unknown = assert_results_are_true(&world);
        eprintln!(
            "{dialect:?}, sandbox {backend}: {per_session} kills, {} requests, {unknown} unknown",
            world.server.received()
        );
    }
}

/// No two calls are alike, so a number that is in `runs` twice ran twice.
fn endless_work(seed: u64) -> Script {
    let (mut dice, mut number) = (Rng::with_seed(seed), 0);
    Script::from_fn(move |_| {
        let calls = (0..dice.usize(1..4)).map(|_| {
            number += 1;
            match dice.u8(..5) {
                0 => Step::write(&format!("written/{number}"), "whole"),
                1 => Step::call("bash", json!({"command": format!("echo {number} >> runs; sleep 600"), "background": true})),
                2 => Step::bash(&format!("sleep 600 > /dev/null 2>&1 & echo {number} >> runs")),
                _ => Step::bash(&format!("echo {number} >> runs; sleep 0.005")),
            }
        });
        Step::parallel(calls).thinking("More to do.")
    })
}

fn kill_and_resume(world: &World, kills: usize, mut dice: Rng) {
    for kill in 0..kills {
        let (args, requests): (&[&str], _) = match (kill, dice.u8(..4)) {
            (0, _) => (&["run", "do the task"], 1),
            (_, 0) => (&["run", "--continue", "go on"], dice.usize(..3)),
            _ => (&["run", "--continue"], dice.usize(..3)),
        };
        let goal = world.server.received() + requests;
        let mut run = world.spawn(BELAY, args);
        wait_until("requests", || {
            world.server.received() >= goal || run.child.try_wait().unwrap().is_some()
        });
        std::thread::sleep(Duration::from_micros(dice.u64(..40_000)));

        run.child.kill().unwrap();

        let run = run.wait();
        assert_eq!(run.code, None, "it ended by itself: {run}");
        world.wait_until_no_process_is_left();
    }
}

fn assert_valid_and_append_only(world: &World) {
    assert_eq!(world.server.rejections(), [""; 0]);
    // The server may finish reading a dead process's request after its successor's.
    let mut requests = world.server.requests();
    requests.sort_by_key(|request| request.connection);
    assert!(requests.windows(2).all(|pair| Request::extends(&pair[1], &pair[0])));
}

/// Compares what the model was told with what happened. Returns how many outcomes were unknown.
fn assert_results_are_true(world: &World) -> usize {
    let runs = world.read("runs");
    let mut ran = BTreeSet::new();
    runs.lines().for_each(|number| assert!(ran.insert(number), "command {number} ran twice"));

    let (request, mut unknown) = (world.server.last(), 0);
    for ((tool, arguments), result) in request.calls().into_iter().zip(request.results()) {
        let arguments: Value = serde_json::from_str(&arguments).unwrap();
        let happened = match &*tool {
            "write" => world.exists(arguments["path"].as_str().unwrap()),
            _ => ran.remove(
                arguments["command"]
                    .as_str()
                    .unwrap()
                    .split(' ')
                    .skip_while(|word| *word != "echo")
                    .nth(1)
                    .unwrap(),
            ),
        };
        if result.contains("outcome unknown") {
            assert_eq!(tool, "bash", "a hash settles a write");
            unknown += 1;
        } else if result.starts_with("Not run") || result.contains("the file is as it was") {
            assert!(!happened, "{arguments} happened, but the model was told: {result}");
        } else {
            // A job may die with its owner before its first line.
            assert!(
                happened || arguments["background"] == true,
                "{arguments} did not happen, but the model was told: {result}"
            );
        }
    }
    assert!(ran.is_empty(), "the model never heard of commands {ran:?}");
    unknown
}
