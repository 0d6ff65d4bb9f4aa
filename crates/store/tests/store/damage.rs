use std::fs;

use belay_store::{Error, Gap};
use serde_json::{Value, json};

use crate::{Home, ID, append, walk};

#[test]
fn a_last_line_torn_at_any_byte_is_set_aside_by_the_owner_and_left_by_a_reader() {
    let home = Home::with_records(&[1, 2]);
    let whole = home.text();
    let last = whole.rfind("{\"seq\"").unwrap();
    for cut in last + 1..whole.len() - 1 {
        fs::write(home.log(), &whole[..cut]).unwrap();
        assert_eq!(home.numbers(), [1]);
        assert_eq!(home.text(), whole[..cut]);

        let mut log = home.store.open_owner(ID).unwrap();
        assert_eq!(fs::read_to_string(log.set_aside().unwrap()).unwrap(), whole[last..cut]);
        append(&mut log, 1);
        assert_eq!(home.numbers(), [1, 2]);
    }
}

#[test]
fn damage_is_named_with_its_place_and_its_remedy() {
    let home = Home::with_records(&[1, 1, 1]);
    let byte = home.text().find("{\"seq\":2").unwrap();
    home.resave(|text| text.replace(r#"{"n":2}"#, r#"{"n":8}"#));
    let message = home.store.verify(ID).unwrap_err().to_string();
    assert!(message.contains(&format!("line 3 (byte {byte})")), "{message}");
    assert!(message.contains("checksum") && message.contains("`belay recover s1`"), "{message}");
}

#[test]
fn a_corrupt_but_complete_last_line_is_damage_and_is_not_dropped() {
    let home = Home::with_records(&[1, 1]);
    home.resave(|text| text.replace(r#"{"n":2}"#, r#"{"n":8}"#));
    let before = home.text();
    assert!(matches!(home.store.open_owner(ID), Err(Error::Damaged(damage)) if damage.line == 3));
    assert_eq!(home.text(), before);

    let reports = home.store.salvage(ID).unwrap();
    assert_eq!(reports[0].gaps, [Gap { first_seq: 2, last_seq: None }]);
    append(&mut home.store.open_owner(ID).unwrap(), 1);
    assert_eq!(home.numbers(), [1, 3]);
}

#[test]
fn salvage_keeps_the_original_and_the_numbers_and_reports_the_gap() {
    let home = Home::with_records(&[1, 3, 2]);
    home.resave(|text| {
        text.split_inclusive('\n').filter(|line| !line.contains("\"n\":3")).collect()
    });
    let damaged = home.text();
    let reader = home.store.open_reader(ID).unwrap();
    let mut back = reader.scan_back(u64::MAX).unwrap();
    back.next_record().unwrap();
    assert!(matches!(back.next_record(), Err(Error::Damaged(_))));

    let reports = home.store.salvage(ID).unwrap();

    assert_eq!(reports[0].gaps, [Gap { first_seq: 2, last_seq: Some(4) }]);
    assert_eq!(reports[0].kept_events, 3);
    assert_eq!(fs::read_to_string(&reports[0].original).unwrap(), damaged);
    assert_eq!(home.numbers(), [1, 5, 6]);
    let reader = home.store.open_reader(ID).unwrap();
    assert!(reader.event(3).unwrap().is_none());
    assert_eq!(reader.event(6).unwrap().unwrap().json.get(), r#"{"n":6}"#);
    let mut files = walk(home.dir.path());
    files.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
    assert_eq!(files, [home.log()]);
    assert!(home.store.salvage(ID).unwrap().is_empty());
}

#[test]
fn whichever_byte_is_spoiled_salvage_keeps_every_other_record() {
    let whole = Home::with_records(&[1, 1, 1]).text();
    for at in 0..whole.len() - 1 {
        let home = Home::with_records(&[]);
        let mut bytes = whole.clone().into_bytes();
        bytes[at] = 0;
        fs::write(home.log(), bytes).unwrap();
        assert!(matches!(home.store.verify(ID), Err(Error::Damaged(_))), "byte {at}");

        home.store.salvage(ID).unwrap();

        let line = whole[..at].matches('\n').count() as u64;
        let kept = (1..=3).filter(|&seq| seq != line || whole[at..].starts_with('\n'));
        assert_eq!(home.numbers(), kept.collect::<Vec<_>>(), "byte {at}");
    }
}

#[test]
fn a_spoiled_last_line_break_loses_no_record() {
    let home = Home::with_records(&[1, 1]);
    home.resave(|text| text.trim_end().to_owned() + "\0");
    assert!(matches!(home.store.open_owner(ID), Err(Error::Damaged(_))));
    home.store.salvage(ID).unwrap();
    assert_eq!(home.numbers(), [1, 2]);
}

#[test]
fn salvage_puts_shuffled_and_repeated_lines_in_order() {
    let home = Home::with_records(&[1, 1, 1]);
    home.resave(|text| {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        [0, 3, 1, 1, 2].map(|index| lines[index]).concat()
    });
    assert_eq!(home.store.salvage(ID).unwrap()[0].gaps, []);
    assert_eq!(home.numbers(), [1, 2, 3]);
}

#[test]
fn a_newer_log_is_refused_untouched() {
    let home = Home::with_records(&[1]);
    home.resave(|text| {
        text.replace("\"belay_log\":1", "\"belay_log\":2,\"more\":0") + "half a line"
    });
    let before = home.text();
    let store = &home.store;
    let errors = [store.open_owner(ID).err(), store.open_reader(ID).err(), store.salvage(ID).err()];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Newer { version: 2, .. }))));
    assert_eq!(home.text(), before);
}

/// A record with the right checksum.
fn sealed(seq: u64) -> String {
    let body = format!(r#"{{"seq":{seq},"at":0,"events":[{{"n":{seq}}}]"#);
    format!(r#"{body},"crc":"{:08x}"}}"#, crc32fast::hash(body.as_bytes()))
}

#[test]
fn salvage_never_takes_part_of_an_event_for_a_record() {
    let home = Home::with_records(&[1]);
    let inner: Value = serde_json::from_str(&sealed(3)).unwrap();
    let event = json!({"n": 2, "schema": inner});
    let mut log = home.store.open_owner(ID).unwrap();
    log.append(2, 2, &[&event]).unwrap();
    append(&mut log, 1);
    drop(log);
    let stored = home.store.open_reader(ID).unwrap().event(2).unwrap().unwrap();
    assert_eq!(serde_json::from_str::<Value>(stored.json.get()).unwrap(), event);

    home.resave(|text| text.replace("schema", "scheme"));
    home.store.salvage(ID).unwrap();
    assert_eq!(home.store.open_reader(ID).unwrap().event(3).unwrap().unwrap().at, 3);
}

#[test]
fn nothing_is_written_with_a_number_too_large_to_read_back() {
    for seq in u64::MAX / 4 - 2..u64::MAX / 4 + 2 {
        let home = Home::with_records(&[1]);
        home.resave(|text| format!("{text}{}\nrubbish\n", sealed(seq)));
        home.store.salvage(ID).unwrap();
        let mut log = home.store.open_owner(ID).unwrap();
        let appended = log.append(log.position().seq, 0, &[1, 2]);
        assert!(matches!(appended, Ok(_) | Err(Error::Unrecordable(_))));
        home.store.verify(ID).unwrap();
    }
}

#[test]
fn a_record_with_no_events_hides_none_that_follow() {
    let home = Home::with_records(&[]);
    let body = r#"{"seq":1,"at":0,"events":[]"#;
    let empty = format!(r#"{body},"crc":"{:08x}"}}"#, crc32fast::hash(body.as_bytes()));
    home.resave(|text| format!("{text}{empty}\n{}\n", sealed(1)));
    let first = home.store.open_reader(ID).unwrap().event(1).unwrap().unwrap();
    assert_eq!(first.json.get(), r#"{"n":1}"#);
}
