//! The slash commands.

use futures_util::future::LocalBoxFuture;

use super::{Flow, Ui, changes, inspect, session, setup, turn};
use crate::app::Control;
use crate::view::cards::columns;

pub struct Command {
    pub name: &'static str,
    pub about: &'static str,
    /// Takes what was typed after the name.
    pub(super) run: for<'a> fn(&'a Ui, &'a str) -> LocalBoxFuture<'a, Flow>,
}

macro_rules! commands {
    ($($name:literal, $about:literal, $run:path;)*) => {
        &[$(Command { name: $name, about: $about, run: |ui, rest| Box::pin($run(ui, rest)) }),*]
    };
}

pub const COMMANDS: &[Command] = commands! {
    "help", "Commands and keys", help;
    "new", "Start a new session", session::new;
    "resume", "Open an earlier session", session::resume;
    "model", "Change the model", setup::model;
    "mode", "Change what is allowed without asking", setup::mode;
    "plan", "Plan first, read-only; then carry it out", turn::plan;
    "diff", "What this session changed", changes::diff;
    "rewind", "Take back turns: files, conversation or both", changes::rewind;
    "fork", "Branch the conversation into a new session", session::fork;
    "compact", "Summarise the conversation; takes a focus", turn::compact;
    "context", "What fills the context window", inspect::context;
    "cost", "Tokens and cost so far", inspect::cost;
    "jobs", "Background jobs: read or stop them", inspect::jobs;
    "agents", "What sub-agents did", inspect::agents;
    "mcp", "The state of MCP servers", inspect::mcp;
    "memory", "See, add and edit what belay remembers", inspect::memory;
    "ports", "Reach servers that run in the sandbox", inspect::ports;
    "merge", "Merge this session's worktree", changes::merge;
    "continue", "Pick up an interrupted turn", session::recover;
    "rename", "Give this session a title", session::rename;
    "login", "Set up a provider and its key", setup::login;
    "quit", "Leave belay", quit;
};

const KEYS: [(&str, &str); 13] = [
    ("enter", "Send; during a turn, steer it"),
    ("tab", "Complete; during a turn, queue the next"),
    ("ctrl-j", "New line (or shift-enter, alt-enter, \\ enter)"),
    ("esc", "Cancel the turn"),
    ("↑ ↓", "History; ↑ takes queued input back"),
    ("ctrl-r", "Search the history"),
    ("ctrl-o", "Open output, diffs and thinking in full"),
    ("ctrl-g", "Edit the prompt in $EDITOR"),
    ("shift-tab", "Next mode"),
    ("ctrl-c", "Clear the prompt, or cancel; twice, quit"),
    ("ctrl-z", "Suspend"),
    ("@path", "Attach a file or an image"),
    ("!command", "Run a command yourself"),
];

/// Also by the names that other tools use.
pub fn find(name: &str) -> Option<&'static Command> {
    let name = match name {
        "exit" => "quit",
        "clear" => "new",
        name => name,
    };
    COMMANDS.iter().find(|command| command.name == name)
}

async fn help(ui: &Ui, _: &str) -> Flow {
    let commands = COMMANDS.iter().map(|command| (format!("/{}", command.name), command.about));
    ui.print("Commands", columns(&commands.collect::<Vec<_>>()));
    ui.print("Keys", columns(&KEYS));
    Ok(())
}

async fn quit(ui: &Ui, _: &str) -> Flow {
    ui.with(|app| app.controls.push(Control::Quit));
    Ok(())
}
