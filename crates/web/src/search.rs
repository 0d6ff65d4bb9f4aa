//! The `web_search` tool.

use std::time::Duration;

use reqwest::header::ACCEPT;
use reqwest::{Client, RequestBuilder, StatusCode, redirect};
use serde::Deserialize;

use crate::body;
use crate::markdown::{from_html, one_line};

const BRAVE_URL: &str = "https://api.search.brave.com/res/v1/web/search";
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_RESULTS: usize = 10;
/// For a title or a snippet.
const MAX_TEXT_BYTES: usize = 500;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchArgs {
    pub query: String,
}

impl SearchArgs {
    pub const NAME: &str = "web_search";
    pub const DESCRIPTION: &str =
        "Search the web. Returns titles, URLs and snippets; read a result with web_fetch.";
    pub const PARAMETERS: &str =
        r#"{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}"#;
}

/// The search service that the user configured. It has no `Debug`, since it holds a key.
#[derive(Clone)]
pub enum Service {
    /// `url` is the instance's, with or without `/search`.
    Searxng { url: String },
    /// `url` replaces Brave's own web search endpoint.
    Brave { url: Option<String>, api_key: String },
}

/// Why there are no results. The text is for the model.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("the query is empty; give some words to search for")]
    EmptyQuery,
    #[error("the search service answered {status}; {remedy}")]
    Status { status: StatusCode, remedy: &'static str },
    #[error("the search failed: {0}")]
    Failed(String),
}

/// SearXNG's answer is a list of results, and Brave's holds one under `web`, unless it is empty.
#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    results: Vec<Hit>,
    web: Option<Box<Answer>>,
    #[serde(default)]
    unresponsive_engines: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Hit {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
    description: Option<String>,
}

/// The best results for `query`, as text for the model.
pub async fn search(service: &Service, query: &str) -> Result<String, SearchError> {
    if query.trim().is_empty() {
        return Err(SearchError::EmptyQuery);
    }
    let failed = |error| SearchError::Failed(belay_http::cause(&error));
    // A redirect would take the key to wherever it points.
    let client =
        belay_http::client_builder().redirect(redirect::Policy::none()).timeout(TIME_LIMIT);
    let request = service.request(&client.build().map_err(failed)?);
    let request = request.query(&[("q", query)]).header(ACCEPT, "application/json");
    let response = request.send().await.map_err(failed)?;
    let status = response.status();
    if !status.is_success() {
        return Err(SearchError::Status { status, remedy: service.remedy(status) });
    }
    let body = body::read(response).await.map_err(SearchError::Failed)?;
    let answer: Answer = serde_json::from_slice(&body).map_err(|error| {
        SearchError::Failed(format!("the answer is not search results ({error}); {CHECK_URL}"))
    })?;

    let hits = answer.web.map_or(answer.results, |web| web.results);
    let entries = hits.into_iter().filter_map(|hit| service.entry(hit)).take(MAX_RESULTS);
    let entries: Vec<_> = (1..).zip(entries).map(|(n, entry)| format!("{n}. {entry}")).collect();
    if !entries.is_empty() {
        return Ok(entries.join("\n\n"));
    }
    let silent: Vec<_> = answer.unresponsive_engines.iter().map(|e| e.join(": ")).collect();
    Ok(match silent.join(", ").as_str() {
        "" => "No results.".to_owned(),
        engines => format!("No results, and these engines did not answer: {}", brief(engines)),
    })
}

const CHECK_URL: &str = "the user should check `web.search_url`";

impl Service {
    fn request(&self, client: &Client) -> RequestBuilder {
        match self {
            Self::Searxng { url } => {
                let url = url.trim().trim_end_matches('/');
                let has_path = url.matches('/').count() > 2;
                let instance = url.strip_suffix("/search").filter(|_| has_path).unwrap_or(url);
                client.get(format!("{instance}/search")).query(&[("format", "json")])
            }
            Self::Brave { url, api_key } => client
                .get(url.as_deref().unwrap_or(BRAVE_URL))
                .header("X-Subscription-Token", api_key.trim())
                .query(&[("count", MAX_RESULTS)])
                .query(&[("text_decorations", false)]),
        }
    }

    fn remedy(&self, status: StatusCode) -> &'static str {
        match (self, status.as_u16()) {
            (_, 429 | 500..) => "try again later",
            (Self::Searxng { .. }, 403) => {
                "the user should add `json` to `search.formats` in SearXNG's settings.yml"
            }
            (Self::Brave { .. }, 401..=403 | 422) => {
                "the query is too long, or the user should check the key in `web.search_api_key_env`"
            }
            _ => CHECK_URL,
        }
    }

    fn entry(&self, hit: Hit) -> Option<String> {
        let url = url::Url::parse(&hit.url?).ok()?;
        let mut snippet = brief(&hit.content.or(hit.description).unwrap_or_default());
        // Brave's snippets are HTML, even without decorations.
        if matches!(self, Self::Brave { .. }) {
            snippet = from_html(&snippet, &url).unwrap_or(snippet);
        }
        let title = brief(&hit.title.unwrap_or_default());
        Some(format!("{title}\n{url}\n{snippet}").trim_end().to_owned())
    }
}

fn brief(text: &str) -> String {
    one_line(&text[..text.floor_char_boundary(MAX_TEXT_BYTES)])
}
