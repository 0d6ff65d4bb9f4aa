//! How a command ended, and what it printed.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: Status,
    pub duration: Duration,
    pub output: Output,
    /// What the sandbox refused, or probably refused.
    pub blocked: Vec<Blocked>,
    /// Descendants are still running. Keep the [`Process`](crate::Process) as a job, or drop it
    /// to end them.
    pub lingering: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Exited(i32),
    Signaled(i32),
    TimedOut,
    Cancelled,
    /// Its supervisor was killed, so the tree was ended and no exit status is known.
    Lost,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit code {code}"),
            Self::Signaled(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("cancelled"),
            Self::Lost => f.write_str("ended with no known status, as its supervisor was killed"),
        }
    }
}

/// Output since it was last taken. Invalid UTF-8 is replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// Both streams in order of arrival. When cut, the head and tail of each, with a note of how
    /// much is left out.
    pub text: String,
    pub stdout: String,
    pub stderr: String,
    pub total_bytes: u64,
    pub truncated: bool,
    /// The fuller copy, when the text was cut and the file could be written.
    pub spill: Option<PathBuf>,
}

/// Something that the sandbox stopped. It displays as a sentence for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// Guessed from this line of a failed command's output.
    File { evidence: String },
    /// Guessed from this line of a failed command's output.
    Network { evidence: String },
    /// The proxy refused a connection.
    Host { host: String, port: u16 },
    /// A file that could make the host's git run code, or change belay's settings, was renamed.
    SetAside { path: PathBuf },
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { evidence } => {
                write!(
                    f,
                    "The sandbox probably refused access to a file (scratch files go in $TMPDIR): {evidence}"
                )
            }
            Self::Network { evidence } => {
                write!(f, "The sandbox probably refused a direct connection: {evidence}")
            }
            Self::Host { host, port } => {
                write!(f, "The sandbox refused a connection to {host}, port {port}.")
            }
            Self::SetAside { path } => write!(
                f,
                "The sandbox set aside {}, as it could change what git or belay runs on the host.",
                path.display()
            ),
        }
    }
}
