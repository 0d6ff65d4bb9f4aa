//! The native backend on Linux: a session's namespaces, or Landlock alone.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::OnceCell;

use super::private_tmp::PrivateTmp;
use super::{Access, OwnLoopback, Request, Roots, Sandbox, caches};
use crate::linux::{self, Confine, InitPlan, Jail, Mounts};
use crate::network::Loopback;
use crate::process::Launch;
use crate::supervisor::{Spawner, Supervisor};
use crate::wire::{Channel, Order};
use crate::{Backend, Confinement, ExecError, Level, lock, probe};

/// Namespaces with no process in them hold nothing worth keeping, so only the most recently used
/// are kept ready. An idle session then costs no process.
static READY: Mutex<VecDeque<Arc<Namespaces>>> = Mutex::new(VecDeque::new());
const MAX_READY: usize = 8;

#[derive(Default)]
pub struct Session {
    namespaces: Mutex<Weak<Namespaces>>,
    tmp: Arc<PrivateTmp>,
}

struct Namespaces {
    spawner: Arc<Spawner>,
    loopback: Arc<Loopback>,
    /// The same channel as the spawner's, for init's one reply.
    replies: Channel,
    caches: Vec<(String, PathBuf)>,
    /// The names of the caches that got an overlay.
    overlaid: OnceCell<Result<Vec<String>, ExecError>>,
    supervisor: Arc<Supervisor>,
}

impl Namespaces {
    fn start(supervisor: &Arc<Supervisor>, roots: &Roots) -> Result<Self, ExecError> {
        let channel = supervisor.spawner.fork(&Order::Init)?;
        let plan = InitPlan {
            cache_store: roots.cache_store.clone(),
            caches: caches::for_overlays(roots),
        };
        channel.send(&plan, &[]).map_err(ExecError::sandbox)?;
        let replies = channel.try_clone().map_err(ExecError::sandbox)?;
        let spawner = Arc::new(Spawner::new(channel));
        Ok(Self {
            loopback: Arc::new(Loopback::Inside {
                spawner: Arc::downgrade(&spawner),
                network: None,
            }),
            spawner,
            replies,
            caches: plan.caches,
            overlaid: OnceCell::new(),
            supervisor: supervisor.clone(),
        })
    }

    async fn ready(&self) -> Result<&[String], ExecError> {
        let reply = async || Ok(self.replies.reply().await?.0);
        self.overlaid.get_or_init(reply).await.as_deref().map_err(Clone::clone)
    }
}

impl Session {
    fn namespaces(
        &self,
        supervisor: &Arc<Supervisor>,
        roots: &Roots,
    ) -> Result<Arc<Namespaces>, ExecError> {
        let mut own = lock(&self.namespaces);
        let current = own.upgrade();
        let mut ready = lock(&READY);
        ready.retain(|other| Arc::as_ptr(other) != own.as_ptr());
        let is_usable =
            |it: &Arc<Namespaces>| Arc::ptr_eq(&it.supervisor, supervisor) && !it.spawner.is_gone();
        let namespaces = match current.filter(is_usable) {
            Some(running) => running,
            None => Arc::new(Namespaces::start(supervisor, roots)?),
        };
        *own = Arc::downgrade(&namespaces);
        ready.push_front(namespaces.clone());
        ready.truncate(MAX_READY);
        Ok(namespaces)
    }

    pub(super) fn own_loopback(&self) -> Option<OwnLoopback> {
        let namespaces = lock(&self.namespaces).upgrade()?;
        Some(OwnLoopback { loopback: namespaces.loopback.clone(), owner: namespaces })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let own = lock(&self.namespaces);
        lock(&READY).retain(|other| Arc::as_ptr(other) != own.as_ptr());
    }
}

impl Sandbox {
    pub fn temp_dirs(&self) -> Vec<PathBuf> {
        [self.temp_dir(), self.shared.native.tmp.folder()].map(Path::to_owned).into()
    }

    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.shared.native.tmp.locate(path)
    }

    pub fn warm_up(&self, supervisor: &Arc<Supervisor>) {
        if matches!(self.spec.backend, Backend::Native(_))
            && lock(&READY).len() < MAX_READY
            && probe(&self.spec.backend).is_ok_and(|enforcement| enforcement.level == Level::Full)
        {
            let _ = self.roots().and_then(|roots| self.shared.native.namespaces(supervisor, roots));
        }
    }

    pub(super) async fn prepare_native(&self, request: Request<'_>) -> Result<Launch, ExecError> {
        let abi = match self.spec.backend {
            Backend::Native(options) => linux::landlock_abi(options),
            _ => 0,
        };
        match probe(&self.spec.backend)?.level {
            Level::Full => self.in_namespaces(request, abi).await,
            _ => self.under_landlock(request, abi).await,
        }
    }

    async fn in_namespaces(&self, request: Request<'_>, abi: u8) -> Result<Launch, ExecError> {
        let own = request.own_caches()?;
        let namespaces = self.shared.native.namespaces(request.supervisor, request.roots)?;
        let overlaid = namespaces.ready().await?;
        let mut run = self.native_run(&request, &own.0, overlaid).await?;
        if !request.is_read_only() {
            self.network.open(&namespaces.loopback, &mut run.env).await?;
        }
        let overlays: Vec<_> =
            namespaces.caches.iter().filter(|(name, _)| overlaid.contains(name)).cloned().collect();
        let cache_access = own.1;
        let extra = overlays.iter().map(|(_, path)| (path.clone(), cache_access)).chain([own]);
        let mut layout = request.layout(&self.spec, Access::Read, extra.collect());
        linux::hide_sockets(&mut layout, abi);
        let writes_git = request.confinement == Confinement::GitWrite;
        let git_dirs = request.git.own_dirs.iter().filter(|_| writes_git).cloned().collect();
        let offline = request.is_read_only();
        let private_tmp = self.shared.native.tmp.clone();
        let texts = run.env.values().filter_map(|value| value.to_str()).chain([request.script]);
        let tmp = private_tmp.prepare(request.supervisor, &layout, !offline, texts)?;
        let confine = Confine::Namespaces(Mounts { overlays, git_dirs, offline, tmp });
        run.jail = Some(Jail { abi, layout, confine });
        run.guard = (!offline).then_some(request.git.guard);
        let mut launch = Launch::new(&namespaces.spawner, run);
        launch.lease.resources.push(namespaces);
        launch.lease.resources.push(private_tmp);
        Ok(launch)
    }

    async fn under_landlock(&self, request: Request<'_>, abi: u8) -> Result<Launch, ExecError> {
        let own = request.own_caches()?;
        let mut run = self.native_run(&request, &own.0, &[]).await?;
        let ports = if request.is_read_only() || abi < linux::TCP_ABI {
            Vec::new()
        } else {
            self.network.open_on_host(&mut run.env).await?
        };
        let layout = request.layout(&self.spec, Access::Read, vec![own]);
        run.jail = Some(Jail { abi, layout, confine: Confine::LandlockOnly { ports } });
        Ok(Launch::new(&request.supervisor.spawner, run))
    }
}
