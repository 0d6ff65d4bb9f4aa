//! The SDK's providers and instruments, each exporting from a thread of its own.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use opentelemetry::metrics::{Histogram, MeterProvider};
use opentelemetry::trace::TracerProvider;
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::{PeriodicReader, SdkMeterProvider};
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracer, SdkTracerProvider,
};

use crate::export::{Exporter, Receiver};
use crate::{Error, Settings};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SCHEMA_URL: &str = "https://opentelemetry.io/schemas/1.41.0";
/// Spans that end while this many are waiting are dropped.
const MAX_QUEUED_SPANS: usize = 2048;
/// Keeps a batch with content within the 4 MiB that receivers commonly take.
const MAX_BATCH_SPANS: usize = 100;
const FLUSH_LIMIT: Duration = Duration::from_secs(2);
/// The conventions' histogram buckets are geometric, and this many.
const BUCKETS: i32 = 14;

pub(crate) struct Pipeline {
    pub tracer: SdkTracer,
    pub duration: Histogram<f64>,
    pub first_chunk: Histogram<f64>,
    pub tokens: Histogram<u64>,
    pub include_content: bool,
    spans: SdkTracerProvider,
    metrics: SdkMeterProvider,
    receiver: Arc<Receiver>,
}

impl Pipeline {
    pub fn start(settings: Settings) -> Result<Self, Error> {
        let resource = Resource::builder()
            .with_service_name("belay")
            .with_attribute(KeyValue::new("service.version", VERSION))
            .build();
        let receiver = Arc::new(Receiver::new(&settings)?);
        let exporter = || Exporter { receiver: receiver.clone(), resource: resource.clone() };

        let batches = BatchConfigBuilder::default()
            .with_max_queue_size(MAX_QUEUED_SPANS)
            .with_max_export_batch_size(MAX_BATCH_SPANS);
        let processor = BatchSpanProcessor::builder(exporter()).with_batch_config(batches.build());
        let spans = SdkTracerProvider::builder()
            .with_resource(resource.clone())
            .with_span_processor(processor.build())
            .build();
        let metrics = SdkMeterProvider::builder()
            .with_resource(resource.clone())
            .with_reader(PeriodicReader::builder(exporter()).build())
            .build();

        let scope = InstrumentationScope::builder("belay").with_version(VERSION);
        let scope = scope.with_schema_url(SCHEMA_URL).build();
        let meter = metrics.meter_with_scope(scope.clone());
        let buckets = |first: f64, factor: f64| (0..BUCKETS).map(move |n| first * factor.powi(n));
        let seconds = |name: &'static str| {
            let histogram = meter.f64_histogram(name).with_unit("s");
            histogram.with_boundaries(buckets(0.01, 2.0).collect()).build()
        };
        let tokens = meter.u64_histogram("gen_ai.client.token.usage").with_unit("{token}");
        Ok(Self {
            tracer: spans.tracer_with_scope(scope),
            duration: seconds("gen_ai.client.operation.duration"),
            first_chunk: seconds("gen_ai.client.operation.time_to_first_chunk"),
            tokens: tokens.with_boundaries(buckets(1.0, 4.0).collect()).build(),
            include_content: settings.include_content,
            spans,
            metrics,
            receiver,
        })
    }

    pub fn flush(&'static self) -> Result<(), Error> {
        // The SDK's own flushes wait longer than an exit should, so they are left behind if slow.
        let deadline = Instant::now() + FLUSH_LIMIT;
        let (spans_done, done) = mpsc::channel();
        let metrics_done = spans_done.clone();
        std::thread::spawn(move || spans_done.send(self.spans.force_flush()));
        std::thread::spawn(move || metrics_done.send(self.metrics.force_flush()));
        let in_time = (0..2)
            .all(|_| done.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok());
        match self.receiver.take_failure() {
            Some(cause) => Err(Error::Export(cause)),
            None if in_time => Ok(()),
            None => Err(Error::Export(format!("no answer within {FLUSH_LIMIT:?}"))),
        }
    }
}
