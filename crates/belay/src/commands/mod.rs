//! From a parsed command line to the code that carries it out.

mod changes;
mod control;
mod demo;
mod doctor;
mod front_ends;
mod inspect;
mod manual;
mod memory;
mod providers;
mod sessions;
mod settings;

use belay_server::Leave;
use belay_tui::Start;

use crate::args::{Cli, ClientCommand, Command};
use crate::failure::{Exit, Result};
use crate::service::Service;
pub use changes::{RewindArgs, WorktreeAction};
pub use control::ApproveArgs;
pub use demo::DemoAction;
pub use memory::MemoryAction;
pub use sessions::SessionsArgs;
pub use settings::{ConfigAction, RulesAction};

pub async fn execute(cli: Cli) -> Result<Exit> {
    let Cli { prompt, flags, worktree, place, command } = cli;
    match command {
        Some(Command::Run(args)) => return crate::run::run(&place, args).await,
        Some(Command::Eval(args)) => return crate::eval::eval(&place, args).await,
        Some(Command::Demo { action }) => return demo::demo(&place, action).await,
        None => front_ends::terminal_ui(&place, Start::New, prompt, worktree, flags).await,
        Some(Command::Resume { id, flags }) => {
            front_ends::terminal_ui(
                &place,
                id.map_or(Start::Pick, Start::Resume),
                None,
                false,
                flags,
            )
            .await
        }
        Some(Command::Web { port, no_open, assets }) => {
            front_ends::web(&place, port, !no_open, assets).await
        }
        Some(Command::Serve { stdio: _ }) => front_ends::stdio(&place).await,
        Some(Command::Acp) => front_ends::acp(&place).await,
        Some(Command::Client(command)) => {
            place.serve(Leave::Suspend, async |service| call(service, command).await).await
        }
        Some(Command::Doctor) => doctor::doctor(&place).await,
        Some(Command::Init) => settings::init().await,
        Some(Command::Completions { shell }) => manual::completions(shell).await,
        Some(Command::Man { dir }) => manual::man(&dir),
    }?;
    Ok(Exit::Completed)
}

async fn call(service: &Service, command: ClientCommand) -> Result {
    use ClientCommand::*;
    match command {
        Sessions(args) => sessions::sessions(service, args).await,
        Inspect { session, json } => inspect::inspect(service, session.id, json).await,
        Recover(session) => inspect::recover(service, session.id).await,
        AbandonTurn(session) => control::abandon_turn(service, session.id).await,
        Cancel(session) => control::cancel(service, session.id).await,
        Approve(args) => control::approve(service, args).await,
        Compact { session, focus } => control::compact(service, session.id, focus).await,
        Diff { session, turn, stat } => changes::diff(service, session.id, turn, stat).await,
        Rewind(args) => changes::rewind(service, args).await,
        Fork { session, turn } => changes::fork(service, session.id, turn).await,
        Worktree(action) => changes::worktree(service, action).await,
        Memory { json, action } => memory::memory(service, action, json).await,
        Rules { action } => settings::rules(service, action).await,
        Trust { revoke } => settings::trust(service, revoke).await,
        Config { json, action } => settings::config(service, action, json).await,
        Login { provider, remove } => providers::login(service, provider, remove).await,
        Models { provider, json } => providers::models(service, provider, json).await,
    }
}
