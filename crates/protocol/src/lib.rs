//! The types that clients and the server exchange, and a client that speaks them.
//!
//! Times are milliseconds: since the Unix epoch for `at` and `*_at`, elapsed for `*_ms`.

mod approval;
mod background;
mod changes;
mod client;
mod event;
mod listing;
mod method;
mod rpc;
mod session;
mod settings;
mod state;
mod timeline;
mod turn;
mod workspace;

pub use approval::*;
pub use background::*;
pub use changes::*;
pub use client::*;
pub use event::*;
pub use listing::*;
pub use method::*;
pub use rpc::*;
pub use session::*;
pub use settings::*;
pub use state::*;
pub use timeline::*;
pub use turn::*;
pub use workspace::*;

/// Goes up when a change would break a client that follows the docs.
pub const PROTOCOL_VERSION: u32 = 1;
