//! The process that starts one command and sees its whole tree to the end.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitStatus, kill_process_group};

use super::signals::Signals;
use super::tree::{self, Tree};
use super::{ORIGINAL_OPEN_FILES, set_open_files, unmap_idle_code};
use crate::files::read_text;
use crate::git::Guard;
use crate::wire::{Channel, Detach, Env, Job, Remote, Report, Run, readable};
use crate::{ExecError, Status};

/// Lets the likes of `>(tee log)` finish, rather than count as lingering.
const GRACE: Duration = Duration::from_millis(20);
const SETTLED: Duration = Duration::from_millis(2);
const GUARD_INTERVAL: Duration = Duration::from_millis(500);
const ENGINE_PATIENCE: Duration = Duration::from_secs(20);

pub fn serve(channel: Channel) {
    match channel.receive() {
        Ok((Job::Run(run), fds)) => match Keeper::start(&channel, *run, fds) {
            Ok(keeper) => keeper.see_through(),
            Err(error) => drop(channel.send(&Report::Started(Err(error)), &[])),
        },
        Ok((Job::Socket { ipv6, network }, _)) => {
            let socket = crate::network::make_socket(ipv6, network.as_ref());
            let reply = socket.as_ref().map(|_| ()).map_err(ToString::to_string);
            let _ = channel.send(&reply, socket.as_ref().map(AsFd::as_fd).ok().as_slice());
        }
        Ok((Job::ListeningPorts { network }, _)) => {
            let ports = crate::network::listening_ports(network.as_ref());
            let _ = channel.send(&ports.map_err(|error| error.to_string()), &[]);
        }
        Err(_) => {}
    }
}

struct Keeper<'a> {
    channel: &'a Channel,
    run: Run,
    signals: Signals,
    tree: Tree,
    shell: Pid,
    status: Option<Status>,
    set_aside: Vec<PathBuf>,
    /// The output pipes, once detached.
    detached: Option<Vec<OwnedFd>>,
    _held: Vec<OwnedFd>,
}

impl<'a> Keeper<'a> {
    fn start(channel: &'a Channel, run: Run, fds: Vec<OwnedFd>) -> Result<Self, ExecError> {
        // A session of its own has no terminal to wait on.
        let _ = rustix::process::setsid();
        tree::adopt_orphans();
        let signals = Signals::listen().map_err(ExecError::spawn)?;
        let mut fds = fds.into_iter();
        let (Some(mut command), Some(stdin), Some(stdout), Some(stderr)) =
            (command(&run.argv, &run.env), fds.next(), fds.next(), fds.next())
        else {
            return Err(ExecError::spawn("too many open files"));
        };
        command.current_dir(&run.cwd).stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
        #[cfg(target_os = "linux")]
        if let Some(jail) = &run.jail {
            jail.confine(&mut command).map_err(ExecError::sandbox)?;
        }
        if let Some(&limit) = ORIGINAL_OPEN_FILES.get() {
            set_open_files(limit);
        }
        let child = command.spawn().map_err(|error| {
            let (program, cwd) = (run.argv[0].display(), run.cwd.display());
            ExecError::spawn(format!("{program}, in {cwd}: {error}"))
        })?;
        drop(command);
        let _ = channel.send(&Report::Started(Ok(())), &[]);
        Ok(Self {
            channel,
            run,
            signals,
            tree: Tree::default(),
            shell: Pid::from_child(&child),
            status: None,
            set_aside: Vec::new(),
            detached: None,
            _held: fds.collect(),
        })
    }

    fn see_through(mut self) {
        // Most commands are over by now, and are spared the cost.
        if readable(&[Some(self.signals.as_fd()), Some(self.channel.as_fd())], Some(SETTLED))
            == [false; 2]
        {
            unmap_idle_code();
        }
        let killed = !self.watch();
        if killed {
            if self.status.is_none() {
                let _ = kill_process_group(self.shell, Signal::KILL);
            }
            if let Some(remote) = &self.run.remote {
                run_unattended(&remote.kill, &self.run.env);
            } else {
                self.tree.kill(note_status(self.shell, &mut self.status));
            }
        }
        self.sweep();
        let status = self.status.unwrap_or(Status::Signaled(libc::SIGKILL));
        let set_aside = std::mem::take(&mut self.set_aside);
        let _ = self.channel.send(&Report::Ended { status, killed, set_aside }, &[]);
        if self.run.remote.is_some() {
            self.outwait_engine();
            if killed {
                // A container that was being removed refuses the kill, and its tree ends later.
                self.sweep();
            }
        }
    }

