use std::cell::Cell;
use std::fs;

use belay_store::{Error, Event, Filter, Index, Row, Store, Summarize, Summary, Writer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Home, ID, walk};

#[derive(Default)]
struct Messages {
    seen: Cell<u32>,
}

impl Summarize for Messages {
    fn summarize(&self, summary: &mut Summary, event: Event<&RawValue>) -> Option<String> {
        self.seen.set(self.seen.get() + 1);
        let event: Value = serde_json::from_str(event.json.get()).ok()?;
        if let Some(workspace) = event["workspace"].as_str() {
            summary.workspace = workspace.into();
            summary.parent = event["parent"].as_str().map(Into::into);
        }
        summary.messages += 1;
        event["text"].as_str().map(Into::into)
    }
}

pub fn open(store: &Store) -> Index {
    Index::open(store, &Messages::default()).unwrap()
}

fn start(store: &Store, id: &str, at: u64, text: &str) -> Writer {
    store.create(id, at, &[json!({"workspace": "/w", "text": text})]).unwrap()
}

fn all(store: &Store) -> Vec<Row> {
    open(store).list(&Filter::default()).unwrap()
}

fn ids(rows: Vec<Row>) -> Vec<String> {
    rows.into_iter().map(|row| row.summary.id).collect()
}

#[test]
fn sessions_list_newest_first_by_workspace_and_without_sub_agents() {
    let Home { store, dir: _dir } = Home::new();
    start(&store, "old", 1, "").append(2, 5, &[1]).unwrap();
    start(&store, "new", 2, "");
    store.create("other", 3, &[json!({"workspace": "/x"})]).unwrap();
    store.create("sub", 9, &[json!({"workspace": "/x", "parent": "other"})]).unwrap();

    let index = open(&store);
    let list = |filter| ids(index.list(&filter).unwrap());
    assert_eq!(list(Filter::default()), ["old", "other", "new"]);
    assert_eq!(list(Filter { workspace: Some("/w/".into()), ..Filter::default() }), ["old", "new"]);
    assert_eq!(list(Filter { limit: Some(1), ..Filter::default() }), ["old"]);
    assert_eq!(list(Filter { offset: 2, ..Filter::default() }), ["new"]);
    assert_eq!(ids(index.children("other").unwrap()), ["sub"]);
    let old = index.get("old").unwrap().unwrap().summary;
    assert_eq!((old.created_at, old.updated_at, old.messages), (1, 5, 2));
    let recent = index.recent_workspaces(9).unwrap();
    let recent: Vec<_> =
        recent.iter().map(|one| (one.path.to_str().unwrap(), one.sessions)).collect();
    assert_eq!(recent, [("/w", 2), ("/x", 1)]);
}

#[test]
fn each_event_is_summarized_once_and_a_live_owner_is_followed() {
    let Home { store, dir: _dir } = Home::new();
    let messages = Messages::default();
    let mut owner = start(&store, ID, 1, "one");
    let mut index = Index::open(&store, &messages).unwrap();
    let mut look = || {
        index.refresh(&messages).unwrap();
        let row = index.get(ID).unwrap().unwrap();
        (row.summary.messages, row.owned)
    };
    assert_eq!(look(), (1, true));
    owner.append(2, 2, &[1]).unwrap();
    assert_eq!(look(), (2, true));
    let mut outsider = store.open_outsider(ID).unwrap();
    drop(owner);
    assert_eq!(look(), (2, false));
    outsider.append(3, 3, &[1]).unwrap();
    assert_eq!(look(), (3, false));
    assert_eq!(messages.seen.get(), 3);
}

#[test]
fn a_missing_or_corrupt_index_is_rebuilt_and_a_newer_one_is_left_alone() {
    let Home { store, dir } = Home::new();
    start(&store, ID, 1, "hello");
    let (expected, path) = (all(&store), dir.path().join("home/index.sqlite"));
    let sound = fs::read(&path).unwrap();
    let garbled = [&sound[..4096], &vec![0xAB; sound.len() - 4096]].concat();
    for bytes in [&b"not a database, though long enough to be taken for one"[..], b"", &garbled] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(all(&store), expected);
    }
    fs::remove_file(&path).unwrap();
    assert_eq!(open(&store).search("hello", 9).unwrap().len(), 1);

    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let newer = fs::read(&path).unwrap();
    assert!(matches!(Index::open(&store, &Messages::default()), Err(Error::Newer { .. })));
    assert_eq!(fs::read(&path).unwrap(), newer);
}

