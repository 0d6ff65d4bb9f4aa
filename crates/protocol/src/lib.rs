//! The types that clients and the server exchange, and a client that speaks them.
//!
//! Times are milliseconds: since the Unix epoch for `at` and `*_at`, elapsed for `*_ms`.

mod approval;
mod changes;
mod client;
mod event;
mod method;
mod rpc;
mod session;
mod settings;
mod timeline;
mod turn;
mod workspace;

pub use approval::*;
pub use changes::*;
pub use client::*;
pub use event::*;
pub use method::*;
pub use rpc::*;
pub use session::*;
pub use settings::*;
pub use timeline::*;
pub use turn::*;
pub use workspace::*;

/// Goes up when a change would break a client that follows the docs.
pub const PROTOCOL_VERSION: u32 = 1;
