use belay_store::{Error, Position};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Home, ID, append};

#[test]
fn a_log_is_plain_jsonl_in_which_every_event_has_a_number() {
    let home = Home::with_records(&[2, 1]);
    let expected = "{\"belay_log\":1}\n\
        {\"seq\":1,\"at\":1,\"events\":[{\"n\":1},{\"n\":2}],\"crc\":\"09add3d7\"}\n\
        {\"seq\":3,\"at\":3,\"events\":[{\"n\":3}],\"crc\":\"f3c22b55\"}\n";
    assert_eq!(home.text(), expected);
    assert_eq!(home.numbers(), [1, 2, 3]);
}

#[test]
fn the_loser_of_a_race_overwrites_nothing_and_can_catch_up() {
    let home = Home::with_records(&[1]);
    let mut owner = home.store.open_owner(ID).unwrap();
    append(&mut home.store.open_outsider(ID).unwrap(), 2);

    let lost = owner.append(2, 0, &[json!("late")]);

    assert!(matches!(lost, Err(Error::Conflict { expected: 2, actual: 4 })));
    let missed = owner.catch_up().unwrap();
    let missed: Vec<_> = missed.iter().map(|event| (event.seq, event.json.get())).collect();
    assert_eq!(missed, [(2, r#"{"n":2}"#), (3, r#"{"n":3}"#)]);
    assert!(owner.catch_up().unwrap().is_empty());
    append(&mut owner, 1);
    assert_eq!(home.numbers(), [1, 2, 3, 4]);
}

#[test]
fn rival_writers_and_a_reader_agree_on_one_order() {
    let home = Home::with_records(&[]);
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                let mut log = home.store.open_outsider(ID).unwrap();
                for _ in 0..100 {
                    let mut seq = log.position().seq;
                    while let Err(error) = log.append(seq, 0, &[json!({"n": seq})]) {
                        assert!(matches!(error, Error::Conflict { .. }), "{error}");
                        log.catch_up().unwrap();
                        seq = log.position().seq;
                    }
                }
            });
        }
        (0..20).for_each(|_| assert!(home.numbers().is_sorted()));
    });
    assert_eq!(home.numbers(), (1..=300).collect::<Vec<_>>());
}

#[test]
fn a_reader_never_sees_a_record_that_is_rolled_back() {
    let home = Home::with_records(&[1, 1]);
    let first_record_ends = home.text().rfind("{\"seq\"").unwrap() as u64;
    // This is what a writer holds while its record is written but not synced.
    let writer = std::fs::File::options().write(true).open(home.log()).unwrap();
    writer.lock().unwrap();
    std::thread::scope(|threads| {
        let reading = threads.spawn(|| home.numbers());
        std::thread::sleep(std::time::Duration::from_millis(50));
        writer.set_len(first_record_ends).unwrap();
        writer.unlock().unwrap();
        assert_eq!(reading.join().unwrap(), [1]);
    });
}

#[test]
fn any_event_can_be_found_and_paged_from_in_both_directions() {
    let mut random = fastrand::Rng::with_seed(1);
    let home = Home::with_records(&[]);
    let mut log = home.store.open_owner(ID).unwrap();
    let mut starts = Vec::new();
    for _ in 0..60 {
        let seq = log.position().seq;
        let pad = "x".repeat(*random.choice(&[0, 0, 0, 100, 4090, 9000]).unwrap());
        let events: Vec<_> = (seq..seq + random.u64(1..4)).map(|n| json!([n, pad])).collect();
        log.append(seq, 0, &events).unwrap();
        starts.push(seq);
    }
    let (reader, end) = (home.store.open_reader(ID).unwrap(), log.position());
    assert_eq!(reader.end().unwrap(), end);
    for seq in 0..=end.seq + 1 {
        let event = reader.event(seq).unwrap();
        let number =
            event.map(|event| serde_json::from_str::<Value>(event.json.get()).unwrap()[0].clone());
        assert_eq!(number, (1..end.seq).contains(&seq).then(|| json!(seq)));
        let mut back = reader.scan_back(seq).unwrap();
        let earlier = std::iter::from_fn(|| back.next_record().unwrap().map(|record| record.seq));
        let expected = starts.iter().copied().filter(|&start| start < seq).rev();
        assert!(earlier.take(3).eq(expected.take(3)), "before {seq}");
    }
    let mut back = reader.scan_back(u64::MAX).unwrap();
    assert_eq!(std::iter::from_fn(|| back.next_record().unwrap().map(drop)).count(), starts.len());
}

