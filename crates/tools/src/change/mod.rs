//! A planned change to one file: shown, approved and logged first, and only then committed.

mod commit;
mod settle;
mod staging;

use std::borrow::Cow;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

pub use self::settle::{Settled, compare, settle};
use crate::disk::{self, Loaded};
use crate::text::Document;
use crate::{Fingerprint, ResolvedPath, ToolError};

/// After this long a diff stops looking for the shortest form. It is still correct.
pub(crate) const DIFF_TIME: Duration = Duration::from_millis(200);

/// What `write` or `edit` would do.
#[derive(Debug)]
pub struct Change {
    pub path: ResolvedPath,
    /// `None` when the file is new. Log this and `after` before committing, for [`settle`].
    pub before: Option<Fingerprint>,
    pub after: Fingerprint,
    /// What the model has seen of the file once this is committed. It is `None` for an edit to a
    /// file that the model has not seen as it is; the earlier record then stands, so that a later
    /// `write` is still refused.
    pub seen: Option<Fingerprint>,
    /// The whole unified diff.
    pub diff: String,
    pub added: usize,
    pub removed: usize,
    /// The result for the model, once committed.
    pub message: String,
    old: Option<Vec<u8>>,
    new: Vec<u8>,
}

impl Change {
    pub(crate) fn new(
        path: &ResolvedPath,
        old: Option<Loaded>,
        new: Vec<u8>,
        message: String,
        known_to_model: bool,
    ) -> Result<Self, ToolError> {
        disk::check_size(path, new.len() as u64)?;
        let (before, old) = old.map(|old| (old.fingerprint, old.bytes)).unzip();
        let after = Fingerprint::of_content(&new);
        let old_text = Document::new(old.as_deref().unwrap_or_default()).text;
        let new_text = Document::new(&new).text;
        let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&*old_text, &*new_text);
        let changes = lines.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
        let (removed, added) = changes.fold((0, 0), |(removed, added), op| {
            (removed + op.old_range().len(), added + op.new_range().len())
        });
        let name = |side| match path.relative() {
            Some(_) => format!("{side}/{path}"),
            None => path.to_string(),
        };
        let from = if old.is_some() { name('a') } else { "/dev/null".into() };
        let diff = lines.unified_diff().header(&from, &name('b')).to_string();
        drop(lines);
        let seen = known_to_model.then(|| after.clone());
        Ok(Self {
            path: path.clone(),
            before,
            after,
            seen,
            diff,
            added,
            removed,
            message,
            old,
            new,
        })
    }

    /// The text before, decoded and with `\n` line endings; `None` when the file is new.
    pub fn old_text(&self) -> Option<Cow<'_, str>> {
        self.old.as_deref().map(|old| Document::new(old).text)
    }

    /// The text after, in the same form.
    pub fn new_text(&self) -> Cow<'_, str> {
        Document::new(&self.new).text
    }
}
