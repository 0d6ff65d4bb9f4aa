use belay_memory::{Draft, Patch};

use crate::{Scratch, fact, texts};

#[test]
fn words_of_any_script_and_length_are_found() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    let facts = [
        "用户喜欢用pnpm管理依赖",
        "数据库迁移前先备份",
        "Deploys run from the café's CI",
        "テストは毎晩",
    ];
    for text in facts {
        memory.add(&fact(text)).unwrap();
    }
    for (query, expected) in [
        ("赖", 0),
        ("依赖", 0),
        ("PNPM", 0),
        ("数据库", 1),
        ("怎么迁移数据库？", 1),
        ("deploying", 2),
        ("depl", 2),
        ("cafe", 2),
        ("テスト", 3),
    ] {
        assert_eq!(texts(memory.search(query, 9).unwrap()), [facts[expected]], "{query}");
    }
    assert!(memory.search("库数", 9).unwrap().is_empty());
}

#[test]
fn better_matches_and_then_more_important_entries_come_first() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    for (text, importance) in
        [("red car", 1), ("red bus", 5), ("red van", 3), ("a", 3), ("b", 3), ("c", 3), ("d", 3)]
    {
        memory.add(&Draft { importance: Some(importance), ..fact(text) }).unwrap();
    }
    assert_eq!(texts(memory.search("red car", 2).unwrap()), ["red car", "red bus"]);
}

#[test]
fn a_query_is_only_ever_text() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    memory.add(&fact("lint first")).unwrap();
    for query in
        ["\"lint", "NOT lint", "terms:lint*", "NEAR(lint", "lint'); DROP TABLE entries;--\0"]
    {
        assert_eq!(memory.search(query, 9).unwrap().len(), 1, "{query}");
    }
    for query in ["", "*", "😀", &"word ".repeat(100_000)] {
        assert!(memory.search(query, 9).unwrap().is_empty());
    }
}

#[test]
fn the_index_follows_updates_and_removals() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    let id = memory.add(&fact("npm")).unwrap().entry.id;
    memory.update(id, &Patch { text: Some("yarn".into()), ..Patch::default() }).unwrap();
    let found = |query| memory.search(query, 9).unwrap().len();
    assert_eq!((found("npm"), found("yarn")), (0, 1));
    memory.remove(id).unwrap();
    assert_eq!(found("yarn"), 0);
}
