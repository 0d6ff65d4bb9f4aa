//! Spans for a turn, a model request and a tool call, and the metrics that go with them.

use std::time::Instant;

use opentelemetry::trace::{Span as _, SpanContext, SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Array, Context, KeyValue, Value};
use serde_json::json;

use crate::pipeline::Pipeline;

/// For each prompt, answer, set of arguments or result.
const MAX_CONTENT_BYTES: usize = 16 * 1024;

/// Whose turn it is.
#[derive(Clone, Copy, Debug)]
pub struct Turn<'a> {
    pub session_id: &'a str,
    /// `belay`, or a sub-agent's name.
    pub agent: &'a str,
    /// As in `model.provider`.
    pub provider: &'a str,
    pub model: &'a str,
}

/// The tokens of one model request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// All of the input, cached or not.
    pub input: u64,
    /// All of the output, reasoning included.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

/// A span's place in its trace. It can go to another thread, and outlive the span.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parent(Option<SpanContext>);

/// Work under way. Dropped without [`Self::succeed`] or [`Self::fail`], it ends as `cancelled`.
/// The default one records nothing.
#[derive(Default)]
#[must_use]
pub struct Span(Option<Box<Live>>);

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Turn,
    Chat,
    Tool,
}

struct Live {
    pipeline: &'static Pipeline,
    operation: Operation,
    span: opentelemetry_sdk::trace::Span,
    started: Instant,
    session: KeyValue,
    /// The attributes with few distinct values, which its metrics carry too.
    labels: Vec<KeyValue>,
    streaming: bool,
    finish_reason: String,
    output: Option<String>,
    error: Option<&'static str>,
}

impl Span {
    pub(crate) fn turn(pipeline: Option<&'static Pipeline>, turn: Turn, parent: &Parent) -> Self {
        Self(pipeline.map(|pipeline| {
            let session = attribute("gen_ai.conversation.id", turn.session_id);
            let mut labels = model_labels(turn.provider, turn.model);
            labels.push(attribute("gen_ai.agent.name", turn.agent));
            Live::start(pipeline, Operation::Turn, turn.agent, session, labels, parent)
        }))
    }

    /// Opens the span of a model request within this one.
    pub fn chat(&self, provider: &str, model: &str) -> Self {
        self.child(Operation::Chat, model, || model_labels(provider, model))
    }

    /// Opens the span of a tool call within this one.
    pub fn tool(&self, name: &str, call_id: &str) -> Self {
        let labels =
            || vec![attribute("gen_ai.tool.name", name), attribute("gen_ai.tool.type", "function")];
        let mut tool = self.child(Operation::Tool, name, labels);
        if let Some(live) = &mut tool.0 {
            live.span.set_attribute(attribute("gen_ai.tool.call.id", call_id));
        }
        tool
    }

    pub fn as_parent(&self) -> Parent {
        Parent(self.0.as_ref().map(|live| live.span.span_context().clone()))
    }

    /// A turn's prompt, or a tool's arguments. Ignored without `include_content`.
    pub fn input(&mut self, text: &str) {
        let Some(live) = self.with_content() else { return };
        live.span.set_attribute(match live.operation {
            Operation::Tool => attribute("gen_ai.tool.call.arguments", cap(text)),
            _ => messages("gen_ai.input.messages", message("user", cap(text))),
        });
    }

    /// The model's text, or a tool's result. Ignored without `include_content`.
    pub fn output(&mut self, text: &str) {
        if let Some(live) = self.with_content() {
            live.output = Some(cap(text).to_owned());
        }
    }

    /// A piece of the model's answer arrived. Only the first is recorded.
    pub fn chunk(&mut self) {
        let Some(live) = self.0.as_mut().filter(|live| !live.streaming) else { return };
        live.streaming = true;
        let seconds = live.started.elapsed().as_secs_f64();
        live.span.set_attribute(KeyValue::new("gen_ai.response.time_to_first_chunk", seconds));
        live.pipeline.first_chunk.record(seconds, &live.labels);
    }

