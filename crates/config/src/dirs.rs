use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::Error;

/// Where belay keeps things. Nothing is created until something is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dirs {
    /// What the user writes: `config.toml`, skills, instructions.
    pub config: PathBuf,
    /// What belay writes: sessions, trust, saved rules, memory.
    pub data: PathBuf,
    /// Holds the stored provider keys. It is `data`, except in a scratch run.
    pub keys: PathBuf,
    /// What can be deleted at any time.
    pub cache: PathBuf,
    /// The user's home directory.
    pub home: Option<PathBuf>,
}

impl Dirs {
    /// `BELAY_HOME` if it is set, else the XDG directories, on macOS too.
    pub fn discover() -> Result<Self, Error> {
        if let Some(root) = std::env::var_os("BELAY_HOME").filter(|root| !root.is_empty()) {
            let root = Path::new(&root);
            return Ok(Self::at(&std::path::absolute(root).map_err(Error::io("find", root))?));
        }
        let base = etcetera::choose_base_strategy().map_err(|_| {
            Error::Usage("there is no home directory; set HOME or BELAY_HOME".to_owned())
        })?;
        Ok(Self {
            config: base.config_dir().join("belay"),
            data: base.data_dir().join("belay"),
            keys: base.data_dir().join("belay"),
            cache: base.cache_dir().join("belay"),
            home: Some(base.home_dir().to_owned()),
        })
    }

    /// Everything under one directory, as with `BELAY_HOME`.
    pub fn at(root: &Path) -> Self {
        let home = etcetera::home_dir().ok();
        let [config, data, keys] = [(); 3].map(|()| root.to_owned());
        Self { config, data, keys, cache: root.join("cache"), home }
    }

    /// The same settings and keys, with all that sessions write under `root`.
    pub fn with_scratch(self, root: &Path) -> Self {
        Self { config: self.config, keys: self.keys, home: self.home, ..Self::at(root) }
    }

    pub fn user_config(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn credentials(&self) -> PathBuf {
        self.keys.join("credentials.json")
    }

    /// Where state about one workspace lives, outside it. `workspace` has its links resolved.
    pub fn workspace_state(&self, workspace: &Path) -> PathBuf {
        let hash = blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex();
        self.data.join("workspaces").join(&hash[..32])
    }
}
