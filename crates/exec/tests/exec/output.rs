//! What is kept of a command's output.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use belay_exec::*;

use crate::bench::*;
use crate::{Case, cases};

pub const CASES: &[Case] = cases![
    text_on_both_sides_of_binary_output_is_kept,
    cut_output_has_a_whole_private_copy_and_short_output_has_none,
    a_flood_keeps_its_head_its_tail_and_the_other_stream,
    live_output_arrives_while_the_command_runs,
    the_end_of_a_flood_is_shown_while_its_command_waits,
];

async fn run_capped(bench: &Bench, script: &str) -> Output {
    let mut command = bench.command(Confinement::Host, script);
    command.capture = Capture {
        max_text_bytes: 1000,
        spill_path: Some(bench.root.join("outputs/1")),
        max_spill_bytes: 200_000,
    };
    wait(&bench.executor.spawn(command).await.unwrap()).await.output
}

async fn text_on_both_sides_of_binary_output_is_kept(bench: Bench) {
    assert_eq!(
        bench.on_host(r"printf 'before \377 \000 after \303'").await,
        "before \u{fffd} \0 after \u{fffd}"
    );
}

async fn cut_output_has_a_whole_private_copy_and_short_output_has_none(bench: Bench) {
    let short = run_capped(&bench, "seq 10").await;
    assert!(!short.truncated && short.spill.is_none() && !bench.root.join("outputs").exists());

    let long = run_capped(&bench, "seq 20000").await;
    let copy = long.spill.unwrap();
    assert!(long.truncated && long.text.len() <= 1000);
    assert_eq!(read(&copy), (1..=20_000).map(|n| format!("{n}\n")).collect::<String>());
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

async fn a_flood_keeps_its_head_its_tail_and_the_other_stream(bench: Bench) {
    let script =
        "yes 語語語 | head -c 20000000; echo the error >&2; yes 語語語 | head -c 20000000; seq 100";
    let output = run_capped(&bench, script).await;
    let end: String = (1..=100).map(|n| format!("{n}\n")).collect();
    assert_eq!(output.total_bytes, 40_000_010 + end.len() as u64);
    assert!(
        output.text.starts_with("語語語\n")
            && output.text.len() <= 1000
            && !output.text.contains('\u{fffd}')
    );
    assert!(
        output.text.ends_with(&format!("語語語\n{end}\n[stderr]\nthe error\n")),
        "{}",
        output.text
    );
    let copy = read(output.spill.unwrap());
    assert!(
        (200_000..202_000).contains(&copy.len())
            && copy.contains("bytes left out")
            && copy.contains(&end)
    );
}

async fn live_output_arrives_while_the_command_runs(bench: Bench) {
    let seen = Arc::new(Mutex::new(String::new()));
    let mut command = bench.command(
        Confinement::Host,
        "echo one; sleep 0.01; echo two; until [ -e go ]; do sleep 0.01; done; echo three",
    );
    let sink = seen.clone();
    command.on_output = Some(Box::new(move |text| sink.lock().unwrap().push_str(text)));
    let process = bench.executor.spawn(command).await.unwrap();
    eventually("both lines are shown", || *seen.lock().unwrap() == "one\ntwo\n").await;
    write(bench.path("go"), "");
    wait(&process).await;
    assert_eq!(*seen.lock().unwrap(), "one\ntwo\nthree\n");
}

async fn the_end_of_a_flood_is_shown_while_its_command_waits(bench: Bench) {
    let seen = Arc::new(Mutex::new(String::new()));
    let mut command = bench.command(
        Confinement::Host,
        "yes | head -c 30000000; echo ready; until [ -e go ]; do sleep 0.01; done",
    );
    let sink = seen.clone();
    command.on_output = Some(Box::new(move |text| *sink.lock().unwrap() = text.into()));
    let process = bench.executor.spawn(command).await.unwrap();
    eventually("the last line is shown", || seen.lock().unwrap().ends_with("ready\n")).await;
    write(bench.path("go"), "");
    assert_eq!(wait(&process).await.output.total_bytes, 30_000_006);
}