    /// The model finished answering, for a reason such as `stop`, `tool_call` or `length`.
    pub fn response(&mut self, finish_reason: &str, usage: Usage) {
        let Some(live) = &mut self.0 else { return };
        finish_reason.clone_into(&mut live.finish_reason);
        let reasons = Value::Array(Array::String(vec![finish_reason.to_owned().into()]));
        live.span.set_attribute(KeyValue::new("gen_ai.response.finish_reasons", reasons));
        let counts = [
            ("gen_ai.usage.input_tokens", usage.input),
            ("gen_ai.usage.output_tokens", usage.output),
            ("gen_ai.usage.cache_read.input_tokens", usage.cache_read),
            ("gen_ai.usage.cache_creation.input_tokens", usage.cache_write),
        ];
        live.span.set_attributes(
            counts.map(|(key, count)| KeyValue::new(key, i64::try_from(count).unwrap_or(i64::MAX))),
        );
        for (kind, count) in [("input", usage.input), ("output", usage.output)] {
            let labels = [&live.labels[..], &[KeyValue::new("gen_ai.token.type", kind)]].concat();
            live.pipeline.tokens.record(count, &labels);
        }
    }

    pub fn succeed(self) {
        self.end(None);
    }

    /// `kind` is a short class of error, such as `timeout`. Messages may hold content, so they
    /// have no place here.
    pub fn fail(self, kind: &'static str) {
        self.end(Some(kind));
    }

    fn end(self, error: Option<&'static str>) {
        if let Some(mut live) = self.0 {
            live.error = error;
        }
    }

    fn child(&self, operation: Operation, of: &str, labels: impl Fn() -> Vec<KeyValue>) -> Self {
        Self(self.0.as_ref().map(|live| {
            let session = live.session.clone();
            Live::start(live.pipeline, operation, of, session, labels(), &self.as_parent())
        }))
    }

    fn with_content(&mut self) -> Option<&mut Live> {
        self.0.as_deref_mut().filter(|live| live.pipeline.include_content)
    }
}

impl Live {
    fn start(
        pipeline: &'static Pipeline,
        operation: Operation,
        subject: &str,
        session: KeyValue,
        mut labels: Vec<KeyValue>,
        parent: &Parent,
    ) -> Box<Self> {
        let (name, kind) = match operation {
            Operation::Turn => ("invoke_agent", SpanKind::Internal),
            Operation::Chat => ("chat", SpanKind::Client),
            Operation::Tool => ("execute_tool", SpanKind::Internal),
        };
        labels.push(KeyValue::new("gen_ai.operation.name", name));
        let context = match &parent.0 {
            Some(parent) => Context::new().with_remote_span_context(parent.clone()),
            None => Context::new(),
        };
        let span = (pipeline.tracer.span_builder(format!("{name} {subject}")))
            .with_kind(kind)
            .with_attributes(labels.iter().chain([&session]).cloned())
            .start_with_context(&pipeline.tracer, &context);
        Box::new(Self {
            pipeline,
            operation,
            span,
            started: Instant::now(),
            session,
            labels,
            streaming: false,
            finish_reason: "stop".to_owned(),
            output: None,
            error: Some("cancelled"),
        })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if let Some(kind) = self.error {
            let label = KeyValue::new("error.type", kind);
            self.span.set_attribute(label.clone());
            self.span.set_status(Status::error(kind));
            self.labels.push(label);
            self.finish_reason = "error".to_owned();
        }
        if let Some(text) = &self.output {
            self.span.set_attribute(if self.operation == Operation::Tool {
                attribute("gen_ai.tool.call.result", text)
            } else {
                let mut answer = message("assistant", text);
                answer["finish_reason"] = self.finish_reason.as_str().into();
                messages("gen_ai.output.messages", answer)
            });
        }
        self.pipeline.duration.record(self.started.elapsed().as_secs_f64(), &self.labels);
        self.span.end();
    }
}

fn attribute(key: &'static str, value: &str) -> KeyValue {
    KeyValue::new(key, value.to_owned())
}

fn model_labels(provider: &str, model: &str) -> Vec<KeyValue> {
    let provider = if provider == "gemini" { "gcp.gemini" } else { provider };
    vec![attribute("gen_ai.provider.name", provider), attribute("gen_ai.request.model", model)]
}

fn cap(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_CONTENT_BYTES)]
}

fn message(role: &str, text: &str) -> serde_json::Value {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}

fn messages(key: &'static str, only: serde_json::Value) -> KeyValue {
    KeyValue::new(key, json!([only]).to_string())
}
