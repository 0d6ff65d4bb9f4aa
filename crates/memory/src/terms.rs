//! Turns text into what the full-text index stores and is asked.
//!
//! SQLite splits words at spaces, which Chinese and Japanese lack, and its trigram tokenizer cannot
//! find words of one or two characters. So each such character is indexed as a word, and a query
//! asks for them as phrases.

const MAX_QUERY_TERMS: usize = 64;

fn is_unspaced(c: char) -> bool {
    c.is_alphanumeric()
        && matches!(c, '\u{0E00}'..='\u{0EFF}' | '\u{2E80}'..='\u{D7FF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..)
}

pub(crate) fn indexed(text: &str) -> String {
    let mut terms = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unspaced(c) {
            terms.extend([' ', c, ' ']);
        } else {
            terms.push(c);
        }
    }
    terms
}

/// An FTS5 query for entries with any word of `text`; `None` when it has no word.
///
/// Each term is quoted, so nothing in `text` acts as an operator.
pub(crate) fn query(text: &str) -> Option<String> {
    let chars: Vec<_> = text.chars().take(MAX_QUERY_TERMS * 32).collect();
    let kind = |c: &char| (is_unspaced(*c), c.is_alphanumeric());
    let mut terms = Vec::new();
    for run in chars.chunk_by(|a, b| kind(a) == kind(b)) {
        let word = || run.iter().collect::<String>();
        match (kind(&run[0]), run.len()) {
            ((true, _), 2..) => {
                terms.extend(run.windows(2).map(|pair| format!("\"{} {}\"", pair[0], pair[1])));
            }
            ((_, true), 3..) => terms.push(format!("\"{}\"*", word())),
            ((_, true), _) => terms.push(format!("\"{}\"", word())),
            _ => {}
        }
    }
    terms.truncate(MAX_QUERY_TERMS);
    (!terms.is_empty()).then(|| terms.join(" OR "))
}

/// The same for two texts that differ only in case or in a closing full stop.
pub(crate) fn identity(text: &str) -> String {
    text.trim_end_matches(['.', '!', '。', '！', ' ']).to_lowercase()
}
