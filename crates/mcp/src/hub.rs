//! One session's servers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;

use crate::link::Link;
use crate::{
    Arguments, CallError, Launcher, Origin, Output, Route, RouteError, Server, Status, ToolSpec,
    call, offer, search,
};

/// How long a search waits for servers that are still connecting.
const SEARCH_WAIT: Duration = Duration::from_secs(10);

/// One session's servers. Dropping it ends them. Share it in an `Arc`.
pub struct Hub {
    /// Sorted by name, so that nothing depends on the order of the configuration.
    links: Vec<Link>,
    origins: Mutex<HashMap<String, Origin>>,
}

impl Hub {
    /// Starts connecting to every server, on tasks of the current tokio runtime.
    pub fn start(mut servers: Vec<Server>, launcher: impl Launcher) -> Self {
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        let launcher = Arc::new(launcher);
        let links = servers.into_iter().map(|server| Link::start(server, launcher.clone()));
        Self { links: links.collect(), origins: Mutex::default() }
    }

    /// The tools to tell the model of, after waiting at most `max_wait` for servers to connect.
    /// Call it once per session, and keep the result.
    pub async fn offer(&self, max_wait: Duration) -> Vec<ToolSpec> {
        let _ = timeout(max_wait, join_all(self.links.iter().map(Link::settled))).await;
        let specs = offer::specs(&self.links);
        self.restore(specs.iter().filter_map(|spec| spec.origin.clone()));
        specs
    }

    /// After a resume, takes back the [`ToolSpec::origin`]s of the session's offer. Without them,
    /// [`Self::route`] knows every name but those that had to be shortened or respelled.
    pub fn restore(&self, origins: impl IntoIterator<Item = Origin>) {
        self.origins().extend(origins.into_iter().map(|origin| (origin.name(), origin)));
    }

    /// What calling the tool `name` with the JSON text `arguments` would do. Needs no connection.
    pub fn route(&self, name: &str, arguments: &str) -> Result<Route, RouteError> {
        let origin = Origin::from_plain_name(name).or_else(|| self.origins().get(name).cloned());
        let route = Route::new(name, origin, arguments)?;
        if let Route::Call { server, .. } | Route::Search { server: Some(server), .. } = &route {
            self.link(server)?;
        }
        Ok(route)
    }

    /// Text for the model: the tools that best match `query`, and which servers are unavailable.
    pub async fn search(&self, query: &str, server: Option<&str>) -> String {
        let links: Vec<&Link> =
            self.links.iter().filter(|link| server.is_none_or(|name| name == link.name)).collect();
        let _ = timeout(SEARCH_WAIT, join_all(links.iter().map(|link| link.connection()))).await;
        search::report(&links, query)
    }

    /// Runs a tool, connecting first if need be. The request is sent at most once, and dropping
    /// the future tells the server to cancel it.
    pub async fn call(
        &self,
        server: &str,
        tool: &str,
        arguments: Arguments,
    ) -> Result<Output, CallError> {
        let link = self.link(server).map_err(|error| CallError::NotSent(error.to_string()))?;
        call::call(link, tool, arguments).await
    }

    /// Each server's name and state, sorted by name.
    pub fn status(&self) -> Vec<(String, Status)> {
        self.links.iter().map(|link| (link.name.clone(), link.status())).collect()
    }

    fn link(&self, name: &str) -> Result<&Link, RouteError> {
        self.links.iter().find(|link| link.name == name).ok_or_else(|| RouteError::UnknownServer {
            name: name.to_owned(),
            known: self.links.iter().map(|link| link.name.clone()).collect(),
        })
    }

    fn origins(&self) -> MutexGuard<'_, HashMap<String, Origin>> {
        self.origins.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
