//! Finds the `@path` references in a prompt.

const MAX_MENTIONS: usize = 100;
const MAX_PATH_BYTES: usize = 4096;
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”')];
/// Punctuation of scripts that put no space after it.
const WIDE_PUNCTUATION: &str = "，。、；：！？）」』】”’";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// As typed, without the `@`, quotes or a line range.
    pub path: String,
    /// The first and last line, from `@path:10-20` or `@path#L10-20`.
    pub lines: Option<(u64, u64)>,
}

/// The first 100 distinct references, in order. Addresses and anything in code are not references.
///
/// `@alice` looks the same as a file, so attach only those that exist.
pub fn mentions(prompt: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut fence = None;
    for line in prompt.lines() {
        let (marks, rest) = fence_marks(line);
        match fence {
            // As in CommonMark, so that a shorter fence inside a longer one stays code.
            Some(opening) if marks.starts_with(opening) && rest.trim().is_empty() => fence = None,
            Some(_) => {}
            None if marks.len() >= 3 && !(marks.starts_with('`') && rest.contains('`')) => {
                fence = Some(marks)
            }
            None => scan(line, &mut found),
        }
    }
    found
}

/// The run of backticks or tildes that a line starts with, and the rest of it.
fn fence_marks(line: &str) -> (&str, &str) {
    let line = line.trim_start();
    let mark = if line.starts_with('~') { '~' } else { '`' };
    line.split_at(line.len() - line.trim_start_matches(mark).len())
}

fn scan(line: &str, found: &mut Vec<Mention>) {
    let mut at = 0;
    while found.len() < MAX_MENTIONS
        && let Some(offset) = line[at..].find(['@', '`'])
    {
        let (before, from) = line.split_at(at + offset);
        let after = &from[1..];
        at += offset + 1;
        if from.starts_with('`') {
            at += after.find('`').map_or(0, |end| end + 1);
        } else if before.chars().next_back().is_none_or(can_precede) {
            let (mention, length) = reference(&after[..after.floor_char_boundary(MAX_PATH_BYTES)]);
            at += length;
            if !mention.path.trim_matches('@').is_empty() && !found.contains(&mention) {
                found.push(mention);
            }
        }
    }
}

/// Anything else before an `@` makes it part of an address, a URL or a version.
fn can_precede(c: char) -> bool {
    c.is_whitespace() || "([{<\"',;:*“‘".contains(c) || is_wide(c)
}

/// Chinese, Japanese and Korean, in which a path has no spaces around it.
fn is_wide(c: char) -> bool {
    c >= '\u{2E80}'
}

/// The reference at the start of `text`, and how many bytes it takes.
fn reference(text: &str) -> (Mention, usize) {
    for (open, close) in QUOTES {
        if let Some((path, rest)) = text.strip_prefix(open).and_then(|text| text.split_once(close))
        {
            return (Mention { path: path.to_owned(), lines: None }, text.len() - rest.len());
        }
    }
    let mut previous = '@';
    let length = text.find(|c: char| {
        let ends = (c.is_whitespace() && previous != '\\')
            || c.is_control()
            || WIDE_PUNCTUATION.contains(c);
        previous = c;
        ends
    });
    let word = &text[..length.unwrap_or(text.len())];
    let word = word.split_once(",@").map_or(word, |(first, _)| first);
    let word = before_wide_prose(word);
    let (path, lines) = split_lines(trim_punctuation(word));
    (Mention { path: path.replace("\\ ", " "), lines }, word.len())
}

/// In `main.rs的内容`, the path ends with its extension.
fn before_wide_prose(word: &str) -> &str {
    let ends_path = |&(at, _): &(usize, &str)| {
        let stem = word[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        let prose = word[at..].split('@').next().unwrap_or_default();
        stem.len() < at && stem.ends_with('.') && !prose.contains(['/', '.'])
    };
    word.match_indices(is_wide).find(ends_path).map_or(word, |(at, _)| &word[..at])
}

/// Drops the sentence's punctuation. A bracket that the path itself opened stays.
fn trim_punctuation(mut word: &str) -> &str {
    loop {
        let unopened = |open, close| word.ends_with(close) && !word.contains(open);
        let is_parent = word == ".." || word.ends_with("/..") || word == ".";
        if (word.ends_with(['.', ',', ';', ':', '!', '?', '"', '\'', '*', '>']) && !is_parent)
            || [('(', ')'), ('[', ']'), ('{', '}')]
                .iter()
                .any(|&(open, close)| unopened(open, close))
            || (word.ends_with(')') && word.matches(')').count() > word.matches('(').count())
        {
            word = &word[..word.len() - 1];
        } else {
            return word.strip_suffix("'s").unwrap_or(word);
        }
    }
}

fn split_lines(word: &str) -> (&str, Option<(u64, u64)>) {
    let ranged = word.rsplit_once([':', '#']).and_then(|(path, range)| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| text.trim_start_matches('L').parse::<u64>().ok();
        let (first, last) = (number(first)?, number(last)?);
        Some((path, Some((first.min(last), first.max(last)))))
    });
    ranged.unwrap_or((word, None))
}
