use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};

use crate::ExecError;
use crate::files::remove_tree;
use crate::supervisor::Supervisor;
use crate::wire::Order;

const PREFIX: &str = "belay-";

/// Whether this is the name of some session's folder.
#[cfg(target_os = "linux")]
pub fn is_ours(name: &std::ffi::OsStr) -> bool {
    let random = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes());
    random.is_some_and(|it| it.len() == 12 && it.iter().all(u8::is_ascii_hexdigit))
}

/// A folder that lasts a session, such as its `$TMPDIR`. Its path is short, as programs bind unix sockets in it.
pub struct TempFolder {
    path: PathBuf,
    announced: Once,
}

impl Default for TempFolder {
    /// Only picks the name.
    fn default() -> Self {
        static PARENT: LazyLock<PathBuf> =
            LazyLock::new(|| std::env::temp_dir().canonicalize().unwrap_or_else(|_| "/tmp".into()));
        let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
        Self { path: PARENT.join(format!("{PREFIX}{:012x}", random >> 16)), announced: Once::new() }
    }
}

impl TempFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A file tool may have made it already.
    pub fn create(&self, supervisor: &Supervisor) -> Result<(), ExecError> {
        self.announced
            .call_once(|| supervisor.spawner.tell(&Order::RemoveAtExit(self.path.clone())));
        let created = match self.path.symlink_metadata() {
            Err(_) => DirBuilder::new().recursive(true).mode(0o700).create(&self.path),
            Ok(found) if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() => {
                Err(io::ErrorKind::AlreadyExists.into())
            }
            Ok(found) if found.mode() & 0o777 == 0o700 => Ok(()),
            Ok(_) => fs::set_permissions(&self.path, PermissionsExt::from_mode(0o700)),
        };
        created.map_err(|error| {
            ExecError::sandbox(format!("cannot make {} ({error}); set TMPDIR", self.path.display()))
        })
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        remove_tree(&self.path);
    }
}
