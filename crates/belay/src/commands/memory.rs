//! `belay memory`.

use belay_protocol::{Memory, MemoryList, MemoryRemove, MemorySave};

use crate::failure::Result;
use crate::output::{columns, note, print_json, print_lines};
use crate::service::Service;

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

#[derive(clap::Subcommand)]
pub enum MemoryAction {
    /// List this project's entries and the global ones, which is the default
    List,
    /// Find entries by their words
    Search {
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Add an entry
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        traits: Traits,
    },
    /// Change an entry
    Edit {
        id: i64,
        /// By default, the text stays
        text: Vec<String>,
        #[command(flatten)]
        traits: Traits,
    },
    /// Remove an entry
    Remove { id: i64 },
}

#[derive(clap::Args)]
pub struct Traits {
    /// For every project
    #[arg(long)]
    global: bool,
    /// For this project only, as a new entry is by default
    #[arg(long, conflicts_with = "global")]
    project: bool,
    /// From 1 to 5. The most important entries open each session
    #[arg(long, value_name = "N")]
    importance: Option<u8>,
    /// Forget it after this many days. 0 means never
    #[arg(long, value_name = "DAYS")]
    expires_in: Option<u32>,
}

pub async fn memory(service: &Service, action: Option<MemoryAction>, json: bool) -> Result {
    let workspace = service.workspace();
    let list = |query| service.call(MemoryList { workspace: workspace.clone(), query });
    let save = |memory_id, text: Vec<String>, traits: Traits| {
        service.call(MemorySave {
            workspace: workspace.clone(),
            memory_id,
            text: (!text.is_empty()).then(|| text.join(" ")),
            global: (traits.global || traits.project).then_some(traits.global),
            importance: traits.importance,
            expires_in_days: traits.expires_in,
        })
    };
    let if_none = match action {
        Some(MemoryAction::Search { .. }) => "No entry matches.",
        _ => "No entries. Add one with `belay memory add TEXT`.",
    };
    let entries = match action.unwrap_or(MemoryAction::List) {
        MemoryAction::List => list(None).await?.memories,
        MemoryAction::Search { query } => list(Some(query.join(" "))).await?.memories,
        MemoryAction::Add { text, traits } => vec![save(None, text, traits).await?],
        MemoryAction::Edit { id, text, traits } => vec![save(Some(id), text, traits).await?],
        MemoryAction::Remove { id } => {
            service.call(MemoryRemove { workspace, memory_id: id }).await?;
            note(format!("Removed entry {id}.")).await;
            return Ok(());
        }
    };
    if json {
        return print_json(&entries).await;
    }
    if entries.is_empty() {
        note(if_none).await;
        return Ok(());
    }
    let heading = ["ID", "SCOPE", "IMPORTANCE", "EXPIRES", "TEXT"].map(String::from);
    print_lines(columns([heading].into_iter().chain(entries.into_iter().map(row)))).await
}

fn row(entry: Memory) -> [String; 5] {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    let days_left = entry.expires_at.map(|at| at.saturating_sub(now).div_ceil(DAY_MS));
    [
        entry.memory_id.to_string(),
        if entry.global { "global" } else { "project" }.into(),
        entry.importance.to_string(),
        days_left.map_or_else(|| "never".into(), |days| format!("in {days}d")),
        entry.text,
    ]
}
