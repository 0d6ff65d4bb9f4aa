//! Stacks the layers: user, workspace, `--config`, environment, flags.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use belay_policy::{Disk, Mode, Paths, Policy, Rule, Rules, Sandbox, WORKSPACE_CONFIG_FILES};
use serde_json::{Value, json};

use crate::env::variables_in;
use crate::error::printable;
use crate::keys::{KEYS, KeySpec};
use crate::layer::{self, Entry};
use crate::tables::{expand_each, masked};
use crate::tighten::undo_loosening;
use crate::trust::describe;
use crate::{
    Backend, Config, Dirs, Env, Error, SearchService, Trust, TrustStatus, files, mcp_json,
};

/// Never keys, and commands need them.
const SYSTEM_VARIABLES: [&str; 10] =
    ["HOME", "HOSTNAME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER"];

/// What to load besides the user's own `config.toml`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources {
    pub workspace: PathBuf,
    /// `--config`. It is trusted, and must exist.
    pub config_file: Option<PathBuf>,
    pub overrides: Overrides,
    pub env: Env,
}

/// Command-line flags. They are checked like values in a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub mode: Option<Mode>,
    pub allow: Vec<Rule>,
    /// `BELAY_SANDBOX` applies when this is unset.
    pub sandbox: Option<Backend>,
}

#[derive(Clone, Debug)]
pub struct Loaded {
    pub config: Config,
    /// What was ignored and why, one line each, safe to print.
    pub notices: Vec<String>,
    pub trust: Trust,
    /// Absolute, with links resolved.
    pub workspace: PathBuf,
    pub dirs: Dirs,
    pub env: Env,
    config_file: Option<PathBuf>,
    /// The entries in force, by key: the last one, or all of them for a list.
    origins: BTreeMap<String, Vec<Entry>>,
}

