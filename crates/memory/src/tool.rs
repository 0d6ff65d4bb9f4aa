//! The `memory` tool.

use serde::Deserialize;

use crate::digest::{ENTRIES_TO_FETCH, lines};
use crate::{Added, Draft, Entry, Memory, MemoryError, Patch, Scope, days_from_now};

pub const NAME: &str = "memory";
pub const DESCRIPTION: &str = "Keep short, lasting facts for later sessions, such as the user's \
preferences. Never secrets. update and remove take id.";
pub const PARAMETERS: &str = r#"{"type":"object","properties":{"action":{"type":"string","enum":["add","update","remove","search","list"]},"text":{"type":"string","description":"Fact or query"},"id":{"type":"integer"},"importance":{"type":"integer","description":"1-5"},"expires_in_days":{"type":"integer"},"global":{"type":"boolean","description":"For all projects"}},"required":["action"]}"#;

const MAX_MATCHES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Add,
    Update,
    Remove,
    Search,
    List,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Args {
    pub action: Action,
    #[serde(alias = "query")]
    pub text: Option<String>,
    pub id: Option<i64>,
    pub importance: Option<u8>,
    /// Zero means never.
    pub expires_in_days: Option<u32>,
    pub global: Option<bool>,
}

impl Args {
    /// The scope that the call changes, or `None` when it only reads.
    ///
    /// [`run`] holds the call to this: without `global` it cannot change a global entry.
    pub fn writes(&self) -> Option<Scope> {
        let scope = if self.global == Some(true) { Scope::Global } else { Scope::Project };
        (!matches!(self.action, Action::Search | Action::List)).then_some(scope)
    }

    fn text(&self) -> Result<&str, MemoryError> {
        self.text.as_deref().ok_or_else(|| needs("text"))
    }

    fn id(&self) -> Result<i64, MemoryError> {
        self.id.ok_or_else(|| needs("id"))
    }
}

fn needs(field: &str) -> MemoryError {
    MemoryError::Invalid(format!("this action needs `{field}`"))
}

#[derive(Clone, Debug)]
pub struct Output {
    /// For the model.
    pub text: String,
    /// One line for the user, after each write.
    pub notice: Option<String>,
}

pub fn run(memory: &Memory, args: &Args) -> Result<Output, MemoryError> {
    let scope = args.writes();
    let expires_at = args.expires_in_days.map(days_from_now);
    // Models that fill in every field send 0 or "" for "not set".
    let importance = args.importance.filter(|&importance| importance > 0);
    Ok(match args.action {
        Action::Search => listing(&memory.search(args.text()?, MAX_MATCHES)?, "No memory matches."),
        Action::List => listing(&memory.list(ENTRIES_TO_FETCH)?, "Memory is empty."),
        Action::Add => {
            let Added { entry, duplicate } = memory.add(&Draft {
                text: args.text()?.to_owned(),
                scope: scope.unwrap_or_default(),
                importance,
                expires_at: expires_at.flatten(),
            })?;
            written(if duplicate { "Already remembered" } else { "Remembered" }, &entry)
        }
        Action::Update => {
            let text = args.text.clone().filter(|text| !text.is_empty());
            let patch = Patch { text, scope: None, importance, expires_at };
            written("Updated memory", &memory.update_within(scope, args.id()?, &patch)?)
        }
        Action::Remove => written("Forgot", &memory.remove_within(scope, args.id()?)?),
    })
}

fn listing(entries: &[Entry], if_none: &str) -> Output {
    let text = if entries.is_empty() { if_none.to_owned() } else { lines("", entries) };
    Output { text, notice: None }
}

fn written(verb: &str, entry: &Entry) -> Output {
    Output { text: format!("{verb} #{}.", entry.id), notice: Some(format!("{verb} {entry}")) }
}
