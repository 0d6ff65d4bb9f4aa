//! Folders, their trust and their files.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_guidance::{git_branch, repository_root, skills};
use belay_protocol::*;
use belay_runtime::{Engine, Surroundings};
use belay_session as log;
use belay_store::Filter;
use belay_tools::{FileIndex, list_files};
use parking_lot::Mutex;

use super::Handle;
use crate::connection::Connection;
use crate::error::{Failure, Result};
use crate::projection::mode_named;

const RECENT_WORKSPACES: u32 = 20;
const MAX_FOLDERS: usize = 5000;
const USUAL_COMPLETIONS: u32 = 20;
const MAX_COMPLETED_FILES: usize = 200_000;
/// Long enough for one bout of typing.
const FILE_LIST_LIFETIME: Duration = Duration::from_secs(5);
const PROMPT_SESSIONS: u32 = 30;
const PROMPT_EVENTS_PER_SESSION: usize = 2000;

pub(super) fn surroundings(engine: &Engine, workspace: &str) -> Result<Surroundings> {
    let loaded = engine.home.load(&engine.folder(Path::new(workspace))?, &Default::default())?;
    Ok(Surroundings { loaded: Arc::new(loaded) })
}

fn describe(engine: &Engine, workspace: &str) -> Result<WorkspaceInfo> {
    let surroundings = surroundings(engine, workspace)?;
    let (loaded, root) = (&surroundings.loaded, &surroundings.loaded.workspace);
    let (level, sandbox) = match surroundings.enforcement() {
        Ok(found) => (
            found.level,
            Sandbox {
                name: Surroundings::sandbox_name(found.level).into(),
                description: found.description,
            },
        ),
        Err(cause) => (
            belay_exec::Level::Off,
            Sandbox { name: "unavailable".into(), description: cause.to_string() },
        ),
    };
    let (model, skills) =
        (belay_config::resolve_model(loaded), skills::discover(&surroundings.places(root)));
    Ok(WorkspaceInfo {
        path: root.to_string_lossy().into(),
        branch: git_branch(root).or_else(|| repository_root(root).map(|_| "HEAD".into())),
        trust: match &loaded.trust {
            trust if trust.is_trusted() => Trust::Trusted,
            trust if trust.worth_asking => Trust::Untrusted,
            _ => Trust::NothingToTrust,
        },
        trust_grants: loaded.trust.enables.clone(),
        notices: loaded
            .notices
            .iter()
            .cloned()
            .chain(skills.warnings.iter().map(ToString::to_string))
            .collect(),
        provider: model.as_ref().ok().map(|model| model.provider.name().into()),
        model: model.as_ref().ok().map(|model| model.model.clone()),
        model_error: model.err().map(|cause| cause.to_string()),
        mode: mode_named(surroundings.policy(level).mode.as_str()),
        sandbox,
        skills: skills
            .items
            .into_iter()
            .map(|skill| Skill { name: skill.name, description: skill.description })
            .collect(),
    })
}

impl Handle for WorkspaceGet {
    async fn handle(self, client: &Connection) -> Result<WorkspaceInfo> {
        client.offload(move |engine| describe(engine, &self.workspace)).await
    }
}

impl Handle for WorkspaceTrust {
    async fn handle(self, client: &Connection) -> Result<WorkspaceInfo> {
        let change = move |engine: &Engine| {
            let trust = &surroundings(engine, &self.workspace)?.loaded.trust;
            if self.trusted { trust.grant() } else { trust.revoke() }?;
            describe(engine, &self.workspace)
        };
        client.offload(change).await
    }
}

impl Handle for WorkspaceRecent {
    async fn handle(self, client: &Connection) -> Result<Paths> {
        let recent = client
            .offload(|engine| Ok(engine.query(|index| index.recent_workspaces(RECENT_WORKSPACES))?))
            .await?;
        let existing = recent.into_iter().filter(|workspace| workspace.path.is_dir());
        Ok(Paths {
            paths: existing.map(|workspace| workspace.path.to_string_lossy().into()).collect(),
        })
    }
}

impl Handle for WorkspaceBrowse {
    async fn handle(self, client: &Connection) -> Result<Folder> {
        let browse = move |engine: &Engine| {
            let folder = engine.folder(Path::new(self.path.as_deref().unwrap_or("~")))?;
            let entries = folder.read_dir().map_err(|cause| {
                Failure::refused(format!("cannot list {}: {cause}", folder.display()))
            })?;
            let names = entries
                .flatten()
                .filter(|entry| entry.path().is_dir())
                .filter_map(|entry| entry.file_name().into_string().ok());
            let mut folders: Vec<_> =
                names.filter(|name| !name.starts_with('.')).take(MAX_FOLDERS).collect();
            folders.sort_by_cached_key(|name| name.to_lowercase());
            Ok(Folder {
                path: folder.to_string_lossy().into(),
                parent: folder.parent().map(|it| it.to_string_lossy().into()),
                folders,
            })
        };
        client.offload(browse).await
    }
}

/// Keeps the file list of the workspace that was last completed in.
#[derive(Default)]
pub(crate) struct FileCompleter(Mutex<Option<(PathBuf, Instant, FileIndex)>>);

impl FileCompleter {
    fn complete(&self, root: PathBuf, query: &str, limit: usize) -> Vec<String> {
        let mut cached = self.0.lock();
        cached.take_if(|(folder, listed, _)| {
            *folder != root || listed.elapsed() > FILE_LIST_LIFETIME
        });
        let (_, _, index) = cached.get_or_insert_with(|| {
            let index = FileIndex::new(list_files(&root, MAX_COMPLETED_FILES));
            (root, Instant::now(), index)
        });
        index.complete(query, limit)
    }
}

impl Handle for WorkspaceFiles {
    async fn handle(self, client: &Connection) -> Result<Paths> {
        let (files, root) =
            (client.server.files.clone(), client.engine().folder(Path::new(&self.workspace))?);
        let limit = self.limit.unwrap_or(USUAL_COMPLETIONS) as usize;
        client.offload(move |_| Ok(Paths { paths: files.complete(root, &self.query, limit) })).await
    }
}

impl Handle for WorkspacePrompts {
    async fn handle(self, client: &Connection) -> Result<Prompts> {
        let workspace = Some(client.engine().folder(Path::new(&self.workspace))?);
        let filter = Filter { workspace, limit: Some(PROMPT_SESSIONS), ..Filter::default() };
        let collect = move |engine: &Engine| {
            let mut prompts = Vec::new();
            for row in engine.query(|index| index.list(&filter))? {
                // A damaged session only has fewer prompts to offer.
                let _ = engine
                    .history(&row.summary.id)
                    .and_then(|history| last_prompts(&history, &mut prompts));
            }
            Ok(Prompts { prompts })
        };
        client.offload(collect).await
    }
}

fn last_prompts(
    history: &belay_runtime::History,
    prompts: &mut Vec<String>,
) -> belay_runtime::Result<Option<()>> {
    let mut events = 0..PROMPT_EVENTS_PER_SESSION;
    history.backward(log::Seq::MAX, |logged| {
        if let log::Event::TurnStarted { prompt, .. } | log::Event::TurnSteered { prompt, .. } =
            logged.event
            && !prompts.contains(&prompt.text)
        {
            prompts.push(prompt.text.clone());
        }
        events.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))
    })
}
