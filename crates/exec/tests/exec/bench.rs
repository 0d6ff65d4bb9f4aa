//! A scratch workspace with an executor on it.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use belay_exec::*;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

pub const PATIENCE: Duration = Duration::from_secs(90);
pub const KEY: &str = "sk-test-0123456789abcdef";

/// Gives the whole run a home folder of its own, with a key, a cache and an author in it, and a
/// proxy such as a company has.
pub fn set_up_home() -> TempDir {
    let home = tempfile::tempdir().unwrap();
    write(home.path().join(".ssh/id_test"), "ssh-secret");
    write(home.path().join(".netrc"), "netrc-secret");
    write(home.path().join(".cargo/credentials.toml"), "# cargo-secret");
    write(home.path().join(".npm/from-host"), "host");
    write(
        home.path().join(".gitconfig"),
        "[user]\nname = Test\nemail = test@example.org\n[protocol \"file\"]\nallow = always\n",
    );
    let real_home = std::env::home_dir().unwrap_or_default();
    let upstream = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    // SAFETY: no other thread has started yet.
    unsafe {
        std::env::set_var(
            "RUSTUP_HOME",
            std::env::var_os("RUSTUP_HOME").unwrap_or(real_home.join(".rustup").into()),
        );
        // Rootless Podman finds its images through these.
        std::env::set_var(
            "XDG_DATA_HOME",
            std::env::var_os("XDG_DATA_HOME").unwrap_or(real_home.join(".local/share").into()),
        );
        std::env::set_var("HOME", home.path().canonicalize().unwrap());
        std::env::set_var("TEST_API_KEY", KEY);
        std::env::set_var("COPY_OF_KEY", KEY);
        for name in [
            "CARGO_HOME",
            "CARGO_TARGET_DIR",
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "npm_config_cache",
        ] {
            std::env::remove_var(name);
        }
        std::env::set_var("NO_PROXY", "localhost,2130706433");
        std::env::set_var(
            "HTTP_PROXY",
            format!("http://user:pass@{}", upstream.local_addr().unwrap()),
        );
        for name in ["no_proxy", "http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy"] {
            std::env::remove_var(name);
        }
        std::env::set_var("ALL_PROXY", std::env::var("HTTP_PROXY").unwrap());
    }
    std::thread::spawn(move || crate::network::play_upstream_proxy(&upstream));
    home
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

pub fn write(path: impl AsRef<Path>, text: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never became true that {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[derive(Default)]
pub struct Gate {
    pub allowed: Mutex<Vec<&'static str>>,
    pub asked: Mutex<Vec<String>>,
    pub ports: Mutex<Vec<u16>>,
    pub delay: Mutex<Duration>,
}

impl NetworkGate for Gate {
    fn allow<'a>(&'a self, host: &'a str, _port: u16) -> GateFuture<'a> {
        self.asked.lock().unwrap().push(host.to_owned());
        let delay = *self.delay.lock().unwrap();
        Box::pin(async move {
            tokio::time::sleep(delay).await;
            self.allowed.lock().unwrap().contains(&host)
        })
    }

    fn host_ports(&self) -> Vec<u16> {
        self.ports.lock().unwrap().clone()
    }
}

pub struct Bench {
    pub executor: Executor,
    pub variant: &'static str,
    pub spec: Spec,
    pub gate: Arc<Gate>,
    /// Holds the workspace, and is itself outside it.
    pub root: PathBuf,
    pub workspace: PathBuf,
    _scratch: TempDir,
}

impl Bench {
    pub fn new(variant: &'static str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let workspace = root.join("work space");
        fs::create_dir(&workspace).unwrap();
        let gate = Arc::new(Gate::default());
        let mut spec = Spec::new(crate::backend(variant).0, workspace.clone(), root.join("cache"));
        spec.hidden_env.push("TEST_API_KEY".into());
        spec.network = gate.clone();
        Self {
            executor: Executor::new(spec.clone()),
            variant,
            spec,
            gate,
            root,
            workspace,
            _scratch: scratch,
        }
    }

    pub fn change(&mut self, change: impl FnOnce(&mut Spec)) {
        change(&mut self.spec);
        self.workspace = self.spec.workspace.clone();
        self.executor = Executor::new(self.spec.clone());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.workspace.join(name)
    }

    /// `$ROOT` is the folder around the workspace, `$HOST_HOME` the home folder, and `$HELPER` this
    /// test binary.
    pub fn command(&self, confinement: Confinement, script: &str) -> belay_exec::Command {
        let paths = [
            ("ROOT", self.root.clone()),
            ("HOST_HOME", std::env::home_dir().unwrap()),
            ("HELPER", std::env::current_exe().unwrap()),
        ];
        let env = paths.map(|(name, path)| (name.to_owned(), path.display().to_string())).into();
        Command { env, ..Command::new(script, confinement) }
    }

    pub async fn start(&self, script: &str) -> Process {
        self.executor.spawn(self.command(Confinement::WorkspaceWrite, script)).await.unwrap()
    }

    pub async fn run(&self, script: &str) -> Outcome {
        self.run_as(Confinement::WorkspaceWrite, script).await
    }

    pub async fn run_as(&self, confinement: Confinement, script: &str) -> Outcome {
        wait(&self.executor.spawn(self.command(confinement, script)).await.unwrap()).await
    }

    /// Its stdout. It has to succeed.
    pub async fn ok(&self, confinement: Confinement, script: &str) -> String {
        let outcome = self.run_as(confinement, script).await;
        assert_eq!(outcome.status, Status::Exited(0), "{script}: {}", outcome.output.text);
        outcome.output.stdout
    }

    pub async fn on_host(&self, script: &str) -> String {
        self.ok(Confinement::Host, script).await
    }

    /// A container sees the test binary only if told to.
    pub fn with_helper(mut self) -> Self {
        self.change(|spec| spec.readable.push(std::env::current_exe().unwrap()));
        self
    }

    pub async fn lifeline(&self) -> Lifeline {
        self.on_host("mkfifo lifeline").await;
        Lifeline(
            File::options()
                .read(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(self.path("lifeline"))
                .unwrap(),
        )
    }

    pub async fn until_exists(&self, name: &str) {
        eventually(&format!("{name} exists"), || self.path(name).exists()).await;
    }
}

pub async fn wait(process: &Process) -> Outcome {
    process.wait(Some(PATIENCE), &CancellationToken::new()).await
}

/// A FIFO that a script opens with `exec 9>lifeline`, and that every descendant then holds.
pub struct Lifeline(File);

impl Lifeline {
    pub fn is_held(&self) -> bool {
        (&self.0).read(&mut [0]).is_err()
    }

    pub async fn until_released(&self) {
        eventually("the whole tree has ended", || !self.is_held()).await;
    }
}
