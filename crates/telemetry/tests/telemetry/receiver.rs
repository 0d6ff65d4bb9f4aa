//! An OTLP receiver that decodes with the official protobuf types.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use belay_telemetry::{Settings, Telemetry};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::metrics::v1::HistogramDataPoint;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

pub struct Receiver {
    url: String,
    accepted: Arc<Mutex<Vec<(String, Bytes)>>>,
    _runtime: Runtime,
}

impl Receiver {
    /// Answers the first exports of traces with `refusals`, and accepts the rest.
    pub fn start(refusals: &[StatusCode]) -> Self {
        let accepted = Arc::<Mutex<Vec<_>>>::default();
        let (log, refusals) = (accepted.clone(), Arc::new(Mutex::new(refusals.to_vec())));
        let receive = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            assert_eq!(headers["content-type"], "application/x-protobuf");
            assert_eq!(headers["x-key"], "sesame");
            let refusal = refusals.lock().unwrap().pop_if(|_| uri.path().ends_with("traces"));
            refusal.unwrap_or_else(|| {
                log.lock().unwrap().push((uri.path().to_owned(), body));
                StatusCode::OK
            })
        };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
        Self { url, accepted, _runtime: runtime }
    }

    pub fn telemetry(&self, path: &str, include_content: bool) -> Telemetry {
        Telemetry::start(Settings { include_content, ..settings(&format!("{}{path}", self.url)) })
            .unwrap()
    }

    pub fn bodies(&self, path: &str) -> Vec<Bytes> {
        let accepted = self.accepted.lock().unwrap();
        accepted.iter().filter(|(sent, _)| sent == path).map(|(_, body)| body.clone()).collect()
    }

    pub fn span(&self, name: &str) -> Span {
        let requests = self.bodies("/v1/traces").into_iter().map(ExportTraceServiceRequest::decode);
        let resources = requests.flat_map(|request| request.unwrap().resource_spans);
        let scopes = resources.flat_map(|spans| {
            assert_eq!(attribute(&spans.resource.unwrap().attributes, "service.name"), "belay");
            spans.scope_spans
        });
        scopes.flat_map(|scope| scope.spans).find(|span| span.name == name).expect(name)
    }

    /// The newest point of the histogram `name` that has the attribute `label`.
    pub fn point(&self, name: &str, label: (&str, &str)) -> HistogramDataPoint {
        let newest = self.bodies("/v1/metrics").pop().unwrap();
        let resources = ExportMetricsServiceRequest::decode(newest).unwrap().resource_metrics;
        let mut metrics = resources[0].scope_metrics[0].metrics.iter();
        let data = &metrics.find(|metric| metric.name == name).expect(name).data;
        let Some(Data::Histogram(histogram)) = data else { panic!("{name} is {data:?}") };
        let mut points = histogram.data_points.iter();
        points.find(|point| attribute(&point.attributes, label.0) == label.1).unwrap().clone()
    }
}

pub fn settings(endpoint: &str) -> Settings {
    let headers = [("X-Key".to_owned(), "sesame".to_owned())].into();
    Settings { endpoint: endpoint.into(), headers, include_content: false }
}

/// The value as text, which is empty if there is none.
pub fn attribute(attributes: &[KeyValue], key: &str) -> String {
    let pair = attributes.iter().find(|pair| pair.key == key);
    match pair.and_then(|pair| pair.value.clone()?.value) {
        Some(Value::StringValue(text)) => text,
        Some(Value::IntValue(number)) => number.to_string(),
        other => other.map(|value| format!("{value:?}")).unwrap_or_default(),
    }
}
