//! One thread for each command: it drains the output and follows the keeper's reports, so a busy
//! session never stalls a command and a flood never stalls the session.

use std::any::Any;
use std::io::{PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, watch};

use crate::git::Guard;
use crate::output::Recorder;
use crate::supervisor::{Supervisor, run_unattended};
use crate::wire::{Channel, Job, Report, Run, readable};
use crate::{ExecError, OnOutput, Process, Status, lock};

const LIVE_INTERVAL: Duration = Duration::from_millis(50);
const READ_BYTES: usize = 64 << 10;
const FLOOD_PIPE_BYTES: usize = 1 << 20;
/// Waking for each small write costs a flooding command more than a short nap does.
const FLOOD_NAP: Duration = Duration::from_micros(250);

/// What a command needs for as long as any of its tree runs.
#[derive(Default)]
pub struct Lease {
    pub slot: Option<OwnedSemaphorePermit>,
    pub resources: Vec<Arc<dyn Any + Send + Sync>>,
    /// The session's container, which has to be detached along with the command.
    pub container: Option<Arc<Process>>,
}

/// The parts that go away with the tree.
pub struct Link {
    pub channel: Channel,
    /// Stdout, unless the caller reads it, and stderr.
    pub pipes: [Option<PipeReader>; 2],
    /// Taken on detaching.
    pub lease: Mutex<Option<Lease>>,
}

#[derive(Default)]
pub struct State {
    pub started: Option<Result<(), ExecError>>,
    /// Why belay asked for the tree to be killed.
    pub cause: Option<Status>,
    pub shell_exit: Option<(Status, Instant)>,
    pub ended: Option<Status>,
    pub set_aside: Vec<PathBuf>,
}

pub struct Monitor {
    pub link: Arc<Link>,
    pub recorder: Arc<Mutex<Recorder>>,
    pub state: watch::Sender<State>,
    pub on_output: Option<OnOutput>,
}

#[derive(Default)]
struct Stream {
    closed: bool,
    bytes: usize,
    flooding: bool,
    /// Dropped from the pipe, and not yet told to the recorder, which needs a whole tail after it.
    dropped: usize,
}

impl Monitor {
    pub fn run(mut self, run: Run, stdio: Vec<OwnedFd>) {
        let job = Job::Run(Box::new(run));
        let fds: Vec<_> = stdio.iter().map(AsFd::as_fd).collect();
        if self.link.channel.send(&job, &fds).is_err() {
            self.link.channel.hang_up();
        }
        drop(stdio);
        let last = self.follow();
        lock(&self.recorder).close();
        self.show_live();
        let (status, killed, set_aside) = match (last, job) {
            (Some(Report::Ended { status, killed, set_aside }), _) => (status, killed, set_aside),
            (Some(Report::Started(failure)), _) => {
                self.state.send_modify(|state| state.started = Some(failure));
                (Status::Lost, false, Vec::new())
            }
            (_, Job::Run(run)) => {
                // The keeper was killed, so its last duties fall to us.
                Supervisor::await_sweep();
                run.remote.iter().for_each(|remote| run_unattended(&remote.kill, &run.env));
                (Status::Lost, true, run.guard.iter().flat_map(Guard::sweep).collect())
            }
            _ => (Status::Lost, true, Vec::new()),
        };
        let lease = lock(&self.link.lease).as_mut().map(std::mem::take);
        drop(lease);
        self.state.send_modify(|state| {
            let status = state.cause.filter(|_| killed).unwrap_or(status);
            state.shell_exit.get_or_insert((status, Instant::now()));
            state.ended = Some(status);
            state.set_aside.extend(set_aside);
        });
    }

