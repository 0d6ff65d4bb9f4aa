use std::fs;
use std::path::PathBuf;

use belay_guidance::{Places, Warning};
use tempfile::TempDir;

/// A folder with `home`, `config` and the repository `repo` in it.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.put("repo/.git/HEAD", "ref: refs/heads/main\n");
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// The path, with the folders above it made.
    pub fn prepared(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.path(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.prepared(name), content).unwrap();
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.prepared(name)).unwrap();
    }

    pub fn places(&self, workspace: &str) -> Places {
        let home = self.path("home");
        Places::new(&self.path(workspace), &self.path("config"), Some(&home), |path| {
            path.ends_with(".env")
        })
    }
}

/// `text` as editors on other systems save it.
pub fn as_people_save(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [windows.into(), wide, text.replace('\n', "\r").into(), format!("\n{text}\n\n").into()]
}

#[track_caller]
pub fn assert_warned(warnings: &[Warning], expected: &[&str]) {
    assert_eq!(warnings.len(), expected.len(), "{warnings:?}");
    for (warning, expected) in warnings.iter().zip(expected) {
        assert!(warning.to_string().contains(expected), "{warning} lacks {expected:?}");
    }
}
