mod receiver;

use axum::http::StatusCode;
use belay_telemetry::{Error, Parent, Settings, Telemetry, Turn, Usage};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode as SpanStatus;
use receiver::{Receiver, attribute, settings};
use serde_json::{Value, json};

const TURN: Turn = Turn { session_id: "s1", agent: "belay", provider: "gemini", model: "m" };

/// A turn with a model request, a sub-agent on another thread, a failure and a cancel.
fn work(telemetry: &Telemetry) {
    let mut turn = telemetry.turn(TURN, &Parent::default());
    turn.input("secret prompt");
    let mut chat = turn.chat("gemini", "m");
    chat.chunk();
    chat.chunk();
    chat.output("secret plan");
    chat.response("tool_call", Usage { input: 100, output: 7, cache_read: 60, cache_write: 5 });
    chat.succeed();

    let mut task = turn.tool("task", "call-1");
    task.input(r#"{"prompt":"secret"}"#);
    let (shared, parent) = (telemetry.clone(), task.as_parent());
    let child = Turn { session_id: "s2", agent: "explorer", ..TURN };
    std::thread::spawn(move || shared.turn(child, &parent)).join().unwrap().succeed();
    task.output(&"secret é".repeat(9999));
    task.succeed();

    turn.tool("bash", "call-2").fail("timeout");
    drop(turn.tool("read", "call-3"));
    turn.output("secret answer");
    turn.succeed();
}

/// A loaded machine may need more than one flush's time.
fn flush(telemetry: &Telemetry) -> Result<(), Error> {
    let late = |result: &Result<(), Error>| format!("{result:?}").contains("no answer within");
    (0..60).map(|_| telemetry.flush()).find(|result| !late(result)).expect("a flush to finish")
}

fn exported(include_content: bool) -> Receiver {
    let receiver = Receiver::start(&[]);
    let telemetry = receiver.telemetry("", include_content);
    work(&telemetry);
    flush(&telemetry).unwrap();
    receiver
}

#[test]
fn spans_form_one_trace_with_a_sub_agent_under_the_call_that_started_it() {
    let receiver = exported(false);
    let names = ["invoke_agent belay", "chat m", "execute_tool task", "invoke_agent explorer"];
    let [turn, chat, task, child] = names.map(|name| receiver.span(name));

    assert!(turn.parent_span_id.is_empty());
    for (span, parent) in [(&chat, &turn), (&task, &turn), (&child, &task)] {
        assert_eq!((&span.trace_id, &span.parent_span_id), (&turn.trace_id, &parent.span_id));
    }
    assert_eq!((turn.kind(), chat.kind()), (SpanKind::Internal, SpanKind::Client));
    for (span, key, value) in [
        (&turn, "gen_ai.agent.name", "belay"),
        (&turn, "error.type", ""),
        (&chat, "gen_ai.operation.name", "chat"),
        (&chat, "gen_ai.provider.name", "gcp.gemini"),
        (&chat, "gen_ai.conversation.id", "s1"),
        (&chat, "gen_ai.usage.input_tokens", "100"),
        (&chat, "gen_ai.usage.cache_read.input_tokens", "60"),
        (&task, "gen_ai.tool.call.id", "call-1"),
        (&child, "gen_ai.conversation.id", "s2"),
    ] {
        assert_eq!(attribute(&span.attributes, key), value, "{key}");
    }
    for (name, kind) in [("execute_tool bash", "timeout"), ("execute_tool read", "cancelled")] {
        let span = receiver.span(name);
        assert_eq!(attribute(&span.attributes, "error.type"), kind);
        assert_eq!(span.status.unwrap().code(), SpanStatus::Error);
    }
}

#[test]
fn metrics_count_tokens_and_durations() {
    let receiver = exported(false);
    let tokens = |kind| receiver.point("gen_ai.client.token.usage", ("gen_ai.token.type", kind));
    assert_eq!((tokens("input").sum, tokens("output").sum), (Some(100.0), Some(7.0)));
    assert_eq!(tokens("input").explicit_bounds.last(), Some(&67_108_864.0));
    for (name, label) in [
        ("gen_ai.client.operation.duration", ("gen_ai.operation.name", "chat")),
        ("gen_ai.client.operation.duration", ("error.type", "timeout")),
        ("gen_ai.client.operation.duration", ("gen_ai.agent.name", "explorer")),
        ("gen_ai.client.operation.time_to_first_chunk", ("gen_ai.request.model", "m")),
    ] {
        assert_eq!(receiver.point(name, label).count, 1, "{label:?}");
    }
}

#[test]
fn content_is_exported_only_when_asked_for() {
    let private = exported(false);
    let sent = [private.bodies("/v1/traces"), private.bodies("/v1/metrics")].concat().concat();
    let sent = String::from_utf8_lossy(&sent);
    assert!(sent.contains("call-1") && !sent.contains("secret"));

    let open = exported(true);
    let value = |span, key| attribute(&open.span(span).attributes, key);
    let messages = |span, key| serde_json::from_str::<Value>(&value(span, key)).unwrap();
    let parts = |text| json!([{"type": "text", "content": text}]);
    assert_eq!(
        messages("invoke_agent belay", "gen_ai.input.messages"),
        json!([{"role": "user", "parts": parts("secret prompt")}])
    );
    assert_eq!(
        messages("chat m", "gen_ai.output.messages"),
        json!([{"role": "assistant", "parts": parts("secret plan"), "finish_reason": "tool_call"}])
    );
    assert_eq!(value("execute_tool task", "gen_ai.tool.call.arguments"), r#"{"prompt":"secret"}"#);
    assert_eq!(value("execute_tool task", "gen_ai.tool.call.result").len(), 16 * 1024);
}

#[test]
fn a_busy_receiver_is_tried_again_and_a_refusal_is_reported() {
    let busy = Receiver::start(&[StatusCode::SERVICE_UNAVAILABLE]);
    let telemetry = busy.telemetry("/otlp/v1/traces/", false);
    work(&telemetry);
    flush(&telemetry).unwrap();
    assert!(!busy.bodies("/otlp/v1/traces").is_empty());
    assert!(!busy.bodies("/otlp/v1/metrics").is_empty());

    let locked = Receiver::start(&[StatusCode::UNAUTHORIZED]);
    let telemetry = locked.telemetry("", false);
    work(&telemetry);
    assert!(flush(&telemetry).unwrap_err().to_string().contains("401 Unauthorized for traces"));
}

#[test]
fn a_receiver_that_never_answers_stalls_neither_the_work_nor_the_exit() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    let telemetry = Telemetry::start(settings(&endpoint)).unwrap();
    let turn = telemetry.turn(TURN, &Parent::default());
    for _ in 0..5000 {
        turn.tool("read", "call").succeed();
    }
    assert!(matches!(telemetry.flush(), Err(Error::Export(_))));
}

#[test]
fn bad_settings_are_refused_without_showing_a_secret() {
    assert!(matches!(Telemetry::start(settings("localhost:4318")), Err(Error::Endpoint)));
    let headers = [("X-Key".to_owned(), "hunter2\nX: y".to_owned())].into();
    let error = Telemetry::start(Settings { headers, ..settings("not a URL") }).err().unwrap();
    assert!(error.to_string().contains("X-Key") && !error.to_string().contains("hunter2"));
}

#[test]
fn when_off_the_same_calls_do_nothing() {
    let telemetry = Telemetry::off();
    work(&telemetry);
    let parent = telemetry.turn(TURN, &Parent::default()).as_parent();
    assert_eq!(parent, Parent::default());
    telemetry.flush().unwrap();
}
