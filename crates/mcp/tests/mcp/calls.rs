use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_mcp::{CallError, Hub, Output, Server};
use serde_json::json;

use crate::fake::{self, Era, Fake};
use crate::{PATIENCE, call, eventually, failure};

fn standard() -> (Hub, Arc<Fake>) {
    let fake = Arc::new(Fake::standard());
    (fake::hub(&[("s", &fake)]), fake)
}

#[tokio::test]
async fn every_handshake_leads_to_a_working_call() {
    for (era, initializes) in [(Era::Initialize, 1), (Era::Discover, 0), (Era::Brittle, 1)] {
        let fake = Arc::new(Fake { era, ..Fake::standard() });
        let output = call(&fake::hub(&[("s", &fake)]), "s", "echo", json!({"a": 1})).await;
        assert_eq!(output.unwrap().text, r#"echo {"a":1}"#);
        assert_eq!(fake.count("initialize"), initializes);
    }
}

#[tokio::test]
async fn images_come_through_and_other_binary_content_is_named() {
    let content = json!([
        {"type": "text", "text": "look"},
        {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="},
        {"type": "image", "mimeType": "image/png", "data": "?"},
        {"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="},
        {"type": "resource", "resource": {"uri": "a://w", "blob": "UklGRgAAAABXQVZF"}},
        {"type": "resource", "resource": {"uri": "a://b", "text": "inside"}},
        {"type": "resource_link", "uri": "a://c", "name": "c"},
    ]);
    let output = call(&standard().0, "s", "reply", json!({"content": content})).await.unwrap();
    let text = "look\n[image: not valid Base64]\n[audio: audio/wav, not shown]\n\
        [resource a://w: binary, not shown]\n[resource a://b]\ninside\n[resource c: a://c]";
    let images = vec![b"\x89PNG\r\n\x1a\n".to_vec()];
    assert_eq!(output, Output { text: text.into(), images, is_error: false });
}

#[tokio::test]
async fn errors_and_structured_results_come_through() {
    let (hub, _) = standard();
    let result = json!({"content": [], "structuredContent": {"n": 1}, "isError": true});
    let failed = call(&hub, "s", "reply", result).await.unwrap();
    assert_eq!((failed.text.as_str(), failed.is_error), (r#"{"n":1}"#, true));
    let refused = call(&hub, "s", "refuse", json!({})).await.unwrap();
    assert_eq!((refused.text.as_str(), refused.is_error), ("MCP error -32602: no such city", true));
}

#[tokio::test]
async fn a_tool_that_is_not_listed_is_never_sent() {
    let (hub, fake) = standard();
    let error = call(&hub, "s", "ECHO", json!({})).await.unwrap_err();
    assert_eq!(error, CallError::NotSent("MCP server `s`: it has no tool `ECHO`".into()));
    assert_eq!(fake.count("tools/call"), 0);
}

#[tokio::test]
async fn a_call_cut_off_by_a_crash_is_unknown_and_never_repeated_and_the_next_one_reconnects() {
    let (hub, fake) = standard();
    let error = call(&hub, "s", "crash", json!({})).await.unwrap_err();
    assert!(matches!(error, CallError::MayHaveRun(_)), "{error}");
    assert!(failure(&hub).await.ends_with("its stderr ends: last words"));
    assert_eq!(*fake.launches.lock().unwrap(), 1, "reconnecting waits for a need");

    assert_eq!(call(&hub, "s", "echo", json!({})).await.unwrap().text, "echo {}");
    assert_eq!((fake.count("tools/call"), *fake.launches.lock().unwrap()), (2, 2));
}

#[tokio::test]
async fn a_timeout_is_unknown_and_cancels_the_request() {
    let fake = Arc::new(Fake::standard());
    let server = Server { timeout: Some(Duration::from_millis(30)), ..fake::server("s") };
    let hub = Hub::start(vec![server], fake::launcher(&[("s", &fake)]));
    let error = call(&hub, "s", "hang", json!({})).await.unwrap_err();
    assert!(matches!(&error, CallError::MayHaveRun(why) if why.contains("timeout_ms")), "{error}");
    eventually(async || fake.count("notifications/cancelled") == 1).await;
}

#[tokio::test]
async fn dropping_a_call_cancels_it_and_a_waiting_call_holds_up_no_other() {
    let fake = Arc::new(Fake::standard());
    let server = Server { timeout: Some(Duration::ZERO), ..fake::server("s") };
    let hub = Hub::start(vec![server], fake::launcher(&[("s", &fake)]));
    let other = async {
        eventually(async || fake.count("tools/call") == 1).await;
        call(&hub, "s", "echo", json!({})).await
    };
    tokio::select! {
        result = call(&hub, "s", "hang", json!({})) => panic!("{result:?}"),
        result = other => assert_eq!(result.unwrap().text, "echo {}"),
    }
    eventually(async || fake.count("notifications/cancelled") == 1).await;
}

#[tokio::test]
async fn an_oversized_answer_is_refused_and_the_connection_lives_on() {
    let (hub, fake) = standard();
    let error = call(&hub, "s", "flood", json!({})).await.unwrap_err();
    assert!(matches!(&error, CallError::MayHaveRun(why) if why.contains("16 MiB")), "{error}");
    assert_eq!(call(&hub, "s", "echo", json!({})).await.unwrap().text, "echo {}");
    assert_eq!(*fake.launches.lock().unwrap(), 1);
}

#[tokio::test]
async fn a_server_that_keeps_failing_is_not_started_for_every_call() {
    let (hub, fake) = standard();
    fake.missing.send_replace(true);
    let began = Instant::now();
    for _ in 0..100 {
        let error = call(&hub, "s", "echo", json!({})).await.unwrap_err();
        assert!(matches!(error, CallError::NotSent(_)), "{error}");
    }
    let launches = *fake.launches.lock().unwrap() as u64;
    assert!((2..=2 + began.elapsed().as_secs()).contains(&launches), "{launches}");
}

#[tokio::test]
async fn a_hub_can_be_used_from_spawned_tasks() {
    let hub = Arc::new(standard().0);
    let work = async move {
        hub.offer(PATIENCE).await;
        hub.search("echo", None).await;
        hub.call("s", "echo", Default::default()).await
    };
    assert_eq!(tokio::spawn(work).await.unwrap().unwrap().text, "echo {}");
}
