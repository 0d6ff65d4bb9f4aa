use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::{env, fs, process, thread};

use belay_memory::{Memory, MemoryError};

use crate::{Scratch, fact};

const WRITER_FILE: &str = "BELAY_TEST_MEMORY_FILE";

#[test]
fn reading_creates_nothing_and_writing_creates_one_private_file() {
    let scratch = Scratch::new();
    let (memory, folder) = (scratch.memory("/p"), scratch.0.path().join("state"));
    assert_eq!(memory.digest().unwrap(), None);
    assert!(memory.search("x", 9).unwrap().is_empty() && !folder.exists());

    memory.add(&fact("x")).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(
        [folder, scratch.file()].map(|path| path.metadata().unwrap().mode() & 0o777),
        [0o700, 0o600]
    );
}

#[test]
fn a_removed_entry_leaves_no_trace_in_the_file() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    let id = memory.add(&fact("zq81xk")).unwrap().entry.id;
    memory.add(&fact("other")).unwrap();
    let traced = || fs::read(scratch.file()).unwrap().windows(6).any(|bytes| bytes == b"zq81xk");
    assert!(traced());
    memory.remove(id).unwrap();
    assert!(!traced());
}

#[test]
fn a_newer_or_damaged_file_is_refused_untouched() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    memory.add(&fact("x")).unwrap();
    rusqlite::Connection::open(scratch.file())
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    assert!(matches!(memory.digest(), Err(MemoryError::Newer { version: 2, .. })));
    for content in [fs::read(scratch.file()).unwrap(), b"not a database".repeat(99)] {
        fs::write(scratch.file(), &content).unwrap();
        assert!(memory.add(&fact("y")).unwrap_err().to_string().contains("memory.db"));
        assert_eq!(fs::read(scratch.file()).unwrap(), content);
    }
}

/// The test runs itself again as each of the writers.
#[test]
fn processes_and_threads_that_write_at_once_lose_nothing() {
    if let Some(file) = env::var_os(WRITER_FILE) {
        let memory = &Memory::new(file.as_ref(), "/p".as_ref());
        return thread::scope(|scope| {
            for thread in 0..3 {
                scope.spawn(move || {
                    memory.add(&fact("shared")).unwrap();
                    memory.digest().unwrap().unwrap();
                    memory.add(&fact(&format!("{} {thread}", process::id()))).unwrap();
                });
            }
        });
    }
    let scratch = Scratch::new();
    let mut writer = Command::new(env::current_exe().unwrap());
    writer.arg("processes_and_threads").env(WRITER_FILE, scratch.file()).stdout(Stdio::null());
    let writers: Vec<_> = (0..4).map(|_| writer.spawn().unwrap()).collect();
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    assert_eq!(scratch.memory("/p").list(99).unwrap().len(), 1 + 4 * 3);
}