#[test]
fn a_damaged_log_lists_as_damaged_until_it_is_salvaged() {
    let home = Home::with_records(&[1, 1, 1]);
    home.resave(|text| text.replace(r#"{"n":2}"#, "?"));
    let row = all(&home.store).remove(0);
    assert_eq!(row.summary.messages, 1);
    assert!(row.damage.unwrap().contains("belay recover"));
    home.store.salvage(ID).unwrap();
    let row = all(&home.store).remove(0);
    assert_eq!((row.summary.messages, row.damage), (2, None));
}

#[test]
fn folders_removed_or_brought_back_by_hand_are_noticed() {
    let home = Home::with_records(&[1]);
    let (place, away) = (home.store.dir(ID).unwrap(), home.dir.path().join("away"));
    assert_eq!(ids(all(&home.store)), [ID]);
    fs::rename(&place, &away).unwrap();
    assert_eq!(all(&home.store), []);
    fs::rename(&away, &place).unwrap();
    assert_eq!(ids(all(&home.store)), [ID]);
}

#[test]
fn search_takes_any_text_as_text() {
    let Home { store, dir: _dir } = Home::new();
    start(&store, "zh", 1, "请修复登录页面的错误");
    start(&store, "code", 2, "call foo(\"a*b\") OR NOT near:x [z] 5% ^\0after");
    let long = format!("{}\nThe Needle, Ёж\n{}", "hay ".repeat(100), "straw ".repeat(100));
    start(&store, "long", 3, "first").append(2, 3, &[json!({"text": long})]).unwrap();
    let index = open(&store);
    let found =
        |query| ids(index.search(query, 9).unwrap().into_iter().map(|hit| hit.row).collect());

    for query in ["登录", "错", "登录页面", "修复 页面的"] {
        assert_eq!(found(query), ["zh"], "{query}");
    }
    for query in ["foo(\"a*b\")", "OR NOT", "near:x", "*", "[z", "]", "%", "\"", "^", "\0after"] {
        assert_eq!(found(query), ["code"], "{query}");
    }
    for query in ["", " ", "?", "_", "'; DROP TABLE texts; --", "needle OR foo", "nee*"] {
        assert_eq!(found(query), [""; 0], "{query}");
    }
    let hit = index.search("EEDLE ёЖ", 9).unwrap().remove(0);
    assert!(hit.snippet.starts_with('…') && hit.snippet.contains("hay The Needle, Ёж straw"));
    assert!(matches!(index.search(&"a ".repeat(65), 9), Err(Error::QueryTooLong)));
}

#[test]
fn deleting_a_session_leaves_none_of_its_text_on_disk() {
    let Home { store, dir } = Home::new();
    start(&store, "kept", 1, "ordinary words");
    start(&store, ID, 2, &"秘密口令 ".repeat(2000));
    let index = open(&store);
    assert_eq!(index.search("秘密口令", 9).unwrap().len(), 1);

    store.delete(&[ID]).unwrap();

    assert_eq!(index.search("秘密口令", 9).unwrap(), []);
    assert_eq!(index.search("ordinary", 9).unwrap().len(), 1);
    for path in walk(dir.path()) {
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
        assert!(!text.contains("密口") && !text.contains("口令"), "{path:?}");
    }
}

#[test]
fn several_connections_can_build_the_index_at_once() {
    let Home { store, dir: _dir } = Home::new();
    (0..30).for_each(|number| drop(start(&store, &format!("s{number}"), number, "word")));
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let hits = open(&store).search("word", 99).unwrap();
                let messages = hits.iter().map(|hit| hit.row.summary.messages);
                assert_eq!(messages.collect::<Vec<_>>(), [1; 30]);
            });
        }
    });
}
