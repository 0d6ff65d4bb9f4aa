//! Folders and their trust.

use std::path::Path;
use std::sync::Arc;

use belay_guidance::{git_branch, repository_root, skills};
use belay_protocol::*;
use belay_runtime::{Engine, Surroundings};

use super::Handle;
use crate::connection::Connection;
use crate::error::{Failure, Result};
use crate::projection::mode_named;

const RECENT_WORKSPACES: u32 = 20;
const MAX_FOLDERS: usize = 5000;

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
