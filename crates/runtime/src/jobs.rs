//! Work that goes on after its call has returned. The session owns it, and the model is told once of its end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use belay_exec::Process;
use belay_session::{Event, Input, Job, JobId, Lane};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::execution::Run;
use crate::kit::Kit;
use crate::{Error, Result, head_and_tail};

const ENDED_JOBS_KEPT: usize = 16;

pub(crate) struct Jobs {
    last: AtomicU64,
    live: Mutex<BTreeMap<JobId, Arc<LiveJob>>>,
    /// Stops the commands that the user typed.
    user_commands: Mutex<Option<CancellationToken>>,
}

pub(crate) struct LiveJob {
    /// None for a sub-agent.
    pub process: Option<Arc<Process>>,
    stop: CancellationToken,
    /// Set once the end is logged.
    ending: watch::Sender<Option<Ending>>,
    /// Each clone is a `job` call that is about to report on it.
    attention: Arc<()>,
}

#[derive(Clone)]
pub(crate) struct Ending {
    pub how: String,
    /// The tail of the output, or a sub-agent's answer.
    pub report: String,
}

impl Jobs {
    pub fn after(last: JobId) -> Self {
        Self {
            last: AtomicU64::new(last.0),
            live: Mutex::default(),
            user_commands: Mutex::default(),
        }
    }

    pub fn next_id(&self) -> JobId {
        JobId(self.last.fetch_add(1, Ordering::Relaxed).wrapping_add(1))
    }

    pub fn get(&self, id: JobId) -> Result<Arc<LiveJob>> {
        let job = self.live.lock().get(&id).cloned();
        job.ok_or_else(|| {
            Error::NotFound(format!(
                "there is no job {id}, or it ended long ago; list the jobs to see their ids"
            ))
        })
    }

    pub fn any_unreported(&self) -> bool {
        self.live.lock().values().any(|job| job.ending.borrow().is_none())
    }

    pub fn any_live_agent(&self) -> bool {
        self.live.lock().values().any(|job| job.process.is_none() && job.ending.borrow().is_none())
    }

    pub fn stop_agents(&self) {
        self.live
            .lock()
            .values()
            .filter(|job| job.process.is_none())
            .for_each(|job| job.stop.cancel());
    }

    pub fn stop_user_commands(&self) {
        self.user_commands.lock().take().inspect(|token| token.cancel());
    }

    fn add(&self, id: JobId, job: Arc<LiveJob>) {
        let mut live = self.live.lock();
        let ended: Vec<_> = live
            .iter()
            .filter(|(_, job)| job.ending.borrow().is_some())
            .map(|(id, _)| *id)
            .collect();
        for old in ended.iter().rev().skip(ENDED_JOBS_KEPT) {
            live.remove(old);
        }
        live.insert(id, job);
    }
}

impl LiveJob {
    pub fn ending(&self) -> Option<Ending> {
        self.ending.borrow().clone()
    }

    pub async fn ended(&self) {
        let _ = self.ending.subscribe().wait_for(Option::is_some).await;
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.ended().await;
    }

    /// While the guard lives, the job's end is not also sent to the model as news.
    pub fn attend(&self) -> Arc<()> {
        self.attention.clone()
    }
}

impl Kit {
    pub fn user_commands(&self) -> CancellationToken {
        self.jobs.user_commands.lock().get_or_insert_with(|| self.closing.child_token()).clone()
    }

    /// Makes a job of a command that `run` started.
    pub async fn adopt_process(
        self: &Arc<Self>,
        process: Arc<Process>,
        title: String,
        run: &Run,
    ) -> Result<JobId> {
        let job = Job { id: self.jobs.next_id(), title, agent: None };
        self.session.record(vec![Event::JobStarted(job.clone())]).await?;
        let (id, kit, output_file) = (job.id, self.clone(), run.output_file());
        // With the job or with its turn, whichever ends first.
        let over = run.cancel.child_token();
        let step = match run.call.lane {
            Lane::Write => self.snapshots.begin(None, &over).await.ok().flatten(),
            _ => None,
        };
        self.supervise(job, Some(process.clone()), |stop| async move {
            let running = async {
                let _over = over.drop_guard_ref();
                kit.see_out(&process, stop).await
            };
            let (how, ()) = tokio::join!(running, kit.snapshots.follow_job(step, &over));
            kit.redact_file(output_file).await;
            Ending { how, report: process.tail() }
        });
        Ok(id)
    }

    /// Returns how it ended.
    async fn see_out(&self, process: &Process, stop: CancellationToken) -> String {
        if let Some(status) = stop.run_until_cancelled(process.finished()).await {
            return status.to_string();
        }
        if self.closing.is_cancelled() && self.keep_jobs {
            process.detach();
            return "left running, no longer watched".into();
        }
        process.stop().await;
        if self.closing.is_cancelled() { "stopped when the session closed" } else { "stopped" }
            .into()
    }

    /// Runs a job whose start is logged. `work` must end soon after its token is cancelled.
    pub fn supervise<F>(
        self: &Arc<Self>,
        job: Job,
        process: Option<Arc<Process>>,
        work: impl FnOnce(CancellationToken) -> F,
    ) where
        F: Future<Output = Ending> + Send + 'static,
    {
        let stop = self.closing.child_token();
        let work = work(stop.clone());
        let live = Arc::new(LiveJob {
            process,
            stop,
            ending: watch::Sender::new(None),
            attention: Arc::default(),
        });
        self.jobs.add(job.id, live.clone());
        let kit = self.clone();
        tokio::spawn(async move {
            let Ending { how, report } = work.await;
            let (Job { id, title, .. }, report) = (job, kit.redact(&report));
            kit.session.notify(move |actor| {
                let mut news = vec![Event::JobEnded { job: id, how: how.clone() }];
                if Arc::strong_count(&live.attention) == 1 {
                    let limit = actor.tuning.max_text_bytes(actor.control());
                    let report = head_and_tail(&report, limit).replace("output>", "output >");
                    news.push(Event::note(format!(
                        "Job {id} (`{title}`) ended: {how}\n<output>\n{report}\n</output>"
                    )));
                }
                actor.report(Input::News(news));
                live.ending.send_replace(Some(Ending { how, report }));
            });
        });
    }

    pub fn job_tail(&self, id: JobId) -> Result<String> {
        let job = self.jobs.get(id)?;
        let tail = job.process.as_ref().map(|process| self.redact(&process.tail()));
        Ok(tail.or(job.ending().map(|ending| ending.report)).unwrap_or_default())
    }
}
