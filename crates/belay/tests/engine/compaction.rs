use belay_testkit::{Dialect, Gate, Script, Step, World};
use serde_json::json;

use crate::support::*;

const TASK: &str = "Keep  going, «word for word»";

fn steps(count: usize, mut step: impl FnMut(usize) -> Step + Send + 'static) -> Script {
    let mut numbers = 0..count;
    Script::from_fn(move |_| numbers.next().map_or(Step::text("finished"), &mut step))
}

fn bulky_result(number: usize) -> Step {
    Step::bash(&format!("printf '%060d\\n' {{{number}..{}}}", number + 60))
}

fn bulky_reply(number: usize) -> Step {
    Step::bash(&format!("echo {number}")).saying(&"chatter".repeat(300)).thinking("Hmm.")
}

fn windowed(dialect: Dialect, script: Script, configured: u64, real: u64) -> World {
    let world = World::with_dialect(dialect, script);
    world.configure(&format!("[model]\ncontext_window = {configured}"));
    world.server.set_context_window(real);
    world
}

fn methods(session: &mut Served) -> Vec<String> {
    session
        .events("compacted")
        .iter()
        .map(|event| event["method"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_long_turn_never_overflows_and_never_loses_its_task_on_any_provider() {
    for dialect in Dialect::ALL {
        let script =
            steps(
                80,
                |number| if number % 2 == 0 { bulky_result(number) } else { bulky_reply(number) },
            );
        let world = windowed(dialect, script, 16_000, 16_000);
        assert_eq!(run(&world, TASK).success().stdout.trim(), "finished");
        assert_eq!(world.server.rejections(), Vec::<String>::new(), "{dialect:?}");
        let requests = world.server.requests();
        assert!(
            requests.iter().all(|request| request.user_texts().iter().any(|text| text == TASK))
        );
        let passes = requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count();
        assert!((1..=16).contains(&passes), "{dialect:?}: {passes} passes");
    }
}

#[test]
fn bulky_results_move_out_first_with_no_model_call_and_can_still_be_read() {
    let world = windowed(Dialect::Compatible, steps(30, bulky_result), 32_000, 32_000);
    let mut session = Served::new(&world);
    session.turn(TASK);
    assert_eq!(methods(&mut session), ["offload"]);
    assert!(world.server.summary_requests().is_empty());

    let pointer = world.server.last().results().remove(0);
    world.server.play([Step::read(pointer.rsplit(' ').next().unwrap().trim_end_matches(']'))]);
    session.turn("read it");
    assert!(last_result(&world).contains(&format!("{:060}", 60)));
}

#[test]
fn the_instructions_the_plan_and_running_jobs_outlast_any_summary() {
    let script = steps(40, |number| match number {
        0 => Step::call(
            "plan",
            json!({"steps": [{"text": "polish the gizmo", "status": "completed"}]}),
        ),
        1 => Step::call("bash", json!({"command": "sleep 600", "background": true})),
        2 => Step::read("sub/file"),
        _ => bulky_reply(number),
    });
    let world = windowed(Dialect::Anthropic, script, 12_000, 12_000);
    world
        .write("AGENTS.md", "root rule")
        .write("sub/AGENTS.md", "subfolder rule")
        .write("sub/file", "x");
    run(&world, TASK).success();
    let last = world.server.last();
    assert!(world.server.summary_requests().len() >= 2);
    assert!(last.calls().iter().all(|(tool, _)| tool != "plan"));
    for kept in [
        "Scripted summary.",
        TASK,
        "root rule",
        "subfolder rule",
        "polish the gizmo",
        "still running: sleep 600",
    ] {
        assert!(last.mentions(kept), "{kept}");
    }
}

#[test]
fn a_real_window_far_below_the_configured_one_is_learnt_from_the_overflow() {
    for dialect in Dialect::ALL {
        let world = windowed(dialect, steps(40, bulky_reply), 1_000_000, 9_000);
        world.configure("[model]\nmax_output_tokens = 500");
        assert_eq!(run(&world, TASK).success().stdout.trim(), "finished");
        assert!(
            (1..=3).contains(&world.server.rejections().len()),
            "{dialect:?}: {:?}",
            world.server.rejections()
        );
        for pair in world.server.requests().windows(2).filter(|pair| pair[0].rejected.is_some()) {
            assert!(pair[1].body.len() < pair[0].body.len());
        }
    }
}

#[test]
fn a_prompt_that_cannot_fit_fails_naming_the_window_and_the_next_turn_works() {
    let world = windowed(Dialect::Compatible, steps(0, bulky_reply), 8_000, 8_000);
    let finished = run(&world, &"far too long ".repeat(5000));
    assert_eq!(finished.code, Some(1));
    assert!(finished.stderr.contains("context window"), "{finished}");
    assert!(world.server.requests().len() <= 3);
    assert_eq!(resume(&world, "something short").success().stdout.trim(), "finished");
}

#[test]
fn an_empty_summary_replaces_nothing() {
    let world = World::new(steps(6, bulky_reply));
    let mut session = Served::new(&world);
    session.turn(TASK);
    world.server.on_summary(Script::from_fn(|_| Step::text("")));
    session.call("session.compact", json!({}));
    session.turn("go on");
    assert_eq!(methods(&mut session), Vec::<String>::new());
    world.server.assert_valid_and_append_only();
}

#[test]
fn without_a_summary_history_is_truncated_as_a_last_resort() {
    let world = windowed(Dialect::Compatible, steps(30, bulky_reply), 12_000, 12_000);
    world.server.on_summary(Script::from_fn(|_| Step::status(400)));
    let mut session = Served::new(&world);
    assert_eq!(session.turn(TASK)["text"], "finished");
    assert!(methods(&mut session).iter().all(|method| method == "truncate"));
    assert!(world.server.last().mentions("dropped to fit") && world.server.last().mentions(TASK));
}

#[test]
fn a_compaction_can_be_asked_for_with_a_focus_and_its_record_shows_what_went() {
    let world = World::new(steps(10, bulky_reply));
    let mut session = Served::new(&world);
    session.turn(TASK);
    session.call("session.compact", json!({"focus": "the parser"}));
    assert!(world.server.summary_requests()[0].mentions("Focus on: the parser"));
    let record = session.events("compacted").remove(0);
    assert!(
        record["removed"].as_u64() > Some(10)
            && record["tokens_after"].as_u64() < record["tokens_before"].as_u64()
    );
    assert!(record["summary"].as_str().unwrap().contains("Scripted summary."));
    assert!(
        session.call("session.export", json!({}))["markdown"].as_str().unwrap().contains("echo 0")
    );
}

#[test]
fn a_compaction_survives_a_cancel_and_a_crash() {
    for crash in [false, true] {
        let (world, gate) =
            (windowed(Dialect::Anthropic, steps(30, bulky_reply), 12_000, 12_000), Gate::new());
        world.server.on_summary([Step::text("never heard").gated(&gate)]);
        let mut running = world.spawn(BELAY, ["run", TASK]);
        gate.wait_reached();
        if crash {
            running.child.kill().unwrap();
        } else {
            world.run(BELAY, ["cancel", "last"]).success();
        }
        assert_eq!(running.wait().code, (!crash).then_some(130));

        let args = if crash { vec!["run", "--continue"] } else { vec!["run", "--continue", TASK] };
        assert_eq!(world.run(BELAY, args).success().stdout.trim(), "finished");
        assert_eq!(world.server.rejections(), Vec::<String>::new());
    }
}

#[test]
#[ignore = "takes a minute; run it with --release --no-capture"]
#[cfg(target_os = "linux")]
fn a_5000_step_turn_in_a_32k_window_stays_valid_flat_and_linear() {
    use std::sync::mpsc;
    let (sample, samples) = mpsc::channel();
    let mut numbers = 0..5000;
    let script = Script::from_fn(move |request| {
        assert!(request.user_texts().iter().any(|text| text == TASK));
        let Some(number) = numbers.next() else { return Step::text("finished") };
        if number % 1000 == 999 {
            sample.send(number + 1).unwrap();
        }
        if number % 3 == 0 { bulky_reply(number) } else { bulky_result(number) }
    });
    let world = windowed(Dialect::Anthropic, script, 32_000, 32_000);
    world.configure("[session]\nmax_steps = 6000").server.keep_latest(2);
    let mut session = Served::new(&world);
    let accepted = session.call("turn.start", json!({"prompt": TASK}));
    let log =
        world.belay_home.join("sessions").join(session.id.as_str().unwrap()).join("events.jsonl");
    let measured = samples.iter().take(5).map(|step| {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", session.rpc.child.id())).unwrap();
        let resident_kb: u64 = status
            .split("VmRSS:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap();
        let log_kb = log.metadata().unwrap().len() / 1000;
        eprintln!("step {step}: {resident_kb} kB resident, {log_kb} kB of log");
        (resident_kb, log_kb)
    });
    let measured: Vec<_> = measured.collect();
    assert_eq!(session.wait(accepted)["text"], "finished");
    assert_eq!(world.server.rejections(), Vec::<String>::new());
    assert!(measured[4].0 < measured[0].0 * 5 / 4 && measured[4].1 < measured[0].1 * 11 / 2);
}

#[test]
fn an_outage_during_a_compaction_costs_no_history() {
    let world = World::new(steps(20, bulky_reply));
    run(&world, "an early wish").success();
    world.configure("[model]\ncontext_window = 10000");
    world.server.on_summary([Step::status(401)]);
    world.server.play([Step::status(401)]);
    assert_eq!(resume(&world, TASK).code, Some(1));

    resume(&world, TASK).success();
    assert!(world.server.summary_requests().last().unwrap().mentions("an early wish"));
}

#[test]
fn the_skill_that_a_turn_was_started_with_outlasts_a_summary() {
    let world = windowed(Dialect::Compatible, steps(30, bulky_reply), 12_000, 12_000);
    world.write(
        "skills/deploy/SKILL.md",
        format!("---\ndescription: Ships\n---\n{}Never on Fridays.", "Be careful. ".repeat(100)),
    );
    run(&world, "/deploy").success();
    assert!(
        !world.server.summary_requests().is_empty()
            && world.server.last().mentions("Never on Fridays.")
    );
}

#[test]
fn a_fork_can_read_what_moved_out_after_its_source_is_deleted() {
    let world = windowed(Dialect::Compatible, steps(30, bulky_result), 32_000, 32_000);
    run(&world, TASK).success();
    let pointer = world.server.last().results().remove(0);
    let path = pointer.rsplit_once("it at ").unwrap().1.trim_end_matches(']');
    let source = std::path::Path::new(path).iter().nth_back(2).unwrap().to_str().unwrap();
    world.run(BELAY, ["fork", source]).success();
    world.run(BELAY, ["sessions", "delete", source]).success();

    world.server.play([Step::read(path)]);
    resume(&world, "look back").success();
    assert!(last_result(&world).contains(&format!("{:060}", 60)), "{}", last_result(&world));
}
