//! Full-text search. It scans the texts: an index of their words would cost every list and every
//! deletion far more than it saves a search.

use std::collections::HashMap;

use super::{Index, Row, row_in};
use crate::error::{Error, Result};

const MAX_QUERY_BYTES: usize = 4096;
const MAX_WORDS: usize = 64;
const SNIPPET_BEFORE_CHARS: usize = 40;
const SNIPPET_CHARS: usize = 160;

/// A session in which some text holds every word of the query.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub row: Row,
    /// One line of the first text that matches, around the match.
    pub snippet: String,
}

impl Index {
    /// Sessions with a text that contains each word of `query`, in any case, newest first.
    /// No character of the query has a special meaning.
    pub fn search(&self, query: &str, limit: u32) -> Result<Vec<Hit>> {
        let words: Vec<&str> = words_in(query).collect();
        if query.len() > MAX_QUERY_BYTES || words.len() > MAX_WORDS {
            return Err(Error::QueryTooLong);
        }
        let Some(first) = words.first() else { return Ok(Vec::new()) };
        let is_ascii = query.is_ascii();
        let fold = |text: &str| if is_ascii { text.to_ascii_lowercase() } else { folded(text) };
        let finders: Vec<_> = words
            .iter()
            .map(|word| memchr::memmem::Finder::new(&fold(word)).into_owned())
            .collect();

        // So that no text goes between the scan and its snippet.
        let _reading = self.db.unchecked_transaction()?;
        let mut found = HashMap::<String, i64>::new();
        self.query("SELECT id, session, text FROM texts ORDER BY id", [], |row| {
            let text = fold(row.get_ref(2)?.as_str()?);
            if finders.iter().all(|word| word.find(text.as_bytes()).is_some()) {
                found.entry(row.get(1)?).or_insert(row.get(0)?);
            }
            Ok(())
        })?;
        let sql = "SELECT id FROM sessions ORDER BY updated_at DESC, id DESC";
        let newest_first = self.query(sql, [], |row| row.get::<_, String>(0))?;
        let (owned, mut hits) = (self.owned_ids()?, Vec::new());
        let sql = "SELECT sessions.*, text FROM texts JOIN sessions ON sessions.id = session
                   WHERE texts.id = ?";
        for text in newest_first.iter().filter_map(|id| found.get(id)).take(limit as usize) {
            hits.extend(self.query(sql, [text], |row| {
                let snippet = snippet(row.get_ref("text")?.as_str()?, first);
                Ok(Hit { row: row_in(row, &owned)?, snippet })
            })?);
        }
        Ok(hits)
    }
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty())
}

/// Lower case, with one character for each.
fn folded(text: &str) -> String {
    text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect()
}

fn snippet(text: &str, word: &str) -> String {
    let line = words_in(text).collect::<Vec<_>>().join(" ");
    let haystack = folded(&line);
    let found = haystack.find(&folded(word)).map_or(0, |byte| haystack[..byte].chars().count());
    let skipped = found.saturating_sub(SNIPPET_BEFORE_CHARS);
    let mut rest = line.chars().skip(skipped);
    let shown: String = rest.by_ref().take(SNIPPET_CHARS).collect();
    let dots = |cut: bool| if cut { "…" } else { "" };
    format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
}
