//! Replies of Anthropic Messages.

use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Decoder, Str, append, check_room, is_cut_short, parse, str_of, text_at};
use crate::failure::Failure;
use crate::sse::Flow;
use crate::{ErrorKind, Reply, Stop, ToolCall, Usage};

/// The delta stays raw until the type is known, since an unknown event may give it any shape.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    index: Option<u64>,
    delta: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    signature: Option<Str<'a>>,
    partial_json: Option<Str<'a>>,
}

struct Block {
    index: u64,
    members: Map<String, Value>,
    arguments: String,
}

#[derive(Default)]
pub(super) struct MessagesStream {
    /// A delta goes to the last block with its index, since llama.cpp starts a block before it
    /// stops the last. An index that is used again replaces nothing.
    blocks: Vec<Block>,
    finished: bool,
}

impl Decoder for MessagesStream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Flow {
        if !data.starts_with('{') {
            return Ok(ControlFlow::Continue(()));
        }
        let event: Event = parse(data)?;
        let index = event.index.unwrap_or(0);
        match str_of(&event.kind) {
            "content_block_delta" => {
                self.add(index, &parse(event.delta.map_or("{}", RawValue::get))?, reply)?;
            }
            "content_block_start" => {
                self.start(index, &parse::<Value>(data)?["content_block"], reply)?
            }
            "message_start" => update(&mut reply.usage, &parse::<Value>(data)?["message"]["usage"]),
            "message_delta" => {
                let event: Value = parse(data)?;
                update(&mut reply.usage, &event["usage"]);
                note_stop(&event["delta"], reply)?;
            }
            "message_stop" => {
                self.finished = true;
                return Ok(ControlFlow::Break(()));
            }
            "error" | "" => return Err(Failure::from_event(data)),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(mut self: Box<Self>, reply: &mut Reply) -> Result<Option<Value>, Failure> {
        if !self.finished {
            return Err(Failure::cut());
        }
        let mut blocks = Vec::new();
        self.blocks.sort_by_key(|block| block.index);
        for Block { members, mut arguments, .. } in self.blocks {
            let block = Value::Object(members);
            match text_at(&block, "type") {
                "text" if text_at(&block, "text").trim().is_empty() => continue,
                "tool_use" if is_cut_short(reply.stop) => continue,
                "tool_use" => {
                    if arguments.is_empty() && block["input"].is_object() {
                        arguments = block["input"].to_string();
                    }
                    let [id, name] = ["id", "name"].map(|key| text_at(&block, key).to_owned());
                    reply.calls.push(ToolCall { id, name, arguments });
                }
                _ => {}
            }
            blocks.push(block);
        }
        // A message may not end in thinking, which in that place may also lack its signature.
        while blocks.pop_if(|block| text_at(block, "type").ends_with("thinking")).is_some() {}
        let plain =
            blocks.iter().all(|block| matches!(text_at(block, "type"), "text" | "tool_use"));
        Ok((!plain).then(|| blocks.into()))
    }
}

impl MessagesStream {
    fn start(&mut self, index: u64, block: &Value, reply: &mut Reply) -> Result<(), Failure> {
        check_room(self.blocks.len())?;
        let members = block.as_object().ok_or_else(|| Failure::malformed("a block is missing"))?;
        reply.text.push_str(text_at(block, "text"));
        reply.thinking.push_str(text_at(block, "thinking"));
        self.blocks.push(Block { index, members: members.clone(), arguments: String::new() });
        Ok(())
    }

    fn add(&mut self, index: u64, delta: &Delta<'_>, reply: &mut Reply) -> Result<(), Failure> {
        let block = self.blocks.iter_mut().rfind(|block| block.index == index);
        let block = block.ok_or_else(|| Failure::malformed("a delta came before its block"))?;
        reply.text.push_str(str_of(&delta.text));
        reply.thinking.push_str(str_of(&delta.thinking));
        block.arguments.push_str(str_of(&delta.partial_json));
        let pieces =
            [("text", &delta.text), ("thinking", &delta.thinking), ("signature", &delta.signature)];
        for (key, piece) in pieces {
            if let Some(Str(piece)) = piece {
                append(&mut block.members, key, piece);
            }
        }
        Ok(())
    }
}

fn note_stop(delta: &Value, reply: &mut Reply) -> Result<(), Failure> {
    let reason = text_at(delta, "stop_reason");
    let failed = |kind| Err(Failure::new(kind, format!("the reply ended with `{reason}`")));
    match reason {
        "max_tokens" => reply.stop = Stop::Length,
        "pause_turn" => reply.stop = Stop::Pause,
        "refusal" => {
            reply.stop = Stop::Refusal;
            if reply.text.is_empty() {
                reply.text.push_str(text_at(&delta["stop_details"], "explanation"));
            }
        }
        "model_context_window_exceeded" => {
            return failed(ErrorKind::ContextOverflow { limit: None });
        }
        "schema_enforcement_failed" => return failed(ErrorKind::Unavailable),
        _ => {}
    }
    Ok(())
}

/// The counts are running totals, and an event may leave any of them out.
fn update(usage: &mut Usage, counts: &Value) {
    for (count, reported) in [
        (&mut usage.input, &counts["input_tokens"]),
        (&mut usage.cache_read, &counts["cache_read_input_tokens"]),
        (&mut usage.cache_write, &counts["cache_creation_input_tokens"]),
        (&mut usage.output, &counts["output_tokens"]),
    ] {
        *count = reported.as_u64().unwrap_or(*count);
    }
}
