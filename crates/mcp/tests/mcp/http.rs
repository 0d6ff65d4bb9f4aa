use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, post};
use belay_mcp::{CallError, Hub};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::fake::{Era, Fake, launcher};
use crate::{PATIENCE, call, failure, http_server};

const KEY: (&str, &str) = ("Authorization", "Bearer sesame");
const JSON: [(&str, &str); 1] = [("content-type", "application/json")];

/// The fake at `/mcp`. `fault` replaces its answer to the next call.
struct Site {
    url: String,
    fake: Arc<Fake>,
    fault: Arc<Mutex<Option<Response>>>,
    task: AbortOnDropHandle<()>,
}

impl Site {
    async fn start(era: Era) -> Self {
        let (fake, fault) =
            (Arc::new(Fake { era, ..Fake::standard() }), Arc::<Mutex<_>>::default());
        let shared = (fake.clone(), fault.clone());
        let mcp = async move |headers: HeaderMap, body: String| {
            respond(&shared.0, &shared.1, &headers, &serde_json::from_str(&body).unwrap())
        };
        let app = Router::new()
            .route("/mcp", post(mcp))
            .route("/moved", any(async || Redirect::temporary("/mcp")));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let task = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { url, fake, fault, task: AbortOnDropHandle::new(task) }
    }

    fn hub(&self, path: &str, header: (&str, &str)) -> Hub {
        let server = http_server("s", &format!("{}{path}", self.url), &[header]);
        Hub::start(vec![server], launcher(&[]))
    }

    fn fail_next_call(&self, response: impl IntoResponse) {
        *self.fault.lock().unwrap() = Some(response.into_response());
    }
}

fn respond(
    fake: &Fake,
    fault: &Mutex<Option<Response>>,
    headers: &HeaderMap,
    message: &Value,
) -> Response {
    if headers.get(KEY.0).is_none_or(|value| value != KEY.1) {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]).into_response();
    }
    let answers = fake.answer(message).unwrap_or_default();
    if let Some(fault) = fault.lock().unwrap().take_if(|_| message["method"] == "tools/call") {
        return fault;
    }
    if message["id"].is_null() {
        return StatusCode::ACCEPTED.into_response();
    }
    if fake.era == Era::Discover {
        return (JSON, answers[0].to_string()).into_response();
    }
    let events: String = answers.iter().map(|answer| format!("data: {answer}\n\n")).collect();
    let session = (message["method"] == "initialize").then_some([("mcp-session-id", "1")]);
    ([("content-type", "text/event-stream")], session, events).into_response()
}

fn anonymous_error(status: StatusCode, message: &str) -> Response {
    let body = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": message}});
    (status, JSON, body.to_string()).into_response()
}

#[tokio::test]
async fn both_handshakes_work_with_headers_and_a_redirect_within_the_origin() {
    for era in [Era::Initialize, Era::Discover] {
        let site = Site::start(era).await;
        let output = call(&site.hub("/moved", KEY), "s", "echo", json!({"a": 1})).await;
        assert_eq!(output.unwrap().text, r#"echo {"a":1}"#);
    }
}

#[tokio::test]
async fn failures_name_their_cause_and_no_secret() {
    let site = Site::start(Era::Initialize).await;
    for (path, header, why) in [
        ("/mcp?key=hunter2", (KEY.0, "hunter2"), "refused the credentials"),
        ("/nowhere?key=hunter2", KEY, "404"),
        ("/mcp", (KEY.0, "hunter2\nX: y"), "the header \"Authorization\" is not valid"),
    ] {
        let cause = failure(&site.hub(path, header)).await;
        assert!(cause.contains(why) && !cause.contains("hunter2"), "{cause}");
    }
}

#[tokio::test]
async fn a_call_whose_answer_is_lost_is_unknown_and_never_repeated() {
    let elsewhere = Site::start(Era::Initialize).await;
    for fault in [
        StatusCode::BAD_GATEWAY.into_response(),
        anonymous_error(StatusCode::INTERNAL_SERVER_ERROR, "Internal server error"),
        [("content-type", "text/event-stream")].into_response(),
        (JSON, "{ cut off").into_response(),
        Redirect::temporary(&format!("{}/mcp", elsewhere.url)).into_response(),
    ] {
        let site = Site::start(Era::Initialize).await;
        let hub = site.hub("/mcp", KEY);
        site.fail_next_call(fault);
        let error = call(&hub, "s", "echo", json!({})).await.unwrap_err();
        assert!(matches!(error, CallError::MayHaveRun(_)), "{error}");
        assert_eq!(site.fake.count("tools/call"), 1);
        assert_eq!(call(&hub, "s", "echo", json!({})).await.unwrap().text, "echo {}");
    }
    assert_eq!(elsewhere.fake.count("tools/call"), 0);
}

#[tokio::test]
async fn a_forgotten_session_is_not_resent_to_and_the_next_call_starts_a_new_one() {
    let bad_request = anonymous_error(StatusCode::BAD_REQUEST, "No valid session ID provided");
    for fault in [StatusCode::NOT_FOUND.into_response(), bad_request] {
        let site = Site::start(Era::Initialize).await;
        let hub = site.hub("/mcp", KEY);
        site.fail_next_call(fault);
        let result = tokio::time::timeout(PATIENCE, call(&hub, "s", "echo", json!({}))).await;
        assert!(matches!(result, Ok(Err(CallError::NotSent(_)))), "{result:?}");
        assert_eq!(site.fake.count("tools/call"), 1);
        assert_eq!(call(&hub, "s", "echo", json!({})).await.unwrap().text, "echo {}");
        assert_eq!(site.fake.count("initialize"), 2);
    }
}

#[tokio::test]
async fn a_call_to_a_server_that_has_gone_is_known_not_to_have_run() {
    let site = Site::start(Era::Discover).await;
    let hub = site.hub("/mcp?key=hunter2", KEY);
    hub.offer(PATIENCE).await;
    site.task.abort();
    site.task.await.unwrap_err();
    let error = call(&hub, "s", "echo", json!({})).await.unwrap_err();
    let CallError::NotSent(why) = error else { panic!("{error}") };
    assert!(why.contains("refused") && !why.contains("hunter2"), "{why}");
}
