use std::collections::BTreeMap;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Redirect;
use axum::routing::get;
use belay_web::{SearchError, Service, search};
use serde_json::json;

use crate::{always, serve, url};

const QUERY: &str = "c++ & \"more\" #1";

fn parameters(uri: &Uri) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(uri.query().unwrap().as_bytes()).into_owned().collect()
}

fn brave(port: u16) -> Service {
    Service::Brave { url: Some(url(port, "/web")), api_key: "sesame\n".into() }
}

fn searxng(port: u16) -> Service {
    Service::Searxng { url: url(port, "") }
}

#[tokio::test]
async fn searxng_gives_ten_results_however_its_url_is_written() {
    let answer = async |uri: Uri| {
        let sent = parameters(&uri);
        assert_eq!(sent["format"], "json");
        let hit =
            json!({"url": "https://example.org/", "title": sent["q"], "content": "Vec<T>\n is"});
        json!({"results": vec![hit; 30], "unresponsive_engines": []}).to_string()
    };
    let port = serve(Router::new().route("/sx/search", get(answer))).await;
    for path in ["/sx", "/sx/", "/sx/search"] {
        let found = search(&Service::Searxng { url: url(port, path) }, QUERY).await.unwrap();
        assert!(found.starts_with(&format!("1. {QUERY}\nhttps://example.org/\nVec<T> is\n\n2. ")));
        assert_eq!(found.split("\n\n").count(), 10);
    }
}

#[tokio::test]
async fn brave_gets_its_key_and_its_snippets_lose_their_html() {
    let answer = async |uri: Uri, headers: HeaderMap| {
        assert_eq!(headers["x-subscription-token"], "sesame");
        let title = &parameters(&uri)["q"];
        let hit =
            json!({"url": "https://example.org/", "title": title, "description": "it&#x27;s"});
        json!({"type": "search", "web": {"results": [hit]}}).to_string()
    };
    let port = serve(Router::new().route("/web", get(answer))).await;
    let found = search(&brave(port), QUERY).await.unwrap();
    assert_eq!(found, format!("1. {QUERY}\nhttps://example.org/\nit's"));
}

#[tokio::test]
async fn no_results_is_told_apart_from_engines_that_did_not_answer() {
    let empty = always(r#"{"type":"search"}"#).await;
    assert_eq!(search(&brave(empty), "x").await.unwrap(), "No results.");
    let blocked = always(r#"{"results":[],"unresponsive_engines":[["one","CAPTCHA"]]}"#).await;
    assert!(
        search(&searxng(blocked), "x").await.unwrap().ends_with("did not answer: one: CAPTCHA")
    );
}

#[tokio::test]
async fn a_refusal_names_the_remedy_and_a_redirect_is_not_given_the_key() {
    let elsewhere = url(always("{}").await, "/");
    for (service, remedy) in [
        (searxng(always(StatusCode::FORBIDDEN).await), "search.formats"),
        (searxng(always("<html>").await), "web.search_url"),
        (brave(always(StatusCode::UNPROCESSABLE_ENTITY).await), "web.search_api_key_env"),
        (brave(always(StatusCode::TOO_MANY_REQUESTS).await), "try again later"),
        (brave(always(Redirect::temporary(&elsewhere)).await), "307"),
    ] {
        let error = search(&service, "x").await.unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
        assert!(matches!(search(&service, " ").await, Err(SearchError::EmptyQuery)));
    }
}
