use belay_model::ErrorKind::{self, *};
use belay_testkit::{Dialect, Step};
use serde_json::{Value, json};

use crate::support::{KEY, Talk, stream};

#[tokio::test]
async fn each_known_error_gets_the_kind_that_the_caller_can_act_on() {
    let overflow = |limit| ContextOverflow { limit };
    let cases: Vec<(u16, Value, ErrorKind)> = vec![
        (429, json!({"type": "insufficient_quota"}), Billing),
        (429, json!({"code": "credit_balance_exhausted"}), Billing),
        (429, json!({"code": "project_spend_limit_exceeded"}), Billing),
        (429, json!({"code": "organization_usage_limit_exceeded"}), Billing),
        (
            429,
            json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            Billing,
        ),
        (402, json!({"message": "Insufficient Balance"}), Billing),
        (429, json!({"message": "Quota exceeded for input token count"}), Unavailable),
        (401, json!("no"), Auth),
        (400, json!({"message": "API key not valid. Please pass a valid API key."}), Auth),
        (404, json!({"code": "model_not_found"}), Settings),
        (413, json!({"type": "request_too_large"}), overflow(None)),
        (
            400,
            json!({"message": "This model's maximum context length is 32,768 tokens"}),
            overflow(Some(32_768)),
        ),
        (
            400,
            json!({"message": "Provider returned error", "metadata": {"raw": "prompt is too long: 900 tokens > 800 maximum"}}),
            overflow(Some(800)),
        ),
        (400, json!({"code": "invalid_encrypted_content"}), ReasoningRejected),
        (404, json!({"message": "Item with id 'rs_1' not found."}), ReasoningRejected),
        (400, json!({"message": "Unsupported parameter: 'reasoning.effort'"}), InvalidRequest),
        (400, json!({"message": "unknown variant `image_url`, expected `text`"}), ImageRejected),
        (
            500,
            json!({"message": "image input is not supported - hint: provide the mmproj"}),
            ImageRejected,
        ),
        (500, json!({"message": "Failed to parse tool call arguments as JSON"}), InvalidRequest),
        (422, json!({"message": "bad"}), InvalidRequest),
    ];
    for (status, error, kind) in cases {
        let step = Step::status(status).body(json!({"error": error}).to_string());
        assert_eq!(
            Talk::start(Dialect::Compatible, [step]).1.failure().await.kind,
            kind,
            "{error}"
        );
    }
}

#[tokio::test]
async fn errors_inside_a_successful_response_are_errors() {
    let failed = |code| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "m"}}});
    let routed =
        |kind| json!({"error": {"message": "m", "metadata": {"error_type": kind}}, "choices": []});
    let finish = |reason| json!({"choices": [{"delta": {}, "finish_reason": reason}]});
    let overflow = ContextOverflow { limit: None };
    let cases = [
        (Dialect::OpenAi, failed("context_length_exceeded"), overflow),
        (Dialect::OpenAi, failed("server_is_overloaded"), Unavailable),
        (
            Dialect::OpenAi,
            json!({"type": "error", "code": "insufficient_quota", "message": "m"}),
            Billing,
        ),
        (
            Dialect::OpenAi,
            json!({"type": "error", "error": {"type": "invalid_request_error"}}),
            InvalidRequest,
        ),
        (
            Dialect::OpenAi,
            json!({"type": "error", "error": {"type": "invalid_request_error", "code": "rate_limit_exceeded"}}),
            Unavailable,
        ),
        (
            Dialect::Anthropic,
            json!({"type": "error", "error": {"type": "overloaded_error"}}),
            Unavailable,
        ),
        (
            Dialect::Anthropic,
            json!({"type": "message_delta", "delta": {"stop_reason": "model_context_window_exceeded"}}),
            overflow,
        ),
        (Dialect::OpenRouter, routed("payment_required"), Billing),
        (Dialect::OpenRouter, routed("provider_unavailable"), Unavailable),
        (Dialect::OpenRouter, json!({"error": {"code": 400, "message": "m"}}), InvalidRequest),
        (Dialect::OpenRouter, finish("error"), Unavailable),
        (Dialect::DeepSeek, finish("insufficient_system_resource"), Unavailable),
        (Dialect::DeepSeek, finish("aborted"), Unavailable),
        (Dialect::Gemini, finish("function_call_filter: MALFORMED_FUNCTION_CALL"), Unavailable),
        (Dialect::Gemini, json!([{"error": {"code": 403, "message": "m"}}]), Auth),
    ];
    for (dialect, event, kind) in cases {
        assert_eq!(
            Talk::start(dialect, [stream([event.clone()])]).1.failure().await.kind,
            kind,
            "{event}"
        );
    }
}

#[tokio::test]
async fn a_successful_response_that_is_no_stream_is_explained() {
    let cases = [
        (r#"{"error": {"code": 402, "message": "m"}}"#, Billing),
        ("<html></html>", Settings),
        (": keep-alive\n\n", Unavailable),
    ];
    for (body, kind) in cases {
        assert_eq!(
            Talk::start(Dialect::Compatible, [Step::raw(body)]).1.failure().await.kind,
            kind
        );
    }
}

#[tokio::test]
async fn a_message_is_short_and_holds_neither_the_key_nor_terminal_controls() {
    let body = format!("\u{1b}[2JBad key {KEY}\n{}", "x".repeat(200_000));
    let message =
        Talk::start(Dialect::OpenAi, [Step::status(401).body(body)]).1.failure().await.message;
    assert!(message.contains("Bad key [key]") && message.contains("belay doctor"), "{message}");
    assert!(message.len() < 1000 && !message.contains(char::is_control));
}

#[tokio::test]
async fn a_redirect_is_not_followed_with_the_key() {
    let (elsewhere, _) = Talk::start(Dialect::Anthropic, []);
    let step = Step::status(302).header("location", &format!("{}/messages", elsewhere.base_url()));
    assert_eq!(Talk::start(Dialect::Anthropic, [step]).1.failure().await.kind, Settings);
    assert_eq!(elsewhere.received(), 0);
}

#[tokio::test]
async fn an_endless_event_is_refused() {
    let step = Step::raw(format!("data: {}", "x".repeat(33 << 20)));
    let (server, mut talk) = Talk::with(Dialect::Compatible, [step], |s| s.max_retries = 3);
    assert!(talk.failure().await.message.contains("larger than 32 MiB"));
    assert_eq!(server.received(), 1);
}
