//! Tasks as they are stored: a folder with `task.toml`, starting files and a scripted solution.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use belay_protocol::Mode;
use serde::Deserialize;

use crate::failure::{Failure, Result};

const VERSION: u32 = 1;
const DEFINITION: &str = "task.toml";
const MAX_DEFINITION_BYTES: u64 = 1 << 20;

pub struct Task {
    pub name: String,
    folder: PathBuf,
    pub definition: Definition,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub prompt: String,
    /// Runs on the host, before the model starts.
    pub setup: Option<String>,
    /// Runs in the session's sandbox, and exits with 0 if the task was done.
    pub check: String,
    pub mode: Option<Mode>,
    #[serde(default = "milliseconds::<600_000>")]
    pub timeout_ms: u64,
    /// For `setup` too.
    #[serde(default = "milliseconds::<60_000>")]
    pub check_timeout_ms: u64,
}

fn milliseconds<const N: u64>() -> u64 {
    N
}

/// The tasks in `dir`, by name. All are read first, so that a mistake costs no tokens.
pub fn find(dir: &Path, only: &[String], scripted: bool) -> Result<Vec<Task>> {
    let mut folders = task_folders(dir).map_err(|cause| {
        Failure::usage(format!("cannot read the tasks in {}: {cause}", dir.display()))
    })?;
    if folders.is_empty() {
        let dir = dir.display();
        return Err(Failure::usage(format!(
            "there are no tasks in {dir}; a task is a folder with a {DEFINITION}"
        )));
    }
    let names: Vec<_> = folders.iter().map(|folder| name(folder)).collect();
    if let Some(unknown) = only.iter().find(|wanted| !names.contains(wanted)) {
        let names = names.join(", ");
        return Err(Failure::usage(format!("there is no task `{unknown}`; there are: {names}")));
    }
    folders.retain(|folder| only.is_empty() || only.contains(&name(folder)));
    folders.into_iter().map(|folder| Task::load(folder, scripted)).collect()
}

fn task_folders(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let dir = dir.canonicalize()?;
    if dir.join(DEFINITION).exists() {
        return Ok(vec![dir]);
    }
    let entries = dir.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut folders = entries.collect::<io::Result<Vec<_>>>()?;
    // A folder that lacks only its definition is kept, to be reported rather than skipped.
    folders
        .retain(|folder| [DEFINITION, "workspace"].iter().any(|part| folder.join(part).exists()));
    folders.sort();
    Ok(folders)
}

fn name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Task {
    fn load(folder: PathBuf, scripted: bool) -> Result<Self> {
        let path = folder.join(DEFINITION);
        let definition = Definition::read(&path)
            .map_err(|cause| Failure::usage(format!("cannot use {}: {cause}", path.display())))?;
        let task = Self { name: name(&folder), folder, definition };
        if scripted && !task.solution().is_file() {
            return Err(Failure::usage(format!(
                "--scripted needs {}; write it, or choose other tasks with --only",
                task.solution().display()
            )));
        }
        Ok(task)
    }

    pub fn solution(&self) -> PathBuf {
        self.folder.join("solution.json")
    }

    /// Copies the starting files under `place`, and returns the workspace.
    pub fn lay_out(&self, place: &Path) -> io::Result<PathBuf> {
        for part in ["workspace", "outside"] {
            let (from, to) = (self.folder.join(part), place.join(part));
            fs::create_dir_all(&to)?;
            if from.exists() {
                copy_contents(&from, &to)?;
            }
        }
        Ok(place.join("workspace"))
    }
}

impl Definition {
    fn read(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }

        let text = io::read_to_string(fs::File::open(path)?.take(MAX_DEFINITION_BYTES + 1))?;
        if text.len() as u64 > MAX_DEFINITION_BYTES {
            return Err("it is larger than 1 MiB".into());
        }
        // TOML keeps a CR inside a string, where it would break the scripts.
        let text = text.replace("\r\n", "\n");
        if let Versioned { version: Some(version) } = toml::from_str(&text)?
            && version > VERSION
        {
            return Err(format!("it has version {version}, which needs a newer belay").into());
        }
        let definition: Self = toml::from_str(&text)?;
        for (key, value) in [("prompt", &definition.prompt), ("check", &definition.check)] {
            if value.trim().is_empty() {
                return Err(format!("its `{key}` is empty").into());
            }
        }
        Ok(definition)
    }
}

fn copy_contents(from: &Path, to: &Path) -> io::Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let (from, to, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        if kind.is_dir() {
            fs::create_dir(&to)?;
            copy_contents(&from, &to)?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(from.read_link()?, to)?;
        } else if kind.is_file() {
            fs::copy(from, to)?;
        } else {
            return Err(io::Error::other(format!("{} is not a regular file", from.display())));
        }
    }
    Ok(())
}
