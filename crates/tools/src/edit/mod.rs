//! `edit`: replaces the text that it names, and copies every other byte.

mod loose;
mod narrow;
mod nearest;

use std::borrow::Cow;
use std::fmt::Write;
use std::iter;

use memchr::memmem::Finder;
use serde::Deserialize;

use crate::disk::{self, Loaded};
use crate::read::folder::missing;
use crate::text::{Document, Splice, count_breaks, counted};
use crate::{Change, Fingerprint, ResolvedPath, ToolError};

pub const NAME: &str = "edit";
pub const DESCRIPTION: &str = "Replace old_text with new_text in a file. Copy old_text exactly, \
without line numbers, and with enough around it to match only once, or set replace_all.";
pub const PARAMETERS: &str = r#"{"type":"object","properties":{"path":{"type":"string"},"old_text":{"type":"string"},"new_text":{"type":"string"},"replace_all":{"type":"boolean"}},"required":["path","old_text","new_text"]}"#;

const MAX_LISTED_MATCHES: usize = 10;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Args {
    #[serde(alias = "file_path")]
    pub path: String,
    #[serde(alias = "old_string")]
    pub old_text: String,
    #[serde(alias = "new_string")]
    pub new_text: String,
    pub replace_all: Option<bool>,
}

/// Where `old_text` is in a document's text, and what goes there.
struct Found<'a> {
    starts: Vec<usize>,
    /// The file's own text at each start.
    old: &'a str,
    new: Cow<'a, str>,
    exact: bool,
}

/// Works out the change and touches nothing.
///
/// Matching `old_text` is proof enough that the model knows what it replaces, so the file need not
/// have been read. `last_seen` decides [`Change::seen`].
pub fn plan(
    args: &Args,
    path: &ResolvedPath,
    last_seen: Option<&Fingerprint>,
) -> Result<Change, ToolError> {
    let file = Loaded::from(path)?.ok_or_else(|| missing(path))?;
    let document = Document::new(&file.bytes);
    if document.is_utf32() {
        return Err(ToolError::Utf32 { path: path.to_string() });
    }
    let (old, new) = (document.unify(&args.old_text), document.unify(&args.new_text));
    let found = find(path, &document.text, &old, &new, args.replace_all.unwrap_or(false))?;
    disk::check_size(path, found.starts.len() as u64 * found.new.len() as u64)?;

    let splices = narrow::differences(found.old, &found.new);
    if splices.is_empty() {
        return Err(ToolError::NoChange { path: path.to_string() });
    }
    if splices.iter().any(|splice| document.would_lose_bytes(splice.text)) {
        return Err(ToolError::Lossy { path: path.to_string() });
    }
    let bytes = document.spliced(found.starts.iter().flat_map(|start| {
        splices.iter().map(move |Splice { range, text }| Splice {
            range: start + range.start..start + range.end,
            text,
        })
    }));

    let line = line_of(&document.text, found.starts[0]);
    let mut message = match found.starts.len() {
        1 => format!("Edited {path} at line {line}."),
        places => format!("Edited {path} in {}.", counted(places, "place")),
    };
    if document.lossy && splices.iter().any(|splice| !splice.text.is_ascii()) {
        message += " The file is not all UTF-8, but the new text was written as UTF-8.";
    }
    let known = last_seen.is_some_and(|seen| file.is(seen));
    if last_seen.is_some() && !known {
        message += " Other parts of the file have changed since you read it.";
    }
    if !found.exact {
        let result = nearest::numbered(found.new.lines(), line);
        let _ = write!(message, " The file's indentation differed, and was kept:\n{result}");
    }
    Change::new(path, Some((&file.fingerprint, &document.text)), bytes, message, known)
}

fn find<'a>(
    path: &ResolvedPath,
    text: &'a str,
    old: &'a str,
    new: &'a str,
    replace_all: bool,
) -> Result<Found<'a>, ToolError> {
    if old.is_empty() && !text.is_empty() {
        let problem =
            "`old_text` is empty; to insert, name a nearby line and repeat it in `new_text`";
        return Err(ToolError::Arguments(problem.into()));
    }
    let ambiguous = |lines: Vec<usize>, remedy| {
        let mut listed: Vec<_> = lines.iter().map(usize::to_string).collect();
        if let Some(extra) = listed.get_mut(MAX_LISTED_MATCHES) {
            *extra = "…".into();
        }
        ToolError::Ambiguous { path: path.to_string(), lines: listed.join(", "), remedy }
    };

    let starts = if replace_all {
        Finder::new(old).find_iter(text.as_bytes()).collect()
    } else {
        first_occurrences(text, old)
    };
    if starts.len() > 1 && !replace_all {
        let lines = starts.iter().map(|&start| line_of(text, start)).collect();
        return Err(ambiguous(lines, "add nearby lines to single one out, or set `replace_all`"));
    }
    if !starts.is_empty() {
        return Ok(Found { starts, old, new: new.into(), exact: true });
    }
    match loose::matching_lines(text, old)[..] {
        [] => {
            Err(ToolError::NoMatch { path: path.to_string(), hint: nearest::hint(text, old, new) })
        }
        [line] => Ok(loose::adapt(text, line, old, new)),
        ref lines => Err(ambiguous(
            lines.iter().map(|line| line + 1).collect(),
            "none has the same indentation, so copy one exactly, with its nearby lines",
        )),
    }
}

/// Enough occurrences to report. Overlapping ones count, since either could be the one meant.
fn first_occurrences(text: &str, needle: &str) -> Vec<usize> {
    let finder = Finder::new(needle);
    let from = |start: usize| Some(start + finder.find(text.as_bytes().get(start..)?)?);
    iter::successors(from(0), |found| from(found + 1)).take(MAX_LISTED_MATCHES + 1).collect()
}

fn line_of(text: &str, offset: usize) -> usize {
    count_breaks(&text.as_bytes()[..offset]) + 1
}
