//! A scratch home, a git workspace and a model server, for running the real binary.

use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::{NamedTempFile, TempDir};
use toml::{Table, Value};

use crate::{Dialect, ModelServer, RpcClient, Script, wait_for};

/// All that a run of belay can see. Its config allows every tool, with the sandbox off.
pub struct World {
    pub server: ModelServer,
    /// A git repository on branch `main`, with no commits.
    pub workspace: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
    /// `BELAY_HOME`, which holds `config.toml`.
    pub belay_home: PathBuf,
    _scratch: TempDir,
}

impl World {
    pub const KEY_VARIABLE: &str = "BELAY_TEST_API_KEY";
    pub const KEY: &str = "sk-test-0123456789abcdef";

    /// A world whose provider is `openai-compatible`.
    pub fn new(script: impl Into<Script>) -> Self {
        Self::with_dialect(Dialect::Compatible, script)
    }

    pub fn with_dialect(dialect: Dialect, script: impl Into<Script>) -> Self {
        let scratch =
            tempfile::Builder::new().prefix("belay-world-").tempdir().expect("a scratch folder");
        let root = scratch.path().canonicalize().expect("the scratch folder exists");
        let [workspace, home, belay_home] = ["workspace", "home", "belay"].map(|name| {
            fs::create_dir(root.join(name)).expect("a new folder");
            root.join(name)
        });
        let server = ModelServer::start(dialect, script);
        let world = Self { server, workspace, home, belay_home, _scratch: scratch };
        world.git(["init", "--quiet", "--template=", "--initial-branch=main"]);
        world.configure(&format!(
            r#"
            model.provider = "{}"
            model.name = "test-model"
            model.base_url = "{}"
            model.api_key_env = "{}"
            model.context_window = 200000
            permissions = {{ read_workspace = "allow", edit_workspace = "allow", bash = "allow" }}
            sandbox.backend = "off"
            "#,
            dialect.provider(),
            world.server.base_url(),
            Self::KEY_VARIABLE,
        ));
        world
    }

    /// Merges TOML into the user's config, key by key.
    #[track_caller]
    pub fn configure(&self, toml: &str) -> &Self {
        let extra = toml.parse().expect("valid TOML");
        self.edit_config(|config| merge(config, extra))
    }

    /// Removes a section, such as `permissions`, or a key, such as `permissions.bash`.
    pub fn unset(&self, name: &str) -> &Self {
        self.edit_config(|config| {
            match name.split_once('.') {
                Some((section, key)) => {
                    config[section].as_table_mut().and_then(|table| table.remove(key))
                }
                None => config.remove(name),
            };
        })
    }

    /// Writes a file, relative to the workspace, making its folders.
    #[track_caller]
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().expect("a file's path")).expect("a writable folder");
        fs::write(path, content).expect("a writable file");
        self
    }

    /// Reads a file, relative to the workspace.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.workspace.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.workspace.join(path).exists()
    }

    /// Runs git in the workspace, and returns what it printed.
    #[track_caller]
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"];
        let output =
            self.command("git").args(identity).args(args).output().expect("git is installed");
        assert!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A command in the workspace, with no stdin and nothing of the real environment but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.workspace)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", &self.home)
            .env("BELAY_HOME", &self.belay_home)
            .env(Self::KEY_VARIABLE, Self::KEY);
        command
    }

    /// Starts `program` and leaves it running.
    #[track_caller]
    pub fn spawn(
        &self,
        program: impl AsRef<OsStr>,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Running {
        Running::start(self.command(program).args(args))
    }

    /// Runs `program` to its end.
    #[track_caller]
    pub fn run(
        &self,
        program: impl AsRef<OsStr>,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Finished {
        self.spawn(program, args).wait()
    }

    /// Starts `belay serve --stdio`.
    #[track_caller]
    pub fn serve(&self, belay: impl AsRef<OsStr>) -> RpcClient {
        RpcClient::spawn(self.command(belay).args(["serve", "--stdio"]))
    }

    fn edit_config(&self, change: impl FnOnce(&mut Table)) -> &Self {
        let path = self.belay_home.join("config.toml");
        let mut config = fs::read_to_string(&path).unwrap_or_default().parse().expect("valid TOML");
        change(&mut config);
        self.write(path, config.to_string())
    }
}

fn merge(into: &mut Table, extra: Table) {
    for (key, value) in extra {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

/// A process whose output goes to files, so that it never blocks on a pipe. Killed on drop.
pub struct Running {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("a scratch file"));
        let [out, err] =
            [&stdout, &stderr].map(|file| file.reopen().expect("the scratch file exists"));
        Self {
            child: command.stdout(out).stderr(err).spawn().expect("the program starts"),
            stdout,
            stderr,
        }
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        contents(self.stdout.as_file())
    }

    pub fn stderr(&self) -> String {
        contents(self.stderr.as_file())
    }

    /// Waits for its end, for at most [`PATIENCE`](crate::PATIENCE).
    #[track_caller]
    pub fn wait(mut self) -> Finished {
        let status =
            wait_for("the process to exit", || self.child.try_wait().expect("our own child"));
        Finished { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("stderr of process {}:\n{}", self.child.id(), self.stderr());
        }
    }
}

fn contents(mut file: &File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("a readable scratch file");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A process that has ended. It displays whole, for the message of an assertion.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Asserts that the exit status is 0.
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{self}");
        self
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {:?}\n--- stdout\n{}\n--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
