//! OpenAI Responses, with nothing stored.

use serde_json::{Value, json};

use super::{
    Answer, Entry, Events, Verdict, Wire, content_entries, halves, is_plain, list, require, sign,
    text,
};
use crate::Request;

pub(super) struct Responses;

impl Wire for Responses {
    fn entries(&self, body: &Value) -> Vec<Entry> {
        let entries = list(&body["input"]).iter().flat_map(|item| {
            let member = |key| text(&item[key]).to_owned();
            match item["type"].as_str().unwrap_or("message") {
                "message" => content_entries(&item["content"], |text| Entry::Text {
                    role: member("role"),
                    text,
                }),
                "function_call" => {
                    vec![Entry::Call {
                        id: member("call_id"),
                        name: member("name"),
                        arguments: member("arguments"),
                    }]
                }
                "function_call_output" => content_entries(&item["output"], |text| Entry::Result {
                    id: member("call_id"),
                    text,
                }),
                _ => Vec::new(),
            }
        });
        entries.collect()
    }

    fn check(&self, request: &Request) -> Verdict {
        let body = &request.json;
        require!(body["store"] == false, "this server stores nothing, so store must be false");
        require!(
            text(&body["prompt_cache_key"]).chars().count() <= 64,
            "prompt_cache_key is too long"
        );
        require!(
            body["max_output_tokens"].as_u64().is_none_or(|limit| limit >= 16),
            "max_output_tokens is below 16"
        );
        require!(
            body["temperature"].is_null() && body["top_p"].is_null(),
            "no sampling parameters"
        );
        require!(
            list(&body["tools"]).iter().all(|tool| tool["name"].is_string()),
            "tools must be flat"
        );
        let items = list(&body["input"]);
        for (index, item) in items.iter().enumerate() {
            let id = item["id"].as_str();
            require!(id.is_none_or(is_plain), "invalid item id {id:?}");
            match item["type"].as_str().unwrap_or("message") {
                "reasoning" => {
                    let id = id.unwrap_or_default();
                    let ciphertext = item["encrypted_content"].as_str();
                    require!(ciphertext.is_some(), "Item with id '{id}' not found");
                    let intact = ciphertext == Some(&sign(request, id));
                    require!(intact, "The encrypted content for item {id} could not be verified");
                    let followed = items.get(index + 1).is_some_and(|next| {
                        next["type"] == "function_call" || next["role"] == "assistant"
                    });
                    require!(
                        followed,
                        "Item '{id}' of type 'reasoning' was provided without its following item"
                    );
                }
                "function_call" => {
                    require!(
                        id.is_none_or(|id| id.starts_with("fc")),
                        "a call's item id must begin with 'fc'"
                    );
                    require!(is_plain(text(&item["call_id"])), "invalid call_id");
                }
                "message" | "function_call_output" => {}
                other => return Err(format!("unknown item type {other:?}")),
            }
        }
        Ok(())
    }

    fn events(&self, answer: &Answer<'_>) -> Events {
        let Answer { request, step, serial } = answer;
        let mut stream = Stream::default();
        stream
            .events
            .push(json!({"type": "response.created", "response": {"status": "in_progress"}}));
        if let Some(thinking) = &step.thinking {
            let id = format!("rs_{serial}");
            let summary = json!([{"type": "summary_text", "text": thinking}]);
            let item = json!({"id": id, "type": "reasoning", "summary": summary, "encrypted_content": sign(request, &id)});
            let early = json!({"summary": [], "encrypted_content": "partial"});
            stream.item(item, early, "reasoning_summary_text", &halves(thinking));
        }
        let calls = answer.calls();
        let status = |last: bool| if last && step.length_cut { "incomplete" } else { "completed" };
        if !step.deltas.is_empty() {
            let item = json!({
                "id": format!("msg_{serial}"),
                "type": "message",
                "role": "assistant",
                "status": status(calls.is_empty()),
                "phase": if calls.is_empty() { "final_answer" } else { "commentary" },
                "content": [{"type": "output_text", "text": step.deltas.concat(), "annotations": []}],
            });
            stream.item(
                item,
                json!({"status": "in_progress", "content": []}),
                "output_text",
                &step.deltas,
            );
        }
        for (index, call) in calls.iter().enumerate() {
            let item = json!({
                "id": format!("fc_{serial}_{index}"),
                "type": "function_call",
                "status": status(index + 1 == calls.len()),
                "call_id": call.id,
                "name": call.name,
                "arguments": call.pieces.concat(),
            });
            let early = json!({"status": "in_progress", "arguments": ""});
            stream.item(item, early, "function_call_arguments", &call.pieces);
        }

        let (prompt, cached, output) = answer.usage();
        let usage = json!({"input_tokens": prompt, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": output});
        let mut response = json!({"status": status(true), "output": stream.output, "usage": usage});
        if step.length_cut {
            response["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        stream
            .events
            .push(json!({"type": format!("response.{}", status(true)), "response": response}));
        stream.events
    }
}

#[derive(Default)]
struct Stream {
    events: Events,
    output: Vec<Value>,
}

impl Stream {
    /// Streams `item`, which is announced with the members of `early` in place of its own.
    fn item(&mut self, item: Value, early: Value, delta_kind: &str, pieces: &[impl AsRef<str>]) {
        let index = self.output.len();
        let mut announced = item.clone();
        for (key, value) in early.as_object().into_iter().flatten() {
            announced[key] = value.clone();
        }
        self.events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": announced}),
        );
        let push = if item["type"] == "reasoning" { Events::push } else { Events::push_piece };
        for piece in pieces {
            let kind = format!("response.{delta_kind}.delta");
            push(
                &mut self.events,
                json!({"type": kind, "item_id": item["id"], "output_index": index, "delta": piece.as_ref()}),
            );
        }
        self.events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
        self.output.push(item);
    }
}
