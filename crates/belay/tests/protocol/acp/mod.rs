//! `belay acp`. With `BELAY_ACP_PEERS` set, every message of every test here is also validated
//! against the official schema.

mod editor;
mod peers;
mod permissions;
mod prompts;
mod sessions;
