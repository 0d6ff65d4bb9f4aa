//! One message a text frame.

use std::sync::Arc;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Query, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use belay_protocol::{Channel, MAX_MESSAGE_BYTES, RpcError};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use tokio::sync::mpsc;

use super::Site;
use crate::connection::Peer;
use crate::jsonrpc::{error_response, too_long};

/// A longer message cannot be skipped, so it ends the connection.
const MAX_FRAME_BYTES: usize = 2 * MAX_MESSAGE_BYTES;

#[derive(Deserialize)]
pub(super) struct Credentials {
    #[serde(default)]
    token: String,
}

pub(super) async fn upgrade(
    State(site): State<Arc<Site>>,
    Query(credentials): Query<Credentials>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    if !site.token.matches(&credentials.token) {
        let remedy = "The token is missing or wrong; open the URL that `belay web` printed.\n";
        return (StatusCode::UNAUTHORIZED, remedy).into_response();
    }
    let accept = |upgrade: WebSocketUpgrade| {
        let upgrade = upgrade.max_message_size(MAX_FRAME_BYTES).max_frame_size(MAX_FRAME_BYTES);
        upgrade.on_upgrade(move |socket| carry(socket, site.server.connect_from(Peer::Outside)))
    };
    upgrade.map(accept).into_response()
}

/// Sessions belong to the server, so their turns go on when this ends.
async fn carry(socket: WebSocket, Channel { outgoing, mut incoming }: Channel) {
    let (mut sink, mut frames) = socket.split();
    let (refuse, mut refusals) = mpsc::channel(1);
    let read = async {
        while let Some(Ok(frame)) = frames.next().await {
            let error = match frame {
                Message::Text(text) if text.len() <= MAX_MESSAGE_BYTES => {
                    let _ = outgoing.send(text.as_str().to_owned()).await;
                    continue;
                }
                Message::Text(_) => too_long(),
                Message::Binary(_) => RpcError::new(RpcError::PARSE, "not JSON: send text frames"),
                Message::Ping(_) | Message::Pong(_) | Message::Close(_) => continue,
            };
            let _ = refuse.send(error_response("null", error)).await;
        }
    };
    let write = async {
        loop {
            let next = tokio::select! {
                refusal = refusals.recv() => refusal,
                message = incoming.recv() => message,
            };
            let Some(message) = next else { return };
            // Messages that are waiting share a write.
            let fed = sink.feed(Message::text(message)).await;
            if fed.is_err() || (incoming.is_empty() && sink.flush().await.is_err()) {
                return;
            }
        }
    };
    tokio::select! {
        () = read => {}
        () = write => {}
    }
}
