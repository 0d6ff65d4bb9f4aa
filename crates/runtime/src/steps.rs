//! Recording what each step that may write did to the workspace.

use std::collections::HashSet;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use belay_session::{Event, Input};
use belay_snapshot::{Reason, Snapshot, TreeId};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::snapshots::{Snapshots, changed};
use crate::{Error, Result, Session};

/// A file in the session's folder. After a crash its time tells a command's changes from the user's later ones.
pub(crate) const HEARTBEAT: &str = "heartbeat";
const HEARTBEAT_PERIOD: Duration = Duration::from_millis(50);

pub(crate) struct Steps {
    snapshots: Arc<Snapshots>,
    /// Shared with the sub-agents in the same workspace. Their steps overlap in time, and are logged
    /// as one chain of snapshots, so that none of them looks like the user's change to another.
    chain: Arc<tokio::sync::Mutex<Chain>>,
    /// The logs that hold these steps, with their folders: the parent's too, for a sub-agent.
    logs: Vec<(Session, PathBuf)>,
    /// Whether a question waits for the user. Shared like the chain, since the parent asks for all.
    asking: watch::Sender<bool>,
    /// How many jobs are being followed.
    followed: watch::Sender<usize>,
}

#[derive(Default)]
struct Chain {
    open_steps: usize,
    last: Option<TreeId>,
    /// The gaps that the user has been told of.
    reported: HashSet<String>,
}

pub(crate) struct OpenStep {
    named: Vec<PathBuf>,
    /// A command or a hook ran in it, for long enough that the user may have saved a file.
    pub by_command: bool,
    _heartbeat: AbortOnDropHandle<()>,
}

impl Steps {
    pub fn new(snapshots: Snapshots, session: Session, dir: &Path) -> Self {
        let (chain, asking, followed) = Default::default();
        let logs = vec![(session, dir.into())];
        Self { snapshots: Arc::new(snapshots), chain, logs, asking, followed }
    }

    pub fn for_child(&self, session: Session, dir: &Path) -> Self {
        let logs = self.logs.iter().cloned().chain([(session, dir.into())]).collect();
        Self {
            snapshots: self.snapshots.clone(),
            chain: self.chain.clone(),
            logs,
            asking: self.asking.clone(),
            followed: Default::default(),
        }
    }

    pub fn warm_up(&self) {
        self.snapshots.warm_up();
    }

    /// When it returns, the log names the tree that the step starts from. None when snapshots are off.
    pub async fn begin(
        &self,
        named: Option<PathBuf>,
        cancel: &CancellationToken,
    ) -> Result<Option<OpenStep>> {
        if !self.snapshots.enabled() {
            return Ok(None);
        }
        let named = Vec::from_iter(named);
        // Only this can take long, when it has to wait for the first scan.
        let taking = async { (self.chain.lock().await, self.snapshots.take_aside(&named).await) };
        let (mut chain, snapshot) =
            cancel.run_until_cancelled(taking).await.ok_or(Error::Closed)?;
        let news = chain.link(snapshot?, true, true);
        self.record(news).await?;
        chain.open_steps += 1;
        let files = self.logs.iter().map(|(_, dir)| dir.join(HEARTBEAT)).collect();
        Ok(Some(OpenStep {
            by_command: named.is_empty(),
            named,
            _heartbeat: AbortOnDropHandle::new(tokio::spawn(beat(files))),
        }))
    }

    pub async fn end(&self, step: OpenStep) {
        let mut chain = self.chain.lock().await;
        chain.open_steps -= 1;
        let others_go_on = chain.open_steps > 0;
        let news = match self.snapshots.take_aside(&step.named).await {
            Ok(snapshot) => chain.link(snapshot, step.by_command || others_go_on, others_go_on),
            Err(cause) => {
                chain.last = chain.last.take().filter(|_| others_go_on);
                let notes = vec![format!("The last step's changes were not recorded: {cause}.")];
                vec![Event::NotCovered { notes }, chain.position()]
            }
        };
        // A log that cannot be written closes its session, and recovery then finds the step open.
        let _ = self.record(news).await;
    }

    /// Keeps a job's step open until `over`, so that what it changes between calls is the agent's.
    /// Not while a question waits, since then the user is the likelier author.
    pub async fn follow_job(&self, mut step: Option<OpenStep>, over: &CancellationToken) {
        if step.is_none() {
            return;
        }
        self.followed.send_modify(|jobs| *jobs += 1);
        let mut asking = self.asking.subscribe();
        while let Some(open) = step.take() {
            over.run_until_cancelled(asking.wait_for(|asking| *asking)).await;
            self.end(open).await;
            if over.run_until_cancelled(asking.wait_for(|asking| !asking)).await.is_some() {
                step = self.begin(None, over).await.ok().flatten();
            }
        }
        self.followed.send_modify(|jobs| *jobs -= 1);
        // The next turn may be waiting for this.
        self.logs.last().inspect(|(own, _)| own.notify(|actor| actor.report(Input::Tick)));
    }

    pub fn set_asking(&self, now: bool) {
        if self.logs.len() == 1 {
            self.asking.send_if_modified(|asking| std::mem::replace(asking, now) != now);
        }
    }

    pub fn is_following_jobs(&self) -> bool {
        *self.followed.borrow() > 0
    }

    /// After a turn's token is cancelled, waits until the steps of its jobs are logged.
    pub async fn jobs_logged(&self) {
        let _ = self.followed.subscribe().wait_for(|jobs| *jobs == 0).await;
    }

    async fn record(&self, news: Vec<Event>) -> Result<()> {
        for (session, _) in &self.logs {
            session.record(news.clone()).await?;
        }
        Ok(())
    }
}

impl Chain {
    /// Returns what to log. `goes_on` says that a step is open after this snapshot.
    fn link(&mut self, snapshot: Snapshot, by_command: bool, goes_on: bool) -> Vec<Event> {
        let before = std::mem::replace(&mut self.last, goes_on.then(|| snapshot.id.clone()));
        let step = before.and_then(|before| changed(before, snapshot.id, by_command));
        // The gaps that would surprise nobody are left to `belay diff` and `belay rewind`.
        let usual = [Reason::Ignored, Reason::OwnData, Reason::Repository, Reason::Special];
        let gaps = snapshot
            .uncovered
            .iter()
            .filter(|gap| !usual.contains(&gap.reason))
            .map(ToString::to_string);
        let notes: Vec<_> = gaps.filter(|note| self.reported.insert(note.clone())).collect();
        let gaps = (!notes.is_empty()).then_some(Event::NotCovered { notes });
        step.into_iter().chain(gaps).chain([self.position()]).collect()
    }

    fn position(&self) -> Event {
        Event::Snapshotted { tree: self.last.clone().map(|tree| tree.0) }
    }
}

async fn beat(files: Vec<PathBuf>) {
    loop {
        tokio::time::sleep(HEARTBEAT_PERIOD).await;
        for path in &files {
            // Without it, a crash only leaves more of the command's changes in place.
            let file = std::fs::File::options().create(true).append(true).mode(0o600).open(path);
            let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        }
    }
}
