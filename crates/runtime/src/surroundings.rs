use std::path::Path;
use std::sync::Arc;

use belay_config::Loaded;
use belay_exec::{Backend, ContainerOptions, Enforcement, Level};
use belay_guidance::Places;
use belay_memory::Memory;
use belay_policy::{Sandbox, is_secret_file};

use crate::{Error, Result};

/// What a workspace and its configuration offer, before any session is there.
pub struct Surroundings {
    pub loaded: Arc<Loaded>,
}

impl Surroundings {
    pub fn backend(&self) -> Result<Backend> {
        let config = &self.loaded.config.sandbox;
        Ok(match config.backend {
            belay_config::Backend::Off => Backend::Off,
            belay_config::Backend::Native => Backend::native(),
            belay_config::Backend::Container => {
                let image = config.image.as_ref().ok_or_else(|| {
                    Error::config("the container sandbox needs an image; set sandbox.image")
                })?;
                let usual = ContainerOptions::new(image);
                Backend::Container(ContainerOptions {
                    engine: config.engine.clone(),
                    memory_mb: config.memory.map_or(usual.memory_mb, |bytes| bytes.0 >> 20),
                    max_processes: config.pids.unwrap_or(usual.max_processes),
                    cpus: config.cpus,
                    ..usual
                })
            }
        })
    }

    /// Really tries the sandbox, and fails if it cannot start.
    pub fn enforcement(&self) -> Result<Enforcement> {
        belay_exec::probe(&self.backend()?).map_err(Error::config)
    }

    pub fn policy(&self, level: Level) -> belay_policy::Policy {
        self.loaded.policy(match level {
            Level::Off => Sandbox::None,
            Level::LandlockOnly => Sandbox::Partial,
            Level::Full | Level::Seatbelt | Level::Container => Sandbox::Full,
        })
    }

    pub fn places(&self, workspace: &Path) -> Places {
        let dirs = &self.loaded.dirs;
        Places::new(workspace, &dirs.config, dirs.home.as_deref(), is_secret_file)
    }

    pub fn memory(&self) -> Memory {
        let workspace = &self.loaded.workspace;
        let project =
            belay_guidance::repository_root(workspace).unwrap_or_else(|| workspace.clone());
        Memory::new(&self.loaded.dirs.data.join("memory.sqlite"), &project)
    }

    pub fn sandbox_name(level: Level) -> &'static str {
        match level {
            Level::Full => "native",
            Level::LandlockOnly => "landlock",
            Level::Seatbelt => "seatbelt",
            Level::Container => "container",
            Level::Off => "off",
        }
    }
}
