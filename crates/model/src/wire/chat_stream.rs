//! Replies of Chat Completions and its dialects.

use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Decoder, Str, append, check_room, is_cut_short, openai_usage, parse, str_of};
use crate::failure::Failure;
use crate::sse::Flow;
use crate::{ErrorKind, Reply, Stop, ToolCall};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    finish_reason: Option<Str<'a>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<Str<'a>>,
    refusal: Option<Str<'a>>,
    reasoning_content: Option<Str<'a>>,
    reasoning: Option<Str<'a>>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<CallDelta<'a>>>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Str<'a>>,
    function: Option<FunctionDelta<'a>>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    /// A piece of text, but a whole object from some hosts.
    arguments: Option<Value>,
}

#[derive(Default)]
struct OpenCall {
    index: Option<i64>,
    call: ToolCall,
    extra_content: Option<Value>,
}

#[derive(Default)]
pub(super) struct ChatStream {
    calls: Vec<OpenCall>,
    /// The member that reasoning came in, and must go back in.
    reasoning_key: Option<&'static str>,
    reasoning_details: Vec<Map<String, Value>>,
    extra_content: Option<Value>,
    finished: bool,
    /// Text or a call came after the last finish reason, which some hosts give with each call.
    went_on: bool,
}

impl Decoder for ChatStream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Flow {
        if data == "[DONE]" {
            self.went_on = false;
            return Ok(ControlFlow::Break(()));
        }
        // Gemini wraps an error in an array.
        if data.starts_with('[') {
            return Err(Failure::from_event(data));
        }
        let chunk: Chunk = parse(data)?;
        if chunk.error.is_some() {
            return Err(Failure::from_event(data));
        }
        let mut usage = chunk.usage;
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            if let Some(error) = choice.error {
                return Err(Failure::from_event(&error.to_string()));
            }
            if let Some(delta) = choice.delta {
                self.add(delta, reply)?;
            }
            self.note_finish(str_of(&choice.finish_reason), reply)?;
            usage = usage.or(choice.usage);
        }
        if let Some(usage) = usage {
            reply.usage = openai_usage(&usage, "prompt", "completion");
            // With the user's own upstream key, OpenRouter's `cost` is only its fee.
            let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
            let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
            reply.reported_cost_usd = usage["cost"].as_f64().map(|cost| cost + upstream);
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(mut self: Box<Self>, reply: &mut Reply) -> Result<Option<Value>, Failure> {
        if !self.finished || self.went_on {
            return Err(Failure::cut());
        }
        if is_cut_short(reply.stop) {
            self.calls.clear();
        }
        let mut native = Map::new();
        if !self.reasoning_details.is_empty() {
            native.insert("reasoning_details".into(), self.reasoning_details.into());
        } else if let Some(key) = self.reasoning_key {
            native.insert(key.into(), reply.thinking.as_str().into());
        }
        if let Some(extra) = self.extra_content {
            native.insert("extra_content".into(), extra);
        }
        if self.calls.iter().any(|open| open.extra_content.is_some()) {
            let extras = self.calls.iter().map(|open| match &open.extra_content {
                Some(extra) => json!({"extra_content": extra}),
                None => json!({}),
            });
            native.insert("tool_calls".into(), extras.collect());
        }
        reply.calls = self.calls.into_iter().map(|open| open.call).collect();
        Ok((!native.is_empty()).then_some(native.into()))
    }
}

impl ChatStream {
    fn add(&mut self, delta: Delta<'_>, reply: &mut Reply) -> Result<(), Failure> {
        self.went_on |= !str_of(&delta.content).is_empty()
            || delta.tool_calls.as_ref().is_some_and(|calls| !calls.is_empty());
        reply.text.push_str(str_of(&delta.content));
        if !str_of(&delta.refusal).is_empty() {
            reply.text.push_str(str_of(&delta.refusal));
            reply.stop = Stop::Refusal;
        }
        // Some hosts fill both members with the same text.
        let reasoning = [
            ("reasoning_content", str_of(&delta.reasoning_content)),
            ("reasoning", str_of(&delta.reasoning)),
        ];
        if let Some((key, text)) = reasoning.into_iter().find(|(_, text)| !text.is_empty()) {
            self.reasoning_key.get_or_insert(key);
            reply.thinking.push_str(text);
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.add_detail(detail)?;
        }
        for call in delta.tool_calls.into_iter().flatten() {
            self.add_to_call(call)?;
        }
        self.extra_content = delta.extra_content.or(self.extra_content.take());
        Ok(())
    }

    /// OpenRouter streams a block's text in pieces, and its signature only holds for the whole.
    fn add_detail(&mut self, detail: Map<String, Value>) -> Result<(), Failure> {
        let filled = |value: &Value| !value.is_null() && value != "";
        let continued = self.reasoning_details.last_mut().filter(|last| {
            ["type", "index"].iter().all(|&key| last.get(key) == detail.get(key))
                && !["signature", "data"].iter().any(|&key| last.get(key).is_some_and(filled))
        });
        let Some(last) = continued else {
            check_room(self.reasoning_details.len())?;
            self.reasoning_details.push(detail);
            return Ok(());
        };
        for (key, value) in detail {
            match (key.as_str(), value.as_str()) {
                ("text" | "summary", Some(more)) => append(last, &key, more),
                _ if filled(&value) => drop(last.insert(key, value)),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_to_call(&mut self, delta: CallDelta<'_>) -> Result<(), Failure> {
        let function = delta.function.unwrap_or_default();
        let (id, name) = (str_of(&delta.id), str_of(&function.name));
        let candidate = self.calls.iter().rposition(|open| match delta.index {
            Some(_) => open.index == delta.index,
            None => id.is_empty() || open.call.id == id,
        });
        // A name also opens a new call where hosts give every call the same index, or none.
        let continued = candidate.filter(|&position| {
            let known = &self.calls[position].call;
            let same_call = if id.is_empty() { delta.index.is_some() } else { known.id == id };
            name.is_empty() || known.name.is_empty() || same_call
        });
        let position = continued.unwrap_or(self.calls.len());
        if continued.is_none() {
            check_room(position)?;
            self.calls.push(OpenCall { index: delta.index, ..OpenCall::default() });
        }
        let OpenCall { call, extra_content, .. } = &mut self.calls[position];
        for (known, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                known.push_str(given);
            }
        }
        match function.arguments {
            Some(Value::String(piece)) => call.arguments.push_str(&piece),
            Some(whole) => call.arguments = whole.to_string(),
            None => {}
        }
        *extra_content = delta.extra_content.or(extra_content.take());
        Ok(())
    }

    fn note_finish(&mut self, reason: &str, reply: &mut Reply) -> Result<(), Failure> {
        let failed = |kind| Err(Failure::new(kind, format!("the reply ended with `{reason}`")));
        // Gemini adds its own reason, as in `content_filter: RECITATION`.
        match reason.split_once(':').map_or(reason, |(reason, _)| reason) {
            "" => return Ok(()),
            "length" | "max_tokens" => reply.stop = Stop::Length,
            "content_filter" => reply.stop = Stop::Refusal,
            "error" | "aborted" | "function_call_filter" | "insufficient_system_resource" => {
                return failed(ErrorKind::Unavailable);
            }
            "model_context_window_exceeded" => {
                return failed(ErrorKind::ContextOverflow { limit: None });
            }
            _ => {}
        }
        (self.finished, self.went_on) = (true, false);
        Ok(())
    }
}
