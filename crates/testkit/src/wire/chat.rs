//! Chat Completions and its dialects.

use serde_json::{Value, json};

use super::{
    Answer, Entry, Events, Verdict, Wire, content_entries, halves, list, require, sign, text,
};
use crate::{Dialect, Request};

pub(super) struct Chat;

impl Wire for Chat {
    fn entries(&self, body: &Value) -> Vec<Entry> {
        let mut entries = Vec::new();
        for message in list(&body["messages"]) {
            let (role, content) = (text(&message["role"]).to_owned(), &message["content"]);
            let calls = list(&message["tool_calls"]);
            if role == "tool" {
                let id = text(&message["tool_call_id"]).to_owned();
                entries.extend(content_entries(content, |text| Entry::Result { id, text }));
            } else if calls.is_empty() || !text(content).is_empty() {
                entries.extend(content_entries(content, |text| Entry::Text { role, text }));
            }
            entries.extend(calls.iter().map(|call| Entry::Call {
                id: text(&call["id"]).to_owned(),
                name: text(&call["function"]["name"]).to_owned(),
                arguments: text(&call["function"]["arguments"]).to_owned(),
            }));
        }
        entries
    }

    fn check(&self, request: &Request) -> Verdict {
        let ollama = request.dialect == Dialect::Ollama;
        require!(!ollama || request.json["tool_choice"].is_null(), "Ollama ignores tool_choice");
        let mut results_due = 0;
        for message in list(&request.json["messages"]) {
            let (role, content) = (text(&message["role"]), &message["content"]);
            require!(
                (role == "tool") == (results_due > 0),
                "tool messages must directly follow their calls"
            );
            match role {
                "tool" => {
                    require!(content.is_string(), "a tool message holds only text");
                    results_due -= 1;
                }
                "assistant" => {
                    results_due = list(&message["tool_calls"]).len();
                    require!(
                        results_due > 0 || !text(content).is_empty(),
                        "an assistant message is empty"
                    );
                    check_assistant(request, message)?;
                }
                "system" | "user" => {
                    require!(content.is_array() || !text(content).is_empty(), "a message is empty");
                }
                _ => return Err(format!("unknown role {role:?}")),
            }
        }
        Ok(())
    }

    fn events(&self, answer: &Answer<'_>) -> Events {
        let Answer { request, step, .. } = answer;
        let gemini = request.dialect == Dialect::Gemini;
        let chunk = |choices: Value| {
            let id = format!("chatcmpl-{}", answer.serial);
            json!({"id": id, "object": "chat.completion.chunk", "model": request.json["model"], "choices": choices})
        };
        let delta =
            |delta: Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));
        let mut events = Events::default();
        match request.dialect {
            Dialect::DeepSeek => events.all.push(": keep-alive\n\n".into()),
            Dialect::OpenRouter => events.all.push(": OPENROUTER PROCESSING\n\n".into()),
            _ => {}
        }
        events.push(delta(json!({"role": "assistant", "content": ""})));
        for piece in step.thinking.iter().flat_map(|thinking| thinking_deltas(request, thinking)) {
            events.push(delta(piece));
        }
        for piece in &step.deltas {
            events.push_piece(delta(json!({"content": piece})));
        }
        for (index, call) in answer.calls().into_iter().enumerate() {
            let call_delta = |mut part: Value| {
                if !gemini {
                    part["index"] = index.into();
                }
                delta(json!({"tool_calls": [part]}))
            };
            let function = json!({"name": call.name, "arguments": ""});
            let id = if gemini { "" } else { &call.id };
            events.push(call_delta(json!({"id": id, "type": "function", "function": function})));
            for piece in call.pieces {
                events.push_piece(call_delta(json!({"function": {"arguments": piece}})));
            }
            if gemini && index == 0 {
                let google = json!({"thought_signature": sign(request, "call")});
                events.push(call_delta(json!({"extra_content": {"google": google}})));
            }
        }
        let reason = match step.calls.is_empty() || gemini {
            _ if step.length_cut => "length",
            true => "stop",
            false => "tool_calls",
        };
        events.push(chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}])));
        if request.json["stream_options"]["include_usage"] == true {
            let mut last = chunk(json!([]));
            last["usage"] = usage(answer);
            events.push(last);
        }
        events.all.push("data: [DONE]\n\n".into());
        events
    }
}

fn check_assistant(request: &Request, message: &Value) -> Verdict {
    let dialect = request.dialect;
    let own_members: &[&str] = match dialect {
        Dialect::DeepSeek | Dialect::Compatible => &["reasoning_content"],
        Dialect::OpenRouter => &["reasoning", "reasoning_details"],
        Dialect::Ollama => &["reasoning"],
        _ => &[],
    };
    for key in
        message.as_object().into_iter().flat_map(|members| members.keys()).map(String::as_str)
    {
        let known = ["role", "content", "tool_calls"].contains(&key) || own_members.contains(&key);
        require!(known, "unknown member `{key}` in an assistant message");
    }
    if dialect == Dialect::DeepSeek && !request.json["tools"].is_null() {
        let passed_back = message["reasoning_content"].is_string();
        require!(
            passed_back,
            "The `reasoning_content` in the thinking mode must be passed back to the API."
        );
    }
    for detail in list(&message["reasoning_details"]) {
        let signed = detail["signature"] == sign(request, text(&detail["text"]));
        require!(signed, "Invalid `signature` in `thinking` block");
    }
    for (index, call) in list(&message["tool_calls"]).iter().enumerate() {
        require!(
            (1..=40).contains(&text(&call["id"]).len()),
            "a call id must have 1 to 40 characters"
        );
        if dialect != Dialect::Gemini {
            require!(call["extra_content"].is_null(), "unknown member `extra_content` in a call");
        } else if index == 0 {
            let signature = text(&call["extra_content"]["google"]["thought_signature"]);
            let valid = signature == sign(request, "call")
                || signature == "skip_thought_signature_validator";
            require!(valid, "Function call is missing a thought_signature");
        }
    }
    Ok(())
}

fn thinking_deltas(request: &Request, thinking: &str) -> Vec<Value> {
    let pieces = halves(thinking).into_iter();
    match request.dialect {
        Dialect::Gemini => Vec::new(),
        Dialect::Ollama => pieces.map(|piece| json!({"reasoning": piece})).collect(),
        Dialect::OpenRouter => {
            let detail = |key: &str, value: &str| json!([{"type": "reasoning.text", "index": 0, key: value}]);
            let signature =
                json!({"reasoning_details": detail("signature", &sign(request, thinking))});
            let pieces = pieces.map(
                |piece| json!({"reasoning": piece, "reasoning_details": detail("text", piece)}),
            );
            pieces.chain([signature]).collect()
        }
        _ => pieces.map(|piece| json!({"content": null, "reasoning_content": piece})).collect(),
    }
}

fn usage(answer: &Answer<'_>) -> Value {
    let (prompt, cached, output) = answer.usage();
    let mut usage = json!({"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output});
    match answer.request.dialect {
        Dialect::Ollama => {}
        Dialect::DeepSeek => usage["prompt_cache_hit_tokens"] = cached.into(),
        _ => usage["prompt_tokens_details"] = json!({"cached_tokens": cached}),
    }
    usage
}
