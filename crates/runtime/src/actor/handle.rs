//! Asking an open session's actor for things, from any thread.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use belay_policy::Mode;
use belay_session::*;
use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::Actor;
use crate::{Error, Options, Result, attachments};

const MAILBOX_MESSAGES: usize = 256;

pub(super) type Message = Box<dyn FnOnce(&mut Actor) + Send>;

#[derive(Clone)]
pub struct Session {
    mailbox: mpsc::Sender<Message>,
    /// What it was opened with.
    pub options: Arc<Options>,
}

/// What becomes of a running turn when its session closes. Its commands end either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    Cancel,
    /// It stays open, to be continued.
    Suspend,
}

impl Session {
    pub(super) fn new(options: Options) -> (Self, mpsc::Receiver<Message>) {
        let (mailbox, messages) = mpsc::channel(MAILBOX_MESSAGES);
        (Self { mailbox, options: Arc::new(options) }, messages)
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.mailbox.is_closed()
    }

    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Actor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        let message = Box::new(move |actor: &mut Actor| drop(reply.send(work(actor))));
        self.mailbox.send(message).await.map_err(|_| Error::Closed)?;
        replied.await.map_err(|_| Error::Closed)?
    }

    /// For drop guards, which cannot wait.
    pub(crate) fn notify(&self, work: impl FnOnce(&mut Actor) + Send + 'static) {
        if let Err(mpsc::error::TrySendError::Full(message)) = self.mailbox.try_send(Box::new(work))
        {
            let mailbox = self.mailbox.clone();
            std::thread::spawn(move || mailbox.blocking_send(message).is_ok());
        }
    }

    /// Runs `work` and hands its result to the actor. A panic in it closes the session, rather than hang the turn.
    pub(crate) fn spawn_reporting(
        &self,
        work: impl Future<Output = Input> + Send + 'static,
    ) -> AbortHandle {
        // Boxed, since each layer around a future copies it on the stack, and stack once touched stays resident.
        let (work, mailbox) = (Box::pin(work), self.mailbox.clone());
        let task = tokio::spawn(async move {
            let outcome = AssertUnwindSafe(work).catch_unwind().await;
            let message = Box::new(|actor: &mut Actor| match outcome {
                Ok(input) => actor.report(input),
                Err(_) => {
                    actor.failure =
                        Some("belay hit a bug of its own; the session is safe, so resume it".into())
                }
            });
            let _ = mailbox.send(message).await;
        });
        task.abort_handle()
    }

    /// Returns once the news is synced.
    pub(crate) async fn record(&self, news: Vec<Event>) -> Result<()> {
        self.with(|actor| actor.input(Input::News(news))).await
    }

    pub(crate) async fn tell_model(&self, text: String) {
        let _ = self.record(vec![Event::note(text)]).await;
    }

    /// For something that is already running. Dropping the future withdraws the question.
    pub(crate) async fn ask_person(&self, question: Question) -> Answer {
        struct Withdraw(Session, ApprovalId);
        impl Drop for Withdraw {
            fn drop(&mut self) {
                let approval = self.1;
                self.0.notify(move |actor| actor.report(Input::Unask(approval)));
            }
        }

        let (answer, answered) = oneshot::channel();
        let asking = self.with(|actor| {
            let question = Arc::new(question);
            actor.input(Input::Ask(question.clone()))?;
            let open = actor
                .control()
                .approvals
                .iter()
                .find(|approval| Arc::ptr_eq(&approval.question, &question));
            let id = open.ok_or(Error::Closed)?.id;
            actor.askers.insert(id, answer);
            Ok(Withdraw(actor.kit.session.clone(), id))
        });
        let unanswered = Answer::Deny { feedback: None };
        match asking.await {
            Ok(_withdraw) => answered.await.unwrap_or(unanswered),
            Err(_) => unanswered,
        }
    }

    /// Returns the input's id, and whether it has to wait.
    pub async fn submit(
        &self,
        text: String,
        images: Vec<Vec<u8>>,
        steer: bool,
    ) -> Result<(TurnId, bool)> {
        self.with(move |actor| {
            let limits = actor.tuning.read_limits(actor.tuning.max_text_bytes(actor.control()));
            let prompt = attachments::prepare(&actor.kit, text, images, &limits)?;
            actor.drive(Input::Submit { prompt: Arc::new(prompt), steer })?;

            let (control, id) = (actor.control(), actor.control().last_input);
            Ok((id, control.queue.iter().any(|queued| queued.turn == id)))
        })
        .await
    }

    /// Carries on the open turn, or starts the first queued input.
    pub async fn carry_on(&self) -> Result<TurnId> {
        self.with(|actor| {
            let control = actor.control();
            let turn = control
                .turn
                .as_ref()
                .map(|turn| turn.id)
                .or(control.queue.front().map(|queued| queued.turn));
            let turn = turn.ok_or_else(|| {
                Error::Refused("the session has no unfinished turn; give a prompt".into())
            })?;
            actor.drive(Input::Rejudge)?;
            Ok(turn)
        })
        .await
    }

    /// Returns the `seq` at which it began.
    pub async fn compact(&self, focus: Option<String>) -> Result<Seq> {
        self.with(|actor| {
            actor.input(Input::Compact { focus })?;
            Ok(actor.control().seq)
        })
        .await
    }

    pub async fn configure(
        &self,
        mode: Option<Mode>,
        provider: Option<String>,
        model: Option<String>,
    ) -> Result<()> {
        self.with(move |actor| actor.configure(mode, provider, model)).await
    }

    /// The mode to return to from `read-only`.
    pub async fn working_mode(&self) -> Result<Mode> {
        self.with(|actor| actor.working_mode()).await
    }

    /// Runs the user's own command, and returns its output and whether it failed.
    pub async fn shell(
        &self,
        command: String,
        sandboxed: bool,
        timeout_ms: Option<u64>,
    ) -> Result<(String, bool)> {
        let kit = self.with(|actor| Ok(actor.kit.clone())).await?;
        crate::tools::bash::run_for_user(&kit, command, sandboxed, timeout_ms).await
    }

    pub async fn job_tail(&self, job: JobId) -> Result<String> {
        self.with(move |actor| actor.kit.job_tail(job)).await
    }

    pub async fn stop_job(&self, job: JobId) -> Result<()> {
        self.with(move |actor| actor.kit.jobs.get(job)).await?.stop().await;
        Ok(())
    }

    pub async fn mcp_status(&self) -> Result<Vec<(String, belay_mcp::Status)>> {
        self.with(|actor| Ok(actor.kit.mcp.as_ref().map(|hub| hub.status()).unwrap_or_default()))
            .await
    }

    /// Gives each port in the sandbox, or only `port`, an address on the host.
    pub async fn open_ports(&self, port: Option<u16>) -> Result<Vec<(u16, std::net::SocketAddr)>> {
        let opening = self.with(move |actor| {
            let executor = actor.kit.executor.clone();
            // On the session's runtime, so that the listeners end with it.
            Ok(tokio::spawn(async move {
                let mut opened = Vec::new();
                let ports = match port {
                    Some(port) => vec![port],
                    None => executor.listening_ports().await?,
                };
                for port in ports {
                    opened.push((port, executor.expose(port).await?));
                }
                Ok::<_, belay_exec::ExecError>(opened)
            }))
        });
        opening
            .await?
            .await
            .map_err(|_| Error::Closed)?
            .map_err(|cause| Error::Refused(cause.to_string()))
    }

    /// Returns when its processes are gone and its lock is free.
    pub(crate) async fn close(&self, leave: Leave) {
        self.notify(move |actor| actor.leave(leave));
        self.mailbox.closed().await;
    }
}

impl Actor {
    fn drive(&mut self, input: Input) -> Result<()> {
        if self.leaving.is_some() {
            return Err(Error::Closed);
        }
        let was_driving = std::mem::replace(&mut self.driving, true);
        self.input(input).inspect_err(|_| self.driving = was_driving)
    }

    /// After an answer, the turn goes on.
    pub(crate) fn resume_driving(&mut self) {
        if self.control().turn.is_some() {
            let _ = self.drive(Input::Rejudge);
        }
    }
}
