//! The tools that read and change files: [`read`], [`write`], [`edit`] and [`search`].
//!
//! Nothing here judges permission. The caller turns the model's path into a [`ResolvedPath`],
//! judges that, and passes it in; a tool then acts on exactly that path and follows no link.
//! Every call blocks.

mod args;
mod cancel;
mod change;
mod diff;
mod disk;
pub mod edit;
mod error;
mod file_index;
mod fingerprint;
mod picture;
pub mod read;
pub mod search;
mod text;
mod walk;
mod workspace;
pub mod write;

pub use args::parse_args;
pub use change::{Change, Settled, compare, settle};
pub use error::ToolError;
pub use file_index::{FileIndex, list_files};
pub use fingerprint::Fingerprint;
pub use picture::{Image, ImageError, ImageLimits};
pub use workspace::{ResolvedPath, Workspace};
