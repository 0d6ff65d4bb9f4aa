//! Streamed text for an editor, which cannot take back what it has shown.

#[derive(Default)]
pub(super) struct Stream {
    shown: String,
    /// How much of `shown` the stream has said since it last began again.
    repeated: usize,
}

impl Stream {
    pub fn begin_again(&mut self) {
        self.repeated = 0;
    }

    /// Returns what to show. A retry that says something else starts a new paragraph.
    pub fn push(&mut self, delta: &str) -> Option<String> {
        let expected = &self.shown[self.repeated..];
        if expected.starts_with(delta) {
            self.repeated += delta.len();
            return None;
        }
        let news = match delta.strip_prefix(expected) {
            Some(news) => news.to_owned(),
            None => format!("\n\n{}{delta}", &self.shown[..self.repeated]),
        };
        self.shown.replace_range(self.repeated.., delta);
        self.repeated = self.shown.len();
        Some(news)
    }

    /// Returns what is still to show of the whole text, and is then ready for the next.
    pub fn finish(&mut self, whole: &str) -> Option<String> {
        let shown = std::mem::take(self).shown;
        let news = whole.strip_prefix(&shown).map_or_else(|| format!("\n\n{whole}"), str::to_owned);
        (!whole.is_empty() && !news.is_empty()).then_some(news)
    }
}
