mod coverage;
mod crash;
mod diff;
mod git;
mod random;
mod rewind;
mod storage;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use belay_snapshot::{Action, Limits, Plan, Selection, Snapshot, Step, Store, Tracker};

const SESSION: &str = "session";

/// A workspace in which an agent works.
struct Project {
    tracker: Tracker,
    store: Store,
    root: PathBuf,
    steps: Vec<Step>,
    scratch: tempfile::TempDir,
}

impl Project {
    fn new(setup: &str) -> Self {
        Self::limited(setup, Limits::default())
    }

    fn limited(setup: &str, limits: Limits) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("work");
        fs::create_dir(&root).unwrap();
        sh(&root, setup);
        let store = Store::new(scratch.path().join("data"));
        Self {
            tracker: Tracker::start(&store, &root, limits),
            store,
            root,
            steps: Vec::new(),
            scratch,
        }
    }

    /// With enough files that changes are learned from the watcher, where there is one.
    fn watched(setup: &str) -> Self {
        let padding = "mkdir pad; i=0; while [ $i -lt 210 ]; do : > pad/$i; i=$((i+1)); done";
        let project = Self::new(&format!("{padding}\n{setup}"));
        // A folder that was listed before the watcher began is watched from the next scan on.
        (0..2).for_each(|_| drop(project.snapshot(&[])));
        project
    }

    fn snapshot(&self, extra_paths: &[PathBuf]) -> Snapshot {
        self.tracker.snapshot(SESSION, extra_paths).unwrap()
    }

    fn step(&mut self, extra_paths: &[PathBuf], by_command: bool, act: impl FnOnce(&Path)) {
        let (before, not_before) = (self.snapshot(extra_paths).id, SystemTime::now());
        act(&self.root);
        self.steps.push(Step {
            before,
            after: self.snapshot(extra_paths).id,
            by_command,
            not_before,
            except: Default::default(),
        });
    }

    fn agent_runs(&mut self, script: &str) {
        self.step(&[], true, |root| drop(sh(root, script)));
    }

    fn agent_writes(&mut self, path: &str, text: &str) {
        self.step(&[path.into()], false, |root| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        });
    }

    fn user_runs(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn last_changes(&self) -> Vec<String> {
        let step = self.steps.last().unwrap();
        let changes = self.store.changes(&step.before, &step.after).unwrap();
        changes.iter().map(|change| format!("{:?} {}", change.status, change.path)).collect()
    }

    /// Passes through JSON, as it does through a session's log.
    fn plan(&self, steps: &[Step], files: &Selection) -> Plan {
        let plan = self.store.plan_rewind(steps, &self.root, files).unwrap();
        serde_json::from_str(&serde_json::to_string(&plan).unwrap()).unwrap()
    }

    /// Applies a plan as one more step.
    fn apply(&mut self, plan: &Plan) {
        let store = self.store.clone();
        self.step(&plan.paths(), false, |_| assert_eq!(store.apply(plan).unwrap(), [].into()));
    }

    fn rewind_all(&mut self) -> Plan {
        let plan = self.plan(&self.steps, &Selection::default());
        self.apply(&plan);
        plan
    }

    fn patch(&self) -> Vec<u8> {
        let files = self.store.diff(&self.steps).unwrap().files;
        files.into_iter().flat_map(|file| file.patch).collect()
    }

    fn copy(&self) -> PathBuf {
        self.user_runs("cp -RPp . ../copy");
        self.scratch.path().join("copy")
    }
}

fn actions(plan: &Plan) -> Vec<(&str, Action)> {
    plan.files.iter().map(|file| (file.path.to_str().unwrap(), file.action)).collect()
}

fn sh(dir: &Path, script: &str) -> String {
    sh_with_input(dir, script, b"")
}

fn sh_with_input(dir: &Path, script: &str, input: &[u8]) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(dir).env_clear().env("PATH", env!("PATH"));
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "t@localhost");
    }
    shell.env("GIT_CEILING_DIRECTORIES", std::env::temp_dir());
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut shell = shell.spawn().unwrap();
    shell.stdin.take().unwrap().write_all(input).unwrap();
    let output = shell.wait_with_output().unwrap();
    let [errors, input] = [&output.stderr, input].map(String::from_utf8_lossy);
    assert!(output.status.success(), "{script}: {errors}\n{input}");
    String::from_utf8(output.stdout).unwrap()
}

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Folder(u32),
    File(u32, bstr::BString),
    Link(bstr::BString),
}

type Listing = BTreeMap<PathBuf, Item>;

/// What is really on disk, read without the code under test.
fn listing(root: &Path) -> Listing {
    let (mut found, mut folders) = (Listing::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let meta = path.symlink_metadata().unwrap();
            let item = if meta.is_dir() {
                folders.push(path.clone());
                Item::Folder(meta.mode() & 0o7777)
            } else if meta.is_symlink() {
                Item::Link(path.read_link().unwrap().into_os_string().into_vec().into())
            } else {
                Item::File(meta.mode() & 0o7777, fs::read(&path).unwrap().into())
            };
            found.insert(path.strip_prefix(root).unwrap().to_owned(), item);
        }
    }
    found
}

/// The part of a listing that a patch can carry.
fn as_git_sees(root: &Path) -> Listing {
    let items = listing(root).into_iter().filter_map(|(path, item)| match item {
        Item::Folder(_) => None,
        Item::File(mode, bytes) => Some((path, Item::File(mode & 0o100, bytes))),
        link => Some((path, link)),
    });
    items.collect()
}

fn chmod(path: &Path, mode: u32) -> std::io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}
