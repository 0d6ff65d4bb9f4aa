//! The commands that hand the server to a front end and wait.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::Stdio;

use belay_server::{Leave, Server};
use belay_tui::{Launch, Start};
use tempfile::NamedTempFile;

use crate::args::SessionFlags;
use crate::failure::{Failure, Result};
use crate::output::{note, print_line, warn};
use crate::service::Place;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

pub async fn terminal_ui(
    place: &Place,
    start: Start,
    prompt: Option<String>,
    worktree: bool,
    flags: SessionFlags,
) -> Result {
    let work = place.serve(Leave::Cancel, async |service| {
        let launch = Launch {
            workspace: service.workspace(),
            prompt,
            start,
            worktree,
            options: flags.options(),
        };
        belay_tui::run(service.server.connect(), launch).await.map_err(|error| match error {
            belay_tui::Error::Server(error) => error.into(),
            belay_tui::Error::NotATerminal => Failure::usage(error),
            belay_tui::Error::Terminal(_) => Failure::new(error),
        })
    });
    work.await
}

pub async fn stdio(place: &Place) -> Result {
    transport(place, belay_server::stdio::serve).await
}

pub async fn acp(place: &Place) -> Result {
    transport(place, belay_server::acp::serve).await
}

pub async fn web(place: &Place, port: Option<u16>, open: bool, assets: Option<PathBuf>) -> Result {
    let (ready, url) = tokio::sync::oneshot::channel::<String>();
    let options = belay_server::web::Options { port: port.unwrap_or(0), assets };
    let on_ready = |url: &str| drop(ready.send(url.into()));
    let mut serving = std::pin::pin!(transport(place, |server| belay_server::web::serve(
        server, options, on_ready
    )));
    let url = tokio::select! {
        ended = &mut serving => return ended,
        Ok(url) = url => url,
    };
    let _ = print_line(&url).await;
    if io::stderr().is_terminal() {
        note("Open this URL if no page appears. Whoever has it can run commands as you.").await;
    }
    let redirect = open.then(|| open_browser(&url));
    if let Some(Err(cause)) = &redirect {
        note(format!("Cannot start a browser with {OPENER} ({cause}); open the URL yourself."))
            .await;
    }
    serving.await
}

/// A transport handles signals itself, and returns a warning if it has one.
async fn transport<F>(place: &Place, serve: impl FnOnce(Server) -> F) -> Result
where
    F: Future<Output = io::Result<Option<String>>>,
{
    let work = place.serve(Leave::Suspend, async |service| {
        warn(serve(service.server.clone()).await.map_err(Failure::new)?).await;
        Ok(())
    });
    work.await
}

/// Through a private page that redirects, since other users can read a program's arguments.
fn open_browser(url: &str) -> io::Result<NamedTempFile> {
    let mut page = tempfile::Builder::new().prefix("belay-web-").suffix(".html").tempfile()?;
    write!(page, r#"<!doctype html><meta http-equiv="refresh" content="0; url={url}">"#)?;
    let mut opener = tokio::process::Command::new(OPENER);
    opener.arg(page.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, so that Ctrl-C does not close the browser.
    opener.process_group(0).spawn()?;
    Ok(page)
}