    /// Returns the keeper's last report, or `None` if it died without one.
    fn follow(&mut self) -> Option<Report> {
        let link = self.link.clone();
        let mut streams: [Stream; 2] = Default::default();
        let mut buffer = Vec::new();
        let mut live_due = Instant::now();
        loop {
            let pipe = |index: usize| link.pipes[index].as_ref().filter(|_| !streams[index].closed);
            let pipes = [pipe(0), pipe(1)];
            let waiting = lock(&self.recorder).has_live();
            let timeout = waiting.then(|| live_due.saturating_duration_since(Instant::now()));
            let [out, err] = pipes.map(|pipe| pipe.map(AsFd::as_fd));
            let [reported, ready @ ..] = readable(&[Some(link.channel.as_fd()), out, err], timeout);
            // Read the report first: whatever the shell wrote is then in the pipes.
            let report =
                reported.then(|| link.channel.receive::<Report>().ok().map(|(report, _)| report));
            let due = Instant::now() >= live_due;
            // With both streams at hand, one that waited would be recorded out of order.
            let may_wait = !due && !reported && ready != [true; 2];
            let mut nap = false;
            for (index, stream) in streams.iter_mut().enumerate() {
                let Some(pipe) = pipes[index].filter(|_| ready[index] || reported) else {
                    continue;
                };
                let drained = self.drain(index, pipe, stream, may_wait, &mut buffer);
                stream.closed = ready[index] && drained == 0;
                if stream.bytes < READ_BYTES && stream.bytes + drained >= READ_BYTES {
                    stream.flooding = enlarge(pipe);
                }
                stream.bytes += drained;
                nap |= stream.flooding && (1..FLOOD_PIPE_BYTES * 3 / 4).contains(&drained);
            }
            if due && (self.show_live() || nap) {
                live_due = Instant::now() + LIVE_INTERVAL;
            }
            match report {
                Some(Some(Report::Started(Ok(())))) => {
                    self.state.send_modify(|state| state.started = Some(Ok(())));
                }
                Some(Some(Report::Lingering { status, set_aside })) => {
                    self.show_live();
                    self.state.send_modify(|state| {
                        state.shell_exit = Some((status, Instant::now()));
                        state.set_aside = set_aside;
                    });
                }
                Some(last) => return last,
                None if nap => std::thread::sleep(FLOOD_NAP),
                None => {}
            }
        }
    }

    /// Takes what is in the pipe now and no more, so an endless writer cannot hold this up.
    /// A flood's tail may wait in the pipe, since the next round would only replace it.
    fn drain(
        &self,
        index: usize,
        mut pipe: &PipeReader,
        stream: &mut Stream,
        may_wait: bool,
        buffer: &mut Vec<u8>,
    ) -> usize {
        let waiting = rustix::io::ioctl_fionread(pipe).unwrap_or(0) as usize;
        let mut left = waiting;
        while left > 0 {
            let mut recorder = lock(&self.recorder);
            let dropped = discard(pipe, recorder.skippable(index, left));
            stream.dropped += dropped;
            left -= dropped;
            if dropped > 0 && may_wait {
                break;
            }
            if stream.dropped > 0 {
                recorder.skip(index, std::mem::take(&mut stream.dropped));
            }
            let wanted = left.min(READ_BYTES);
            buffer.resize(buffer.len().max(wanted), 0);
            if pipe.read_exact(&mut buffer[..wanted]).is_err() {
                break;
            }
            recorder.push(index, &buffer[..wanted]);
            left -= wanted;
        }
        waiting
    }

    fn show_live(&mut self) -> bool {
        let text = lock(&self.recorder).take_live();
        text.zip(self.on_output.as_mut()).map(|(text, show)| show(&text)).is_some()
    }
}

#[cfg(target_os = "linux")]
fn enlarge(pipe: &PipeReader) -> bool {
    rustix::pipe::fcntl_setpipe_size(pipe, FLOOD_PIPE_BYTES).is_ok()
}

/// Drops up to `bytes` from the pipe without copying them, and says how many.
#[cfg(target_os = "linux")]
fn discard(pipe: &PipeReader, bytes: usize) -> usize {
    use rustix::pipe::{SpliceFlags, splice};
    use std::{fs::File, sync::LazyLock};
    static NULL: LazyLock<Option<File>> =
        LazyLock::new(|| File::options().write(true).open("/dev/null").ok());
    let null = (bytes > 0).then(|| NULL.as_ref()).flatten();
    null.and_then(|null| splice(pipe, None, null, None, bytes, SpliceFlags::empty()).ok())
        .unwrap_or(0)
}

#[cfg(not(target_os = "linux"))]
fn enlarge(_pipe: &PipeReader) -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
fn discard(_pipe: &PipeReader, _bytes: usize) -> usize {
    0
}
