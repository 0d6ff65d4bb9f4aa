use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::get;
use belay_web::{FetchError, Page, fetch};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Rules, always, naming, serve, text_of, url};

async fn counting() -> (u16, Arc<AtomicUsize>) {
    let hits = Arc::new(AtomicUsize::new(0));
    let counter = hits.clone();
    let count = async move || counter.fetch_add(1, Ordering::SeqCst).to_string();
    (serve(Router::new().fallback(count)).await, hits)
}

#[tokio::test]
async fn loopback_is_refused_however_it_is_spelled_unless_a_rule_names_it() {
    let (port, hits) = counting().await;
    for host in ["127.0.0.1", "localhost", "LOCALHOST.", "2130706433", "[::ffff:127.0.0.1]"] {
        let error = fetch(&format!("http://{host}:{port}/"), &naming(&[])).await.unwrap_err();
        assert!(matches!(error, FetchError::NotPublic { .. }), "{host}: {error}");
        assert!(error.to_string().ends_with(&format!(":{port})`")), "{error}");
    }
    assert_eq!(hits.load(Ordering::SeqCst), 0);

    let page = fetch(&format!("http://localhost:{port}/"), &naming(&[port])).await.unwrap();
    assert_eq!(page.markdown, "0");
}

#[tokio::test]
async fn a_redirect_elsewhere_needs_both_the_gate_and_a_permitted_address() {
    let (inner, hits) = counting().await;
    let outer = always(Redirect::to(&url(inner, "/x"))).await;

    let unnamed = fetch(&url(outer, "/"), &naming(&[outer])).await.unwrap_err();
    assert!(matches!(unnamed, FetchError::NotPublic { .. }), "{unnamed}");
    let denying = Rules { denied: vec![inner], ..naming(&[outer, inner]) };
    let denied = fetch(&url(outer, "/"), &denying).await.unwrap_err();
    assert!(denied.to_string().ends_with("/x was not followed: the user said no"), "{denied}");
    assert_eq!(hits.load(Ordering::SeqCst), 0);

    let rules = naming(&[outer, inner]);
    let page = fetch(&url(outer, "/"), &rules).await.unwrap();
    assert_eq!(page, Page { final_url: url(inner, "/x"), markdown: "0".into() });
    assert_eq!(*rules.asked.lock().unwrap(), [("127.0.0.1".to_owned(), inner)]);
}

#[tokio::test]
async fn redirects_within_a_site_ask_nobody_and_are_bounded() {
    let app = Router::new()
        .route("/old", get(async || Redirect::permanent("new")))
        .route("/new", get(async || "here"))
        .route("/loop", get(async || Redirect::temporary("/loop")))
        .route("/mail", get(async || Redirect::to("mailto:a@example.org")));
    let port = serve(app).await;
    let rules = naming(&[port]);

    assert_eq!(fetch(&url(port, "/old"), &rules).await.unwrap().final_url, url(port, "/new"));
    let looped = fetch(&url(port, "/loop"), &rules).await;
    assert!(matches!(looped, Err(FetchError::TooManyRedirects)), "{looped:?}");
    let other_scheme = fetch(&url(port, "/mail"), &rules).await;
    assert!(matches!(other_scheme, Err(FetchError::Redirect { .. })), "{other_scheme:?}");
    assert!(rules.asked.lock().unwrap().is_empty());
}

#[tokio::test]
async fn the_size_limit_holds_before_and_after_decompression() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        ([("content-encoding", "gzip"), ("content-type", "text/plain")], encoder.finish().unwrap())
    };
    assert_eq!(text_of(gzip(b"small")).await.unwrap(), "small");

    let large = "a".repeat((10 << 20) + 1);
    for result in [text_of(gzip(large.as_bytes())).await, text_of(large).await] {
        assert!(result.unwrap_err().to_string().ends_with("the response is over 10 MiB"));
    }
}

#[tokio::test]
async fn an_error_status_comes_with_the_start_of_what_the_server_said() {
    let error = text_of((StatusCode::NOT_FOUND, "no such crate ".repeat(999))).await.unwrap_err();
    let error = error.to_string();
    assert!(
        error.contains("answered 404 Not Found\nno such crate") && error.len() < 600,
        "{error}"
    );
}
