//! Finds out what a backend really enforces on this machine, and puts it in words.

use std::sync::Mutex;

use crate::{Backend, ExecError, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Linux namespaces, with Landlock and seccomp.
    Full,
    /// Landlock and seccomp, where user namespaces are refused.
    LandlockOnly,
    Seatbelt,
    Container,
    Off,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enforcement {
    pub level: Level,
    /// What this level leaves uncovered, a sentence each.
    pub gaps: Vec<String>,
    /// For the system prompt and `doctor`. The same from one run to the next.
    pub description: String,
}

/// Starts the backend and tries a forbidden write in it. It blocks: about a millisecond for the
/// Linux sandbox, and up to seconds for a container. A success is remembered.
pub fn probe(backend: &Backend) -> Result<Enforcement, ExecError> {
    static PROBED: Mutex<Vec<(Backend, Enforcement)>> = Mutex::new(Vec::new());
    if let Some((_, known)) = lock(&PROBED).iter().find(|(probed, _)| probed == backend) {
        return Ok(known.clone());
    }
    let (level, gaps) = match backend {
        Backend::Off => (Level::Off, Vec::new()),
        #[cfg(target_os = "linux")]
        Backend::Native(options) => crate::linux::probe(*options)?,
        #[cfg(target_os = "macos")]
        Backend::Native(_) => crate::sandbox::seatbelt::probe()?,
        Backend::Container(options) => crate::sandbox::engine::probe(options)?,
    };
    let enforcement = Enforcement { level, gaps, description: describe(level) };
    lock(&PROBED).push((backend.clone(), enforcement.clone()));
    Ok(enforcement)
}

fn describe(level: Level) -> String {
    const WRITES: &str = "They can write only to the workspace, $TMPDIR and their own build caches";
    const GIT: &str = "`.git` is writable only when the command line runs git, and git's hooks and settings cannot be changed.";
    const PROXY: &str =
        "Other hosts are reached only through the proxy in $HTTPS_PROXY, which may ask the user.";
    const LOOPBACK: &str = "localhost is the session's own and lasts from one command to the next.";
    const NO_LOOPBACK: &str =
        "A port on localhost can be reached only if a `net(localhost:PORT)` rule names it.";
    match level {
        Level::Off => {
            "Commands run on the host with no sandbox, with all of the user's rights.".into()
        }
        Level::Full => format!(
            "Commands run in a sandbox. {WRITES}, and cannot read credentials. New files in /tmp are the session's own: nothing outside the sandbox sees them. {GIT} {LOOPBACK} {PROXY}"
        ),
        Level::LandlockOnly => format!(
            "Commands run in a partial sandbox (Landlock). {WRITES} (not /tmp), and cannot read credentials. {NO_LOOPBACK} {PROXY}"
        ),
        Level::Seatbelt => format!(
            "Commands run in a sandbox (Seatbelt). {WRITES} (not /tmp), and cannot read credentials. {GIT} {NO_LOOPBACK} {PROXY}"
        ),
        Level::Container => format!(
            "Commands run in a container that has the workspace at its usual path, and the image's programs, not the host's. {WRITES}. {GIT} {LOOPBACK} Other hosts are reached only through the proxy in $HTTPS_PROXY, if it is set."
        ),
    }
}
