//! Session storage: the event log, checkpoints, blobs and a rebuildable index.
//!
//! An event is raw JSON here; what it means is the caller's business. Every call blocks.
//! Start from [`Store`]. The formats are described in `docs/storage.md`.

mod blobs;
mod checkpoint;
mod doorbell;
mod error;
mod files;
mod index;
mod lines;
mod lock;
mod reader;
mod record;
mod salvage;
mod store;
mod writer;

pub use blobs::Blobs;
pub use checkpoint::Checkpoint;
pub use doorbell::Doorbell;
pub use error::{Damage, Error, Result};
pub use index::{Filter, Hit, Index, Row, Summarize, Summary, Workspace};
pub use reader::{Reader, Scan, ScanBack};
pub use record::{Event, MAX_SEQ, Position, Record};
pub use salvage::{Gap, Salvage};
pub use store::{Flush, Store};
pub use writer::Writer;
