//! The Model Context Protocol client.
//!
//! A [`Hub`] holds one session's servers. It tells the model of their tools once
//! ([`Hub::offer`]), says what a proposed call would reach ([`Hub::route`]) so that it can be
//! judged, and then makes the call. It knows nothing of policy or of how processes are supervised.

mod call;
mod connect;
mod http;
mod hub;
mod launch;
mod link;
mod names;
mod offer;
mod output;
mod route;
mod schema;
mod search;

pub use call::CallError;
pub use hub::Hub;
pub use launch::{Guard, Launcher, Process, Program, Server, Transport};
pub use link::Status;
pub use names::Origin;
pub use offer::ToolSpec;
pub use output::Output;
pub use route::{Route, RouteError};

/// The arguments of a tool call.
pub type Arguments = serde_json::Map<String, serde_json::Value>;

/// At most `limit` bytes of `text`, with a mark where it was cut.
fn shorten(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    if kept.len() < text.len() { format!("{kept}…") } else { kept.to_owned() }
}
