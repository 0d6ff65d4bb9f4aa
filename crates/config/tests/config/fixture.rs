use std::fs;
use std::path::PathBuf;

use belay_config::{Config, Dirs, Env, Loaded, Sources};
use tempfile::TempDir;

/// A belay home and a workspace, with an environment of their own.
pub struct Setup {
    pub dirs: Dirs,
    pub sources: Sources,
    pub root: PathBuf,
    _scratch: TempDir,
}

impl Setup {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir(root.join("ws")).unwrap();
        let dirs = Dirs { home: Some(root.join("home")), ..Dirs::at(&root.join("belay")) };
        let env = Env::Fixed(Default::default());
        let sources = Sources { workspace: root.join("ws"), env, ..Sources::default() };
        Self { dirs, sources, root, _scratch: scratch }
    }

    pub fn user(self, text: &str) -> Self {
        self.file("belay/config.toml", text)
    }

    pub fn project(self, text: &str) -> Self {
        self.file("ws/belay.toml", text)
    }

    pub fn given(mut self, text: &str) -> Self {
        self.sources.config_file = Some(self.root.join("given.toml"));
        self.file("given.toml", text)
    }

    pub fn file(self, path: &str, text: &str) -> Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn var(mut self, name: &str, value: &str) -> Self {
        if let Env::Fixed(variables) = &mut self.sources.env {
            variables.insert(name.to_owned(), value.to_owned());
        }
        self
    }

    pub fn trusted(self) -> Self {
        self.load().trust.grant().unwrap();
        self
    }

    pub fn load(&self) -> Loaded {
        Config::load(&self.dirs, &self.sources).unwrap()
    }

    pub fn error(&self) -> String {
        Config::load(&self.dirs, &self.sources).unwrap_err().to_string()
    }
}

pub fn shown<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}
