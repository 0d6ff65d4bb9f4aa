//! Puts a reply together from the bytes of a body, however they are split.

use std::ops::ControlFlow;

use crate::failure::Failure;
use crate::settings::Target;
use crate::sse::{Flow, Framer};
use crate::wire::Decoder;
use crate::{ErrorKind, Native, Progress, Reply, Stop};

pub(crate) const MAX_ERROR_BYTES: usize = 64 * 1024;

pub(crate) struct Assembly {
    /// How many have come, keep-alives aside.
    pub events: usize,
    /// What came before the first event, in case none does.
    opening: Vec<u8>,
    framer: Framer,
    decoder: Box<dyn Decoder>,
    reply: Reply,
}

impl Assembly {
    pub fn new(target: &Target) -> Self {
        let (events, opening, framer, reply) = Default::default();
        Self { events, opening, framer, decoder: target.wire().decoder(), reply }
    }

    /// `None` is the end of the body. Breaks when it is time to finish.
    pub fn take(
        &mut self,
        batch: Option<&[u8]>,
        on_progress: &mut impl FnMut(Progress<'_>),
    ) -> Flow {
        let Self { events, opening, framer, decoder, reply } = self;
        if let (0, Some(batch)) = (*events, batch) {
            opening.extend(batch.iter().take(MAX_ERROR_BYTES - opening.len()));
        }
        let (thought, said) = (reply.thinking.len(), reply.text.len());
        // The last event of a body may lack its blank line.
        let flow = framer.feed(batch.unwrap_or(b"\n\n"), |data| {
            *events += 1;
            decoder.event(data, reply)
        })?;
        if reply.thinking.len() > thought {
            on_progress(Progress::Thinking(&reply.thinking[thought..]));
        }
        if reply.text.len() > said {
            on_progress(Progress::Text(&reply.text[said..]));
        }
        Ok(if batch.is_some() { flow } else { ControlFlow::Break(()) })
    }

    pub fn finish(self, target: &Target) -> Result<Reply, Failure> {
        let Self { events, opening, decoder, mut reply, .. } = self;
        if events == 0 {
            return Err(not_a_stream(&String::from_utf8_lossy(&opening)));
        }
        let native = decoder.finish(&mut reply)?;
        reply.native =
            native.and_then(|json| serde_json::value::to_raw_value(&json).ok()).map(|json| {
                Native {
                    provider: target.kind.name().to_owned(),
                    model: target.model.clone(),
                    json,
                }
            });
        for call in &mut reply.calls {
            if call.id.is_empty() {
                call.id = format!("call_{:016x}", fastrand::u64(..));
            }
            if call.arguments.trim().is_empty() {
                call.arguments = "{}".to_owned();
            }
        }
        if !reply.calls.is_empty() {
            reply.stop = Stop::ToolUse;
        }
        Ok(reply)
    }
}

/// Explains a successful status whose body held no event.
fn not_a_stream(body: &str) -> Failure {
    match serde_json::from_str::<serde_json::Value>(body) {
        Ok(json) if json.get(0).unwrap_or(&json).get("error").is_some() => {
            Failure::from_event(body)
        }
        Err(_) if !body.trim_start().starts_with('<') => Failure::cut(),
        _ => Failure::new(ErrorKind::Settings, "the answer is not an event stream"),
    }
}
