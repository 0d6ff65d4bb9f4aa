//! A strict scripted model server and scenario helpers for tests.
//!
//! ```ignore
//! let world = World::new([Step::bash("echo hi"), Step::text("Done.")]);
//! let run = world.run(env!("CARGO_BIN_EXE_belay"), ["run", "say hi"]);
//! assert_eq!(run.code, Some(0), "{run}");
//! assert!(world.server.last().results()[0].contains("hi"));
//! ```
//!
//! Everything blocks, runs on threads of its own, and panics when a test cannot go on.

mod connection;
mod dialect;
mod request;
mod rpc;
mod script;
mod server;
mod wait;
mod wire;
mod world;

pub use dialect::Dialect;
pub use request::Request;
pub use rpc::RpcClient;
pub use script::{Gate, Script, Step};
pub use server::ModelServer;
pub use wait::{PATIENCE, wait_for, wait_until};
pub use world::{Finished, Running, World};
