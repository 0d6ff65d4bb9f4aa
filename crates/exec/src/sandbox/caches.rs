//! Lets builds fill their caches without changing what the host's own builds later run.
//!
//! Where it can, the sandbox lays an overlay over the host's cache. Otherwise it points the tool
//! at a cache of its own.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use super::Roots;
use crate::ExecError;
use crate::files::{create_private_dirs, entries, is_real_dir, remove_tree};

const UNUSED_LIMIT: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Cache {
    pub name: &'static str,
    /// The variable that moves it, if set.
    variable: &'static str,
    in_home: &'static str,
    /// What to point elsewhere when there is no overlay.
    redirects: &'static [&'static str],
}

const CACHES: [Cache; 8] = [
    Cache { name: "cargo", variable: "CARGO_HOME", in_home: ".cargo", redirects: &["CARGO_HOME"] },
    Cache {
        name: "npm",
        variable: "npm_config_cache",
        in_home: ".npm",
        redirects: &["npm_config_cache"],
    },
    Cache {
        name: "go",
        variable: "GOPATH",
        in_home: "go/pkg",
        redirects: &["GOPATH", "GOMODCACHE"],
    },
    Cache {
        name: "gradle",
        variable: "GRADLE_USER_HOME",
        in_home: ".gradle",
        redirects: &["GRADLE_USER_HOME"],
    },
    Cache { name: "maven", variable: "", in_home: ".m2", redirects: &[] },
    Cache {
        name: "nuget",
        variable: "NUGET_PACKAGES",
        in_home: ".nuget",
        redirects: &["NUGET_PACKAGES"],
    },
    Cache {
        name: "bun",
        variable: "BUN_INSTALL_CACHE_DIR",
        in_home: ".bun/install/cache",
        redirects: &["BUN_INSTALL_CACHE_DIR"],
    },
    Cache {
        name: "xdg",
        variable: "XDG_CACHE_HOME",
        in_home: ".cache",
        redirects: &[
            "PIP_CACHE_DIR",
            "UV_CACHE_DIR",
            "GOCACHE",
            "YARN_CACHE_FOLDER",
            "CCACHE_DIR",
            "DENO_DIR",
        ],
    },
];

impl Cache {
    /// Where the host keeps it, if it exists.
    fn on_host(&self) -> Option<PathBuf> {
        let moved = Some(self.variable).filter(|name| !name.is_empty()).and_then(std::env::var_os);
        // Go keeps sources beside its cache, and edits to them must not vanish into an overlay.
        let moved =
            moved.map(|dir| Path::new(&dir).join(if self.name == "go" { "pkg" } else { "" }));
        moved.or_else(|| Some(std::env::home_dir()?.join(self.in_home)))?.canonicalize().ok()
    }

    /// The user has made the real cache writable, or works inside it.
    fn is_granted(&self, roots: &Roots) -> bool {
        let mut granted = roots.writable.iter().chain([&roots.workspace]);
        self.on_host().is_some_and(|dir| granted.any(|root| dir.starts_with(root)))
    }
}

/// Each workspace has its own, so that one project cannot poison another's.
pub fn store(cache_dir: &Path, workspace: &Path) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    workspace.hash(&mut hasher);
    cache_dir.join("sandbox-v1").join(format!("{:016x}", hasher.finish()))
}

/// The caches to lay overlays on, by name.
#[cfg(target_os = "linux")]
pub fn for_overlays(roots: &Roots) -> Vec<(String, PathBuf)> {
    let wanted = CACHES.iter().filter(|cache| !cache.is_granted(roots));
    wanted.filter_map(|cache| Some((cache.name.to_owned(), cache.on_host()?))).collect()
}

/// Makes the folder for caches with no overlay, and notes that the store is in use.
pub fn open_own(store: &Path) -> Result<PathBuf, ExecError> {
    static PRUNED: Once = Once::new();
    let own = store.join("own");
    let open = || {
        create_private_dirs(&own)?;
        File::open(store)?.set_modified(std::time::SystemTime::now())?;
        own.canonicalize()
    };
    let own = open().map_err(|error: io::Error| {
        ExecError::sandbox(format!("cannot make the cache folder {}: {error}", own.display()))
    })?;
    PRUNED.call_once(|| {
        let stores = store.parent().map(Path::to_owned);
        let _ = std::thread::Builder::new().spawn(move || stores.as_deref().map(prune));
    });
    Ok(own)
}

fn prune(stores: &Path) {
    for store in entries(stores) {
        let unused =
            store.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
        if unused.is_some_and(|unused| unused > UNUSED_LIMIT) {
            remove_tree(&store.path());
        }
    }
}

/// The variables that point tools into `own`, for the caches that have no overlay.
pub fn redirect(roots: &Roots, own: &Path, overlaid: &[String]) -> Vec<(&'static str, PathBuf)> {
    let mut variables = Vec::new();
    for cache in CACHES
        .iter()
        .filter(|cache| !overlaid.iter().any(|name| name == cache.name) && !cache.is_granted(roots))
    {
        let place = |variable: &'static str| (variable, own.join(variable.to_lowercase()));
        variables.extend(cache.redirects.iter().copied().map(place));
        match (cache.name, cache.on_host()) {
            ("xdg", None) => variables.push(place(cache.variable)),
            ("cargo", Some(host)) => seed_cargo(&host, &place(cache.variable).1),
            _ => {}
        }
    }
    variables
}

/// Links in what the host has downloaded, so that a build needs no network for it.
fn seed_cargo(host: &Path, own: &Path) {
    // Each folder, and how many levels below it are real folders, which cargo can add to.
    const MIRRORED: [(&str, usize); 5] = [
        ("registry/index", 4),
        ("registry/cache", 1),
        ("registry/src", 1),
        ("git/db", 0),
        ("git/checkouts", 1),
    ];
    if !make_real_dir(own) {
        return;
    }
    for name in ["config.toml", "config", "bin"].into_iter().filter(|name| host.join(name).exists())
    {
        let _ = symlink(host.join(name), own.join(name));
    }
    for (name, levels) in MIRRORED {
        let to = own.join(name);
        if to.parent().is_some_and(make_real_dir) {
            mirror(&host.join(name), &to, levels);
        }
    }
}

fn mirror(from: &Path, to: &Path, levels: usize) {
    if !from.is_dir() || !make_real_dir(to) {
        return;
    }
    for entry in entries(from) {
        let target = to.join(entry.file_name());
        if levels > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            mirror(&entry.path(), &target, levels - 1);
        } else if entry.file_name() == "config.json" {
            // Cargo fails if it cannot rewrite this one.
            let _ = File::create_new(target)
                .and_then(|mut copy| io::copy(&mut File::open(entry.path())?, &mut copy));
        } else {
            let _ = symlink(entry.path(), target);
        }
    }
}

/// False if a command has left a link in its place.
fn make_real_dir(dir: &Path) -> bool {
    fs::create_dir(dir).is_ok() || is_real_dir(dir)
}
