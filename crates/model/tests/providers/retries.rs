use std::time::{Duration, SystemTime};

use belay_model::*;
use belay_testkit::{Dialect, Gate, Step};

use crate::support::Talk;

fn at_once(status: u16) -> Step {
    Step::status(status).header("retry-after-ms", "1")
}

#[tokio::test]
async fn passing_faults_are_retried_with_the_same_request() {
    for dialect in Dialect::WIRES {
        let faults = [408, 409, 429, 500, 503, 529].map(at_once);
        let (server, mut talk) = Talk::with(dialect, faults, |s| s.max_retries = 6);
        assert_eq!(talk.step().await.text, "done");
        assert_eq!(talk.retries.len(), 6);
        assert_eq!(talk.retries[2].1, "HTTP 429: scripted error");
        assert!(server.log().iter().all(|request| request.body == server.last().body));
    }
}

#[tokio::test]
async fn a_retry_voids_the_partial_reply_and_backs_off_further_each_time() {
    let partial = Step::read("a").saying("partial words");
    let script = [partial.clone().cut(), partial.failing_midway(529), Step::text("whole")];
    let (_server, mut talk) = Talk::with(Dialect::Anthropic, script, |s| s.max_retries = 2);
    let reply = talk.step().await;
    assert_eq!(
        (reply.text.as_str(), reply.calls, talk.text.concat()),
        ("whole", vec![], "whole".into())
    );
    assert!(
        Duration::from_millis(300) < talk.retries[0].0 && talk.retries[0].0 < talk.retries[1].0
    );
}

#[tokio::test]
async fn retry_after_is_waited_out() {
    let script = [Step::status(429).header("Retry-After", "1")];
    let (server, mut talk) = Talk::with(Dialect::Compatible, script, |s| s.max_retries = 1);
    talk.step().await;
    assert!(talk.retries[0].0 >= Duration::from_secs(1));
    assert!(server.last().arrived - server.log()[0].arrived >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_very_long_retry_after_is_reported_instead() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3700));
    for value in ["3600", &date] {
        let script = [Step::status(429).header("Retry-After", value)];
        let error = Talk::with(Dialect::OpenAi, script, |s| s.max_retries = 1).1.failure().await;
        assert!(error.message.contains("Try again in 3"), "{error}");
    }
}

#[tokio::test]
async fn x_should_retry_overrides_the_status() {
    let script = [
        at_once(400).header("x-should-retry", "true"),
        at_once(500).header("x-should-retry", "false"),
    ];
    let (server, mut talk) = Talk::with(Dialect::Anthropic, script, |s| s.max_retries = 5);
    assert!(talk.failure().await.message.contains("failed 2 times: HTTP 500"));
    assert_eq!(server.received(), 2);
}

#[tokio::test]
async fn retries_run_out() {
    let (server, mut talk) =
        Talk::with(Dialect::Gemini, vec![at_once(503); 5], |s| s.max_retries = 2);
    assert_eq!((talk.failure().await.kind, server.received()), (ErrorKind::Unavailable, 3));
}

#[tokio::test]
async fn silence_before_or_during_a_reply_times_out() {
    for step in [Step::text("never").gated(&Gate::new()), Step::text("one two").stall()] {
        let (_server, mut talk) =
            Talk::with(Dialect::OpenAi, [step], |s| s.idle_timeout = Duration::from_millis(100));
        assert!(talk.failure().await.message.contains("sent nothing for 100.0ms"));
    }
}

#[tokio::test]
async fn a_zero_idle_timeout_is_off() {
    let (_server, mut talk) = Talk::with(Dialect::OpenAi, [], |s| s.idle_timeout = Duration::ZERO);
    assert_eq!(talk.step().await.text, "done");
}

#[tokio::test]
async fn a_server_that_never_answered_is_soon_reported_unreachable() {
    // Bound but not listening, so the port stays ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let origin = format!("http://{}", socket.local_addr().unwrap());
    let (_server, mut talk) = Talk::with(Dialect::Ollama, [], |s| {
        (s.base_url, s.max_retries, s.idle_timeout) = (Some(origin.clone()), 10, Duration::ZERO);
    });
    let message = talk.failure().await.message;
    assert!(message.contains(&format!("{origin} failed 3 times: cannot connect")), "{message}");
}

#[tokio::test]
async fn an_output_limit_that_alone_overflows_the_real_window_is_lowered() {
    let (server, mut talk) = Talk::with(Dialect::DeepSeek, [], |s| s.max_retries = 1);
    server.set_context_window(8000);
    talk.step().await;
    talk.step().await;
    let limits: Vec<_> =
        server.log().iter().map(|request| request.json["max_tokens"].clone()).collect();
    assert_eq!(limits, [32_000, 2000, 2000]);
}
