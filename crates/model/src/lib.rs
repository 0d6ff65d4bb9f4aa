//! Provider wire formats, streaming, retries and the model table.
//!
//! Make a [`Provider`] from [`Settings`], push [`Message`]s into a [`Conversation`], and pass its
//! [`Request`] to [`Provider::stream`].

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

mod assembly;
mod conversation;
mod error;
mod failure;
#[cfg(fuzzing)]
pub mod fuzzing;
mod history;
mod kind;
mod message;
mod mock;
mod provider;
mod receive;
mod remote;
mod reply;
mod settings;
mod sse;
mod table;
mod wire;

pub use conversation::{Conversation, Request};
pub use error::{ErrorKind, ModelError};
pub use kind::{ImageLimits, ProviderKind};
pub use message::{Image, Message, Native, ToolCall, ToolSpec};
pub use provider::Provider;
pub use reply::{Progress, Reply, Stop, Usage};
pub use settings::Settings;
pub use table::{ModelInfo, Prices, Rates, list, lookup};
