//! Putting text into Markdown so that it stays text.

pub(crate) fn fenced(text: &str) -> String {
    fenced_as("", text)
}

/// The fence is longer than any run of backticks inside.
pub(crate) fn fenced_as(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

pub(crate) fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}\n")).collect()
}
