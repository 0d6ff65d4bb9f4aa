use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use belay_tools::{Change, Fingerprint, ToolError, Workspace, edit, read, write};
use tempfile::TempDir;

pub static GO_ON: AtomicBool = AtomicBool::new(false);

/// A workspace, with a home folder beside it as `../home`.
pub struct Scratch {
    pub workspace: Workspace,
    _dir: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let [root, home] = ["work", "home"].map(|name| dir.path().join(name));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        Self { workspace: Workspace::new(&root, Some(&home)).unwrap(), _dir: dir }
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new();
        scratch.put(name, content);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.workspace.root().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn fifo(&self, name: &str) {
        assert!(
            std::process::Command::new("mkfifo").arg(self.path(name)).status().unwrap().success()
        );
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.workspace.root()).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn read_with(
        &self,
        args: read::Args,
        limits: read::Limits,
    ) -> Result<read::Output, ToolError> {
        read::run(&args, &self.workspace.resolve(&args.path), &limits, &GO_ON)
    }

    pub fn read(&self, path: &str) -> Result<read::Output, ToolError> {
        self.read_with(read::Args { path: path.into(), ..Default::default() }, Default::default())
    }

    pub fn seen(&self, path: &str) -> Option<Fingerprint> {
        self.read(path).unwrap().seen
    }

    pub fn write(
        &self,
        path: &str,
        content: &str,
        seen: Option<Fingerprint>,
    ) -> Result<Change, ToolError> {
        let args = write::Args { path: path.into(), content: content.into() };
        write::plan(&args, &self.workspace.resolve(path), seen.as_ref())
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> Result<Change, ToolError> {
        edit::plan(&edit_args(path, old, new), &self.workspace.resolve(path), None)
    }
}

pub fn edit_args(path: &str, old: &str, new: &str) -> edit::Args {
    edit::Args { path: path.into(), old_text: old.into(), new_text: new.into(), replace_all: None }
}

pub fn utf16(text: &str, pair: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(pair).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, ToolError>, expected: &str) {
    let message = result.err().expect("the call should be refused").to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
