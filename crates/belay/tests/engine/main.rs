//! What the engine does in a turn, through the real binary.

mod agents;
mod compaction;
mod cost;
mod guidance;
mod hooks;
mod jobs;
mod local_model;
mod mcp;
mod permissions;
mod plans;
mod requests;
mod rewind;
#[cfg(target_os = "linux")]
mod sandbox;
mod support;
mod tools;
mod web;
