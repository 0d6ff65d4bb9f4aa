//! The status line.

use belay_protocol::Mode;
use ratatui_core::text::Span;

use super::wrap::clip;
use super::{ACCENT, BAD, DIM, GOOD, Line, PLAIN, WARN, line, span};
use crate::format::cost;

pub struct Status<'a> {
    pub model: &'a str,
    pub mode: Mode,
    pub sandbox: &'a str,
    pub context_percent: u64,
    pub cost_usd: Option<f64>,
}

impl Status<'_> {
    /// When it is too wide, the meter's bar goes first, then the end of the model's name, then
    /// whole parts: half a number would be a wrong one.
    pub fn line(&self, width: usize) -> Line {
        const MIN_MODEL: usize = 8;
        /// A clipped model and the mode.
        const MIN_SPANS: usize = 4;
        let mut model = line(self.model, DIM);
        let mut rest = self.after_model(true);
        if model.width() + rest.width() > width {
            rest = self.after_model(false);
            model = clip(&model, width.saturating_sub(rest.width()).max(MIN_MODEL));
        }
        model.extend(rest);
        while model.width() > width && model.spans.len() > MIN_SPANS {
            model.spans.truncate(model.spans.len() - 2);
        }
        model
    }

    fn after_model(&self, roomy: bool) -> Line {
        let mode_style = match self.mode {
            Mode::ReadOnly => ACCENT,
            Mode::Ask | Mode::Auto => PLAIN,
            Mode::Bypass => BAD,
        };
        let mut parts = vec![
            span(self.mode.name(), mode_style),
            match self.sandbox {
                "off" | "unavailable" => span("no sandbox", BAD),
                name if roomy => span(format!("{name} sandbox"), DIM),
                name => span(name, DIM),
            },
            meter(self.context_percent, if roomy { 8 } else { 0 }),
        ];
        parts.extend(self.cost_usd.map(|usd| span(cost(Some(usd)), DIM)));
        parts.into_iter().flat_map(|part| [span(" · ", DIM), part]).collect()
    }
}

pub fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100).checked_div(whole).unwrap_or(0)
}

pub fn meter(percent: u64, cells: usize) -> Span<'static> {
    let style = match percent {
        0..60 => GOOD,
        60..80 => WARN,
        _ => BAD,
    };
    let full = ((percent as usize * cells + 50) / 100).min(cells);
    let bar = "▰".repeat(full) + &"▱".repeat(cells - full);
    span(format!("{bar} {percent}%").trim_start(), style)
}
