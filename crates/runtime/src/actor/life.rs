//! An actor's thread, from opening the session to closing it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use belay_session::{Call, Control, Event, Input, Origin};
use belay_store::Doorbell;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::handle::Message;
use super::{Actor, Leave, Session, Tuning};
use crate::agents::Inheritance;
use crate::feed::Feed;
use crate::kit::Kit;
use crate::ledger::Ledger;
use crate::{Engine, Error, Options, Result, Standing, now, recovery};

/// How long stopped work gets to report. What has not by then is found unknown by the next owner.
const CLOSING_PATIENCE: Duration = Duration::from_secs(5);
const BLOCKING_THREADS: usize = 16;
/// Short, since hundreds of waiting sessions would otherwise hold their threads' stacks.
const IDLE_THREAD_LIFETIME: Duration = Duration::from_millis(20);

pub(crate) enum Beginning {
    New(Origin),
    Existing,
}

pub(crate) struct Launch {
    pub engine: Engine,
    pub feed: Arc<Feed>,
    pub beginning: Beginning,
    pub options: Options,
    pub parent: Option<Inheritance>,
}

pub(super) struct Leaving {
    deadline: Instant,
}

impl Launch {
    pub async fn start(self) -> Result<Session> {
        let (session, mut messages) = Session::new(self.options.clone());
        let (opened, opening) = oneshot::channel();
        let handle = session.clone();
        let live = move || {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            builder.max_blocking_threads(BLOCKING_THREADS).thread_keep_alive(IDLE_THREAD_LIFETIME);
            let runtime = match builder.enable_all().build() {
                Ok(runtime) => runtime,
                Err(cause) => return drop(opened.send(Err(cannot_start(cause)))),
            };
            let (engine, feed) = (self.engine.clone(), self.feed.clone());
            let life = async {
                match self.open(handle) {
                    Ok((actor, doorbell)) => {
                        let _ = opened.send(Ok(()));
                        Some(actor.run(&mut messages, doorbell).await)
                    }
                    Err(cause) => opened.send(Err(cause)).map_or(None, |()| None),
                }
            };
            let ending = catch_unwind(AssertUnwindSafe(|| runtime.block_on(Box::pin(life))));
            runtime.shutdown_background();
            if let Some(failure) = ending.unwrap_or(Some(Some(
                "belay hit a bug of its own; the session is safe, so resume it".into(),
            ))) {
                feed.owner_changed(None, failure.as_deref());
                engine.announce_change(&feed.id);
            }
        };
        std::thread::Builder::new().name("session".into()).spawn(live).map_err(cannot_start)?;
        opening.await.map_err(|_| Error::Closed)??;
        Ok(session)
    }

