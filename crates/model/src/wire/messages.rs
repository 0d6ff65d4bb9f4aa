//! Requests for Anthropic Messages.

use serde_json::{Value, json};

use super::messages_stream::MessagesStream;
use super::{Call, Content, Decoder, Opening, Outcome, Wire, is_plain_id, native_parts};
use crate::ToolSpec;
use crate::settings::Target;
use crate::table::Reasoning;

const MIN_THINKING_BUDGET: u64 = 1024;

pub(super) struct Messages;

impl Wire for Messages {
    fn path(&self) -> &'static str {
        "/messages"
    }

    /// The top-level cache mark follows the history's end, so no message ever changes. The mark
    /// on the system prompt keeps it and the tools cached across compactions.
    fn opening(&self, _: &Target, system: Option<&str>, _: &str) -> Opening {
        let mark = json!({"type": "ephemeral"});
        let mut members = json!({"cache_control": mark});
        if let Some(text) = system {
            members["system"] = json!([{"type": "text", "text": text, "cache_control": mark}]);
        }
        Opening { members, history_key: "messages", first_item: None }
    }

    fn limits(&self, target: &Target, max_output: Option<u64>) -> Value {
        let max_tokens = max_output.unwrap_or_default().max(1);
        let mut limits = json!({"max_tokens": max_tokens});
        let effort = target.effort.as_deref();
        let newer_than_table = target.model.starts_with("claude-") || effort.is_some();
        let assumed = if newer_than_table { Reasoning::Adaptive } else { Reasoning::None };
        match target.info.map_or(assumed, |info| info.reasoning) {
            // Several models refuse `disabled`, so turning thinking off only stops asking for it.
            _ if target.reasoning_off() => {}
            Reasoning::None => {}
            Reasoning::Adaptive => {
                limits["thinking"] = json!({"type": "adaptive", "display": "summarized"});
                if let Some(effort) = effort {
                    let effort = if effort == "minimal" { "low" } else { effort };
                    limits["output_config"] = json!({"effort": effort});
                }
            }
            Reasoning::Plain => {
                let wanted = match effort {
                    Some("minimal" | "low") => 2048,
                    None | Some("medium") => 8192,
                    Some(_) => 32_768,
                };
                let budget = wanted.min(max_tokens / 2);
                if budget >= MIN_THINKING_BUDGET {
                    limits["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
                }
            }
        }
        limits
    }

    fn tool(&self, tool: &ToolSpec) -> Value {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id)
    }

    /// Never merged into the user message before it, which would change what was already sent.
    fn user(&self, content: Content) -> Value {
        json!({"role": "user", "content": blocks(content)})
    }

    /// The native form is the list of content blocks.
    fn assistant(
        &self,
        _: &Target,
        text: &str,
        calls: Vec<Call>,
        native: Option<Value>,
    ) -> Vec<Value> {
        let mut blocks = native_parts(native, "tool_use", calls.len()).unwrap_or_else(|| {
            let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
            text.into_iter().chain(calls.iter().map(|_| json!({"type": "tool_use"}))).collect()
        });
        for (block, call) in
            blocks.iter_mut().filter(|block| block["type"] == "tool_use").zip(calls)
        {
            block["id"] = call.id.into();
            block["name"] = call.name.into();
            block["input"] = call.input;
        }
        vec![json!({"role": "assistant", "content": blocks})]
    }

    fn results(&self, outcomes: Vec<Outcome>) -> Vec<Value> {
        let results = outcomes.into_iter().map(|Outcome { call_id, content, is_error }| {
            let mut result = json!({"type": "tool_result", "tool_use_id": call_id});
            // An error result may hold only text.
            if is_error && content.pictures.is_empty() {
                result["is_error"] = true.into();
            }
            result["content"] = blocks(content);
            result
        });
        vec![json!({"role": "user", "content": Value::from_iter(results)})]
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<MessagesStream>::default()
    }
}

fn blocks(content: Content) -> Value {
    content.into_json("text", |picture| {
        let source =
            json!({"type": "base64", "media_type": picture.media_type, "data": picture.base64});
        json!({"type": "image", "source": source})
    })
}
