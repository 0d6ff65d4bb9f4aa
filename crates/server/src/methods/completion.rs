//! What a composer offers: files, and earlier prompts.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use belay_protocol::*;
use belay_runtime::{Engine, History, blocking};
use belay_session as log;
use belay_store::Filter;
use belay_tools::{FileIndex, list_files};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::Handle;
use crate::connection::Connection;
use crate::error::Result;

const USUAL_COMPLETIONS: u32 = 20;
const MAX_COMPLETED_FILES: usize = 200_000;
/// Long enough for one bout of typing.
const FILE_LIST_LIFETIME: Duration = Duration::from_secs(5);
const FRESH_LIST_WAIT: Duration = Duration::from_millis(50);
const PROMPT_SESSIONS: u32 = 30;
const PROMPT_EVENTS_PER_SESSION: usize = 2000;
const MAX_PROMPTS: usize = 500;
/// A composer asks for its history at each start, and should not wait for a huge paste.
const MAX_PROMPT_BYTES: usize = 64 << 10;

/// Keeps the file list of the workspace that was last completed in.
#[derive(Default)]
pub(crate) struct FileCompleter(Mutex<Option<Listing>>);

#[derive(Clone)]
struct Listing {
    root: PathBuf,
    began: Instant,
    files: Shared<BoxFuture<'static, Arc<FileIndex>>>,
    /// Stands in until `files` is ready, since a big tree takes longer than a keystroke.
    previous: Option<Arc<FileIndex>>,
}

impl Listing {
    fn begin(root: PathBuf, previous: Option<Arc<FileIndex>>) -> Self {
        let folder = root.clone();
        let list = move || Arc::new(FileIndex::new(list_files(&folder, MAX_COMPLETED_FILES)));
        Self { root, began: Instant::now(), files: blocking(list).boxed().shared(), previous }
    }

    fn renewed(self) -> Self {
        match self.files.clone().now_or_never() {
            Some(files) if self.began.elapsed() > FILE_LIST_LIFETIME => {
                Self::begin(self.root, Some(files))
            }
            Some(_) => Self { previous: None, ..self },
            None => self,
        }
    }
}

impl FileCompleter {
    async fn files(&self, root: PathBuf) -> Arc<FileIndex> {
        let Listing { began, files, previous, .. } = {
            let mut kept = self.0.lock();
            let same = kept.take().filter(|listing| listing.root == root);
            kept.insert(same.map_or_else(|| Listing::begin(root, None), Listing::renewed)).clone()
        };
        match previous {
            Some(previous) => timeout_at(began + FRESH_LIST_WAIT, files).await.unwrap_or(previous),
            None => files.await,
        }
    }
}

impl Handle for WorkspaceFiles {
    async fn handle(self, client: &Connection) -> Result<Paths> {
        let root = client.engine().folder(Path::new(&self.workspace))?;
        let files = client.server.files.files(root).await;
        let limit = self.limit.unwrap_or(USUAL_COMPLETIONS) as usize;
        Ok(Paths { paths: blocking(move || files.complete(&self.query, limit)).await })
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
