//! Full-text search.

use super::{Index, Row, at, row_in};
use crate::error::{Error, Result};

const MAX_QUERY_BYTES: usize = 4096;
const MAX_WORDS: usize = 64;
const SNIPPET_BEFORE_CHARS: usize = 40;
const SNIPPET_CHARS: usize = 160;

/// A session in which some text holds every word of the query.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub row: Row,
    /// The first event that matches.
    pub seq: u64,
    /// One line of that event's text, around the match.
    pub snippet: String,
    /// How many of the session's events match.
    pub matches: u32,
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
        // The trigram index knows nothing of shorter words, so texts are scanned for those.
        let (long, short): (Vec<&str>, Vec<&str>) =
            words.iter().partition(|word| word.chars().count() >= 3);
        let mut conditions = vec!["text GLOB ?"; short.len()];
        let mut params: Vec<String> = short.into_iter().map(glob_for).collect();
        if !long.is_empty() {
            conditions.push("id IN (SELECT rowid FROM words WHERE words MATCH ?)");
            let quoted = long.iter().map(|word| format!("\"{}\"", word.replace('"', "\"\"")));
            params.push(quoted.collect::<Vec<_>>().join(" "));
        }
        let sql = format!(
            "SELECT sessions.*, seq, text, matches
             FROM (SELECT min(id) AS first, count(*) AS matches FROM texts WHERE {} GROUP BY session)
             JOIN texts ON texts.id = first JOIN sessions ON sessions.id = session
             ORDER BY updated_at DESC, sessions.id DESC LIMIT {limit}",
            conditions.join(" AND ")
        );
        let owned = self.owned_ids()?;
        self.query(&sql, rusqlite::params_from_iter(params), |row| {
            Ok(Hit {
                row: row_in(row, &owned)?,
                seq: at(row, "seq")?,
                snippet: snippet(row.get_ref("text")?.as_str()?, first),
                matches: row.get("matches")?,
            })
        })
    }
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty())
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn glob_for(word: &str) -> String {
    let classes = word.chars().map(|c| match (lower(c), c.to_uppercase().next().unwrap_or(c)) {
        (lower, upper) if lower != upper || "*?[".contains(c) => format!("[{c}{lower}{upper}]"),
        _ => c.to_string(),
    });
    format!("*{}*", classes.collect::<String>())
}

fn snippet(text: &str, word: &str) -> String {
    let line = words_in(text).collect::<Vec<_>>().join(" ");
    let folded = |text: &str| text.chars().map(lower).collect::<String>();
    let haystack = folded(&line);
    let found = haystack.find(&folded(word)).map_or(0, |byte| haystack[..byte].chars().count());
    let skipped = found.saturating_sub(SNIPPET_BEFORE_CHARS);
    let mut rest = line.chars().skip(skipped);
    let shown: String = rest.by_ref().take(SNIPPET_CHARS).collect();
    let dots = |cut: bool| if cut { "…" } else { "" };
    format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
}
