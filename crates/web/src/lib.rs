//! Fetching pages and searching the web.

mod address;
mod body;
mod charset;
mod fetch;
mod markdown;
mod nesting;
mod search;

pub use address::{Target, target};
pub use fetch::{FetchArgs, FetchError, Gate, Page, fetch};
pub use search::{SearchArgs, SearchError, Service, search};
