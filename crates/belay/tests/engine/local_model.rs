//! Against a real model: start `scripts/local-model/serve.sh DIR`, then run
//! `cargo test --test engine -- --ignored --test-threads 1 --no-capture local_model`.

use belay_testkit::World;
use serde_json::Value;

use crate::support::BELAY;

fn use_local_model(world: &World, provider: &str) {
    let url = std::env::var("BELAY_LOCAL_MODEL_URL").unwrap_or("http://127.0.0.1:18089/v1".into());
    world.configure(&format!(
        "[model]\nprovider = {provider:?}\nname = 'local'\nbase_url = {url:?}\nmax_output_tokens = 200\nidle_timeout_ms = 0\n[session]\nmax_steps = 2"
    ));
}

/// A small model on a CPU takes longer than the test kit waits.
fn events(world: &World, args: &[&str]) -> Vec<Value> {
    let output = world.command(BELAY).args(["run", "--json"]).args(args).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let events: Vec<Value> =
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for event in events.iter().filter(|event| event.get("seq").is_some()) {
        eprintln!("{:.300}", event.to_string());
    }
    events
}

#[test]
#[ignore = "needs the local model"]
fn a_real_model_completes_a_tool_using_turn_on_every_wire_format() {
    // Left to itself, so small a model repeats its call. It also samples, so it gets three tries.
    let world = World::new([]);
    world.write("note.txt", "The code word is marmalade. Do not call a tool again. Reply in plain text: what is the code word?");
    for provider in ["openai-compatible", "openai", "anthropic"] {
        use_local_model(&world, provider);
        let completes = |_| {
            let events = events(&world, &["Run `cat note.txt` with the bash tool."]);
            let used_tool = events.iter().any(|event| event["result"]["status"] == "ok");
            used_tool && events.last().unwrap()["status"] == "completed"
        };
        assert!((0..3).any(completes), "{provider}");
    }
}

#[test]
#[ignore = "needs the local model"]
fn a_real_model_with_an_8k_window_gets_through_a_compaction() {
    // The scripted server builds the history, which would take the real one many minutes.
    let world = World::new([]);
    for animal in ["fox", "owl", "yak", "elk", "cat", "emu"] {
        let story: String =
            (0..150).map(|day| format!("On day {day} the {animal} walked. ")).collect();
        let flags = if animal == "fox" { vec!["run"] } else { vec!["run", "--continue"] };
        world.run(BELAY, flags.into_iter().chain([story.as_str()])).success();
    }
    // belay is not told of the window, so it has to learn it from the server's own refusal.
    use_local_model(&world, "openai-compatible");
    let all = events(&world, &["--continue", "Without any tool, name the last animal."]);
    let compacted =
        all.iter().position(|event| event["type"] == "compacted").expect("a compaction");
    assert!(all[compacted..].iter().any(|event| event["type"] == "message"));
}
