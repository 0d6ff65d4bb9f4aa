//! Cutting text to size.

use std::borrow::Cow;

/// At most about `max_bytes`, with a line in place of the middle.
pub fn head_and_tail(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}\n[... {} bytes left out ...]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// For a title.
pub fn first_line(text: &str) -> String {
    const MAX_CHARS: usize = 200;
    let text = text.trim();
    let line: String = text.lines().next().unwrap_or_default().chars().take(MAX_CHARS).collect();
    if line.len() < text.len() { line + " …" } else { line }
}

/// The first of many files, and then how many more there are.
pub(crate) fn some_names(mut files: impl Iterator<Item: ToString>) -> Vec<String> {
    const MAX_NAMES: usize = 100;
    let mut names: Vec<_> = files.by_ref().take(MAX_NAMES).map(|file| file.to_string()).collect();
    let more = files.count();
    names.extend((more > 0).then(|| format!("and {more} more")));
    names
}
