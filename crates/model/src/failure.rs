//! Tells from a provider's error what went wrong and whether to try again.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ErrorKind;

// Phrases are sought in an error's codes and message, in lower case.
const BILLING: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit",
    "usage_limit_exceeded",
    "billing_error",
    "payment_required",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceeds the context window",
    "exceed context limit",
    "exceed_context_size",
    "maximum context length",
    "maximum prompt length",
    "greater than the context length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input token count",
    "request_too_large",
];
/// What stands before the size of the window in a message.
const BEFORE_LIMIT: &[&str] = &[
    "maximum context length is ",
    "maximum prompt length is ",
    "tokens allowed",
    "context size (",
    " > ",
];
/// A lower number in such a place is not a window.
const SMALLEST_WINDOW: u64 = 256;
const REASONING: &[&str] = &[
    "invalid_encrypted_content",
    "encrypted content",
    "bound to a different conversation",
    "`thinking` block",
    "`thinking` or `redacted_thinking`",
    "thought_signature",
    "thought signature",
    "reasoning_content",
    "of type 'reasoning'",
    "'reasoning' item",
    "item with id 'rs_",
];
const AUTH: &[&str] = &[
    "authentication",
    "permission_error",
    "invalid_api_key",
    "api key not valid",
    "valid api key",
];
const INVALID: &[&str] =
    &["invalid_request", "invalid_prompt", "invalid_argument", "invalid_image"];
/// Inside a stream, OpenAI may give these the type `invalid_request_error`.
const BUSY: &[&str] = &["rate_limit_exceeded", "slow_down", "server_is_overloaded"];
/// llama.cpp answers these with 500, though no retry can help.
const INVALID_AS_500: &[&str] = &["parse tool call arguments", "image input is not supported"];

/// One failed attempt.
pub(crate) struct Failure {
    pub kind: ErrorKind,
    /// The cause, partly in the server's words, which may hold anything.
    pub detail: String,
    pub retry: bool,
    pub retry_after: Option<Duration>,
    /// No connection could be made.
    pub unreachable: bool,
}

impl Failure {
    pub fn new(kind: ErrorKind, detail: impl Into<String>) -> Self {
        let retry = kind == ErrorKind::Unavailable;
        Self { kind, detail: detail.into(), retry, retry_after: None, unreachable: false }
    }

    pub fn cut() -> Self {
        Self::new(ErrorKind::Unavailable, "the stream ended before the reply was complete")
    }

    pub fn stalled(silence: Duration) -> Self {
        let detail =
            format!("the server sent nothing for {silence:.1?} (see model.idle_timeout_ms)");
        Self::new(ErrorKind::Unavailable, detail)
    }

    pub fn malformed(cause: impl Display) -> Self {
        Self::new(ErrorKind::Unavailable, format!("the stream held a broken event ({cause})"))
    }

    pub fn oversized(what: &str, limit: usize) -> Self {
        let detail = format!("{what} is larger than {} MiB", limit >> 20);
        Self { retry: false, ..Self::new(ErrorKind::Unavailable, detail) }
    }

    pub fn transport(error: &reqwest::Error) -> Self {
        let cause = belay_http::cause(error);
        let unreachable = error.is_connect();
        let what = if unreachable { "cannot connect" } else { "the connection broke" };
        let failure = Self::new(ErrorKind::Unavailable, format!("{what} ({cause})"));
        Self { unreachable, retry: !cause.contains("certificate"), ..failure }
    }

    /// An error that came inside a successful response.
    pub fn from_event(data: &str) -> Self {
        Self::classify(None, data)
    }

    pub fn from_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let mut failure = Self::classify(Some(status.as_u16()), body);
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let words = if failure.detail.is_empty() {
            status.canonical_reason().unwrap_or("no explanation")
        } else {
            &failure.detail
        };
        failure.detail = format!("HTTP {}: {words}", status.as_u16());
        let seconds = |text: &str, unit: f64| {
            Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok()
        };
        let until =
            |date| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
        failure.retry_after =
            header("retry-after-ms").and_then(|text| seconds(text, 0.001)).or_else(|| {
                header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
            });
        if let Some(verdict) = header("x-should-retry").and_then(|text| text.parse().ok()) {
            failure.retry = verdict;
        }
        failure
    }

    fn classify(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = json.get(0).unwrap_or(&json);
        let outer = outer.get("response").unwrap_or(outer);
        let error = outer.get("error").filter(|error| !error.is_null()).unwrap_or(outer);
        let message = error.as_str().or(error["message"].as_str()).unwrap_or(body.trim());
        // OpenRouter keeps the upstream provider's own error apart.
        let detail = match error["metadata"]["raw"].as_str() {
            Some(upstream) => format!("{message}: {upstream}"),
            None => message.to_owned(),
        };
        let codes = ["/type", "/code", "/status", "/metadata/error_type", "/details/error_code"]
            .map(|path| error.pointer(path).and_then(Value::as_str).unwrap_or_default());
        let text = format!("{} {detail}", codes.join(" ")).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));

        let numeric_code = error["code"].as_u64().filter(|code| (400..600).contains(code));
        let status = status.map(u64::from).or(numeric_code).or(says(BUSY).then_some(429));
        let refused = match status {
            Some(408 | 409 | 429) => false,
            Some(500..) => says(INVALID_AS_500),
            Some(_) => true,
            None => says(INVALID),
        };
        let kind = if status == Some(402) || says(BILLING) {
            ErrorKind::Billing
        } else if status == Some(413) || status != Some(429) && says(OVERFLOW) {
            ErrorKind::ContextOverflow {
                limit: error["n_ctx"].as_u64().or_else(|| limit_in(&text)),
            }
        } else if matches!(status, Some(401 | 403))
            || matches!(status, None | Some(400)) && says(AUTH)
        {
            ErrorKind::Auth
        } else if (refused || status.is_none()) && says(REASONING) {
            ErrorKind::ReasoningRejected
        } else if !refused {
            ErrorKind::Unavailable
        } else if says(&["image", "multimodal"]) {
            ErrorKind::ImageRejected
        } else if matches!(status, Some(300..400 | 404 | 405)) {
            ErrorKind::Settings
        } else {
            ErrorKind::InvalidRequest
        };
        Self::new(kind, detail)
    }
}

fn limit_in(text: &str) -> Option<u64> {
    BEFORE_LIMIT.iter().find_map(|phrase| {
        let rest = text.split_once(phrase)?.1.trim_start_matches([' ', '(']);
        let number = rest.chars().filter(|&c| c != ',').take_while(char::is_ascii_digit);
        number.collect::<String>().parse().ok().filter(|&limit| limit >= SMALLEST_WINDOW)
    })
}