    fn open(self, session: Session) -> Result<(Actor, AsyncFd<Doorbell>)> {
        let Self { engine, feed, beginning, options, parent } = self;
        let assemble = |control: &Control| {
            let (tuning, loaded) =
                Tuning::for_session(&engine.home, control, &options.overrides, parent.as_ref())?;
            let kit = Kit::assemble(
                &engine,
                feed.clone(),
                session,
                loaded,
                control,
                &options,
                parent.as_ref(),
            )?;
            let news = tuning.opening_news(&kit, control, &options.overrides);
            Ok::<_, Error>((kit, tuning, news))
        };
        // A new session is only stored once its configuration is known to work.
        let (ledger, kit, tuning) = match beginning {
            Beginning::New(origin) => {
                let (kit, tuning, mut news) =
                    assemble(&Control { origin: Arc::new(origin.clone()), ..Control::default() })?;
                news.insert(0, Event::Created(origin));
                (Ledger::create(&engine.store, &feed.id, &news)?, kit, tuning)
            }
            Beginning::Existing => {
                let mut ledger = Ledger::own(&engine.store, &feed.id)?;
                recovery::recover(&engine, &mut ledger)?;
                let (kit, tuning, news) = assemble(&ledger.state.control)?;
                ledger.record(Input::News(news))?;
                (ledger, kit, tuning)
            }
        };
        let doorbell = ledger.writer.doorbell()?;
        // SAFETY: a doorbell owns its descriptor, and never changes it.
        let doorbell = unsafe { AsyncFd::register_with_interest(doorbell, Interest::READABLE) };
        let doorbell = doorbell.map_err(|refused| cannot_start(refused.into()))?;
        let mut actor = Actor {
            listed: (Standing::of(&ledger.state.control), ledger.state.control.title.clone()),
            cancel: kit.closing.child_token(),
            trace_parent: parent.map(|parent| parent.trace).unwrap_or_default(),
            kit: Arc::new(kit),
            tuning: Arc::new(tuning),
            ledger,
            driving: false,
            encoded: None,
            activity: None,
            askers: Default::default(),
            turn_span: Default::default(),
            checkpointing: None,
            warmed_up: false,
            leaving: None,
            failure: None,
        };
        crate::tools::mcp::restore(&actor.kit, &actor.ledger.state.transcript);
        actor.ledger.fresh.clear();
        feed.owner_changed(Some(actor.control()), None);
        actor.answer_doorbell();
        engine.announce_change(&feed.id);
        Ok((actor, doorbell))
    }
}

fn cannot_start(cause: std::io::Error) -> Error {
    Error::Refused(format!("cannot open another session: {cause}; close some first"))
}

impl Actor {
    /// Returns why it had to stop, if it did.
    async fn run(
        mut self,
        messages: &mut mpsc::Receiver<Message>,
        doorbell: AsyncFd<Doorbell>,
    ) -> Option<String> {
        while self.failure.is_none() && !self.has_left() {
            let turn_deadline =
                self.control().deadline(&self.tuning.limits).filter(|_| self.driving);
            let wake = turn_deadline
                .map(|at| Instant::now() + Duration::from_millis(at.saturating_sub(now())));
            let wake = self.leaving.as_ref().map(|leaving| leaving.deadline).or(wake);
            tokio::select! {
                biased;
                Ok(mut ring) = doorbell.readable() => {
                    ring.clear_ready();
                    doorbell.get_ref().clear();
                    self.answer_doorbell();
                }
                Some(message) = messages.recv() => message(&mut self),
                () = async { tokio::time::sleep_until(wake.unwrap_or_else(Instant::now)).await }, if wake.is_some() => self.report(Input::Tick),
            }
        }
        if self.failure.is_none() && self.control().turn.is_some() {
            self.report(Input::Pause);
        }
        self.kit.closing.cancel();
        self.kit.executor.shutdown().await;
        if let Some(checkpointing) = self.checkpointing.take() {
            let _ = checkpointing.await;
        }
        self.failure
    }

    fn answer_doorbell(&mut self) {
        if let Err(failure) = self.tend(|ledger| ledger.catch_up()) {
            self.failure = Some(failure.to_string());
        }
    }

    pub(crate) fn leave(&mut self, leave: Leave) {
        self.driving = false;
        self.leaving.get_or_insert(Leaving { deadline: Instant::now() + CLOSING_PATIENCE });
        let control = self.control();
        let rests = control.only_awaits_approval()
            || control.turn.as_ref().is_some_and(|turn| turn.suspended);
        if control.turn.is_none() || (leave == Leave::Cancel && !rests) {
            self.report(Input::Cancel(None));
        }
        // A reply that came now would be logged without its calls.
        self.activity.take().inspect(|(_, task)| task.abort());
        self.kit.closing.cancel();
    }

    fn has_left(&self) -> bool {
        let busy = || {
            self.control().calls().iter().any(Call::is_running) || self.kit.jobs.any_unreported()
        };
        self.leaving.as_ref().is_some_and(|leaving| !busy() || Instant::now() >= leaving.deadline)
    }
}
