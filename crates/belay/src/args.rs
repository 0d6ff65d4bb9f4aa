//! The command line.

use std::path::PathBuf;

use belay_protocol::{Mode, SessionOptions};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::commands::{
    ApproveArgs, ConfigAction, DemoAction, MemoryAction, RewindArgs, RulesAction, SessionsArgs,
    WorktreeAction,
};
use crate::service::Place;
use crate::words::option;

const UNQUOTED_PROMPT: &str = "that is no command; if it is a prompt, put all of it in quotes";
const EPILOGUE: &str = "\
Try it with no key: belay demo

ID is a session's id, a unique prefix of it, or `last`: the newest session of the workspace.
Exit status: 0 completed, 1 failed, 2 bad usage or config, 3 paused for an approval, 130 cancelled.";

/// A coding agent that you can trust with your repository.
///
/// With no command, belay opens its terminal UI in the current folder.
#[derive(Parser)]
#[command(name = "belay", version, after_help = EPILOGUE)]
#[command(override_usage = "belay [OPTIONS] [PROMPT]\n       belay <COMMAND> [OPTIONS]")]
pub struct Cli {
    /// The first message of the terminal UI
    pub prompt: Option<String>,
    #[command(flatten)]
    pub flags: SessionFlags,
    /// Work in a git worktree and branch of the session's own
    #[arg(long)]
    pub worktree: bool,
    #[command(flatten)]
    pub place: Place,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run one turn without a screen: progress on stderr, the answer on stdout
    Run(RunArgs),
    /// Open the terminal UI on an earlier session
    Resume {
        /// By default, choose from a list
        id: Option<String>,
        #[command(flatten)]
        flags: SessionFlags,
    },
    /// Watch a scripted model fix a failing test with the real tools, offline
    Demo {
        #[command(subcommand)]
        action: Option<DemoAction>,
    },
    /// Run a folder of tasks with a model, and report how many pass
    Eval(crate::eval::EvalArgs),
    /// Serve the workbench to a browser on this machine, and print its URL
    Web {
        /// By default, a free one
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        /// Do not open a browser
        #[arg(long)]
        no_open: bool,
        /// Serve the workbench from this folder instead of the built-in one
        #[arg(long, value_name = "DIR")]
        assets: Option<PathBuf>,
    },
    /// Serve JSON-RPC, one message a line
    Serve {
        /// On stdin and stdout
        #[arg(long, required = true)]
        stdio: bool,
    },
    /// Serve an editor over the Agent Client Protocol
    Acp,
    #[command(flatten)]
    Client(ClientCommand),
    /// Check the config, provider, sandbox, storage, shell and git
    Doctor,
    /// Write a commented config file for the user
    Init,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Man { dir: PathBuf },
}

