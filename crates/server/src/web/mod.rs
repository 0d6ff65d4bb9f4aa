//! The workbench for a browser: its files, and the protocol on a WebSocket. Loopback only.

mod assets;
mod guard;
mod socket;

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use self::assets::Assets;
use self::guard::Token;
use crate::signals::stop_requested;
use crate::{Leave, Server};

pub struct Options {
    /// 0 picks a free one.
    pub port: u16,
    /// A folder with a built workbench, to serve instead of the embedded one.
    pub assets: Option<PathBuf>,
}

struct Site {
    server: Server,
    token: Token,
    assets: Assets,
}

/// Serves until a signal comes, and then shuts the server down. `on_ready` gets the URL, token
/// included. Returns a warning for the user, if there is one.
pub async fn serve(
    server: Server,
    options: Options,
    on_ready: impl FnOnce(&str),
) -> io::Result<Option<String>> {
    let assets = Assets::find(options.assets)?;
    let stop = stop_requested()?;
    let port = options.port;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|cause| {
        let message = format!("cannot listen on port {port}: {cause}; choose another with --port");
        io::Error::new(cause.kind(), message)
    })?;
    let token = Token::random()?;
    on_ready(&format!("http://{}/#token={}", listener.local_addr()?, token.reveal()));

    let router = Router::new()
        .route("/rpc", get(socket::upgrade))
        .fallback(get(assets::respond))
        .layer(axum::middleware::from_fn(guard::protect))
        .with_state(Arc::new(Site { server: server.clone(), token, assets }));
    // Deltas are small, and must not wait for one another.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::select! {
        () = stop => {}
        served = axum::serve(listener, router) => served?,
    }
    Ok(server.shut_down(Leave::Cancel).await)
}
