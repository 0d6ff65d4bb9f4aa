//! Reads one setting's value, saying what was expected when it can't.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use belay_model::ProviderKind;
use belay_policy::{Decision, HostPattern, Mode, Rule};
use serde_json::Value;

use crate::{Backend, Bytes, Flush, SearchService};

/// What a path in a file is relative to.
pub(crate) struct Base<'a> {
    pub dir: &'a Path,
    pub home: Option<&'a Path>,
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: &Value, base: &Base) -> Result<Self, String>;

    /// Takes on a higher layer's value.
    fn overlay(&mut self, higher: Self) {
        *self = higher;
    }
}

pub(crate) fn expected(what: &str, found: &Value) -> String {
    match found {
        Value::Array(_) => format!("expected {what}, found a list"),
        Value::Object(_) => format!("expected {what}, found a table"),
        _ => format!("expected {what}, found {found}"),
    }
}

pub(crate) fn check_url(text: &str) -> Result<(), String> {
    match url::Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        _ => Err("expected a URL that starts with http:// or https://".to_owned()),
    }
}

/// For `mock`, the address is a script. Its path is absolute, so that a resume finds it anywhere.
pub(crate) fn script_path(value: &Value, base: &Base) -> Result<Value, String> {
    let path = std::path::absolute(PathBuf::from_value(value, base)?).ok();
    let problem = "expected a URL that starts with http:// or https://, or for `mock`, a script \
                   file that exists";
    Ok(path.filter(|path| path.is_file()).ok_or(problem)?.to_string_lossy().into())
}

/// The message never repeats the value, which is often the key itself, pasted by mistake.
pub(crate) fn check_variable(text: &str) -> Result<(), String> {
    let is_name = text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let problem = "expected the name of an environment variable, such as OPENAI_API_KEY; \
                   store a key itself with `belay login`";
    is_name.then_some(()).ok_or_else(|| problem.to_owned())
}

/// The candidate that `wrong` is most like.
pub(crate) fn nearest<'a>(wrong: &str, candidates: impl Iterator<Item = &'a str>) -> &'a str {
    let wrong: String = wrong.chars().take(100).collect::<String>().to_lowercase();
    let last = |key: &str| key.rsplit('.').next().unwrap_or(key).replace('-', "_");
    let alike = strsim::normalized_damerau_levenshtein;
    let score = |key: &str| alike(&wrong, key) + alike(&last(&wrong), &last(key));
    candidates.max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or_default()
}

impl FromValue for String {
    fn from_value(value: &Value, _: &Base) -> Result<Self, String> {
        let text = value.as_str().map(str::trim).filter(|text| !text.is_empty());
        text.map(str::to_owned).ok_or_else(|| expected("text in quotes, not empty", value))
    }
}

impl FromValue for bool {
    fn from_value(value: &Value, _: &Base) -> Result<Self, String> {
        value.as_bool().ok_or_else(|| expected("true or false, without quotes", value))
    }
}

impl FromValue for u64 {
    fn from_value(value: &Value, _: &Base) -> Result<Self, String> {
        value.as_u64().ok_or_else(|| expected("a whole number, 0 or more, without quotes", value))
    }
}

impl FromValue for u32 {
    fn from_value(value: &Value, base: &Base) -> Result<Self, String> {
        let number = u64::from_value(value, base)?;
        number.try_into().map_err(|_| expected(&format!("at most {}", Self::MAX), value))
    }
}

impl FromValue for f64 {
    fn from_value(value: &Value, _: &Base) -> Result<Self, String> {
        let number = value.as_f64().filter(|number| *number >= 0.0);
        number.ok_or_else(|| expected("a number, 0 or more, without quotes", value))
    }
}

impl FromValue for Bytes {
    fn from_value(value: &Value, _: &Base) -> Result<Self, String> {
        let from_text = || {
            let text = value.as_str()?.to_ascii_lowercase();
            let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
            let unit = text[number.len()..].trim_end_matches(['b', 'i']);
            let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
            let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0)?;
            Some((number * 1024_f64.powi(power as i32)) as u64)
        };
        let bytes = value.as_u64().or_else(from_text);
        bytes.map(Self).ok_or_else(|| expected("a size such as \"512m\" or \"4g\"", value))
    }
}

impl FromValue for PathBuf {
    fn from_value(value: &Value, base: &Base) -> Result<Self, String> {
        let path = Self::from(String::from_value(value, base)?);
        match path.strip_prefix("~") {
            Ok(rest) => Ok(base.home.ok_or("`~` needs HOME to be set")?.join(rest)),
            Err(_) => Ok(base.dir.join(path)),
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value, base: &Base) -> Result<Self, String> {
        T::from_value(value, base).map(Some)
    }
}

impl<T: FromValue + PartialEq> FromValue for Vec<T> {
    fn from_value(value: &Value, base: &Base) -> Result<Self, String> {
        let items = value.as_array().ok_or_else(|| expected("a list in square brackets", value))?;
        items.iter().map(|item| T::from_value(item, base)).collect()
    }

    /// Lists add up, so that no layer can drop another's deny rule.
    fn overlay(&mut self, mut higher: Self) {
        higher.retain(|item| !self.contains(item));
        self.append(&mut higher);
    }
}

impl FromValue for BTreeMap<String, String> {
    fn from_value(value: &Value, _: &Base) -> Result<Self, String> {
        let table = value.as_object().ok_or("expected a table such as { NAME = \"value\" }")?;
        table.iter().map(|(name, value)| Ok((name.clone(), scalar_text(value)?))).collect()
    }
}

/// A value for a process or a header, where `8080` and `"8080"` mean the same.
pub(crate) fn scalar_text(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(expected("text in quotes", value)),
    }
}

macro_rules! parsed_from_text {
    ($($type:ty),*) => {$(
        impl FromValue for $type {
            fn from_value(value: &Value, base: &Base) -> Result<Self, String> {
                Self::from_str(&String::from_value(value, base)?).map_err(|error| error.to_string())
            }
        }
    )*};
}

parsed_from_text!(ProviderKind, Mode, Backend, Rule, HostPattern);

macro_rules! one_of {
    ($($type:ty: $choices:literal),*) => {$(
        impl FromValue for $type {
            fn from_value(value: &Value, _: &Base) -> Result<Self, String> {
                serde::Deserialize::deserialize(value).map_err(|_| expected($choices, value))
            }
        }
    )*};
}

one_of!(
    Decision: "\"allow\", \"ask\" or \"deny\"",
    Flush: "\"synced\" or \"buffered\"",
    SearchService: "\"searxng\" or \"brave\""
);