// The commands that are a few calls to the server.
#[derive(Subcommand)]
pub enum ClientCommand {
    /// List sessions, or rename, delete, search or export them
    Sessions(SessionsArgs),
    /// Say what happened in a session, and what is unfinished. Never writes
    Inspect {
        #[command(flatten)]
        session: SessionId,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Record what is known and unknown after a crash, and salvage a damaged log. Runs nothing
    Recover(SessionId),
    /// Close an interrupted or paused turn. Runs nothing
    AbandonTurn(SessionId),
    /// Stop a session's turn and its commands, whichever process runs it
    Cancel(SessionId),
    /// Answer a request for approval
    Approve(ApproveArgs),
    /// Print what a session changed, as a patch for `git apply`
    Diff {
        #[command(flatten)]
        session: SessionId,
        /// Only this turn, numbered as in `belay inspect`
        #[arg(long, value_name = "N")]
        turn: Option<u64>,
        /// Only the files, with counts of lines
        #[arg(long)]
        stat: bool,
    },
    /// Take back files and conversation to before a turn
    Rewind(RewindArgs),
    /// Start a new session from this one's conversation, and print its id
    Fork {
        #[command(flatten)]
        session: SessionId,
        /// Branch before this turn [default: after the last one]
        #[arg(long, value_name = "N")]
        turn: Option<u64>,
    },
    /// Summarise a session's older history, to free its context
    Compact {
        #[command(flatten)]
        session: SessionId,
        /// What the summary should keep
        focus: Option<String>,
    },
    /// Merge or remove a session's git worktree
    #[command(subcommand)]
    Worktree(WorktreeAction),
    /// List or edit what belay remembers between sessions
    Memory {
        /// Print JSON
        #[arg(long, global = true)]
        json: bool,
        #[command(subcommand)]
        action: Option<MemoryAction>,
    },
    /// List or remove the rules that "always" saved for this workspace
    Rules {
        #[command(subcommand)]
        action: Option<RulesAction>,
    },
    /// Let this workspace's own settings take effect, as they are now
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// Store a provider's API key, typed unseen or piped to stdin
    Login {
        /// By default, you are asked
        provider: Option<String>,
        /// Remove the stored key
        #[arg(long, requires = "provider")]
        remove: bool,
    },
    /// List the known models, with their context windows and prices
    Models {
        /// Only this provider's
        provider: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show each setting and where it came from, or change one
    Config {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        #[command(subcommand)]
        action: Option<ConfigAction>,
    },
}

#[derive(Args)]
pub struct SessionId {
    /// A session's id, a unique prefix of it, or `last`
    pub id: String,
}

#[derive(Args)]
pub struct RunArgs {
    /// What to do. `-` reads it from stdin, and `@path` attaches a file or an image
    #[arg(required_unless_present_any = ["continue", "session"])]
    pub prompt: Option<String>,
    /// Go on in the workspace's newest session. With no prompt, carry on its unfinished turn
    #[arg(long, short, conflicts_with = "session")]
    pub r#continue: bool,
    /// As --continue, in this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    #[command(flatten)]
    pub flags: SessionFlags,
    /// What to do when a call needs approval [default: ask on a terminal, else deny]
    #[arg(long, value_name = "WHAT")]
    pub on_ask: Option<Unattended>,
    /// Work in a git worktree and branch of the session's own
    #[arg(long, conflicts_with_all = ["continue", "session"])]
    pub worktree: bool,
    /// Leave background jobs running after belay exits
    #[arg(long)]
    pub keep_jobs: bool,
    /// Print one event a line, and then a result
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Unattended {
    /// Tell the model no, and go on
    Deny,
    /// Exit with status 3, to be answered by `belay approve`
    Pause,
}

#[derive(Args, Default, PartialEq)]
pub struct SessionFlags {
    /// openai, anthropic, deepseek, openrouter, gemini, ollama or openai-compatible
    #[arg(long, value_name = "P")]
    provider: Option<String>,
    /// The model's name
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// The provider's address, for a local server or a gateway
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How much may happen without asking
    #[arg(long, value_name = "M", value_parser = mode_parser())]
    mode: Option<Mode>,
    /// Allow what a rule matches, such as "bash(cargo test)". Can be repeated
    #[arg(long, value_name = "RULE")]
    allow: Vec<String>,
    /// Where commands run
    #[arg(long, value_name = "BACKEND", value_parser = ["native", "container", "off"])]
    sandbox: Option<String>,
}

impl RunArgs {
    /// The options to give again, so that a paused turn goes on under the same terms. The session
    /// remembers its model.
    pub fn terms(&self) -> String {
        let SessionFlags { mode, allow, sandbox, .. } = &self.flags;
        let mut terms = " --on-ask pause".to_owned();
        terms.extend(mode.map(|mode| option("--mode", mode.name())));
        terms.extend(sandbox.iter().map(|backend| option("--sandbox", backend)));
        terms.extend(allow.iter().map(|rule| option("--allow", rule)));
        terms.extend(self.keep_jobs.then_some(" --keep-jobs"));
        terms
    }
}

impl SessionFlags {
    pub fn options(self) -> SessionOptions {
        let Self { provider, model, base_url, mode, allow, sandbox } = self;
        let allow = Some(allow).filter(|rules| !rules.is_empty());
        SessionOptions { provider, model, base_url, mode, allow, sandbox, ..Default::default() }
    }
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    PossibleValuesParser::new(Mode::ALL.map(Mode::name))
        .try_map(|name| serde_json::from_value::<Mode>(name.into()))
}

impl Cli {
    pub fn read() -> Result<Self, clap::Error> {
        let parsed = Self::try_parse();
        let problem = match &parsed {
            Ok(cli) => cli.slip(),
            Err(error) if error.use_stderr() => stray_first_word(error.kind()),
            Err(_) => None,
        };
        problem.map_or(parsed, |problem| {
            Err(Self::command().error(ErrorKind::InvalidSubcommand, problem))
        })
    }

    /// What parses, but cannot be what was meant.
    fn slip(&self) -> Option<String> {
        let has_ui_flags = self.flags != SessionFlags::default() || self.worktree;
        match (&self.prompt, &self.command) {
            (Some(_), Some(_)) => Some(UNQUOTED_PROMPT.into()),
            (None, Some(_)) if has_ui_flags => Some(
                "only --config and --workspace may come before a command; move the other options after it".into(),
            ),
            (Some(word), None) if !has_word("--") => suggestion(word),
            _ => None,
        }
    }
}

/// A first word that is no command is taken as the prompt, so the parser blames what follows.
fn stray_first_word(kind: ErrorKind) -> Option<String> {
    let word = std::env::args_os().nth(1)?.into_string().ok()?;
    if word.starts_with('-') || word == "help" || Cli::command().find_subcommand(&word).is_some() {
        return None;
    }
    let more_words =
        std::env::args_os().nth(2).is_some_and(|next| !next.as_encoded_bytes().starts_with(b"-"));
    match kind {
        ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument => {
            suggestion(&word).or(more_words.then(|| UNQUOTED_PROMPT.into()))
        }
        _ => None,
    }
}

pub fn has_word(word: &str) -> bool {
    std::env::args_os().any(|argument| argument == word)
}

/// For a one-word prompt that is nearly a command.
fn suggestion(word: &str) -> Option<String> {
    const LONGEST_SLIP: usize = 16;
    if word.len() > LONGEST_SLIP || !word.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
        return None;
    }
    let (cli, typed) = (Cli::command(), word.to_lowercase());
    let names = cli.get_subcommands().filter(|command| !command.is_hide_set());
    let distances = names.map(clap::Command::get_name).chain(["help"]);
    let (distance, name) =
        distances.map(|name| (strsim::damerau_levenshtein(&typed, name), name)).min()?;
    (distance <= if word.len() > 5 { 2 } else { 1 })
        .then(|| format!("did you mean `belay {name}`? To send it as a prompt: belay -- {word}"))
}