/// One line of `belay config`. A list that several layers add to has one for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: String,
    /// Null when unset. Headers and a server's variables are hidden.
    pub value: Value,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    File { path: PathBuf, line: Option<usize> },
    Variable(&'static str),
    Flag(&'static str),
}

impl Config {
    pub fn load(dirs: &Dirs, sources: &Sources) -> Result<Loaded, Error> {
        let workspace = absolute(&sources.workspace)?;
        let config_file = sources.config_file.as_deref().map(absolute).transpose()?;
        let mut notices = Vec::new();

        let [toml_path, json_path] = WORKSPACE_CONFIG_FILES.map(|name| workspace.join(name));
        let toml_text = files::read_text(&toml_path)?;
        let json_text = files::read_text(&json_path).unwrap_or_else(|error| {
            notices.push(format!("Ignored a file: {error}"));
            None
        });
        let trust = Trust::check(dirs, &workspace, &[toml_text.as_deref(), json_text.as_deref()])?;
        let mut project = Vec::new();
        if let Some(text) = &json_text {
            project = mcp_json::parse(&json_path, text, dirs, &mut notices);
        }
        if let Some(text) = &toml_text
            && config_file.as_ref() != Some(&Disk.resolve(&toml_path))
        {
            project.extend(layer::parse(&toml_path, text, dirs)?);
        }
        let user = read_layer(&dirs.user_config(), dirs)?.unwrap_or_default();
        let given = match &config_file {
            Some(path) => read_layer(path, dirs)?.ok_or_else(|| {
                Error::Usage(format!(
                    "the file given to --config does not exist: {}",
                    path.display()
                ))
            })?,
            None => Vec::new(),
        };
        let flags = flag_layer(sources);

        let (config, origins) = Default::default();
        let (dirs, env) = (dirs.clone(), sources.env.clone());
        let mut loaded =
            Loaded { config, notices, trust, workspace, dirs, env, config_file, origins };
        loaded.stack(&user)?;
        let allowed = loaded.sift(project);
        let without = (!loaded.trust.is_trusted() && !allowed.is_empty()).then(|| loaded.clone());
        [&allowed, &given, &flags].into_iter().try_for_each(|layer| loaded.stack(layer))?;
        if let Some(mut without) = without {
            [&given, &flags].into_iter().try_for_each(|layer| without.stack(layer))?;
            undo_loosening(&mut loaded.config.permissions, &without.config.permissions);
        }
        loaded.finish()?;
        Ok(loaded)
    }
}

impl Loaded {
    /// Every key with its value and where that came from.
    pub fn settings(&self) -> Vec<Setting> {
        let setting = |key: &str, value: &Value, source: &Source| Setting {
            key: key.to_owned(),
            value: masked(key, value),
            source: source.clone(),
        };
        let of_entry = |entry: &Entry| setting(&entry.key, &entry.value, &entry.source);
        let mut settings = Vec::new();
        for key in KEYS {
            match self.origins.get(key.name) {
                Some(entries) => settings.extend(entries.iter().map(of_entry)),
                None => {
                    settings.push(setting(key.name, &(key.get)(&self.config), &Source::Default))
                }
            }
        }
        let servers =
            self.config.mcp.keys().filter_map(|name| self.origins.get(&format!("mcp.{name}")));
        settings.extend(servers.flatten().map(of_entry));
        settings
    }

    /// The directory that holds one directory per session: `sessions` under `durable.root`.
    pub fn sessions_dir(&self) -> PathBuf {
        self.config.durable.root.as_ref().unwrap_or(&self.dirs.data).join("sessions")
    }

    /// The policy that this config asks for. The caller adds saved and session rules, the
    /// session's own `writable` and `readable` directories, and a worktree as `workspace`.
    pub fn policy(&self, sandbox: Sandbox) -> Policy {
        let (permissions, dirs) = (self.config.permissions.clone(), &self.dirs);
        let mut own =
            [&dirs.config, &dirs.keys, &dirs.data, &dirs.cache].map(Clone::clone).to_vec();
        own.extend(self.config.durable.root.as_ref().map(|_| self.sessions_dir()));
        own.extend(self.config_file.clone());
        own.dedup();
        let resolved = |paths: &[PathBuf]| paths.iter().map(|path| Disk.resolve(path)).collect();
        Policy {
            mode: permissions.mode.unwrap_or(Mode::default_for(sandbox)),
            read_workspace: permissions.read_workspace,
            edit_workspace: permissions.edit_workspace,
            bash: permissions.bash,
            rules: Rules { allow: permissions.allow, ask: permissions.ask, deny: permissions.deny },
            blocked_hosts: self.config.sandbox.blocked_hosts.clone(),
            sandbox,
            workspace: self.workspace.clone(),
            home: dirs.home.as_deref().map(|home| Disk.resolve(home)),
            own: resolved(&own),
            writable: resolved(&self.config.sandbox.writable),
            readable: Vec::new(),
        }
    }

    /// The variables that fill in the headers of MCP servers and telemetry, and so may be keys.
    pub(crate) fn header_variables(&self) -> impl Iterator<Item = &str> {
        let tables = self.origins.values().flatten().filter_map(|entry| match &*entry.key {
            "telemetry.headers" => entry.value.as_object(),
            _ => entry.value["headers"].as_object(),
        });
        let values = tables.flatten().filter_map(|(_, value)| value.as_str());
        values.flat_map(variables_in).filter(|name| !SYSTEM_VARIABLES.contains(name))
    }

    fn stack(&mut self, layer: &[Entry]) -> Result<(), Error> {
        self.forget_what_no_longer_fits(layer);
        for entry in layer {
            entry.apply(&mut self.config, &self.dirs)?;
            let origins = self.origins.entry(entry.key.clone()).or_default();
            if !entry.value.is_array() {
                origins.clear();
            }
            origins.push(entry.clone());
        }
        Ok(())
    }

    /// What lower layers said about one service must not reach another, least of all its key.
    fn forget_what_no_longer_fits(&mut self, layer: &[Entry]) {
        for entry in layer {
            let Some(key) = KeySpec::find(&entry.key) else { continue };
            let current = (key.get)(&self.config);
            if current.is_null() || current == entry.value {
                continue;
            }
            for stale in KEYS.iter().filter(|other| other.depends_on(key.name)) {
                (stale.reset)(&mut self.config);
                self.origins.remove(stale.name);
            }
        }
    }

    /// Notes what in the workspace's files needs trust, and returns the entries that may apply.
    fn sift(&mut self, project: Vec<Entry>) -> Vec<Entry> {
        let (mut allowed, mut ignored) = (Vec::new(), Vec::new());
        for entry in project {
            let spec = KeySpec::find(&entry.key).map(|key| (key.tightens, (key.get)(&self.config)));
            let needs_trust = spec.is_none_or(|(tightens, current)| {
                current != entry.value && !tightens.accepts(&current, &entry.value)
            });
            if needs_trust {
                self.trust.enables.push(describe(&entry));
            }
            if needs_trust && !self.trust.is_trusted() {
                ignored.push(entry.key);
            } else {
                allowed.push(entry);
            }
        }
        if !ignored.is_empty() {
            let why = match self.trust.status {
                TrustStatus::Changed => "its config has changed since you trusted it",
                _ => "it is not trusted",
            };
            self.notices.push(format!(
                "Ignored {} from this workspace, because {why}. Run `belay trust` to review and allow them.",
                ignored.join(", ")
            ));
            self.trust.worth_asking = true;
        }
        allowed
    }

    fn finish(&mut self) -> Result<(), Error> {
        let (config, env, notices) = (&mut self.config, &self.env, &mut self.notices);
        let mut unset = |what: &str, variable: String| {
            notices.push(format!("Ignored {what}, because the variable {variable} is not set."));
        };
        config.mcp.retain(|name, server| {
            server.expand(env).map_err(|variable| unset(&format!("mcp.{name}"), variable)).is_ok()
        });
        if let Err(variable) = expand_each(config.telemetry.headers.values_mut(), env) {
            unset("telemetry", variable);
            config.telemetry = Default::default();
        }
        if config.web.search == Some(SearchService::Brave) {
            let variable =
                config.web.search_api_key_env.get_or_insert_with(|| "BRAVE_API_KEY".to_owned());
            if env.get(variable).is_none() {
                unset("web.search", variable.clone());
            }
        }
        layer::check_together(config, self.origins.values().flatten())?;
        crate::resolve::offer_env_file(self);
        self.notices.iter_mut().for_each(|notice| *notice = printable(notice));
        Ok(())
    }
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    Ok(Disk.resolve(&std::path::absolute(path).map_err(Error::io("find", path))?))
}

fn read_layer(path: &Path, dirs: &Dirs) -> Result<Option<Vec<Entry>>, Error> {
    files::read_text(path)?.map(|text| layer::parse(path, &text, dirs)).transpose()
}

fn flag_layer(Sources { overrides: flags, env, .. }: &Sources) -> Vec<Entry> {
    let variable = env.get("BELAY_SANDBOX").filter(|_| flags.sandbox.is_none());
    let allow = Some(&flags.allow).filter(|rules| !rules.is_empty());
    let entries = [
        ("model.provider", json!(flags.provider), Source::Flag("--provider")),
        ("model.name", json!(flags.model), Source::Flag("--model")),
        ("model.base_url", json!(flags.base_url), Source::Flag("--base-url")),
        ("permissions.mode", json!(flags.mode), Source::Flag("--mode")),
        ("permissions.allow", json!(allow), Source::Flag("--allow")),
        ("sandbox.backend", json!(variable), Source::Variable("BELAY_SANDBOX")),
        ("sandbox.backend", json!(flags.sandbox), Source::Flag("--sandbox")),
    ];
    let given = entries.into_iter().filter(|(_, value, _)| !value.is_null());
    given.map(|(key, value, source)| Entry { key: key.to_owned(), value, source }).collect()
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::File { path, line: Some(line) } => write!(f, "{}:{line}", path.display()),
            Self::File { path, line: None } => write!(f, "{}", path.display()),
            Self::Variable(name) | Self::Flag(name) => f.write_str(name),
        }
    }
}
