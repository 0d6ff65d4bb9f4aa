//! Colours code on a thread of its own, so that loading a grammar never delays a key.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use ratatui_core::style::{Color, Style};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};
use tokio::sync::Notify;

use crate::view::{ACCENT, BAD, DIM, GOOD, Line, PLAIN, SPECIAL, span};

/// Grammars can take very long over a minified line.
const MAX_LINE_BYTES: usize = 1000;
/// All that follows a block waits for its colours, so later lines stay plain.
const MAX_BLOCK_LINES: usize = 2000;

/// The first prefix that matches a scope decides.
const STYLES: [(&str, Style); 14] = [
    ("comment", DIM),
    ("string", GOOD),
    ("keyword.operator", PLAIN),
    ("keyword", SPECIAL),
    ("storage", SPECIAL),
    ("constant", ACCENT),
    ("entity.name", PLAIN.fg(Color::Blue)),
    ("entity.other.attribute-name", ACCENT),
    ("support", ACCENT),
    ("variable.function", PLAIN.fg(Color::Blue)),
    ("markup.inserted", GOOD),
    ("markup.deleted", BAD),
    ("markup.heading", SPECIAL),
    ("meta.diff", ACCENT),
];

/// A line of code, and its language if it opens a block.
pub type Job = (Line, Option<String>);

/// Each job is answered, in order, and `done` is told.
pub fn spawn(done: Arc<Notify>) -> (Sender<Job>, Receiver<Line>) {
    let (jobs, queue) = channel::<Job>();
    let (answer, answers) = channel();
    // Without a thread the channels close, and code stays plain.
    let _ = std::thread::Builder::new().name("highlight".into()).spawn(move || {
        let mut highlighter = Highlighter::new();
        for (line, opens) in queue {
            opens.inspect(|language| highlighter.open(language));
            let _ = answer.send(highlighter.colour(&line).unwrap_or(line));
            done.notify_one();
        }
    });
    (jobs, answers)
}

struct Highlighter {
    syntaxes: SyntaxSet,
    styles: Vec<(Scope, Style)>,
    block: Option<(ParseState, ScopeStack)>,
    lines_left: usize,
}

impl Highlighter {
    fn new() -> Self {
        let scoped = |(name, style): &(&str, Style)| Some((Scope::new(name).ok()?, *style));
        let styles = STYLES.iter().filter_map(scoped).collect();
        Self { syntaxes: two_face::syntax::extra_newlines(), styles, block: None, lines_left: 0 }
    }

    fn open(&mut self, language: &str) {
        let token = match language {
            "shell" | "console" => "bash",
            "jsx" => "tsx",
            "csharp" => "cs",
            "golang" => "go",
            "jsonc" => "json",
            other => other,
        };
        let syntax = self.syntaxes.find_syntax_by_token(token).filter(|_| !token.is_empty());
        self.block = syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new()));
        self.lines_left = MAX_BLOCK_LINES;
    }

    fn colour(&mut self, line: &Line) -> Option<Line> {
        self.lines_left = self.lines_left.checked_sub(1)?;
        let text = format!("{line}\n");
        let (state, stack) = self.block.as_mut().filter(|_| text.len() <= MAX_LINE_BYTES)?;
        let operations = state.parse_line(&text, &self.syntaxes).ok()?;
        let mut coloured = Line::default();
        for (piece, operation) in ScopeRegionIterator::new(&operations, &text) {
            stack.apply(operation).ok()?;
            let style = stack.as_slice().iter().rev().find_map(|scope| {
                self.styles.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope))
            });
            let piece = piece.trim_end_matches('\n');
            let style = style.map_or(PLAIN, |(_, style)| *style);
            coloured.extend((!piece.is_empty()).then(|| span(piece, style)));
        }
        Some(coloured)
    }
}
