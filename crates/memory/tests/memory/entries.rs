use belay_memory::{Draft, MemoryError, Patch, Scope, days_from_now};

use crate::{Scratch, fact, texts};

#[test]
fn a_project_sees_its_own_entries_and_the_global_ones() {
    let scratch = Scratch::new();
    let (one, two) = (scratch.memory("/one"), scratch.memory("/two"));
    let id = one.add(&fact("uses tabs")).unwrap().entry.id;
    one.add(&Draft { scope: Scope::Global, ..fact("likes tea") }).unwrap();
    assert_eq!(texts(scratch.memory("/one/").list(9).unwrap()), ["likes tea", "uses tabs"]);
    assert_eq!(texts(two.list(9).unwrap()), ["likes tea"]);
    assert!(two.search("tabs", 9).unwrap().is_empty());
    assert!(matches!(two.remove(id), Err(MemoryError::Unknown(_))));

    one.update(id, &Patch { scope: Some(Scope::Global), ..Patch::default() }).unwrap();
    assert_eq!(texts(two.search("tabs", 9).unwrap()), ["uses tabs"]);
}

#[test]
fn a_repeated_fact_is_stored_once_and_loses_nothing() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    let first = memory.add(&Draft { importance: Some(5), ..fact("Run make test.") }).unwrap();
    let again =
        Draft { importance: Some(1), expires_at: days_from_now(1), ..fact(" run  MAKE\ntest") };
    let second = memory.add(&again).unwrap();
    assert_eq!((first.duplicate, second.duplicate), (false, true));
    assert_eq!(memory.list(9).unwrap()[0].to_string(), "#1 run MAKE test (importance 5)");

    let other = memory.add(&fact("Run make test++")).unwrap().entry;
    let clash =
        memory.update(other.id, &Patch { text: Some("run make test".into()), ..Patch::default() });
    assert!(matches!(clash, Err(MemoryError::Duplicate(1))));
    assert_eq!(memory.list(9).unwrap().len(), 2);
}

#[test]
fn an_expired_entry_is_gone_everywhere_and_its_id_is_not_reused() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    memory.add(&Draft { expires_at: Some(1), ..fact("freeze") }).unwrap();
    assert!(memory.list(9).unwrap().is_empty() && memory.search("freeze", 9).unwrap().is_empty());
    assert_eq!(memory.digest().unwrap(), None);
    let added = memory.add(&Draft { expires_at: days_from_now(3), ..fact("freeze") }).unwrap();
    assert_eq!(added.entry.to_string(), "#2 freeze (expires in 3 days)");
}

#[test]
fn the_digest_is_bounded_and_starts_with_what_matters_most() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    memory.add(&Draft { importance: Some(5), ..fact("vital") }).unwrap();
    for n in 0..12 {
        memory.add(&fact(&format!("{n} {}", "记".repeat(300)))).unwrap();
    }
    let digest = memory.digest().unwrap().unwrap();
    assert!(digest.len() <= 5000 && digest.contains("There is more"));
    assert!(digest.contains(":\n#1 vital (importance 5)\n#13 11 "));
}

#[test]
fn bad_entries_are_refused_and_text_stays_on_one_line() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    for draft in [fact(" \n"), fact(&"x".repeat(2001)), Draft { importance: Some(6), ..fact("x") }]
    {
        assert!(matches!(memory.add(&draft), Err(MemoryError::Invalid(_))));
    }
    assert_eq!(memory.add(&fact("a\r\n#9 b\x1b[2J\0")).unwrap().entry.text, "a #9 b [2J");
}
