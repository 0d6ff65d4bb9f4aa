//! Sends a request over HTTP, and again while that may help.

use std::convert::Infallible;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue,
};
use reqwest::{Body, Client, Url, redirect};

use crate::failure::Failure;
use crate::settings::Target;
use crate::{ErrorKind, ModelError, Progress, ProviderKind, Reply, Request, Settings, receive};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A provider that asks for a longer wait is reported instead.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);
/// A server that has never answered is more likely misnamed than busy.
const RETRIES_BEFORE_CONTACT: u32 = 2;
const MAX_DETAIL_CHARS: usize = 600;

pub(crate) struct Remote {
    url: Url,
    headers: HeaderMap,
    key: Option<String>,
    idle_timeout: Duration,
    max_retries: u32,
    client: OnceLock<reqwest::Result<Client>>,
    contacted: AtomicBool,
    /// The output limit that suits the window which the server last named in a refusal.
    output_cap: AtomicU64,
}

impl Remote {
    pub fn new(settings: &Settings) -> Result<Self, ModelError> {
        let key = settings.key()?;
        Ok(Self {
            url: settings.endpoint()?,
            headers: headers(settings.provider, key)?,
            key: key.map(str::to_owned),
            idle_timeout: Some(settings.idle_timeout)
                .filter(|timeout| !timeout.is_zero())
                .unwrap_or(Duration::MAX),
            max_retries: settings.max_retries,
            client: OnceLock::new(),
            contacted: AtomicBool::new(false),
            output_cap: AtomicU64::new(u64::MAX),
        })
    }

    pub async fn stream(
        &self,
        target: &Target,
        mut request: Request,
        on_progress: &mut impl FnMut(Progress<'_>),
    ) -> Result<Reply, ModelError> {
        let mut retries = 0;
        loop {
            let cap = self.output_cap.load(Ordering::Relaxed);
            request.max_output = request.max_output.map(|limit| limit.min(cap));
            let failure = match self.attempt(target, &request, on_progress).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let reason = self.presentable(&failure.detail);
            let fits_now = self.lower_output_cap(&request, &failure);
            let wait = if fits_now { Some(Duration::ZERO) } else { self.wait(&failure, retries) };
            let Some(wait) = wait.filter(|_| retries < self.max_retries) else {
                return Err(self.give_up(target, &failure, &reason, retries));
            };
            retries += 1;
            on_progress(Progress::Retry { attempt: retries, wait, reason: &reason });
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(
        &self,
        target: &Target,
        request: &Request,
        on_progress: &mut impl FnMut(Progress<'_>),
    ) -> Result<Reply, Failure> {
        // A redirect could carry the key to another host, and compression holds deltas back.
        let build =
            || belay_http::client_builder().redirect(redirect::Policy::none()).no_gzip().build();
        let client = self.client.get_or_init(build).as_ref().map_err(Failure::transport)?;
        let parts = request.body(target);
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let parts = futures_util::stream::iter(parts.into_iter().map(Ok::<_, Infallible>));
        let sending = client
            .post(self.url.clone())
            .headers(self.headers.clone())
            .header(CONTENT_LENGTH, length)
            .body(Body::wrap_stream(parts))
            .send();
        let response = tokio::time::timeout(self.idle_timeout, sending)
            .await
            .map_err(|_| Failure::stalled(self.idle_timeout))?
            .map_err(|error| Failure::transport(&error))?;
        self.contacted.store(true, Ordering::Relaxed);
        receive::reply(response, target, self.idle_timeout, on_progress).await
    }

    /// Some servers count the output limit against the window. Returns whether lowering the limit
    /// is likely to be enough.
    fn lower_output_cap(&self, request: &Request, failure: &Failure) -> bool {
        let ErrorKind::ContextOverflow { limit: Some(window) } = failure.kind else { return false };
        let cap = window / 4;
        self.output_cap.store(cap, Ordering::Relaxed);
        request.max_output.is_some_and(|limit| limit > cap)
            && request.estimated_tokens < window - cap
    }

    fn wait(&self, failure: &Failure, retries: u32) -> Option<Duration> {
        let in_vain = failure.unreachable
            && retries >= RETRIES_BEFORE_CONTACT
            && !self.contacted.load(Ordering::Relaxed);
        if !failure.retry || in_vain {
            return None;
        }
        let jitter = fastrand::f64();
        match failure.retry_after {
            Some(asked) => (asked <= MAX_RETRY_AFTER).then(|| asked.mul_f64(1.0 + jitter / 10.0)),
            None => {
                let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(retries));
                Some(backoff.min(MAX_BACKOFF).mul_f64(1.0 - jitter / 4.0))
            }
        }
    }

    /// A server's words, fit for a terminal and a log.
    fn presentable(&self, detail: &str) -> String {
        // A very short key is a placeholder for a local server, and may well be an ordinary word.
        let detail = match self.key.as_deref().filter(|key| key.len() >= 8) {
            Some(key) => detail.replace(key, "[key]"),
            None => detail.to_owned(),
        };
        let words = detail.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        line.trim_end_matches('.').chars().take(MAX_DETAIL_CHARS).collect()
    }

    fn give_up(
        &self,
        target: &Target,
        failure: &Failure,
        reason: &str,
        retries: u32,
    ) -> ModelError {
        let Target { kind, model, .. } = target;
        let remedy = match failure.kind {
            ErrorKind::ContextOverflow { .. } => {
                "Compact the session, or set model.context_window to the model's real window".into()
            }
            ErrorKind::ReasoningRejected => "Send the history again without its reasoning".into(),
            ErrorKind::ImageRejected => "Leave the image out, or use a model that takes it".into(),
            ErrorKind::InvalidRequest => "Check the [model] settings, or try another model".into(),
            ErrorKind::Auth if self.key.is_none() => {
                format!("No API key was sent: run `belay login {kind}`, or set model.api_key_env")
            }
            ErrorKind::Auth => "Check the API key; `belay doctor` says where it comes from".into(),
            ErrorKind::Billing => "Add credit or raise the account's spending limit".into(),
            ErrorKind::Settings => {
                format!("Check the base URL, and that the server has the model {model:?}")
            }
            ErrorKind::Unavailable if failure.unreachable => {
                "Check that the server is running, and the base URL, network and proxy".into()
            }
            ErrorKind::Unavailable => match failure.retry_after.filter(|wait| wait.as_secs() > 0) {
                Some(wait) => format!("Try again in {} s, as the provider asks", wait.as_secs()),
                None => "Try again later".into(),
            },
        };
        let origin = self.url.origin().ascii_serialization();
        let attempts = if retries > 0 { format!(" {} times", retries + 1) } else { String::new() };
        let message =
            format!("the request to {kind} at {origin} failed{attempts}: {reason}. {remedy}.");
        ModelError { kind: failure.kind, message }
    }
}

fn headers(kind: ProviderKind, key: Option<&str>) -> Result<HeaderMap, ModelError> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
    let (name, scheme) = if kind == ProviderKind::Anthropic {
        // The older version, since gateways and local servers know no other.
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        (reqwest::header::HeaderName::from_static("x-api-key"), "")
    } else {
        (AUTHORIZATION, "Bearer ")
    };
    if let Some(key) = key {
        let mut value = HeaderValue::try_from(format!("{scheme}{key}")).map_err(|_| {
            ModelError::settings(
                "the API key holds a line break or a control character; set it again",
            )
        })?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}
