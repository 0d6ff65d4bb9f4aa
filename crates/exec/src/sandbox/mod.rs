//! Turns a command into a confined one, whatever the backend.

mod caches;
mod container;
mod credentials;
pub mod engine;
mod layout;
#[cfg_attr(target_os = "linux", path = "native_linux.rs")]
#[cfg_attr(target_os = "macos", path = "native_macos.rs")]
mod native;
#[cfg(target_os = "linux")]
mod private_tmp;
#[cfg(any(target_os = "macos", test))]
pub mod seatbelt;
mod temp;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use container::Container;
use layout::Roots;
pub use layout::{Access, Layout};
use temp::TempFolder;

use crate::git::{GitPlan, Writes};
use crate::network::{Loopback, Network, localhost};
use crate::process::Launch;
use crate::supervisor::Supervisor;
use crate::wire::Run;
use crate::{Backend, Confinement, ExecError, Spec, environment, lock};

pub struct Sandbox {
    spec: Arc<Spec>,
    shared: Arc<Shared>,
    network: Network,
    roots: OnceLock<Roots>,
    redirects: tokio::sync::OnceCell<Vec<(&'static str, PathBuf)>>,
    container: tokio::sync::Mutex<Option<Arc<Container>>>,
    /// Keeps the loopback that an exposed port leads to.
    exposed: Mutex<Option<Arc<dyn Send + Sync>>>,
}

/// What a session has in common with its sub-agents.
struct Shared {
    started: SystemTime,
    temp: Arc<TempFolder>,
    native: native::Session,
}

/// What every backend needs to confine one command.
struct Request<'a> {
    supervisor: &'a Arc<Supervisor>,
    script: &'a str,
    env: &'a [(String, String)],
    confinement: Confinement,
    roots: &'a Roots,
    temp: &'a Path,
    git: GitPlan,
}

impl Sandbox {
    pub fn new(spec: Arc<Spec>, parent: Option<&Self>) -> Self {
        let fresh = || {
            Arc::new(Shared {
                started: SystemTime::now(),
                temp: Arc::default(),
                native: Default::default(),
            })
        };
        Self {
            shared: parent
                .filter(|parent| parent.spec.backend == spec.backend)
                .map_or_else(fresh, |parent| parent.shared.clone()),
            network: Network::new(spec.network.clone()),
            spec,
            roots: OnceLock::new(),
            redirects: Default::default(),
            container: Default::default(),
            exposed: Mutex::default(),
        }
    }

    pub async fn prepare(
        &self,
        supervisor: &Arc<Supervisor>,
        script: &str,
        env: &[(String, String)],
        confinement: Confinement,
    ) -> Result<Launch, ExecError> {
        let roots = self.roots()?;
        let temp = self.shared.temp.clone();
        temp.create(supervisor)?;
        let mut git =
            GitPlan::new(&roots.workspace, Writes::of(script, confinement), self.shared.started);
        // Git makes such files rightly, when it checks out a commit that has them.
        if confinement == Confinement::WorkspaceWrite {
            git.guard.forbid_new(&self.spec.protected);
        }
        let request =
            Request { supervisor, script, env, confinement, roots, temp: temp.path(), git };
        let mut launch = match &self.spec.backend {
            Backend::Container(options) => self.prepare_container(options, request).await?,
            _ => self.prepare_native(request).await?,
        };
        launch.lease.resources.push(temp);
        launch.gate = Some(self.network.log());
        Ok(launch)
    }

    pub async fn expose(
        &self,
        supervisor: &Arc<Supervisor>,
        port: u16,
    ) -> Result<SocketAddr, ExecError> {
        self.warm_up(supervisor);
        let Some(OwnLoopback { loopback, owner }) = self.own_loopback().await else {
            return match self.spec.backend {
                Backend::Container(_) => {
                    Err(ExecError::sandbox("no container with a reachable network is running"))
                }
                _ => Ok(localhost(port)),
            };
        };
        *lock(&self.exposed) = Some(owner);
        self.network.expose(&loopback, port).await
    }

    pub async fn listening_ports(&self) -> Result<Vec<u16>, ExecError> {
        match self.own_loopback().await {
            Some(own) => own.loopback.listening_ports().await,
            None => Ok(Vec::new()),
        }
    }

    async fn own_loopback(&self) -> Option<OwnLoopback> {
        match self.container.lock().await.clone() {
            Some(container) => {
                Some(OwnLoopback { loopback: container.loopback.clone()?, owner: container })
            }
            None => self.shared.native.own_loopback(),
        }
    }

    /// Resolved once, so that a command cannot move them by swapping a link.
    fn roots(&self) -> Result<&Roots, ExecError> {
        if let Some(roots) = self.roots.get() {
            return Ok(roots);
        }
        let roots = Roots::resolve(&self.spec)?;
        Ok(self.roots.get_or_init(|| roots))
    }

    pub fn temp_dir(&self) -> &Path {
        self.shared.temp.path()
    }

    /// The command for the host's shell, with its caches and temp folder pointed into the sandbox.
    async fn native_run(
        &self,
        request: &Request<'_>,
        own_caches: &Path,
        overlaid: &[String],
    ) -> Result<Run, ExecError> {
        let redirect = || {
            let (roots, own, overlaid) =
                (request.roots.clone(), own_caches.to_owned(), overlaid.to_vec());
            tokio::task::spawn_blocking(move || caches::redirect(&roots, &own, &overlaid))
        };
        let caches = self.redirects.get_or_try_init(redirect).await.map_err(ExecError::sandbox)?;
        let mut run = environment::shell_run(
            &self.spec,
            request.script,
            request.env,
            &request.roots.workspace,
        );
        run.env.remove(std::ffi::OsStr::new("SSH_AUTH_SOCK"));
        environment::set(&mut run.env, environment::NO_CALLING_HOME);
        environment::set(&mut run.env, caches.iter().cloned());
        environment::set(&mut run.env, ["TMPDIR", "TMP", "TEMP"].map(|name| (name, request.temp)));
        environment::keep_git_attached(&mut run.env);
        Ok(run)
    }
}

/// A loopback that is not the host's, and what keeps it in being.
struct OwnLoopback {
    loopback: Arc<Loopback>,
    owner: Arc<dyn Send + Sync>,
}

impl Request<'_> {
    fn is_read_only(&self) -> bool {
        self.confinement == Confinement::ReadOnly
    }

    /// `elsewhere` is the access to all that no rule covers. `extra` gives the backend's own rules.
    fn layout(&self, spec: &Spec, elsewhere: Access, extra: Vec<(PathBuf, Access)>) -> Layout {
        let temp = (self.temp.to_owned(), Access::Write);
        let extra = extra.into_iter().chain([temp]);
        Layout::build(spec, self.roots, &self.git, self.confinement, elsewhere, extra)
    }

    /// The folder for the sandbox's own caches, as a rule.
    fn own_caches(&self) -> Result<(PathBuf, Access), ExecError> {
        let access = if self.is_read_only() { Access::Read } else { Access::Write };
        Ok((caches::open_own(&self.roots.cache_store)?, access))
    }
}
