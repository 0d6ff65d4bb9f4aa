//! The `belay serve --stdio` child. It ends when its stdin closes, so it never outlives this process.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, thread};

use tauri::ipc::Channel;

use crate::login_path;

type Page = Channel<Option<String>>;

static LOGIN_PATH: LazyLock<Option<OsString>> = LazyLock::new(|| {
    let shell = env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into());
    login_path::read(Path::new(&shell), Duration::from_secs(5))
        .inspect_err(|error| log::warn!("keeping the app's own PATH: {error}"))
        .ok()
});

/// Two locks, so that a write to a full pipe never holds up the reading that would drain it.
#[derive(Clone, Default)]
pub struct Engine {
    stdin: Arc<Mutex<Option<ChildStdin>>>,
    page: Arc<Mutex<Option<Page>>>,
}

impl Engine {
    /// A page that was reloaded takes over the running engine, so its turns go on.
    pub fn connect(&self, page: Page) -> Result<(), String> {
        let mut stdin = lock(&self.stdin);
        *lock(&self.page) = Some(page);
        if stdin.is_none() {
            let mut child = spawn()?;
            *stdin = child.stdin.take();
            let engine = self.clone();
            thread::spawn(move || engine.relay(child));
        }
        Ok(())
    }

    pub fn send(&self, line: &str) -> io::Result<()> {
        let mut stdin = lock(&self.stdin);
        writeln!(stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?, "{line}")
    }

    fn relay(&self, mut child: Child) {
        let stderr = child.stderr.take();
        thread::spawn(move || lines(stderr).for_each(|line| log::warn!("belay: {line}")));
        lines(child.stdout.take()).for_each(|line| self.tell(Some(line)));

        let mut stdin = lock(&self.stdin);
        *stdin = None;
        match child.wait() {
            Ok(status) => log::warn!("belay ended with {status}"),
            Err(error) => log::error!("could not wait for belay: {error}"),
        }
        self.tell(None);
    }

    fn tell(&self, message: Option<String>) {
        if let Some(Err(error)) = lock(&self.page).as_ref().map(|page| page.send(message)) {
            log::warn!("could not reach the page: {error}");
        }
    }
}

fn spawn() -> Result<Child, String> {
    let program = program().map_err(|error| format!("could not locate belay: {error}"))?;
    let mut command = Command::new(&program);
    command.args(["serve", "--stdio"]).envs(LOGIN_PATH.as_ref().map(|path| ("PATH", path)));
    if let Some(home) = env::home_dir() {
        command.current_dir(home);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().map_err(|error| {
        format!(
            "could not start {}: {error}; reinstall the app, or set BELAY_BIN",
            program.display()
        )
    })?;
    log::info!("started {} as process {}", program.display(), child.id());
    Ok(child)
}

/// The bundler puts the sidecar beside the app's own executable.
fn program() -> io::Result<PathBuf> {
    match env::var_os("BELAY_BIN") {
        Some(path) => std::path::absolute(path),
        None => Ok(env::current_exe()?.with_file_name("belay")),
    }
}

fn lines(pipe: Option<impl Read>) -> impl Iterator<Item = String> {
    pipe.into_iter()
        .flat_map(|pipe| BufReader::new(pipe).split(b'\n').map_while(Result::ok))
        .map(|line| String::from_utf8_lossy(&line).into_owned())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