#[test]
fn an_event_may_be_long_deeply_nested_or_spread_over_lines() {
    let home = Home::new();
    let texts = [format!("\"{}\"", "x".repeat(600_000)), "[".repeat(5000) + &"]".repeat(5000)];
    let raw = |text: &str| RawValue::from_string(text.to_owned()).unwrap();
    home.store
        .create(ID, 0, &[raw(&texts[0]), raw(&texts[1]), raw("{\r\n\"a\": \"\\n\"\n}")])
        .unwrap();

    let reader = home.store.open_reader(ID).unwrap();
    let event = |seq| reader.event(seq).unwrap().unwrap().json.get().to_owned();
    assert_eq!([event(1), event(2)], texts);
    assert_eq!(serde_json::from_str::<Value>(&event(3)).unwrap(), json!({"a": "\n"}));
    assert_eq!(home.text().lines().count(), 2);
}

#[test]
fn a_log_saved_by_an_editor_reads_the_same_and_can_grow() {
    let saves: [fn(String) -> String; 5] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
        |text| text.replace('\n', " \n\n"),
        |text| format!("\n{text}  "),
    ];
    for save in saves {
        let home = Home::with_records(&[1, 2, 1]);
        home.resave(save);
        assert_eq!(home.numbers(), [1, 2, 3, 4]);
        assert_eq!(home.store.open_reader(ID).unwrap().event(3).unwrap().unwrap().seq, 3);
        let mut log = home.store.open_owner(ID).unwrap();
        assert!(log.catch_up().unwrap().is_empty());
        append(&mut log, 1);
        assert_eq!(home.numbers(), [1, 2, 3, 4, 5]);
    }
}

#[test]
fn a_writer_notices_that_its_log_was_replaced() {
    let home = Home::with_records(&[1]);
    let mut log = home.store.open_owner(ID).unwrap();
    let copy = home.dir.path().join("copy");
    std::fs::copy(home.log(), &copy).unwrap();
    std::fs::rename(copy, home.log()).unwrap();
    assert!(matches!(log.append(2, 0, &[1]), Err(Error::Replaced(_))));
}

#[test]
fn a_checkpoint_really_skips_the_log_that_it_covers() {
    let home = Home::with_records(&[1, 1, 1]);
    let mut log = home.store.open_owner(ID).unwrap();
    home.store.write_checkpoint(ID, log.position(), b"state\n\xff").unwrap();
    append(&mut log, 1);
    drop(log);
    home.resave(|text| text.replace(r#"{"n":1}"#, r#"{"n":7}"#));

    drop(home.store.open_owner(ID).unwrap());
    let reader = home.store.open_reader(ID).unwrap();
    let checkpoint = reader.checkpoint().unwrap();
    assert_eq!(checkpoint.state, b"state\n\xff");
    let mut rest = reader.scan(checkpoint.position).unwrap();
    assert_eq!(rest.next_record().unwrap().unwrap().seq, 4);
    assert!(rest.next_record().unwrap().is_none());
    assert!(reader.scan(Position::START).unwrap().next_record().is_err());
    assert!(matches!(home.store.verify(ID), Err(Error::Damaged(_))));
}

#[test]
fn a_damaged_or_foreign_checkpoint_is_passed_over() {
    let home = Home::with_records(&[1, 1]);
    let reader = home.store.open_reader(ID).unwrap();
    home.store.write_checkpoint(ID, reader.end().unwrap(), b"state").unwrap();
    let path = home.log().with_file_name("checkpoint");
    let sound = std::fs::read(&path).unwrap();
    for at in 0..sound.len() {
        let mut flipped = sound.clone();
        flipped[at] ^= 1;
        for bytes in [&flipped, &sound[..at]] {
            std::fs::write(&path, bytes).unwrap();
            assert_eq!(reader.checkpoint(), None, "byte {at}");
        }
    }

    std::fs::write(&path, sound).unwrap();
    assert!(reader.checkpoint().is_some());
    home.resave(|text| text[..text.len() - 5].to_owned());
    assert_eq!(reader.checkpoint(), None);
    home.store.open_owner(ID).unwrap().append(2, 2, &[json!({"n": 9})]).unwrap();
    assert_eq!(reader.checkpoint(), None);
}
