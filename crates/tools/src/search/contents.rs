//! Searches one file's lines.

use std::io::{self, Read};

use bstr::ByteSlice;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};

use super::findings::{Hits, MAX_BYTES, MAX_LINES};
use crate::ToolError;
use crate::text::clip;

/// A file with a longer line is reported as not searched.
const MAX_LINE_BYTES: usize = 64 << 20;
const EXCERPT_BYTES: usize = 240;
const BYTES_BEFORE_MATCH: usize = 80;

pub(super) struct Pattern {
    matcher: RegexMatcher,
    /// Why the pattern is not a regex, when it is taken as plain text.
    pub not_a_regex: Option<String>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, ToolError> {
        let mut builder = RegexMatcherBuilder::new();
        builder.multi_line(true).crlf(true);
        let error = match builder.build(pattern) {
            Ok(matcher) => return Ok(Self { matcher, not_a_regex: None }),
            Err(error) => error,
        };
        let text = error.to_string();
        let why = clip(text.rsplit("error: ").next().unwrap_or(&text), EXCERPT_BYTES).into_owned();
        if pattern.contains('\n') || matches!(error.kind(), grep_regex::ErrorKind::NotAllowed(_)) {
            return Err(ToolError::Arguments("`pattern` cannot span lines; search for one".into()));
        }
        // Models often search for code such as `parse(` without escaping it.
        match builder.fixed_strings(true).build(pattern) {
            Ok(matcher) => Ok(Self { matcher, not_a_regex: Some(why) }),
            Err(_) => Err(ToolError::Arguments(format!("`pattern`: {why}"))),
        }
    }
}

/// One thread's matcher and buffers.
pub(super) struct Scanner {
    matcher: RegexMatcher,
    searcher: Searcher,
}

impl Scanner {
    pub fn new(pattern: &Pattern, skip_binary: bool) -> Self {
        let binary = if skip_binary { BinaryDetection::quit(0) } else { BinaryDetection::none() };
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(binary)
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        Self { matcher: pattern.matcher.clone(), searcher }
    }

    pub fn scan(&mut self, file: impl Read) -> io::Result<Hits> {
        let mut hits = Hits::default();
        let mut bytes = 0;
        let sink = sinks::Bytes(|number, line| {
            hits.count += 1;
            if hits.lines.len() < MAX_LINES && bytes < MAX_BYTES {
                let text = excerpt(&self.matcher, line);
                bytes += text.len();
                hits.lines.push((number, text));
            }
            Ok(true)
        });
        self.searcher.search_reader(&self.matcher, file, sink)?;
        Ok(hits)
    }
}

/// The line, or the part of a long one that is around its first match.
fn excerpt(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    if line.len() <= EXCERPT_BYTES {
        return line.to_str_lossy().into_owned();
    }
    let found = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let start = found.saturating_sub(BYTES_BEFORE_MATCH);
    let part = line[start..line.len().min(start + 2 * EXCERPT_BYTES)].to_str_lossy();
    let part = clip(part.trim_start_matches(char::REPLACEMENT_CHARACTER), EXCERPT_BYTES);
    format!("{}{part}", if start > 0 { "…" } else { "" })
}
