//! The loop that joins the terminal, the server and the app.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_protocol::{Channel, Client, Level, Notification, RpcError};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Notify, mpsc};

use crate::app::{App, Control};
use crate::composer::external;
use crate::flow::{self, Ui};
use crate::terminal::{Panics, Terminal};
use crate::transcript::{Printer, Transcript};
use crate::view::{CHOSEN, DIM, Row, span};
use crate::{Error, Launch};

/// Events are drawn at most this often. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(16);
const CLOSE_LIMIT: Duration = Duration::from_secs(10);

pub async fn run(channel: Channel, launch: Launch) -> Result<(), Error> {
    let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut signals = Signals::listen()?;
    // Made before the terminal, so that it is dropped after it.
    let mut panics = Panics::catch();
    let mut terminal = Terminal::open(colour)?;

    let changed = Arc::new(Notify::new());
    let mut printer = Printer::new(colour.then(|| changed.clone()));
    printer.extend([banner(&launch.workspace)]);
    let (client, notifications) = Client::connect(channel);
    let ui = Ui::new(App::new(launch, Transcript::new(printer)), changed, client);

    let result = interact(&ui, &mut terminal, notifications, &mut signals, &mut panics).await;
    if let Ok(closed) = tokio::time::timeout(CLOSE_LIMIT, flow::close(&ui)).await {
        ui.report(closed);
    }
    // After a hangup there is nobody left to draw for.
    let _ = terminal.draw(|size| ui.app.borrow_mut().last_frame(size));
    result
}

fn banner(workspace: &str) -> Row {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let inside = home.and_then(|home| std::path::Path::new(workspace).strip_prefix(home).ok());
    let place = inside.map_or(workspace.into(), |path| format!("~/{}", path.display()));
    let about = format!(" {} · {place}", env!("CARGO_PKG_VERSION"));
    Row::words(vec![span("belay", CHOSEN), span(about, DIM)])
}

async fn interact(
    ui: &Ui,
    terminal: &mut Terminal,
    mut notifications: mpsc::Receiver<Notification>,
    signals: &mut Signals,
    panics: &mut Panics,
) -> Result<(), Error> {
    let mut start = std::pin::pin!(flow::start(ui));
    let mut started = false;
    let mut flows = FuturesUnordered::new();
    let mut drawn_at = Instant::now();
    let mut draw_at = Some(drawn_at);
    loop {
        let (actions, controls) = {
            let app = &mut *ui.app.borrow_mut();
            (std::mem::take(&mut app.actions), std::mem::take(&mut app.controls))
        };
        flows.extend(actions.into_iter().map(|action| ui.perform(action)));
        for control in controls {
            match control {
                Control::Quit => return Ok(()),
                Control::Suspend => terminal.suspend()?,
                Control::Clear => terminal.clear()?,
                Control::Alert(message) => terminal.alert(message)?,
                Control::Edit => {
                    let draft = ui.app.borrow().composer.text().to_owned();
                    match terminal.lend(external::edit(&draft)).await? {
                        Ok(text) => ui.with(|app| app.composer.set(&text)),
                        Err(error) => {
                            ui.notice(Level::Error, &format!("The prompt is unchanged: {error}"))
                        }
                    }
                    // A Ctrl-C in the editor was meant for the editor.
                    signals.interrupt = signal(SignalKind::interrupt())?;
                }
            }
        }
        let now = Instant::now();
        if draw_at.is_some_and(|at| at <= now) {
            let app = &mut *ui.app.borrow_mut();
            terminal.draw(|size| app.frame(size, now))?;
            terminal.set_title(app.title())?;
            (drawn_at, draw_at) = (Instant::now(), app.next_tick(now));
        }

        let mut due = drawn_at + FRAME;
        tokio::select! {
            biased;
            // First, so that it holds the session's lock before any prompt can ask for it.
            result = &mut start, if !started => {
                result?;
                started = true;
            }
            _ = signals.terminate.recv() => return Ok(()),
            _ = signals.hangup.recv() => return Ok(()),
            _ = signals.interrupt.recv() => return Ok(()),
            _ = signals.resume.recv() => terminal.reclaim()?,
            _ = signals.resize.recv() => due = now,
            inputs = terminal.read() => {
                let Some(inputs) = inputs else { return Ok(()) };
                inputs.into_iter().for_each(|input| ui.app.borrow_mut().input(input, Instant::now()));
                due = now;
            }
            Some(()) = flows.next() => {}
            () = ui.changed.notified() => {}
            notification = notifications.recv() => match notification {
                Some(Notification::Event(event)) => ui.app.borrow_mut().event(*event),
                Some(_) => {}
                None => return Err(RpcError::new(RpcError::INTERNAL, "the server has stopped").into()),
            },
            Some(message) = panics.next() => ui.notice(Level::Error, &message),
            () = tokio::time::sleep_until(draw_at.unwrap_or(now).into()), if draw_at.is_some() => {}
        }
        draw_at = Some(draw_at.map_or(due, |at| at.min(due)));
    }
}

struct Signals {
    terminate: Signal,
    hangup: Signal,
    interrupt: Signal,
    resume: Signal,
    resize: Signal,
}

impl Signals {
    fn listen() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
            interrupt: signal(SignalKind::interrupt())?,
            resume: signal(SignalKind::from_raw(rustix::process::Signal::CONT.as_raw()))?,
            resize: signal(SignalKind::window_change())?,
        })
    }
}
