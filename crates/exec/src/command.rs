//! One shell command, as the caller describes it.

use std::path::PathBuf;

/// A script for `bash -c`, started in the workspace.
pub struct Command {
    pub script: String,
    pub confinement: Confinement,
    pub stdin: Stdin,
    /// Added to belay's own environment, less the hidden variables.
    pub env: Vec<(String, String)>,
    pub capture: Capture,
    pub on_output: Option<OnOutput>,
    /// Whether it takes a place under the process limit.
    pub counted: bool,
}

impl Command {
    pub fn new(script: impl Into<String>, confinement: Confinement) -> Self {
        Self {
            script: script.into(),
            confinement,
            stdin: Stdin::Null,
            env: Vec::new(),
            capture: Capture::default(),
            on_output: None,
            counted: true,
        }
    }
}

/// Receives live output on another thread, at most 20 times a second and about 8 KiB at a time;
/// a faster command has the middle of each chunk left out. It must not block.
pub type OnOutput = Box<dyn FnMut(&str) + Send>;

/// What a command may change. With the backend off, all four run on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// No network, and no writes but to the session's temp folder.
    ReadOnly,
    /// Writes to the workspace, except `.git` and the protected paths.
    WorkspaceWrite,
    /// Also writes to `.git`, except what makes the host's git run code.
    GitWrite,
    /// Outside the sandbox.
    Host,
}

pub enum Stdin {
    Null,
    Bytes(Vec<u8>),
}

/// How much output is kept.
#[derive(Clone, Debug)]
pub struct Capture {
    /// The cap on each stream's text and on the two combined.
    pub max_text_bytes: usize,
    /// Where the fuller copy goes. The file and its folder are made only if the text is cut.
    pub spill_path: Option<PathBuf>,
    /// Past this size, the file gains only a note and the last of the output.
    pub max_spill_bytes: u64,
}

impl Default for Capture {
    fn default() -> Self {
        Self { max_text_bytes: 30_000, spill_path: None, max_spill_bytes: 8 << 20 }
    }
}
