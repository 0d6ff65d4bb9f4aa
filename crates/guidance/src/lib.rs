//! The text that people write to guide the agent: [`instructions`], [`skills`] and [`agents`].
//!
//! Make one [`Places`] for a session and pass it to each. Discovery never fails: a file that
//! cannot be used becomes a [`Warning`] for the user. Every call blocks.

pub mod agents;
mod front_matter;
mod git;
pub mod instructions;
mod mentions;
mod places;
pub mod skills;
mod text_file;

pub use git::{git_branch, repository_root};
pub use mentions::{Mention, mentions};
pub use places::{Found, Places, Warning};
