//! Replaying the conversation to an editor that loads a session.

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use belay_protocol::*;

use super::calls;
use super::session::Link;
use crate::markdown::fenced;

pub(super) async fn replay(link: &Link, before_seq: Option<u64>) -> Result<(), RpcError> {
    let say = async |update: fn(acp::ContentChunk) -> SessionUpdate, seq: u64, text: String| {
        if !text.is_empty() {
            link.update(update(
                acp::ContentChunk::new(text.into()).message_id(seq.to_string().as_str()),
            ))
            .await;
        }
    };
    for Item { seq, body, .. } in newest_first(link, before_seq).await?.into_iter().rev() {
        match body {
            ItemBody::User(message) => {
                say(SessionUpdate::UserMessageChunk, seq, message.text).await
            }
            ItemBody::Shell(ran) => {
                let text = fenced(&format!("$ {}\n{}", ran.command, ran.output));
                say(SessionUpdate::UserMessageChunk, seq, text).await;
            }
            ItemBody::Assistant(message) => {
                say(SessionUpdate::AgentThoughtChunk, seq, message.thinking).await;
                say(SessionUpdate::AgentMessageChunk, seq, message.text).await;
            }
            ItemBody::Tool(call) => {
                let mut shown = calls::proposed(link, &call).await;
                if let Some(result) = call.result {
                    shown.update(calls::finished(link, call.call_id, result).await);
                }
                link.update(SessionUpdate::ToolCall(shown)).await;
            }
            ItemBody::Plan(plan) => link.update(calls::plan(plan.steps)).await,
            ItemBody::Notice(_)
            | ItemBody::Compaction(_)
            | ItemBody::Rewind(_)
            | ItemBody::TurnEnd(_) => {}
        }
    }
    Ok(())
}

/// Without what a rewind took out of the conversation.
async fn newest_first(link: &Link, mut before_seq: Option<u64>) -> Result<Vec<Item>, RpcError> {
    let (mut items, mut last_kept) = (Vec::new(), u64::MAX);
    loop {
        let page = link
            .client
            .call(SessionTimeline { session_id: link.id.clone(), before_seq, limit: None })
            .await?;
        for item in page.items.into_iter().rev() {
            match item.body {
                _ if item.seq > last_kept => {}
                ItemBody::Rewind(Rewound { conversation_seq: Some(seq), .. }) => last_kept = seq,
                _ => items.push(item),
            }
        }
        before_seq = page.next_before_seq;
        if before_seq.is_none() {
            return Ok(items);
        }
    }
}
