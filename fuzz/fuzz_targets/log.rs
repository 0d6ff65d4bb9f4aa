//! The input is a session's log. It is read both ways, salvaged, replayed and appended to.

#![no_main]

use std::collections::VecDeque;
use std::fs;
use std::ops::Range;
use std::sync::Arc;

use belay_session::{Circumstances, Event, Input, Limits, Role, State, Transcript, decide};
use belay_store::{Error, Flush, Position, Record, Store};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use memchr::memmem;

const ID: &str = "s";

#[derive(Debug, PartialEq)]
struct Kept {
    seqs: Range<u64>,
    at: u64,
    events: Vec<String>,
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    belay_fuzz::mutate_json_lines(data, size, max_size, seed)
});

fuzz_target!(|input: &[u8]| {
    let root = tempfile::tempdir().unwrap();
    let store = Store::new(root.path()).with_flush(Flush::Buffered);
    let (dir, text) = (store.dir(ID).unwrap(), resealed(input));
    let path = dir.join("events.jsonl");
    fs::create_dir_all(&dir).unwrap();
    fs::write(&path, &text).unwrap();

    let (before, outcome) = scan(&store);
    let _ = scan_back(&store);
    assert!(fs::read(&path).unwrap() == text, "reading changed the log");
    match (outcome, store.salvage(ID)) {
        (Err(Error::Newer { .. }), Err(Error::Newer { .. })) => {
            return assert!(fs::read(&path).unwrap() == text, "a newer log was changed");
        }
        (Ok(()), Ok(reports)) => assert!(reports.is_empty(), "a sound log was salvaged"),
        (Err(Error::Damaged(_)), Ok(reports)) => {
            assert!(fs::read(&reports[0].original).unwrap() == text, "the original was not kept");
        }
        other => panic!("{other:?}"),
    }

    let (records, outcome) = scan(&store);
    outcome.expect("a salvaged log is sound");
    assert!(records.starts_with(&before), "salvage lost a record that could be read");
    assert!(scan_back(&store).unwrap().iter().rev().eq(&records), "the two directions differ");
    find_one(&store, &records, input.len());
    replay(&records);
    append(&store, &records);
});

/// Gives each record its checksum, which mutation would never find, unless that holds an `x`.
/// A record numbered 0 gets the next number, so that the order of events can change.
fn resealed(mut input: &[u8]) -> Vec<u8> {
    const OPENING: &[u8] = br#"{"seq":"#;
    const SEAL: &[u8] = br#","crc":""#;
    let (mut text, mut next) = (Vec::new(), 1_u64);
    while let Some(end) = memmem::find(input, SEAL)
        && let Some((crc, rest)) = input[end + SEAL.len()..].split_at_checked(8)
    {
        let (before, body) =
            input[..end].split_at(memmem::rfind(&input[..end], OPENING).unwrap_or(0));
        let body = match body.strip_prefix(br#"{"seq":0,"#) {
            Some(rest) => [OPENING, format!("{next},").as_bytes(), rest].concat(),
            None => body.to_vec(),
        };
        if let Ok(record) = serde_json::from_slice::<Record>(&[&body[..], b"}"].concat()) {
            next = record.seq.saturating_add(record.events.len() as u64);
        }
        let right = format!("{:08x}", crc32fast::hash(&body));
        let crc = if crc.contains(&b'x') { crc } else { right.as_bytes() };
        text.extend([before, &body, SEAL, crc].concat());
        input = rest;
    }
    [&text, input].concat()
}

fn keep(record: Record) -> Kept {
    let events = record.events.iter().map(|json| json.get().to_owned()).collect();
    Kept { seqs: record.seq..record.end().seq, at: record.at, events }
}

/// The records before the first fault, and the fault.
fn scan(store: &Store) -> (Vec<Kept>, Result<(), Error>) {
    let mut records = Vec::new();
    let outcome = store.open_reader(ID).and_then(|reader| {
        let mut scan = reader.scan(Position::START)?;
        while let Some(record) = scan.next_record()? {
            records.push(keep(record));
        }
        Ok(())
    });
    (records, outcome)
}

fn scan_back(store: &Store) -> Result<Vec<Kept>, Error> {
    let (reader, mut records) = (store.open_reader(ID)?, Vec::new());
    let mut scan = reader.scan_back(u64::MAX)?;
    while let Some(record) = scan.next_record()? {
        records.push(keep(record));
    }
    Ok(records)
}

fn events(records: &[Kept]) -> impl Iterator<Item = (u64, u64, &str)> {
    records.iter().flat_map(|record| {
        record.seqs.clone().zip(&record.events).map(|(seq, json)| (seq, record.at, json.as_str()))
    })
}

fn find_one(store: &Store, records: &[Kept], pick: usize) {
    let Some((seq, _, json)) = events(records).nth(pick % events(records).count().max(1)) else {
        return;
    };
    let found = store.open_reader(ID).unwrap().event(seq).unwrap();
    assert_eq!(found.expect("bisection finds what a scan finds").json.get(), json);
}

fn append(store: &Store, records: &[Kept]) {
    let mut writer = store.open_owner(ID).unwrap();
    let seq = writer.position().seq;
    assert_eq!(seq, records.last().map_or(1, |last| last.seqs.end));
    let appended = writer.append(seq, 7, &["opened"]);
    let (mut after, outcome) = scan(store);
    outcome.expect("appending leaves the log sound");
    if appended.is_ok() {
        let events = vec![r#""opened""#.to_owned()];
        assert_eq!(after.pop(), Some(Kept { seqs: seq..seq + 1, at: 7, events }));
    }
    assert_eq!(after, records);
}

/// Whatever the events were, a new owner can settle them and ask the model.
fn replay(records: &[Kept]) {
    let mut state = State::default();
    for (seq, at, json) in events(records) {
        if let Ok(event) = serde_json::from_str::<Event>(json) {
            state.apply(seq, at, &event);
        }
    }
    let checkpoint = serde_json::to_string(&state).unwrap();
    let restored: State = serde_json::from_str(&checkpoint).expect("a checkpoint can be read");
    assert!(restored == state, "a checkpoint differs from the replay");

    let limits = &Limits {
        max_steps: 50,
        max_turn_ms: Some(60_000),
        max_batch_calls: 8,
        max_queued_inputs: 8,
        max_cost_usd: Some(1.0),
        max_output_tokens: 1000,
    };
    let (now, owner, judge) = (state.control.updated_at, true, None);
    let given = Circumstances {
        now,
        limits,
        owner,
        judge,
        prompt_hooks: false,
        closing_hooks: false,
        following_jobs: false,
    };
    let submit = Input::Submit { prompt: Arc::default(), steer: false };
    for input in [Input::Recover(Default::default()), Input::Abandon, submit] {
        let decision = decide(&state.control, input, &given).unwrap_or_default();
        for event in &decision.events {
            state.apply(state.control.seq + 1, now, event);
        }
    }
    state.apply(state.control.seq + 1, now, &Event::ModelRequested);
    check_pairs(&state.transcript);
}

/// Providers refuse a request unless each call is followed by its result, in order.
fn check_pairs(transcript: &Transcript) {
    let mut awaited = VecDeque::new();
    for entry in &transcript.entries {
        let answered = match &entry.role {
            Role::Result { provider_id, .. } => Some(provider_id),
            _ => None,
        };
        assert_eq!(answered, awaited.pop_front(), "a call and its result are apart");
        awaited.extend(entry.calls().iter().map(|call| &call.provider_id));
    }
    assert!(awaited.is_empty(), "a call has no result");
}
