use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use belay_testkit::{Finished, Running, World, wait_until};
use serde_json::Value;

pub const BELAY: &str = env!("CARGO_BIN_EXE_belay");

/// Counts its runs in the file `runs`, prints a little, and never ends.
pub const ENDLESS: &str = "echo ran >> runs; echo partial$((1 + 1)); touch started; sleep 600";

/// What a user does and sees. Where a session is meant, it is the world's only one.
pub trait User {
    fn belay(&self, args: &[&str]) -> Finished;
    fn json(&self, args: &[&str]) -> Value;
    /// Starts `belay run`, and returns once its command has made the file `started`.
    fn start_command(&self) -> Running;
    /// The same, and then `kill -9`.
    fn crash_in_command(&self);
    fn inspect(&self) -> Value;
    fn unfinished(&self) -> Vec<String>;
    fn turn_statuses(&self) -> Vec<Value>;
    fn session_dir(&self) -> PathBuf;
    fn log(&self) -> String;
    fn replace_log(&self, log: impl AsRef<[u8]>);
    /// Those that have this world's home or work in it. Only Linux can tell.
    fn processes(&self) -> Vec<String>;
    fn wait_until_no_process_is_left(&self);
}

impl User for World {
    #[track_caller]
    fn belay(&self, args: &[&str]) -> Finished {
        self.run(BELAY, args)
    }

    #[track_caller]
    fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.belay(&[args, &["--json"]].concat()).success().stdout).unwrap()
    }

    fn start_command(&self) -> Running {
        let run = self.spawn(BELAY, ["run", "do the task"]);
        wait_until("the command to start", || self.exists("started"));
        run
    }

    fn crash_in_command(&self) {
        drop(self.start_command());
        self.wait_until_no_process_is_left();
    }

    #[track_caller]
    fn inspect(&self) -> Value {
        self.json(&["inspect", "last"])
    }

    #[track_caller]
    fn unfinished(&self) -> Vec<String> {
        let mut kinds = strings(&self.inspect()["unfinished"], "kind");
        kinds.sort();
        kinds
    }

    #[track_caller]
    fn turn_statuses(&self) -> Vec<Value> {
        self.inspect()["turns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|turn| turn["status"].clone())
            .collect()
    }

    fn session_dir(&self) -> PathBuf {
        let dirs = fs::read_dir(self.belay_home.join("sessions"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let [dir] = dirs
            .filter(|dir| dir.join("events.jsonl").exists())
            .collect::<Vec<_>>()
            .try_into()
            .unwrap();
        dir
    }

    fn log(&self) -> String {
        fs::read_to_string(self.session_dir().join("events.jsonl")).unwrap()
    }

    fn replace_log(&self, log: impl AsRef<[u8]>) {
        fs::write(self.session_dir().join("events.jsonl"), log).unwrap();
    }

    fn processes(&self) -> Vec<String> {
        let root = self.home.parent().unwrap();
        let text = |path: PathBuf| {
            String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).replace('\0', " ")
        };
        let ours = |process: &PathBuf| {
            fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(root))
                || text(process.join("environ")).contains(root.to_str().unwrap())
        };
        let all = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
        all.filter(ours).map(|process| text(process.join("cmdline"))).collect()
    }

    #[track_caller]
    fn wait_until_no_process_is_left(&self) {
        wait_until("every process to end", || self.processes().is_empty());
    }
}

#[track_caller]
pub fn strings(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().into()).collect()
}

/// Every regular file under `dir`, with its content.
pub fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else if path.is_file() {
            found.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    found
}

/// The log as a crash would have left it just after the first record that holds `text`.
#[track_caller]
pub fn cut_after<'a>(log: &'a str, text: &str) -> &'a str {
    let found = log.find(text).unwrap_or_else(|| panic!("no {text} in:\n{log}"));
    &log[..=found + log[found..].find('\n').unwrap()]
}

#[track_caller]
pub fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_refused(finished: Finished, cause: &str) {
    assert!(
        finished.code == Some(1) && finished.stderr.contains(cause),
        "no {cause:?} in {finished}"
    );
}
