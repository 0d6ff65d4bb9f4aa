//! The native backend on macOS: each command under `sandbox-exec`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Access, OwnLoopback, Request, Sandbox, seatbelt};
use crate::process::Launch;
use crate::supervisor::Supervisor;
use crate::{ExecError, probe};

/// Seatbelt keeps nothing between commands.
#[derive(Default)]
pub struct Session {}

impl Session {
    pub(super) fn own_loopback(&self) -> Option<OwnLoopback> {
        None
    }
}

impl Sandbox {
    pub fn temp_dirs(&self) -> Vec<PathBuf> {
        vec![self.temp_dir().to_owned()]
    }

    pub fn locate(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    pub fn warm_up(&self, _supervisor: &Arc<Supervisor>) {}

    pub(super) async fn prepare_native(&self, request: Request<'_>) -> Result<Launch, ExecError> {
        probe(&self.spec.backend)?;
        let own = request.own_caches()?;
        let mut run = self.native_run(&request, &own.0, &[]).await?;
        let ports = match request.is_read_only() {
            true => Vec::new(),
            false => self.network.open_on_host(&mut run.env).await?,
        };
        let layout = request.layout(&self.spec, Access::Read, vec![own]);
        run.argv.splice(..0, seatbelt::wrapper(&layout, &ports));
        run.guard = (!request.is_read_only()).then_some(request.git.guard);
        Ok(Launch::new(&request.supervisor.spawner, run))
    }
}
