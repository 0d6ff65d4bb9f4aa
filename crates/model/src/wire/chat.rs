//! Requests for Chat Completions and its dialects.

use serde_json::{Value, json};

use super::chat_stream::ChatStream;
use super::{Call, Content, Decoder, Opening, Outcome, Wire};
use crate::settings::Target;
use crate::{ProviderKind, ToolSpec};

/// Gemini takes this for the signature of a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) struct Chat;

impl Wire for Chat {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn opening(&self, target: &Target, system: Option<&str>, cache_key: &str) -> Opening {
        let mut members = json!({"stream_options": {"include_usage": true}});
        if target.kind == ProviderKind::OpenRouter {
            members["session_id"] = cache_key.into();
            // The other upstreams cache unasked.
            if target.model.contains("anthropic/") {
                members["cache_control"] = json!({"type": "ephemeral"});
            }
        }
        let first_item = system.map(|text| json!({"role": "system", "content": text}));
        Opening { members, history_key: "messages", first_item }
    }

    fn limits(&self, target: &Target, max_output: Option<u64>) -> Value {
        let mut limits = json!({});
        if let Some(tokens) = max_output {
            limits["max_tokens"] = tokens.into();
        }
        match (target.kind, target.effort.as_deref()) {
            (_, None) => {}
            (ProviderKind::DeepSeek, Some("none")) => {
                limits["thinking"] = json!({"type": "disabled"})
            }
            (ProviderKind::DeepSeek, Some(effort)) => {
                limits["reasoning_effort"] = match effort {
                    "minimal" => "low",
                    "medium" | "xhigh" => "high",
                    known => known,
                }
                .into();
            }
            (ProviderKind::OpenRouter, Some(effort)) => {
                limits["reasoning"] = json!({"effort": effort})
            }
            (_, Some(effort)) => limits["reasoning_effort"] = effort.into(),
        }
        limits
    }

    fn tool(&self, tool: &ToolSpec) -> Value {
        let ToolSpec { name, description, parameters } = tool;
        let function = json!({"name": name, "description": description, "parameters": parameters});
        json!({"type": "function", "function": function})
    }

    /// Looser than on the other wires, as some models need their own `functions.read:0` back.
    fn accepts_id(&self, id: &str) -> bool {
        (1..=40).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
    }

    fn user(&self, content: Content) -> Value {
        let content = content.into_json(
            "text",
            |picture| json!({"type": "image_url", "image_url": {"url": picture.data_url()}}),
        );
        json!({"role": "user", "content": content})
    }

    /// The native form is the message's other members, and those of each of its `tool_calls`.
    fn assistant(
        &self,
        target: &Target,
        text: &str,
        calls: Vec<Call>,
        native: Option<Value>,
    ) -> Vec<Value> {
        let mut message = json!({"role": "assistant", "content": text});
        let mut native_calls = Value::Null;
        if let Some(Value::Object(members)) = native {
            for (key, value) in members {
                if key == "tool_calls" { native_calls = value } else { message[key] = value }
            }
        }
        if target.kind == ProviderKind::DeepSeek && message.get("reasoning_content").is_none() {
            message["reasoning_content"] = "".into();
        }
        if calls.is_empty() {
            return vec![message];
        }
        if text.is_empty() && target.kind != ProviderKind::DeepSeek {
            message["content"] = Value::Null;
        }
        let calls = calls.into_iter().enumerate().map(|(index, call)| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let mut item = json!({"id": call.id, "type": "function", "function": function});
            if let Some(extra) = native_calls[index].get("extra_content") {
                item["extra_content"] = extra.clone();
            } else if target.kind == ProviderKind::Gemini && index == 0 {
                // Of parallel calls, only the first is signed.
                item["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
            }
            item
        });
        message["tool_calls"] = calls.collect();
        vec![message]
    }

    /// A tool message holds only text, so pictures follow the batch in a user message.
    fn results(&self, outcomes: Vec<Outcome>) -> Vec<Value> {
        let mut items = Vec::new();
        let mut pictures = Vec::new();
        for Outcome { call_id, content, .. } in outcomes {
            items.push(json!({"role": "tool", "tool_call_id": call_id, "content": content.text}));
            pictures.extend(content.pictures);
        }
        if !pictures.is_empty() {
            let text = "The images from the tool results above, in order:".to_owned();
            items.push(self.user(Content { text, pictures }));
        }
        items
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ChatStream>::default()
    }
}
