//! Where a server is, and how its process is started.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};

/// One configured server. It has no `Debug`, since its environment and headers hold secrets.
#[derive(Clone, PartialEq)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    /// How long one tool call may take. `None` is five minutes, and zero is no limit.
    pub timeout: Option<Duration>,
}

#[derive(Clone, PartialEq)]
pub enum Transport {
    Stdio(Program),
    /// Streamable HTTP.
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// A program that speaks MCP on its stdin and stdout.
#[derive(Clone, PartialEq)]
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    /// Added to whatever environment the launcher gives its processes.
    pub env: BTreeMap<String, String>,
}

/// Starts servers' processes. An error names the program.
pub trait Launcher: Send + Sync + 'static {
    fn launch(&self, program: &Program) -> impl Future<Output = io::Result<Process>> + Send;
}

/// A running [`Program`].
pub struct Process {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub guard: Box<dyn Guard>,
}

/// Owns a process: dropping it ends the process and all that it started.
pub trait Guard: Send + Sync {
    /// The end of what the process has written to stderr so far.
    fn stderr_tail(&self) -> String;
}
