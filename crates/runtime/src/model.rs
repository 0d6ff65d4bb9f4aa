//! The link between a session's transcript and its provider.

use std::sync::Arc;

use belay_config::{Loaded, resolve_model};
use belay_model::{
    Conversation, ErrorKind, Message, Prices, Progress, Provider, Request, ToolCall,
};
use belay_session::{
    Entry, FailureKind, Finding, Json, Native, Reply, RequestedCall, Role, Stop, Transcript, Usage,
};
use belay_store::Blobs;
use belay_telemetry::Span;
use belay_tools::ImageLimits;

use crate::feed::Feed;
use crate::{Error, Live, Result};

#[derive(Clone)]
pub(crate) struct Model {
    pub provider: Provider,
    pub base_url: Option<String>,
    pub prices: Option<Prices>,
}

impl Model {
    pub fn new(loaded: &Loaded) -> Result<Self> {
        let resolved = resolve_model(loaded)?;
        let known = belay_model::lookup(resolved.provider, &resolved.model);
        let prices = prices(loaded, known.and_then(|info| info.prices));
        let (base_url, settings) =
            (resolved.base_url.clone(), resolved.settings(&loaded.config.model));
        let provider = Provider::new(settings).map_err(Error::config)?;
        let reports_cost = provider.kind() == belay_model::ProviderKind::OpenRouter;
        if loaded.config.session.max_cost_usd.is_some() && prices.is_none() && !reports_cost {
            return Err(Error::Config(format!(
                "session.max_cost_usd cannot be enforced, because the price of {} is unknown; \
                 set model.input_price and model.output_price",
                provider.model()
            )));
        }
        Ok(Self { provider, base_url, prices })
    }

    pub fn image_limits(&self) -> Option<ImageLimits> {
        self.provider
            .image_limits()
            .map(|limits| ImageLimits { max_side: limits.max_side, max_bytes: limits.max_bytes })
    }

    pub fn usage(&self, reply: &belay_model::Reply) -> Usage {
        let belay_model::Usage { input, cache_read, cache_write, output, .. } = reply.usage;
        let usd = reply.reported_cost_usd.or(self.prices.map(|prices| prices.cost(&reply.usage)));
        Usage { input, cache_read, cache_write, output, usd }
    }

    /// Sends one request of a turn, telling `feed` of its progress.
    pub async fn ask(self, request: Request, feed: Arc<Feed>, mut span: Span) -> Finding {
        let mut on_progress = |progress: Progress| {
            span.chunk();
            match progress {
                Progress::Text(text) => feed.live(Live::Text(text.into())),
                Progress::Thinking(text) => feed.live(Live::Thinking(text.into())),
                Progress::Retry { attempt, wait, reason } => {
                    feed.live(Live::Reset);
                    feed.live(Live::Retry { attempt, wait, reason: reason.into() });
                }
            }
        };
        match self.provider.stream(request, &mut on_progress).await {
            Ok(reply) => self.replied(reply, span),
            Err(failure) => {
                feed.live(Live::Reset);
                span.fail("request_failed");
                Finding::Failed { kind: failure_kind(failure.kind), message: failure.message }
            }
        }
    }

    fn replied(&self, reply: belay_model::Reply, mut span: Span) -> Finding {
        let usage = self.usage(&reply);
        let (stop, finish_reason) = match reply.stop {
            belay_model::Stop::EndTurn => (Stop::Finished, "stop"),
            belay_model::Stop::ToolUse => (Stop::Finished, "tool_call"),
            belay_model::Stop::Length | belay_model::Stop::Pause => (Stop::Cut, "length"),
            belay_model::Stop::Refusal => (Stop::Refused, "content_filter"),
        };
        let Usage { cache_read, cache_write, output, .. } = usage;
        span.response(
            finish_reason,
            belay_telemetry::Usage {
                input: usage.request_tokens(),
                output,
                cache_read,
                cache_write,
            },
        );
        span.output(&reply.text);
        span.succeed();
        let native = reply.native.map(|it| {
            Arc::new(Native { provider: it.provider, model: it.model, json: Json(it.json) })
        });
        let calls = reply.calls.into_iter().map(|it| RequestedCall {
            provider_id: it.id,
            tool: it.name,
            arguments: it.arguments,
        });
        Finding::Replied {
            reply: Reply {
                text: reply.text,
                thinking: reply.thinking,
                native,
                stop,
                usage,
                cache_miss: None,
            },
            calls: calls.collect(),
        }
    }
}

