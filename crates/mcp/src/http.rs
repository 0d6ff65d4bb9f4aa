//! The streamable HTTP transport.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{StatusCode, redirect};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, ExponentialBackoff};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};

use crate::connect::describe;

const MAX_REDIRECTS: usize = 5;
/// How often a broken event stream is picked up again. That repeats no request.
const STREAM_RESUMES: usize = 2;

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

pub(crate) fn transport(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<Http>, String> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(url);
    // Otherwise rmcp sends a call a second time, on a new session.
    config.reinit_on_expired_session = false;
    let mut resumes = ExponentialBackoff::default();
    resumes.max_times = Some(STREAM_RESUMES);
    config.retry_config = Arc::new(resumes);
    for (name, value) in headers {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (name, value) = header.ok_or_else(|| format!("the header {name:?} is not valid"))?;
        config.custom_headers.insert(name, value);
    }
    let http = belay_http::client_builder()
        // A call lost on an idle connection that the server had closed would be in doubt.
        .pool_max_idle_per_host(0)
        .redirect(redirect::Policy::custom(follow_within_origin))
        .build()
        .map_err(|error| describe(&error))?;
    Ok(StreamableHttpClientTransport::with_client(Http(http), config))
}

/// Other redirects would lose the request's body, or hand its headers to another host.
fn follow_within_origin(attempt: redirect::Attempt) -> redirect::Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let same_origin = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && same_origin && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// rmcp's client, except that an error which names no request is taken as the answer to the one
/// just posted. Left alone, that request would wait until it timed out.
#[derive(Clone)]
pub(crate) struct Http(reqwest::Client);

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let id = match &message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let had_session = session.is_some();
        let response = self.0.post_message(uri, message, session, token, headers).await?;
        let StreamableHttpPostResponse::Json(JsonRpcMessage::Error(reply), _) = &response else {
            return Ok(response);
        };
        let text = reply.error.message.to_lowercase();
        // After a restart, servers made from the official examples say this, rather than 404.
        if had_session && text.contains("no valid session id") {
            return Err(HttpError::SessionExpired);
        }
        if id.is_some() && reply.id != id {
            return Err(HttpError::UnexpectedServerResponse(reply.error.message.clone()));
        }
        Ok(response)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        self.0.get_stream(uri, session, last_event, token, headers).await
    }
}
