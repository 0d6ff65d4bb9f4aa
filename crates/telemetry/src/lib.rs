//! OpenTelemetry export, by version 1.41 of the GenAI semantic conventions.
//!
//! [`Telemetry::turn`] opens a [`Span`], and model requests and tool calls are opened from that.
//! When telemetry is off, every method returns at once and allocates nothing.

mod export;
mod pipeline;
mod span;

use std::collections::BTreeMap;

use pipeline::Pipeline;
pub use span::{Parent, Span, Turn, Usage};

/// Where to export to. It has no `Debug`, since its headers hold secrets.
#[derive(Clone)]
pub struct Settings {
    /// The base URL of an OTLP/HTTP receiver, such as `http://localhost:4318`.
    pub endpoint: String,
    pub headers: BTreeMap<String, String>,
    /// Whether prompts, answers, and tools' arguments and results are exported.
    pub include_content: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`telemetry.endpoint` must be an http(s) URL, such as http://localhost:4318")]
    Endpoint,
    #[error("the header {0:?} in `telemetry.headers` has a character that HTTP does not allow")]
    Header(String),
    #[error("some telemetry was not exported ({0}); check `telemetry.endpoint` and its headers")]
    Export(String),
}

/// The process's exporter.
#[derive(Clone)]
pub struct Telemetry(Option<&'static Pipeline>);

impl Telemetry {
    pub const fn off() -> Self {
        Self(None)
    }

    /// Starts the export threads, which last as long as the process. Needs no tokio runtime.
    pub fn start(settings: Settings) -> Result<Self, Error> {
        // Never dropped: the SDK's drop would block whichever thread let go last.
        Ok(Self(Some(Box::leak(Box::new(Pipeline::start(settings)?)))))
    }

    /// Opens a turn's span. A sub-agent passes the [`Span::as_parent`] of the call that started
    /// it; any other turn passes `Parent::default()` and starts a trace.
    pub fn turn(&self, turn: Turn<'_>, parent: &Parent) -> Span {
        Span::turn(self.0, turn, parent)
    }

    /// Exports what has ended, blocking for at most two seconds. Call it before exiting. An error
    /// tells of any export that failed since the last flush, and is worth a warning.
    pub fn flush(&self) -> Result<(), Error> {
        self.0.map_or(Ok(()), Pipeline::flush)
    }
}
