//! OTLP over HTTP, in protobuf, through belay's own HTTP client.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::transform::trace::tonic::group_spans_by_resource_and_scope;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::metrics::Temporality;
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Url, redirect};

use crate::{Error, Settings};

const REQUEST_LIMIT: Duration = Duration::from_secs(10);
/// The statuses after which OTLP has a request sent again, and the pauses before doing so.
const RETRYABLE: [u16; 4] = [429, 502, 503, 504];
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];

/// The other end.
#[derive(Debug)]
pub(crate) struct Receiver {
    base: Url,
    headers: HeaderMap,
    failure: Mutex<Option<String>>,
}

impl Receiver {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let base = Url::parse(&settings.endpoint).ok();
        let base = base.filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut headers = HeaderMap::new();
        for (name, value) in &settings.headers {
            let invalid = || Error::Header(name.clone());
            let mut value = HeaderValue::try_from(value.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        Ok(Self { base: base.ok_or(Error::Endpoint)?, headers, failure: Mutex::default() })
    }

    /// Why the last export that failed did.
    pub fn take_failure(&self) -> Option<String> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Blocks the SDK's export thread, which has no runtime of its own.
    fn send(&self, signal: &str, message: &impl prost::Message) -> OTelSdkResult {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let sent = runtime.map_err(|error| error.to_string()).and_then(|runtime| {
            let sent = runtime.block_on(self.post(signal, message.encode_to_vec()));
            runtime.shutdown_background();
            sent
        });
        sent.map_err(|cause| {
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause.clone());
            OTelSdkError::InternalFailure(cause)
        })
    }

    async fn post(&self, signal: &str, body: Vec<u8>) -> Result<(), String> {
        let mut url = self.base.clone();
        // Vendors often give the URL for traces rather than the base.
        let base = self.base.path().trim_end_matches('/').trim_end_matches("/v1/traces");
        url.set_path(&format!("{base}/v1/{signal}"));
        let client = belay_http::client_builder()
            .default_headers(self.headers.clone())
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_LIMIT)
            .build()
            .map_err(|error| belay_http::cause(&error))?;
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let response = client.post(url.clone()).body(body.clone()).send().await;
            let status = response.map_err(|error| belay_http::cause(&error))?.status();
            match pauses.next() {
                _ if status.is_success() => return Ok(()),
                Some(pause) if RETRYABLE.contains(&status.as_u16()) => {
                    tokio::time::sleep(pause).await;
                }
                _ => return Err(format!("HTTP {status} for {signal}")),
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Exporter {
    pub receiver: Arc<Receiver>,
    pub resource: Resource,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let resource_spans = group_spans_by_resource_and_scope(batch, &(&self.resource).into());
        self.receiver.send("traces", &ExportTraceServiceRequest { resource_spans })
    }
}

impl PushMetricExporter for Exporter {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        self.receiver.send("metrics", &ExportMetricsServiceRequest::from(metrics))
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }

    fn temporality(&self) -> Temporality {
        Temporality::Cumulative
    }
}
