//! A server in this process, and a client of it.

use std::path::{Path, PathBuf};

use belay_protocol::{Client, Method, SessionResolve};
use belay_server::{Leave, Server};

use crate::failure::{Failure, Result};
use crate::{output, words};

/// Where a command works, and with which settings.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Place {
    /// Settings that go over the workspace's and the user's
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The folder to work in [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
}

impl Place {
    /// Absolute, with links resolved.
    pub fn folder(&self) -> Result<String> {
        let given = self.workspace.as_deref().unwrap_or(Path::new("."));
        let unusable = |cause: &dyn std::fmt::Display| {
            Failure::usage(format!("cannot use {} as a workspace: {cause}", given.display()))
        };
        let folder = given.canonicalize().map_err(|cause| unusable(&cause))?;
        if !folder.is_dir() {
            return Err(unusable(&"it is not a folder"));
        }
        let folder = folder.into_os_string().into_string();
        folder.map_err(|_| unusable(&"its path is not UTF-8; rename it"))
    }

    /// Does `work`, and shuts the server down however that ends.
    pub async fn serve<T>(
        &self,
        leave: Leave,
        work: impl AsyncFnOnce(&Service) -> Result<T>,
    ) -> Result<T> {
        let workspace = self.folder()?;
        let server = Server::new(self.config.clone(), Path::new(&workspace))?;
        let service =
            Service { server, place: self.clone(), workspace, client: Default::default() };
        let result = work(&service).await;
        output::warn(service.server.shut_down(leave).await).await;
        result
    }
}

pub struct Service {
    pub server: Server,
    place: Place,
    workspace: String,
    client: std::cell::OnceCell<Client>,
}

impl Service {
    pub fn workspace(&self) -> String {
        self.workspace.clone()
    }

    /// A command line to suggest, which sees the same settings and sessions as this one.
    pub fn command(&self, arguments: &str) -> String {
        let given = [("--config", &self.place.config), ("--workspace", &self.place.workspace)];
        let options = given.into_iter().filter_map(|(name, path)| {
            Some(words::option(name, &path.as_ref()?.to_string_lossy()))
        });
        format!("belay{} {arguments}", options.collect::<String>())
    }

    pub async fn call<M: Method>(&self, params: M) -> Result<M::Result> {
        let client = self.client.get_or_init(|| Client::connect(self.server.connect()).0);
        Ok(client.call(params).await?)
    }

    /// The session that an id, a unique prefix or `last` names.
    pub async fn resolve(&self, session_id: String) -> Result<String> {
        let resolve = SessionResolve { session_id, workspace: Some(self.workspace()) };
        Ok(self.call(resolve).await?.session_id)
    }
}