fn prices(loaded: &Loaded, known: Option<Prices>) -> Option<Prices> {
    let config = &loaded.config.model;
    let known_rates = known.map(|prices| prices.base);
    let input = config.input_price.or(known_rates.map(|rates| rates.input))?;
    let base = belay_model::Rates {
        input,
        output: config.output_price.or(known_rates.map(|rates| rates.output))?,
        cache_read: config
            .cached_input_price
            .or(known_rates.map(|rates| rates.cache_read))
            .unwrap_or(input),
        cache_write: config
            .cache_write_price
            .or(known_rates.map(|rates| rates.cache_write))
            .unwrap_or(input),
    };
    known.filter(|known| known.base == base).or(Some(Prices { base, long_context: None }))
}

fn failure_kind(kind: ErrorKind) -> FailureKind {
    match kind {
        ErrorKind::ContextOverflow { limit } => FailureKind::Overflow(limit),
        ErrorKind::ReasoningRejected => FailureKind::ReasoningRefused,
        ErrorKind::ImageRejected => FailureKind::ImageRefused,
        ErrorKind::InvalidRequest => FailureKind::Refused,
        ErrorKind::Auth | ErrorKind::Billing | ErrorKind::Settings | ErrorKind::Unavailable => {
            FailureKind::Other
        }
    }
}

/// The transcript in the provider's wire format. Each entry is serialized once.
pub(crate) struct Encoded {
    conversation: Conversation,
    revision: u64,
    entries: usize,
}

impl Encoded {
    /// Brings `cached` up to date, and makes the next request.
    pub fn request(
        cached: &mut Option<Self>,
        transcript: &Transcript,
        model: &Model,
        blobs: &Blobs,
        cache_key: &str,
        max_output: u64,
    ) -> Request {
        cached.take_if(|encoded| encoded.revision != transcript.revision);
        let encoded = cached.get_or_insert_with(|| Self::start(transcript, model, cache_key));
        for entry in &transcript.entries[encoded.entries..] {
            encoded.conversation.push(&message(entry, blobs));
        }
        encoded.entries = transcript.entries.len();
        let max_output_tokens = model
            .provider
            .max_output_tokens()
            .filter(|usual| *usual > max_output)
            .map(|_| max_output);
        encoded.conversation.request(max_output_tokens)
    }

    fn start(transcript: &Transcript, model: &Model, cache_key: &str) -> Self {
        let brief = transcript.brief.as_deref();
        let tools = brief.iter().flat_map(|brief| &brief.tools).map(|tool| belay_model::ToolSpec {
            name: tool.name.clone(),
            description: tool.description.clone(),
            parameters: serde_json::from_str(tool.parameters.0.get()).unwrap_or_default(),
        });
        let system = brief.map_or("", |brief| &brief.system);
        let conversation =
            Conversation::new(&model.provider, system, &tools.collect::<Vec<_>>(), cache_key);
        Self { conversation, revision: transcript.revision, entries: 0 }
    }
}

fn message(entry: &Entry, blobs: &Blobs) -> Message {
    let (mut text, mut images) = (entry.text.clone(), Vec::new());
    for image in &entry.images {
        match blobs.get(&image.blob) {
            Ok(data) => {
                images.push(belay_model::Image { media_type: image.media_type.clone(), data })
            }
            Err(_) => text.push_str("\n[An image was here, but its file is lost.]"),
        }
    }
    match &entry.role {
        Role::User(_) | Role::Attachment(_) => Message::User { text, images },
        Role::Note { .. } | Role::Summary => {
            Message::user(format!("<belay>\n{}\n</belay>", text.replace("belay>", "belay >")))
        }
        Role::Assistant { calls, native } => {
            let call = |it: &Arc<RequestedCall>| ToolCall {
                id: it.provider_id.clone(),
                name: it.tool.clone(),
                arguments: it.arguments.clone(),
            };
            let native = native.as_deref().cloned().map(|it| belay_model::Native {
                provider: it.provider,
                model: it.model,
                json: it.json.0,
            });
            Message::Assistant { text, calls: calls.iter().map(call).collect(), native }
        }
        Role::Result { provider_id, is_error } => {
            Message::ToolResult { call_id: provider_id.clone(), text, images, is_error: *is_error }
        }
    }
}
