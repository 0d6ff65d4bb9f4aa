//! How full the model's window is, and why a request missed the provider's cache.

use serde::{Deserialize, Serialize};

use crate::*;

/// For what the provider has not counted yet. Low, because code and logs are denser than prose.
const BYTES_PER_TOKEN: u64 = 3;
/// Providers cache nothing shorter.
const SHORTEST_CACHED_TOKENS: u64 = 2048;
const CACHE_LIFETIME_MS: Millis = 5 * 60_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    /// By the provider's count at the last reply.
    counted: u64,
    bytes_since: u64,
    /// Learnt from an overflow, when it is smaller than the configured one.
    real_window: Option<u64>,
    last_request_tokens: u64,
    last_reply_at: Millis,
    provider_caches: bool,
    prefix_broken_by: Option<String>,
    /// The size before a sacrifice that can still be undone.
    pub(crate) before_sacrifice: Option<u64>,
}

impl Meter {
    pub fn tokens(&self) -> u64 {
        self.counted.saturating_add(self.bytes_since / BYTES_PER_TOKEN)
    }

    pub(crate) fn adopt(&mut self, source: &Self) {
        (self.counted, self.bytes_since) = (source.counted, source.bytes_since);
        self.before_sacrifice = source.before_sacrifice;
    }

    pub(super) fn forget(&mut self, prompt: &Prompt) {
        self.bytes_since = self.bytes_since.saturating_sub(prompt_weight(prompt) as u64);
    }

    pub(crate) fn cache_miss(&self, usage: &Usage, now: Millis) -> Option<String> {
        let expected = self.last_request_tokens.min(usage.request_tokens());
        if !self.provider_caches
            || expected < SHORTEST_CACHED_TOKENS
            || usage.cache_read >= expected / 2
        {
            return None;
        }
        let idle = now.saturating_sub(self.last_reply_at);
        Some(match &self.prefix_broken_by {
            Some(cause) => format!("{cause} changed the start of the request"),
            None if idle > CACHE_LIFETIME_MS => {
                format!("the cache expired in {} idle minutes", idle / 60_000)
            }
            None => "the provider dropped its cache; the request was unchanged".into(),
        })
    }

    pub(super) fn apply(&mut self, at: Millis, event: &Event, setup: &Setup) {
        if event.settles_history() {
            let before = self.before_sacrifice;
            self.before_sacrifice = event.is_sacrifice().then(|| self.tokens());
            if let (Event::Repaired(Repair::Undo), Some(tokens)) = (event, before) {
                (self.counted, self.bytes_since) = (tokens, 0);
            }
        }
        self.bytes_since += match event {
            Event::Briefed(brief) => brief.system.len() + brief.tool_bytes(),
            Event::TurnStarted { prompt, .. } | Event::TurnSteered { prompt, .. } => {
                prompt_weight(prompt)
            }
            Event::Noted(Note { text, .. }) | Event::Nudged { text, .. } => FRAMING + text.len(),
            Event::ModelReplied(reply) => FRAMING + reply.text.len(),
            Event::CallProposed { request, .. } if self.last_request_tokens == 0 => {
                FRAMING + request.arguments.len()
            }
            other => other
                .call_result()
                .map_or(0, |(_, result)| FRAMING + weight(&result.text, &result.images)),
        } as u64;
        match event {
            // Some servers report no usage, and then the estimate stands.
            Event::ModelReplied(reply) if reply.usage.request_tokens() > 0 => {
                self.last_request_tokens = reply.usage.request_tokens();
                self.counted = self.last_request_tokens.saturating_add(reply.usage.output);
                self.bytes_since = 0;
                self.last_reply_at = at;
                self.provider_caches |= reply.usage.cache_read.max(reply.usage.cache_write) > 0;
                self.prefix_broken_by = None;
            }
            Event::RequestFailed { kind: FailureKind::Overflow(named), .. } => {
                // The refusal proves that the request was over the window, whatever we had estimated.
                let window = named.unwrap_or(self.tokens());
                (self.counted, self.bytes_since) = (self.tokens().max(window), 0);
                self.real_window = Some(window);
            }
            Event::Compacted(compaction) => {
                (self.counted, self.bytes_since) = (compaction.tokens_after, 0);
                self.prefix_broken_by = Some("a compaction".into());
            }
            Event::Configured(new)
                if (&new.provider, &new.model) != (&setup.provider, &setup.model) =>
            {
                self.real_window = None;
                self.prefix_broken_by = Some("the change of model".into());
            }
            Event::Configured(new) if new.window != setup.window => self.real_window = None,
            // What was learnt did not help, so it may be wrong, and must not cramp later turns.
            Event::TurnEnded(end) if end.status == TurnStatus::Failed => self.real_window = None,
            Event::Repaired(_) => {
                self.prefix_broken_by = Some("the repair of a refused request".into())
            }
            _ if event.restores().is_some() => {
                // It was learnt from the size of a history that is gone.
                self.real_window = None;
                self.prefix_broken_by = Some("a rewind".into());
            }
            _ => {}
        }
    }
}

fn prompt_weight(prompt: &Prompt) -> usize {
    let attached = prompt.attachments.iter().map(|file| weight(&file.text, file.image.as_slice()));
    FRAMING + prompt.text.len() + attached.sum::<usize>()
}

impl Control {
    pub fn window(&self) -> u64 {
        self.meter.real_window.map_or(self.setup.window, |real| real.min(self.setup.window))
    }

    /// Some providers count the requested output against the window.
    pub fn output_tokens(&self, limits: &Limits) -> u64 {
        limits.max_output_tokens.min(self.window() / 4)
    }

    /// Past this, history is compacted before the next request.
    pub fn token_budget(&self, limits: &Limits) -> u64 {
        let (window, margin) = (self.window(), self.window() / 20);
        window - self.output_tokens(limits).max(window / 10) - margin
    }
}
