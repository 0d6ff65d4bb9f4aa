//! The log and the state, as clients see them.

mod event;
mod export;
mod images;
mod state;
mod timeline;

pub(crate) use self::event::*;
pub(crate) use self::export::markdown;
pub(crate) use self::images::images;
pub(crate) use self::state::*;
pub(crate) use self::timeline::{call_detail, page};
