//! Running git, without hooks, prompts or belay's environment.

pub mod uncommitted;
pub mod worktree;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use bstr::ByteSlice;

use crate::path::os;
use crate::{Error, FilePath, Result};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// Neither provider keys nor another repository's `GIT_DIR` may get through.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
];

struct Git {
    dir: PathBuf,
    settings: Vec<(OsString, &'static str)>,
}

struct Output {
    code: Option<i32>,
    stdout: Vec<u8>,
    /// To return if `code` is not one that the caller expects.
    failure: Error,
}

impl Git {
    fn at(dir: &Path) -> Self {
        // Hooks may live in the work tree, where the model can write them.
        let settings = [
            ("core.hooksPath", "/dev/null"),
            ("core.fsmonitor", "false"),
            ("maintenance.auto", "false"),
            ("commit.gpgSign", "false"),
            ("core.quotePath", "false"),
        ];
        Self { dir: dir.to_owned(), settings: settings.map(|(key, to)| (key.into(), to)).into() }
    }

    /// The top of the checkout that holds this folder.
    fn top(&self) -> Result<PathBuf> {
        match self.run(["rev-parse", "--show-toplevel"]) {
            Ok(top) => Ok(os(top.strip_suffix(b"\n").unwrap_or(&top)).into()),
            Err(Error::Git { message, .. }) if message.contains("not a git repository") => {
                Err(Error::NotARepository(self.dir.clone()))
            }
            Err(error) => Err(error),
        }
    }

    /// The commit that `name` stands for, if any.
    fn commit(&self, name: &str) -> Result<Option<String>> {
        let name = format!("{name}^{{commit}}");
        let output =
            self.output(["rev-parse", "--quiet", "--verify", "--end-of-options", &name])?;
        Ok((output.code == Some(0)).then(|| text(&output.stdout)))
    }

    fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>> {
        let output = self.output(args)?;
        if output.code == Some(0) { Ok(output.stdout) } else { Err(output.failure) }
    }

    fn output(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output> {
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.dir).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0")]);
        command.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")]);
        command.env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (index, (key, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let name = command.get_args().next().unwrap_or_default().to_string_lossy().into_owned();
        let failure = |message| Error::Git { command: name.clone(), message };
        let (code, stdout, stderr) = bounded(&mut command).map_err(|error| {
            failure(match error.kind() {
                io::ErrorKind::NotFound if self.dir.is_dir() => "git is not installed".to_owned(),
                _ => format!("{error} (in {})", self.dir.display()),
            })
        })?;
        Ok(Output { code, stdout, failure: failure(text(&stderr)) })
    }
}

fn bounded(command: &mut Command) -> io::Result<(Option<i32>, Vec<u8>, Vec<u8>)> {
    let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
    let spawned = command.stdin(Stdio::null()).stdout(stdout_end).stderr(stderr_end).spawn();
    // The command holds our copies of the writing ends until they are replaced.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = spawned?;
    let [stdout, stderr] = [stdout, stderr].map(|pipe| {
        let (done, result) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            done.send(pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).map(|_| bytes))
        });
        result
    });
    let collect = |pipe: mpsc::Receiver<io::Result<Vec<u8>>>| match pipe.recv_timeout(TIME_LIMIT) {
        Ok(Ok(bytes)) if bytes.len() as u64 == MAX_OUTPUT_BYTES => {
            Err(io::Error::other("it printed more than 256 MiB"))
        }
        Ok(read) => read,
        Err(_) => Err(io::Error::other("it took more than five minutes")),
    };
    let outputs = collect(stdout).and_then(|stdout| Ok((stdout, collect(stderr)?)));
    if outputs.is_err() {
        let _ = child.kill();
    }
    let code = child.wait()?.code();
    outputs.map(|(stdout, stderr)| (code, stdout, stderr))
}

fn text(output: &[u8]) -> String {
    output.trim_ascii().to_str_lossy().into_owned()
}

/// The items of output that was asked for with `-z`.
fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str("\0").filter(|item| !item.is_empty())
}

fn paths(output: &[u8]) -> Vec<FilePath> {
    items(output).map(FilePath::from_bytes).collect()
}
