//! Layered settings, belay's directories, provider keys, workspace trust and saved rules.
//!
//! [`Config::load`] reads the layers. [`resolve_model`] turns the result into a model to call.

mod config;
mod credentials;
mod dirs;
mod edit;
mod env;
mod error;
mod files;
mod keys;
mod layer;
mod load;
mod mcp_json;
mod resolve;
mod saved_rules;
mod tables;
mod tighten;
mod trust;
mod value;

pub use config::*;
pub use credentials::{remove_key, store_key, stored_providers};
pub use dirs::Dirs;
pub use edit::{set_user_value, unset_user_value};
pub use env::Env;
pub use error::Error;
pub use load::{Loaded, Overrides, Setting, Source, Sources};
pub use resolve::{
    Key, KeySource, KnownKeys, ResolvedModel, all_known_keys, find_key, resolve_model,
};
pub use saved_rules::SavedRules;
pub use trust::{Trust, TrustStatus};

/// A config file with every setting commented out, for `belay init`.
pub const TEMPLATE: &str = include_str!("template.toml");
