//! What a composer offers: files, and earlier prompts.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use belay_protocol::*;
use belay_runtime::{Engine, History};
use belay_session as log;
use belay_store::Filter;
use belay_tools::{FileIndex, list_files};
use parking_lot::Mutex;

use super::Handle;
use crate::connection::Connection;
use crate::error::Result;

const USUAL_COMPLETIONS: u32 = 20;
const MAX_COMPLETED_FILES: usize = 200_000;
/// Long enough for one bout of typing.
const FILE_LIST_LIFETIME: Duration = Duration::from_secs(5);
const PROMPT_SESSIONS: u32 = 30;
const PROMPT_EVENTS_PER_SESSION: usize = 2000;
const MAX_PROMPTS: usize = 500;
/// A composer asks for its history at each start, and should not wait for a huge paste.
const MAX_PROMPT_BYTES: usize = 64 << 10;

/// Keeps the file list of the workspace that was last completed in.
#[derive(Default)]
pub(crate) struct FileCompleter(Mutex<Option<(PathBuf, Instant, FileIndex)>>);

impl FileCompleter {
    fn complete(&self, root: PathBuf, query: &str, limit: usize) -> Vec<String> {
        let mut cached = self.0.lock();
        cached.take_if(|(folder, listed, _)| {
            *folder != root || listed.elapsed() > FILE_LIST_LIFETIME
        });
        let (_, _, index) = cached.get_or_insert_with(|| {
            let index = FileIndex::new(list_files(&root, MAX_COMPLETED_FILES));
            (root, Instant::now(), index)
        });
        index.complete(query, limit)
    }
}

impl Handle for WorkspaceFiles {
    async fn handle(self, client: &Connection) -> Result<Paths> {
        let (files, root) =
            (client.server.files.clone(), client.engine().folder(Path::new(&self.workspace))?);
        let limit = self.limit.unwrap_or(USUAL_COMPLETIONS) as usize;
        client.offload(move |_| Ok(Paths { paths: files.complete(root, &self.query, limit) })).await
    }
}

impl Handle for WorkspacePrompts {
    async fn handle(self, client: &Connection) -> Result<Prompts> {
        let workspace = Some(client.engine().folder(Path::new(&self.workspace))?);
        let filter = Filter { workspace, limit: Some(PROMPT_SESSIONS), ..Filter::default() };
        let collect = move |engine: &Engine| {
            let mut prompts = Vec::new();
            for row in engine.query(|index| index.list(&filter))? {
                if prompts.len() == MAX_PROMPTS {
                    break;
                }
                // A damaged session only has fewer prompts to offer.
                let _ = engine
                    .history(&row.summary.id)
                    .and_then(|history| last_prompts(&history, &mut prompts));
            }
            Ok(Prompts { prompts })
        };
        client.offload(collect).await
    }
}

fn last_prompts(history: &History, prompts: &mut Vec<String>) -> belay_runtime::Result<Option<()>> {
    let mut events = 0..PROMPT_EVENTS_PER_SESSION;
    history.backward(log::Seq::MAX, |logged| {
        if let log::Event::TurnStarted { prompt, .. } | log::Event::TurnSteered { prompt, .. } =
            logged.event
            && prompt.text.len() <= MAX_PROMPT_BYTES
            && !prompts.contains(&prompt.text)
        {
            prompts.push(prompt.text.clone());
        }
        let goes_on = events.next().is_some() && prompts.len() < MAX_PROMPTS;
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })
}
