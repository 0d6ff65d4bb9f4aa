//! Requests for OpenAI Responses, stateless: each carries the whole history.

use serde_json::{Value, json};

use super::responses_stream::ResponsesStream;
use super::{Call, Content, Decoder, Opening, Outcome, Wire, is_plain_id, native_parts};
use crate::ToolSpec;
use crate::settings::Target;
use crate::table::Reasoning;

const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) struct Responses;

impl Wire for Responses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    /// The system prompt leads the input, since newer models put `instructions` after it.
    fn opening(&self, target: &Target, system: Option<&str>, cache_key: &str) -> Opening {
        let mut members = json!({"store": false, "prompt_cache_key": cache_key});
        if target.info.is_some_and(|info| info.reasoning != Reasoning::None) {
            members["include"] = json!(["reasoning.encrypted_content"]);
        }
        let first_item = system.map(|text| json!({"role": "developer", "content": text}));
        Opening { members, history_key: "input", first_item }
    }

    fn limits(&self, target: &Target, max_output: Option<u64>) -> Value {
        let mut limits = json!({});
        if let Some(tokens) = max_output {
            limits["max_output_tokens"] = tokens.max(MIN_OUTPUT_TOKENS).into();
        }
        let reasons = target.info.is_none_or(|info| info.reasoning != Reasoning::None);
        if let Some(effort) = target.effort.as_ref().filter(|_| reasons) {
            limits["reasoning"] = json!({"effort": effort});
            if !target.reasoning_off() {
                limits["reasoning"]["summary"] = "auto".into();
            }
        }
        limits
    }

    /// Strict is the default here, and it would make every optional argument required.
    fn tool(&self, tool: &ToolSpec) -> Value {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": false,
        })
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id)
    }

    fn user(&self, content: Content) -> Value {
        json!({"role": "user", "content": parts(content)})
    }

    /// The native form is the list of output items.
    fn assistant(
        &self,
        _: &Target,
        text: &str,
        calls: Vec<Call>,
        native: Option<Value>,
    ) -> Vec<Value> {
        let mut items = native_parts(native, "function_call", calls.len()).unwrap_or_else(|| {
            let message = (!text.is_empty()).then(|| {
                let part = json!({"type": "output_text", "text": text, "annotations": []});
                json!({"type": "message", "role": "assistant", "status": "completed", "content": [part]})
            });
            message.into_iter().chain(calls.iter().map(|_| json!({"type": "function_call"}))).collect()
        });
        for (item, call) in
            items.iter_mut().filter(|item| item["type"] == "function_call").zip(calls)
        {
            item["call_id"] = call.id.into();
            item["name"] = call.name.into();
            item["arguments"] = call.arguments.into();
        }
        items
    }

    fn results(&self, outcomes: Vec<Outcome>) -> Vec<Value> {
        let item = |Outcome { call_id, content, .. }| json!({"type": "function_call_output", "call_id": call_id, "output": parts(content)});
        outcomes.into_iter().map(item).collect()
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ResponsesStream>::default()
    }
}

fn parts(content: Content) -> Value {
    content.into_json(
        "input_text",
        |picture| json!({"type": "input_image", "image_url": picture.data_url(), "detail": "auto"}),
    )
}
