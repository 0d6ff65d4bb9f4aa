//! The JSON-RPC service and its transports: requests in, projections of the log out.

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

pub mod acp;
mod connection;
mod error;
mod jsonrpc;
mod markdown;
mod methods;
mod projection;
mod signals;
pub mod stdio;
mod subscription;
mod watch;
pub mod web;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use belay_config::Dirs;
use belay_protocol::{Channel, RpcError};
pub use belay_runtime::Leave;
use belay_runtime::{Engine, Home};

use crate::connection::Peer;
use crate::error::Failure;
use crate::methods::FileCompleter;

/// Serves any number of connections. Its tasks expect a current-thread runtime, on which requests
/// begin in the order that they arrive.
#[derive(Clone)]
pub struct Server {
    engine: Engine,
    files: Arc<FileCompleter>,
}

impl Server {
    /// Reads the configuration that applies in `directory`, and writes nothing.
    pub fn new(config_file: Option<PathBuf>, directory: &Path) -> Result<Self, RpcError> {
        Self::start(Dirs::discover().map_err(Failure::from)?, config_file, directory)
    }

    /// As [`Self::new`], but its sessions, memory and caches go in the folder `state`.
    pub fn scratch(
        config_file: Option<PathBuf>,
        directory: &Path,
        state: &Path,
    ) -> Result<Self, RpcError> {
        let dirs = Dirs::discover().map_err(Failure::from)?.with_scratch(state);
        Self::start(dirs, config_file, directory)
    }

    fn start(dirs: Dirs, config_file: Option<PathBuf>, directory: &Path) -> Result<Self, RpcError> {
        let engine = Engine::new(Home { dirs, config_file }, directory).map_err(Failure::from)?;
        Ok(Self { engine, files: Arc::default() })
    }

    /// A connection within this process.
    pub fn connect(&self) -> Channel {
        self.connect_from(Peer::ThisProcess)
    }

    fn connect_from(&self, peer: Peer) -> Channel {
        let (ours, theirs) = Channel::pair();
        tokio::spawn(connection::serve(self.clone(), ours, peer));
        theirs
    }

    /// Closes every session, and ends its processes. Returns a warning for the user, if there is one.
    pub async fn shut_down(&self, leave: Leave) -> Option<String> {
        self.engine.shut_down(leave).await.err().map(|lost| lost.to_string())
    }
}
