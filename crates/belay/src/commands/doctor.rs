//! `belay doctor`: what works here, and what to do about the rest. It calls no provider.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use belay_config::{Config, Dirs, KeySource, Loaded, Source, Sources, resolve_model};
use belay_protocol::{Trust, WorkspaceGet, WorkspaceInfo};
use belay_server::Leave;
use belay_tui::format::count;

use crate::failure::{Failure, Result};
use crate::output::print_lines;
use crate::service::Place;

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Good,
    Warning,
    Problem,
}

type Finding = (Health, String);

pub async fn doctor(place: &Place) -> Result {
    let sources = Sources {
        workspace: place.folder()?.into(),
        config_file: place.config.clone(),
        ..Sources::default()
    };
    let loaded = Config::load(&Dirs::discover()?, &sources)?;
    let workspace = place.serve(Leave::Suspend, async |service| {
        service.call(WorkspaceGet { workspace: service.workspace() }).await
    });
    let info = workspace.await?;

    let mut checks = vec![
        ("belay", (Health::Good, env!("CARGO_PKG_VERSION").into())),
        ("config", config(&loaded)),
    ];
    checks.extend(info.notices.iter().map(|notice| ("config", (Health::Warning, notice.clone()))));
    checks.extend([
        ("workspace", trust(&info)),
        ("provider", provider(&loaded)),
        ("sandbox", sandbox(&info)),
        ("storage", storage(&loaded.sessions_dir())),
        ("shell", program("bash", "commands run in /bin/sh instead")),
        ("git", program("git", "worktrees need it")),
    ]);
    let line = |(name, (health, text)): &(&str, Finding)| {
        let mark = match health {
            Health::Good => '✓',
            Health::Warning => '!',
            Health::Problem => '✗',
        };
        format!("{mark} {name:<9}  {}", text.replace('\n', &format!("\n{:13}", "")))
    };
    print_lines(checks.iter().map(line)).await?;
    match checks.iter().filter(|(_, (health, _))| *health == Health::Problem).count() {
        0 => Ok(()),
        problems => Err(Failure::new(format!("{} to fix", count(problems, "problem")))),
    }
}

fn config(loaded: &Loaded) -> Finding {
    let files = loaded.settings().into_iter().filter_map(|setting| match setting.source {
        Source::File { path, .. } => Some(path.display().to_string()),
        _ => None,
    });
    let files = Vec::from_iter(files.collect::<std::collections::BTreeSet<_>>());
    if files.is_empty() {
        return (
            Health::Good,
            format!("the defaults; yours go in {}", loaded.dirs.user_config().display()),
        );
    }
    (Health::Good, files.join(", "))
}

fn trust(info: &WorkspaceInfo) -> Finding {
    let (health, trust) = match info.trust {
        Trust::NothingToTrust => (Health::Good, ""),
        Trust::Trusted => (Health::Good, ", trusted"),
        Trust::Untrusted => (Health::Warning, ", not trusted; `belay trust` turns its settings on"),
    };
    (health, format!("{}, in mode {}{trust}", info.path, info.mode.name()))
}

fn provider(loaded: &Loaded) -> Finding {
    let model = match resolve_model(loaded) {
        Ok(model) => model,
        Err(error) => return (Health::Problem, error.to_string()),
    };
    let key = match model.key.map(|key| key.source) {
        Some(KeySource::Variable(name)) => format!("key from ${name}"),
        Some(KeySource::Login) => "key from `belay login`".into(),
        Some(KeySource::EnvFile(path)) => format!("key from {}", path.display()),
        None => "no key".into(),
    };
    (Health::Good, format!("{}, model {}, {key}", model.provider, model.model))
}

fn sandbox(info: &WorkspaceInfo) -> Finding {
    let health = match info.sandbox.name.as_str() {
        "unavailable" => Health::Problem,
        "off" | "landlock" => Health::Warning,
        _ => Health::Good,
    };
    (health, format!("{}: {}", info.sandbox.name, info.sandbox.description))
}

/// Syncs a nameless file, in the nearest folder that exists, so nothing is left behind.
fn storage(sessions: &Path) -> Finding {
    let existing = sessions.ancestors().find(|folder| folder.exists()).unwrap_or(sessions);
    let probe = tempfile::tempfile_in(existing).and_then(|mut file| {
        file.write_all(b"probe")?;
        file.sync_all()?;
        Ok(rustix::fs::fstatvfs(&file)?)
    });
    let path = sessions.display();
    match probe.map(|disk| disk.f_bavail as f64 * disk.f_frsize as f64 / 1e9) {
        Ok(free_gb) => {
            let health = if free_gb < 1.0 { Health::Warning } else { Health::Good };
            (health, format!("{path}, writable, {free_gb:.1} GB free"))
        }
        Err(cause) => {
            (Health::Problem, format!("cannot write {path}: {cause}. Fix that, or set BELAY_HOME"))
        }
    }
}

fn program(name: &str, consequence: &str) -> Finding {
    match Command::new(name).arg("--version").output() {
        Ok(output) if output.status.success() => (
            Health::Good,
            String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or(name).into(),
        ),
        _ => (Health::Warning, format!("{name} is not installed; {consequence}")),
    }
}
