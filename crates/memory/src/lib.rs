//! Long-term memory: short facts that outlast a session, kept in one SQLite file.
//!
//! A [`Memory`] sees one project's entries and the global ones. Any number of threads and
//! processes may use the file at once. Every call blocks.

mod database;
mod digest;
mod entry;
mod error;
mod store;
mod terms;
pub mod tool;

pub use entry::{Draft, Entry, Patch, Scope, days_from_now};
pub use error::MemoryError;
pub use store::{Added, Memory};
