use std::fmt;
use std::ops::RangeInclusive;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;

use crate::MemoryError;

const MAX_TEXT_BYTES: usize = 2000;
const IMPORTANCE: RangeInclusive<u8> = 1..=5;
pub(crate) const USUAL_IMPORTANCE: u8 = 3;
const DAY_SECONDS: i64 = 86_400;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Project,
    /// Seen in every project.
    Global,
}

/// One fact. It displays as one line: `#7 text (global, importance 5, expires in 3 days)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    /// Never reused.
    pub id: i64,
    /// One line, with no control characters.
    pub text: String,
    pub scope: Scope,
    /// From 1 to 5. The digest takes the highest first.
    pub importance: u8,
    /// In Unix seconds.
    pub updated_at: i64,
    /// In Unix seconds.
    pub expires_at: Option<i64>,
}

/// A fact to add.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub text: String,
    pub scope: Scope,
    /// 3 when not given.
    pub importance: Option<u8>,
    pub expires_at: Option<i64>,
}

/// The parts of an entry to change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    pub text: Option<String>,
    pub scope: Option<Scope>,
    pub importance: Option<u8>,
    /// `Some(None)` makes the entry permanent.
    pub expires_at: Option<Option<i64>>,
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days = |at: i64| (at.saturating_sub(now()).max(1) as u64).div_ceil(DAY_SECONDS as u64);
        let notes = [
            (self.scope == Scope::Global).then(|| "global".to_owned()),
            (self.importance != USUAL_IMPORTANCE)
                .then(|| format!("importance {}", self.importance)),
            self.expires_at.map(|at| match days(at) {
                1 => "expires within a day".to_owned(),
                days => format!("expires in {days} days"),
            }),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        write!(out, "#{} {}", self.id, self.text)?;
        if notes.is_empty() { Ok(()) } else { write!(out, " ({})", notes.join(", ")) }
    }
}

pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

/// The `expires_at` for an entry that lasts `days`. Zero means that it never expires.
pub fn days_from_now(days: u32) -> Option<i64> {
    (days > 0).then(|| now() + i64::from(days) * DAY_SECONDS)
}

/// One line, so that an entry cannot pass for other entries or steer a terminal.
pub(crate) fn clean_text(text: &str) -> Result<String, MemoryError> {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let text = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match text.len() {
        0 => Err(MemoryError::Invalid("a memory needs some text".into())),
        1..=MAX_TEXT_BYTES => Ok(text),
        bytes => Err(MemoryError::Invalid(format!(
            "a memory holds at most {MAX_TEXT_BYTES} bytes, and this has {bytes}; keep to one fact"
        ))),
    }
}

pub(crate) fn check_importance(importance: u8) -> Result<u8, MemoryError> {
    if IMPORTANCE.contains(&importance) {
        return Ok(importance);
    }
    Err(MemoryError::Invalid(format!("importance is from 1 to 5, not {importance}")))
}
