use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use belay_store::{Error, Store};
use serde_json::json;

use crate::{Home, ID, append, numbers, walk};

#[test]
fn a_second_owner_is_refused_even_in_the_same_process() {
    let home = Home::with_records(&[1]);
    let owner = home.store.open_owner(ID).unwrap();
    let store = &home.store;
    for error in [store.open_owner(ID).err(), store.delete(&[ID]).err(), store.salvage(ID).err()] {
        assert!(matches!(error, Some(Error::Owned { pid, .. }) if pid == std::process::id()));
    }
    drop(owner);
    assert!(matches!(store.create(ID, 0, &[1]), Err(Error::Exists(_))));
    assert_eq!(home.numbers(), [1]);
}

#[test]
fn asking_whether_a_session_is_owned_never_makes_an_open_fail() {
    let home = Home::with_records(&[1]);
    std::thread::scope(|threads| {
        let opening = threads.spawn(|| (0..500).all(|_| home.store.open_owner(ID).is_ok()));
        while !opening.is_finished() {
            home.store.is_owned(ID);
        }
        assert!(opening.join().unwrap());
    });
}

#[test]
fn the_doorbell_is_readable_from_a_ring_until_it_is_cleared() {
    let home = Home::with_records(&[1]);
    let outsider = home.store.open_outsider(ID).unwrap();
    assert!(!outsider.ring());
    let owner = home.store.open_owner(ID).unwrap();
    let bell = owner.doorbell().unwrap();
    let is_readable = || {
        let mut wanted = libc::pollfd { fd: bell.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: one valid `pollfd`.
        unsafe { libc::poll(&raw mut wanted, 1, 0) == 1 }
    };
    assert!(!is_readable());
    assert!(outsider.ring() && outsider.ring());
    assert!(is_readable() && bell.clear());
    assert!(!is_readable() && !bell.clear());
    drop(owner);
    assert!(!outsider.ring());
}

#[test]
fn an_id_is_found_by_a_unique_prefix_and_is_never_a_path() {
    let Home { store, dir: _dir } = Home::new();
    ["ab", "abc", "xyz"].iter().for_each(|id| drop(store.create(id, 0, &[1]).unwrap()));
    assert_eq!([store.resolve("ab").unwrap(), store.resolve("x").unwrap()], ["ab", "xyz"]);
    assert!(
        matches!(store.resolve("a"), Err(Error::Ambiguous { some, .. }) if some == ["ab", "abc"])
    );
    for odd in ["", "..", "../sessions/ab", "ab/"] {
        assert!(matches!(store.resolve(odd), Err(Error::NotFound(_))), "{odd}");
        assert!(matches!(store.delete(&[odd]), Err(Error::BadId(_))), "{odd}");
    }
}

#[test]
fn looking_at_an_empty_home_creates_nothing() {
    let Home { dir, store } = Home::new();
    assert!(matches!(store.open_reader(ID), Err(Error::NotFound(_))));
    assert!(matches!(store.open_owner(ID), Err(Error::NotFound(_))));
    assert!(store.resolve(ID).is_err() && !store.is_owned(ID) && store.last(dir.path()).is_none());
    assert!(walk(dir.path()).is_empty());
}

#[test]
fn each_workspace_remembers_its_last_session_until_that_is_deleted() {
    let Home { store, dir: _dir } = Home::new();
    for (id, workspace) in [("a", "/one"), ("b", "/two"), ("c", "/one/")] {
        store.create(id, 0, &[1]).unwrap();
        store.set_last(workspace.as_ref(), id).unwrap();
    }
    let last = |workspace| store.last(Path::new(workspace));
    assert_eq!([last("/one").unwrap(), last("/two").unwrap()], ["c", "b"]);
    store.delete(&["c"]).unwrap();
    assert_eq!(last("/one"), None);
}

#[test]
fn a_blob_is_checked_against_its_hash_and_healed_by_another_put() {
    let home = Home::with_records(&[1]);
    let blobs = home.store.blobs(ID).unwrap();
    let hash = blobs.put(b"big").unwrap();
    assert_eq!(hash, blake3::hash(b"big").to_hex().as_str());
    fs::write(blobs.path(&hash).unwrap(), "bug").unwrap();
    assert!(matches!(blobs.get(&hash), Err(Error::BadBlob(_))));
    blobs.put(b"big").unwrap();
    assert_eq!(blobs.get(&hash).unwrap(), b"big");
    assert!(blobs.path("../events.jsonl").is_err());
    home.store.delete(&[ID]).unwrap();
    assert!(blobs.put(b"late").is_err() && home.store.resolve(ID).is_err());
}

#[test]
fn a_fork_of_a_fork_copies_nothing_and_outlives_both_sources() {
    let home = Home::with_records(&[1, 2]);
    let store = &home.store;
    let hash = store.blobs(ID).unwrap().put(b"image").unwrap();
    for (from, to) in [(ID, "child"), ("child", "grandchild")] {
        store.create(to, 0, &[json!({"n": 1})]).unwrap();
        store.link_history(from, to).unwrap();
    }
    assert_eq!(home.log().metadata().unwrap().nlink(), 3);
    append(&mut store.open_owner(ID).unwrap(), 1);
    home.resave(|text| text.replace(r#"{"n":4}"#, r#"{"n":0}"#));
    store.delete(&[ID]).unwrap();
    store.delete(&["child"]).unwrap();

    assert!(store.verify("grandchild").unwrap_err().to_string().contains("recover grandchild"));
    assert_eq!(store.salvage("grandchild").unwrap().len(), 1);
    assert_eq!(numbers(&store.open_history("grandchild", ID).unwrap()), [1, 2, 3]);
    assert_eq!(numbers(&store.open_history("grandchild", "child").unwrap()), [1]);
    assert_eq!(store.blobs("grandchild").unwrap().get(&hash).unwrap(), b"image");
}

#[test]
fn everything_stored_is_private_to_the_user() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path().join("deep/home"));
    let log = store.create(ID, 0, &[json!({"text": "hello"})]).unwrap();
    let _bell = log.doorbell().unwrap();
    store.blobs(ID).unwrap().put(b"blob").unwrap();
    store.write_checkpoint(ID, log.position(), b"state").unwrap();
    crate::index::open(&store);
    for path in walk(dir.path()) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
    }
}
