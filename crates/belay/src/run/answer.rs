//! The model's words on stdout: streamed on a terminal, and only the final answer elsewhere.

use belay_protocol::{EventBody, TurnOutcome, TurnStatus};

use crate::failure::Result;
use crate::output::print;

pub struct Answer {
    streamed: bool,
    /// What the terminal shows of the reply in progress.
    shown: String,
    /// How far the stream has come in `shown`. After a reset, it goes over the same text again.
    position: usize,
    mid_line: bool,
}

impl Answer {
    pub fn new(streamed: bool) -> Self {
        Self { streamed, shown: String::new(), position: 0, mid_line: false }
    }

    pub async fn stream(&mut self, event: &EventBody) {
        match event {
            _ if !self.streamed => {}
            EventBody::TextDelta { text } => self.extend(text).await,
            EventBody::StreamReset => self.position = 0,
            EventBody::Message(message) => {
                self.position = 0;
                self.extend(&message.text).await;
                self.end_reply().await;
            }
            EventBody::Retry { .. } | EventBody::TurnEnded(_) => self.end_reply().await,
            _ => {}
        }
    }

    pub async fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            let _ = print("\n").await;
        }
    }

    pub async fn finish(&self, outcome: &TurnOutcome) -> Result {
        let text = &outcome.text;
        if self.streamed || text.is_empty() || outcome.status != TurnStatus::Completed {
            return Ok(());
        }
        print(format!("{text}{}", if text.ends_with('\n') { "" } else { "\n" })).await
    }

    async fn extend(&mut self, text: &str) {
        let ahead = &self.shown[self.position..];
        if !ahead.starts_with(text) {
            let mut from = self.shown.len();
            if !text.starts_with(ahead) {
                self.end_line().await;
                from = 0;
            }
            self.shown.replace_range(self.position.., text);
            // A CRLF may be split between two deltas.
            let news = self.shown[from..].trim_end_matches('\r');
            self.mid_line = !news.ends_with('\n');
            let _ = print(news).await;
        }
        self.position += text.len();
    }

    async fn end_reply(&mut self) {
        self.end_line().await;
        self.shown.clear();
        self.position = 0;
    }
}
