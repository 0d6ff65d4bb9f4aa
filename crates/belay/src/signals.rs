//! The signals that mean "stop".

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;

use crate::failure::{Exit, Failure, Result};

/// A closing terminal and `timeout` both send their signal twice. This lets the cancel be logged.
const GRACE: Duration = Duration::from_millis(250);

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    /// None under `nohup`.
    hangup: Option<Signal>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let catch = |kind| signal(kind).map_err(Failure::cannot("catch signals"));
        Ok(Self {
            interrupt: catch(SignalKind::interrupt())?,
            terminate: catch(SignalKind::terminate())?,
            hangup: (!hangup_is_ignored()).then(|| catch(SignalKind::hangup())).transpose()?,
        })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            Some(()) = async { self.hangup.as_mut()?.recv().await } => {}
        }
    }
}

/// Whether the user has asked to stop.
#[derive(Clone)]
pub struct Stop(watch::Receiver<bool>);

impl Stop {
    /// The first signal asks to stop, and the second ends the process.
    pub fn on_signal() -> Result<Self> {
        let (mut signals, (ask, asked)) = (Signals::catch()?, watch::channel(false));
        tokio::spawn(async move {
            signals.next().await;
            ask.send_replace(true);
            tokio::time::sleep(GRACE).await;
            signals.next().await;
            Exit::Cancelled.now();
        });
        Ok(Self(asked))
    }

    pub fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn asked(&mut self) {
        let _ = self.0.wait_for(|asked| *asked).await;
    }
}

/// A write past the limit then fails, instead of killing us. Children would inherit an ignored
/// signal, but not a handler.
pub fn survive_file_size_limit() {
    let _ = signal(SignalKind::from_raw(libc::SIGXFSZ));
}

fn hangup_is_ignored() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}
