//! Anthropic Messages.

use serde_json::{Value, json};

use super::{
    Answer, Entry, Events, Verdict, Wire, content_entries, halves, image, is_plain, list, require,
    sign, text, without,
};
use crate::Request;

pub(super) struct Messages;

impl Wire for Messages {
    fn entries(&self, body: &Value) -> Vec<Entry> {
        let mut entries =
            content_entries(&body["system"], |text| Entry::Text { role: "system".into(), text });
        for message in list(&body["messages"]) {
            let said = |words: &str| Entry::Text {
                role: text(&message["role"]).into(),
                text: words.into(),
            };
            entries.extend(message["content"].as_str().map(said));
            for block in list(&message["content"]) {
                match text(&block["type"]) {
                    "text" => entries.push(said(text(&block["text"]))),
                    "tool_use" => entries.push(Entry::Call {
                        id: text(&block["id"]).to_owned(),
                        name: text(&block["name"]).to_owned(),
                        arguments: block["input"].to_string(),
                    }),
                    "tool_result" => {
                        let id = text(&block["tool_use_id"]).to_owned();
                        entries.extend(content_entries(&block["content"], |text| Entry::Result {
                            id,
                            text,
                        }));
                    }
                    _ => entries.extend(image(block)),
                }
            }
        }
        entries
    }

    fn check(&self, request: &Request) -> Verdict {
        let body = &request.json;
        require!(
            request.headers.contains_key("anthropic-version"),
            "anthropic-version is required"
        );
        let max_tokens = body["max_tokens"].as_u64().unwrap_or(0);
        require!(max_tokens > 0, "max_tokens is required");
        let budget = body["thinking"]["budget_tokens"].as_u64();
        require!(
            budget.is_none_or(|budget| (1024..max_tokens).contains(&budget)),
            "invalid budget_tokens"
        );
        require!(
            ["temperature", "top_p", "top_k"].iter().all(|key| body[key].is_null()),
            "no sampling parameters"
        );
        check_content(&body["system"])?;
        let messages = list(&body["messages"]);
        for end in [messages.first(), messages.last()] {
            require!(
                end.is_some_and(|end| end["role"] == "user"),
                "messages must start and end with the user"
            );
        }
        let mut results_due = 0;
        for message in messages {
            check_content(&message["content"])?;
            let blocks = list(&message["content"]);
            let results = blocks.iter().take_while(|block| block["type"] == "tool_result").count();
            require!(
                results == results_due,
                "each `tool_use` needs a `tool_result`, first in the next message"
            );
            require!(
                !blocks.last().is_some_and(is_thinking),
                "the final block of a message cannot be thinking"
            );
            results_due = blocks.iter().filter(|block| block["type"] == "tool_use").count();
        }
        signatures(request).map(drop)
    }

    fn events(&self, answer: &Answer<'_>) -> Events {
        let Answer { request, step, .. } = answer;
        let (prompt, cached, output) = answer.usage();
        let usage = json!({"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": 1});
        let message = json!({"id": format!("msg_{}", answer.serial), "role": "assistant", "content": [], "usage": usage});
        let mut events = Events::default();
        events.push(json!({"type": "message_start", "message": message}));
        events.push(json!({"type": "ping"}));

        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        if let Some(thinking) = &step.thinking {
            let signature = signatures(request).unwrap_or_default().sign(request, thinking);
            let deltas =
                halves(thinking).map(|piece| json!({"type": "thinking_delta", "thinking": piece}));
            let deltas = deltas
                .into_iter()
                .chain([json!({"type": "signature_delta", "signature": signature})]);
            blocks.push((
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                deltas.collect(),
            ));
        }
        if !step.deltas.is_empty() {
            let deltas =
                step.deltas.iter().map(|piece| json!({"type": "text_delta", "text": piece}));
            blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
        }
        for call in answer.calls() {
            let deltas = call
                .pieces
                .iter()
                .map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
            blocks.push((
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}),
                deltas.collect(),
            ));
        }
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            let push = if is_thinking(&block) { Events::push } else { Events::push_piece };
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            for delta in deltas {
                push(
                    &mut events,
                    json!({"type": "content_block_delta", "index": index, "delta": delta}),
                );
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
        }

        let reason = match step.calls.is_empty() {
            _ if step.length_cut => "max_tokens",
            true => "end_turn",
            false => "tool_use",
        };
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": output}}));
        events.push(json!({"type": "message_stop"}));
        events
    }
}

fn check_content(content: &Value) -> Verdict {
    let blank = content.as_str().is_some_and(|text| text.trim().is_empty());
    require!(!blank && *content != json!([]), "content must not be empty");
    for block in list(content) {
        match text(&block["type"]) {
            "text" => check_content(&block["text"])?,
            "tool_use" => {
                require!(is_plain(text(&block["id"])), "tool_use.id must match ^[a-zA-Z0-9_-]+$");
            }
            "tool_result" => {
                let only_text = list(&block["content"]).iter().all(|part| part["type"] == "text");
                require!(only_text || block["is_error"] != true, "an error result must be text");
                check_content(&block["content"])?;
            }
            "image" | "thinking" | "redacted_thinking" => {}
            other => return Err(format!("unknown block type {other:?}")),
        }
    }
    Ok(())
}

fn is_thinking(block: &Value) -> bool {
    text(&block["type"]).ends_with("thinking")
}

/// What the next thinking block is bound to.
#[derive(Default)]
struct Binding {
    /// A digest of all that came before, but for thinking.
    prefix: String,
    /// The seal of the thinking block before it.
    previous: String,
}

impl Binding {
    fn sign(&self, request: &Request, thinking: &str) -> String {
        format!("{}.{}", sign(request, (&self.prefix, thinking)), self.previous)
    }

    fn absorb(&mut self, request: &Request, part: &Value) {
        self.prefix = sign(request, (&self.prefix, without(part, "cache_control")));
    }
}

/// Checks each thinking block against what precedes it. The oldest and the newest may be left out.
fn signatures(request: &Request) -> Result<Binding, String> {
    let mut binding = Binding::default();
    binding.absorb(request, &request.json["tools"]);
    binding.absorb(request, &request.json["system"]);
    for message in list(&request.json["messages"]) {
        let content = &message["content"];
        for block in list(content).iter().filter(|block| block["type"] == "thinking") {
            let (seal, previous) = text(&block["signature"]).split_once('.').unwrap_or_default();
            let bound = seal == sign(request, (&binding.prefix, text(&block["thinking"])));
            let no_gap = binding.previous.is_empty() || binding.previous == previous;
            require!(
                bound && no_gap,
                "Invalid `signature` in `thinking` block: it is bound to a different conversation"
            );
            seal.clone_into(&mut binding.previous);
        }
        let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
        blocks
            .iter()
            .filter(|block| !is_thinking(block))
            .for_each(|block| binding.absorb(request, block));
    }
    Ok(binding)
}
