//! A planned change to one file: shown, approved and logged first, and only then committed.

mod commit;
mod settle;
mod staging;

pub use self::settle::{Settled, compare, settle};
use crate::disk;
use crate::text::Document;
use crate::{Fingerprint, ResolvedPath, ToolError, diff};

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
    /// The result for the model, once committed.
    pub message: String,
    new: Vec<u8>,
}

impl Change {
    /// `old` is the state and the text of the file that is there.
    pub(crate) fn new(
        path: &ResolvedPath,
        old: Option<(&Fingerprint, &str)>,
        new: Vec<u8>,
        message: String,
        known_to_model: bool,
    ) -> Result<Self, ToolError> {
        disk::check_size(path, new.len() as u64)?;
        let (before, old_text) = old.unzip();
        let after = Fingerprint::of_content(&new);
        let name = |side| match path.relative() {
            Some(_) => format!("{side}/{path}"),
            None => path.to_string(),
        };
        let mut diff = diff::hunks(old_text.unwrap_or_default(), &Document::new(&new).text);
        if diff.is_empty() && before.is_some_and(|before| *before != after) {
            diff += "\\ The text is the same, but its line endings or its encoding change\n";
        }
        if !diff.is_empty() {
            let from = if old.is_some() { name('a') } else { "/dev/null".into() };
            diff.insert_str(0, &format!("--- {from}\n+++ {}\n", name('b')));
        }
        let seen = known_to_model.then(|| after.clone());
        Ok(Self { path: path.clone(), before: before.cloned(), after, seen, diff, message, new })
    }
}
