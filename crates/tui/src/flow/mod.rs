//! Exchanges with the server and the user, each written as one async function.

mod changes;
mod commands;
mod details;
mod inspect;
mod session;
mod setup;
mod turn;

use std::cell::RefCell;
use std::sync::Arc;

use belay_protocol::{Client, Level, Method, RpcError};
pub use commands::COMMANDS;
pub use session::{close, start};
use tokio::sync::{Mutex, Notify, oneshot};

use crate::app::{Action, App};
use crate::dialog::{Choice, Dialog, Exit, Field, Pager, Picker};
use crate::view::{BOLD, Row, span};

/// Why a flow ended early.
pub enum Stop {
    /// The user closed a dialog.
    Dismissed,
    /// There was nothing to do, for this reason.
    Nothing(&'static str),
    Failed(RpcError),
}

impl From<RpcError> for Stop {
    fn from(error: RpcError) -> Self {
        Self::Failed(error)
    }
}

fn refused(message: impl ToString) -> Stop {
    RpcError::new(RpcError::REFUSED, message).into()
}

type Flow<T = ()> = Result<T, Stop>;

pub struct Ui {
    pub app: RefCell<App>,
    /// Told when the screen needs drawing.
    pub changed: Arc<Notify>,
    client: Client,
    /// Held while the session is made or changed, so that prompts and cancels reach it in order.
    order: Mutex<()>,
}

impl Ui {
    pub fn new(app: App, changed: Arc<Notify>, client: Client) -> Self {
        Self { app: RefCell::new(app), changed, client, order: Mutex::default() }
    }

    pub async fn perform(&self, action: Action) {
        let result = match action {
            Action::Submit { text, steer } => turn::submit(self, text, steer).await,
            Action::Cancel => turn::cancel(self).await,
            Action::Withdraw { turn_id, text } => turn::withdraw(self, turn_id, text).await,
            Action::ShowApproval(id) => turn::show_approval(self, id).await,
            Action::Respond(id, answer) => turn::respond(self, id, answer).await,
            Action::OfferPlan => turn::offer_plan(self).await,
            Action::CompleteFiles => turn::complete_files(self).await,
            Action::SearchHistory => turn::search_history(self).await,
            Action::OpenDetails => details::open(self).await,
            Action::NextMode => setup::next_mode(self).await,
        };
        self.report(result);
    }

    pub fn report(&self, result: Flow) {
        match result {
            Ok(()) | Err(Stop::Dismissed) => {}
            Err(Stop::Nothing(reason)) => self.say(reason),
            Err(Stop::Failed(error)) => self.notice(Level::Error, &error.message),
        }
    }

    pub fn with<T>(&self, change: impl FnOnce(&mut App) -> T) -> T {
        self.changed.notify_one();
        change(&mut self.app.borrow_mut())
    }

    fn workspace(&self) -> String {
        self.app.borrow().launch.workspace.clone()
    }

    /// For what makes no sense before there is a session.
    fn session_id(&self) -> Flow<String> {
        self.app
            .borrow()
            .session_id()
            .ok_or(Stop::Nothing("Nothing has happened in this session yet."))
    }

    async fn call<M: Method>(&self, params: M) -> Flow<M::Result> {
        Ok(self.client.call(params).await?)
    }

    /// Shows `name` beside the spinner while `work` runs.
    async fn chore<T>(&self, name: &str, work: impl Future<Output = T>) -> T {
        self.with(|app| app.chores.push(name.into()));
        let result = work.await;
        self.with(|app| {
            app.chores.iter().position(|chore| chore == name).map(|at| app.chores.remove(at))
        });
        result
    }

    pub fn notice(&self, level: Level, text: &str) {
        self.with(|app| app.transcript.notice(level, text));
    }

    fn say(&self, text: &str) {
        self.notice(Level::Info, text);
    }

    fn print(&self, title: &str, body: impl IntoIterator<Item = Row>) {
        let rows = std::iter::once(Row::words(span(title, BOLD))).chain(body).collect();
        self.with(|app| app.transcript.print(rows));
    }

    async fn dialog<T>(&self, dialog: impl FnOnce(oneshot::Sender<T>) -> Dialog) -> Flow<T> {
        let (answer, answered) = oneshot::channel();
        self.with(|app| app.dialogs.push(dialog(answer)));
        answered.await.map_err(|_| Stop::Dismissed)
    }

    async fn pick(&self, picker: Picker) -> Flow<usize> {
        Ok(self.pick_with_query(picker).await?.0)
    }

    async fn pick_with_query(&self, picker: Picker) -> Flow<(usize, String)> {
        self.dialog(|answer| Dialog::Pick(picker, answer)).await
    }

    /// Picks among labels, each with a detail and a value.
    async fn choose<T: Copy>(&self, title: &str, options: &[(&str, &str, T)]) -> Flow<T> {
        let choices = options.iter().map(|(label, detail, _)| Choice::new(label, detail));
        Ok(options[self.pick(Picker::new(title, choices)).await?].2)
    }

    async fn ask(&self, field: Field) -> Flow<String> {
        self.dialog(|answer| Dialog::Ask(field, answer)).await
    }

    /// Replaces the page that is up, if any.
    async fn read(&self, pager: Pager) -> Flow<Exit> {
        self.close_page();
        self.dialog(|answer| Dialog::Read(pager, Some(answer))).await
    }

    fn close_page(&self) {
        self.with(|app| app.dialogs.retain(|dialog| !matches!(dialog, Dialog::Read(..))));
    }
}
