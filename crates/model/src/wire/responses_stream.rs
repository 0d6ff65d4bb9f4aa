//! Replies of OpenAI Responses.

use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{
    Decoder, Str, check_room, is_cut_short, is_plain_id, openai_usage, parse, str_of, text_at,
};
use crate::failure::Failure;
use crate::sse::Flow;
use crate::{ErrorKind, Reply, Stop, ToolCall};

/// Members stay raw until the type is known, since an unknown event may give them any shape.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct ResponsesStream {
    /// Finished items. Calls are taken only from these, so their deltas need no joining.
    items: Vec<Value>,
    finished: bool,
}

impl Decoder for ResponsesStream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Flow {
        if !data.starts_with('{') {
            return Ok(ControlFlow::Continue(()));
        }
        let event: Event = parse(data)?;
        let delta = || parse::<Str>(event.delta.map_or("\"\"", RawValue::get)).map(|text| text.0);
        let object = |member: Option<&RawValue>| parse::<Value>(member.map_or("{}", RawValue::get));
        match str_of(&event.kind) {
            "response.output_text.delta" => reply.text.push_str(&delta()?),
            "response.refusal.delta" => {
                reply.text.push_str(&delta()?);
                reply.stop = Stop::Refusal;
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                reply.thinking.push_str(&delta()?);
            }
            "response.reasoning_summary_part.added" if !reply.thinking.is_empty() => {
                reply.thinking.push_str("\n\n");
            }
            "response.output_item.added"
                if !reply.text.is_empty() && object(event.item)?["type"] == "message" =>
            {
                reply.text.push_str("\n\n");
            }
            "response.output_item.done" => {
                check_room(self.items.len())?;
                self.items.push(object(event.item)?);
            }
            kind @ ("response.completed" | "response.incomplete") => {
                let response = object(event.response)?;
                if kind == "response.incomplete" || response["status"] == "incomplete" {
                    reply.stop = why_incomplete(&response)?;
                }
                self.complete(&response, reply)?;
                return Ok(ControlFlow::Break(()));
            }
            "response.failed" | "error" | "" => return Err(Failure::from_event(data)),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self: Box<Self>, reply: &mut Reply) -> Result<Option<Value>, Failure> {
        if !self.finished {
            return Err(Failure::cut());
        }
        let mut items = self.items;
        let is_call = |item: &Value| item["type"] == "function_call";
        if !is_cut_short(reply.stop)
            && items.iter().any(|item| is_call(item) && item["status"] == "incomplete")
        {
            reply.stop = Stop::Length;
        }
        if is_cut_short(reply.stop) {
            items.retain(|item| !is_call(item));
        }
        for item in items.iter().filter(|item| is_call(item)) {
            let [id, name, arguments] =
                ["call_id", "name", "arguments"].map(|key| text_at(item, key).to_owned());
            reply.calls.push(ToolCall { id, name, arguments });
        }
        // Without the item of the text that was streamed, the list would lose that text.
        let whole = reply.text.is_empty() || items.iter().any(|item| item["type"] == "message");
        make_replayable(&mut items);
        Ok((whole && !items.is_empty()).then(|| items.into()))
    }
}

impl ResponsesStream {
    fn complete(&mut self, response: &Value, reply: &mut Reply) -> Result<(), Failure> {
        let output = response["output"].as_array().map_or(&[][..], Vec::as_slice);
        check_room(output.len())?;
        if output.len() > self.items.len() {
            self.items = output.to_vec();
        }
        // Azure may deliver the ciphertext only here.
        for item in self.items.iter_mut().filter(|item| lacks_ciphertext(item)) {
            if let Some(last) =
                output.iter().find(|last| last["id"] == item["id"] && last["type"] == item["type"])
            {
                item.clone_from(last);
            }
        }
        if reply.text.is_empty() {
            let messages = self.items.iter().filter(|item| item["type"] == "message");
            let parts = messages.filter_map(|item| item["content"].as_array()).flatten();
            reply.text.extend(parts.map(|part| text_at(part, "text")));
        }
        reply.usage = openai_usage(&response["usage"], "input", "output");
        self.finished = true;
        Ok(())
    }
}

fn why_incomplete(response: &Value) -> Result<Stop, Failure> {
    match text_at(&response["incomplete_details"], "reason") {
        "max_output_tokens" => Ok(Stop::Length),
        "content_filter" => Ok(Stop::Refusal),
        other => {
            Err(Failure::new(ErrorKind::Unavailable, format!("the reply is incomplete ({other})")))
        }
    }
}

fn lacks_ciphertext(item: &Value) -> bool {
    item["type"] == "reasoning" && text_at(item, "encrypted_content").is_empty()
}

/// Removes what the server would refuse as input, though it was its own output.
fn make_replayable(items: &mut Vec<Value>) {
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    // Ids tie items to stored reasoning, and nothing is stored. Reasoning in the clear can stay.
    let ids_dangle = items.iter().any(lacks_ciphertext);
    items.retain(|item| !lacks_ciphertext(item) || item["content"].get(0).is_some());
    for item in items {
        let id = text_at(item, "id");
        let legal = is_plain_id(id) && (item["type"] != "function_call" || id.starts_with("fc"));
        if let Some(members) = item.as_object_mut().filter(|_| ids_dangle || !legal) {
            members.shift_remove("id");
        }
    }
}
