//! Agent Client Protocol v1, for editors. It is a client of belay's own protocol, like any other.

mod agent;
mod calls;
mod editor;
mod history;
mod permission;
mod prompt;
mod relay;
mod session;
mod settings;
mod stream;

use std::io;

use belay_protocol::Channel;

use self::agent::Agent;
use crate::jsonrpc::{self, Outbox};
use crate::{Server, stdio};

/// As [`stdio::serve`], in the editor's protocol.
pub async fn serve(server: Server) -> io::Result<Option<String>> {
    let (ours, theirs) = Channel::pair();
    let outbox = Outbox(ours.outgoing);
    tokio::spawn(jsonrpc::serve(Agent::new(server.clone(), outbox.clone()), ours.incoming, outbox));
    stdio::carry(server, theirs).await
}

/// For the `protocol` fuzz target: the text that the params of a `session/prompt` become.
#[cfg(fuzzing)]
pub fn prompt_text(params: &str) -> Option<String> {
    let request: agent_client_protocol_schema::v1::PromptRequest =
        jsonrpc::decode_params("session/prompt", params).ok()?;
    let (text, _) = prompt::flatten(request.prompt).ok()?;
    let _ = prompt::command(&text);
    Some(text)
}
