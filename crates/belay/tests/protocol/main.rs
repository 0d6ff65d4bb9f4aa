//! The protocol, its transports and ACP, against the real binary.

mod acp;
mod approvals;
mod clients;
mod completion;
mod conformance;
mod diffs;
mod example;
mod history;
mod sessions;
mod streams;
mod subscriptions;
mod support;
mod turns;
mod web;