    /// Returns true when the tree ends by itself, and false when it has to be killed.
    fn watch(&mut self) -> bool {
        let mut shell_exit: Option<(Status, Instant)> = None;
        let mut reported = false;
        let mut owned = true;
        let mut swept = Instant::now();
        loop {
            let terminated = self.signals.take_termination();
            let remain = self.tree.reap(note_status(self.shell, &mut self.status));
            if !remain || (self.run.remote.is_some() && self.status.is_some()) {
                if !reported {
                    self.sweep_forbidden();
                }
                return true;
            }
            if terminated || !(owned || self.detached.is_some()) {
                return false;
            }
            if shell_exit.is_none() {
                let status = self.status.or_else(|| remote_status(self.run.remote.as_ref()?));
                shell_exit = status.map(|status| (status, Instant::now()));
            }
            if let Some((status, _)) =
                shell_exit.filter(|(_, at)| !reported && at.elapsed() >= GRACE)
            {
                #[cfg(target_os = "linux")]
                if self.run.jail.as_ref().is_some_and(|jail| jail.close_git().is_err()) {
                    return false;
                }
                self.sweep_forbidden();
                self.sweep();
                let set_aside = std::mem::take(&mut self.set_aside);
                let _ = self.channel.send(&Report::Lingering { status, set_aside }, &[]);
                reported = true;
            }
            if swept.elapsed() >= GUARD_INTERVAL {
                self.sweep();
                swept = Instant::now();
            }
            let polls_status = self.run.remote.as_ref().is_some_and(|r| r.status_file.is_some());
            let timeouts = [
                (!reported && (shell_exit.is_some() || polls_status)).then_some(GRACE),
                self.run.guard.as_ref().map(|_| GUARD_INTERVAL),
                Tree::POLL_INTERVAL,
            ];
            owned = self.sleep(owned, timeouts.into_iter().flatten().min());
        }
    }

    /// Waits for something to happen, and says whether belay still holds the channel.
    fn sleep(&mut self, owned: bool, timeout: Option<Duration>) -> bool {
        let pipe =
            |index: usize| self.detached.as_ref().filter(|_| !owned)?.get(index).map(AsFd::as_fd);
        let fds =
            [Some(self.signals.as_fd()), owned.then(|| self.channel.as_fd()), pipe(0), pipe(1)];
        let [_, message, output @ ..] = readable(&fds, timeout);
        if let Some(pipes) = &mut self.detached {
            let mut ready = output.into_iter();
            pipes.retain(|pipe| {
                ready.next() != Some(true) || rustix::io::read(pipe, &mut vec![0; 1 << 16]) != Ok(0)
            });
        }
        if !message {
            return owned;
        }
        self.channel.receive().map(|(Detach, pipes)| self.detached = Some(pipes)).is_ok()
    }

    fn sweep(&mut self) {
        self.set_aside.extend(self.run.guard.iter().flat_map(Guard::sweep));
        self.set_aside.truncate(Guard::MAX_REPORTED);
    }

    fn sweep_forbidden(&mut self) {
        self.set_aside.extend(self.run.guard.iter().flat_map(Guard::sweep_forbidden));
    }

    /// Podman's helpers tidy up after its client has exited, and must not be killed at it.
    fn outwait_engine(&mut self) {
        let deadline = Instant::now() + ENGINE_PATIENCE;
        while self.tree.reap(|_, _| {}) && Instant::now() < deadline {
            readable(&[Some(self.signals.as_fd())], Some(GUARD_INTERVAL));
            self.signals.take_termination();
        }
        self.tree.kill(|_, _| {});
    }
}

fn command(argv: &[OsString], env: &Env) -> Option<Command> {
    let (program, args) = argv.split_first()?;
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(env);
    Some(command)
}

/// Runs a container engine's command to its end, or for a bounded time.
pub fn run_unattended(argv: &[OsString], env: &Env) {
    let Some(mut command) = command(argv, env) else { return };
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let _ = command.spawn().and_then(|child| wait_bounded(child, Instant::now() + ENGINE_PATIENCE));
}

/// Kills the child if it is still running at the deadline.
pub fn wait_bounded(mut child: Child, deadline: Instant) -> io::Result<ExitStatus> {
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    child.wait()
}

fn note_status(shell: Pid, noted: &mut Option<Status>) -> impl FnMut(Pid, WaitStatus) {
    move |pid, status| {
        if pid == shell && noted.is_none() {
            let exited = status.exit_status().map(Status::Exited);
            *noted = exited.or(status.terminating_signal().map(Status::Signaled));
        }
    }
}

fn remote_status(remote: &Remote) -> Option<Status> {
    read_text(remote.status_file.as_ref()?)?.strip_suffix('\n')?.parse().ok().map(Status::Exited)
}
