//! Logs that users already have must keep replaying. `golden.jsonl` is one in format 1: add lines to
//! it for a new kind of event, and never change those that it has.

use std::collections::BTreeSet;
use std::sync::Arc;

use belay_session::*;
use serde_json::Value;

use crate::harness::*;

const GOLDEN: &str = include_str!("golden.jsonl");

/// The first line is the store's header.
fn lines() -> impl Iterator<Item = &'static str> {
    GOLDEN.lines().skip(1)
}

fn golden() -> Log {
    let mut log = Log::default();
    lines().for_each(|line| log.append(Arc::new(serde_json::from_str(line).unwrap())));
    log
}

pub fn kind(event: &Event) -> String {
    match serde_json::to_value(event).unwrap() {
        Value::Object(fields) => fields.keys().next().unwrap().clone(),
        name => name.as_str().unwrap().into(),
    }
}

/// Serde lists them when it meets one that it does not know.
pub fn all_kinds() -> BTreeSet<String> {
    let complaint = serde_json::from_str::<Event>(r#""?""#).unwrap_err().to_string();
    complaint.split('`').skip(3).step_by(2).map(Into::into).collect()
}

#[test]
fn the_golden_log_holds_every_kind_of_event() {
    assert_eq!(golden().events().map(kind).collect::<BTreeSet<_>>(), all_kinds());
}

#[test]
fn events_are_still_written_as_the_golden_log_has_them() {
    for (line, record) in lines().zip(golden().records) {
        let written = serde_json::to_string(&record.events).unwrap();
        assert!(line.contains(&written), "{line}\nis now written as\n{written}");
    }
}

#[test]
fn the_golden_log_replays_to_the_same_conversation_and_state() {
    let log = golden();

    let State { control, transcript } = log.replay(log.last);

    let openings: Vec<_> =
        transcript.entries.iter().map(|entry| &entry.text[..entry.text.len().min(10)]).collect();
    let expected = "Earlier hi|shot.png\n[|Fix @shot.|Use tabs.|Job 1 (`np|and add a ||Found it.|Your plan:|It is |Your reply|\
                    fixed.|Your plan ||Your reply|Fixed.|lint fails|Fixed and |Now run th|";
    assert_eq!(openings.join("|"), expected);
    assert_eq!(
        (&*control.title, control.last_input, control.messages),
        ("Parser fix", TurnId(11), 19)
    );
    assert_eq!(
        control.usage,
        Usage { input: 5584, cache_read: 2, cache_write: 3, output: 104, usd: None }
    );
    assert_eq!(
        (&*control.setup.model, &control.grants[..], control.queue.len()),
        ("large", &["deploy".into()][..], 1)
    );
    let progress = Vec::from_iter(control.calls().iter().map(|call| call.progress.clone()));
    assert_eq!(progress, [Progress::Running(ExecutionId(136)), Progress::Ready]);
}

#[test]
fn forms_that_the_golden_log_has_no_place_for_are_read_and_written_as_before() {
    let forms = [
        r#"{"created":{"workspace":"/w","worktree":{"source":"/s","root":"/w","branch":"b"},"parent":{"session":"p","agent":"a"},"fork":{"session":"f","seq":7,"messages":2}}}"#,
        r#"{"compacted":{"method":"offload","offloaded":[[2,"moved"]],"keep_from":0,"tokens_before":9,"tokens_after":4,"removed":1,"kept":2}}"#,
        r#"{"compacted":{"method":"truncate","keep_from":3,"summary":"dropped","tokens_before":9,"tokens_after":4,"removed":3,"kept":0}}"#,
        r#"{"model_replied":{"stop":"finished","usage":{"input":1,"cache_read":0,"cache_write":0,"output":1,"usd":null},"cache_miss":"why"}}"#,
        r#"{"request_failed":{"kind":{"overflow":null},"message":"too long"}}"#,
        r#"{"repaired":"bridge_gap"}"#,
        r#"{"repaired":"undo"}"#,
        r#"{"snapshotted":{"tree":null}}"#,
        r#"{"files_changed":{"before":"a","after":"b","by_command":true,"except":["mine"]}}"#,
    ];
    for form in forms {
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Event>(form).unwrap()).unwrap(),
            form
        );
    }
}
