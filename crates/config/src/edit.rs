//! Changes the user's `config.toml` in place, keeping its comments and layout.

use std::path::Path;

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, TableLike};

use crate::error::printable;
use crate::keys::{KEYS, KeySpec};
use crate::layer::{self, unknown_key};
use crate::{Config, Dirs, Error, files};

/// Sets one key, such as `model.name` or `mcp.NAME`. Nothing is written unless the whole file is
/// then valid. A new provider drops the old one's model name, address and key variable.
pub fn set_user_value(dirs: &Dirs, key: &str, value: &Value) -> Result<(), Error> {
    let Some(mut new) = to_toml(value) else { return unset_user_value(dirs, key) };
    edit(dirs, key, |section, name| {
        let Some(old) = section.get_mut(name).and_then(Item::as_value_mut) else {
            section.insert(name, Item::Value(new));
            return;
        };
        let changed = old.as_str() != new.as_str();
        *new.decor_mut() = old.decor().clone();
        *old = new;
        for stale in KEYS.iter().filter(|other| changed && other.depends_on(key)) {
            section.remove(stale.name.rsplit('.').next().unwrap_or_default());
        }
    })
}

pub fn unset_user_value(dirs: &Dirs, key: &str) -> Result<(), Error> {
    edit(dirs, key, |section, name| drop(section.remove(name)))
}

fn edit(
    dirs: &Dirs,
    key: &str,
    change: impl FnOnce(&mut dyn TableLike, &str),
) -> Result<(), Error> {
    let known = key
        .split_once('.')
        .filter(|(section, _)| *section == "mcp" || KeySpec::find(key).is_some());
    let (section, name) = known.ok_or_else(|| Error::Usage(unknown_key(key)))?;
    let path = dirs.user_config();
    let _lock = files::lock_beside(&path)?;
    let old = files::read_text(&path)?.unwrap_or_default();
    let broken = || {
        let error = layer::parse(&path, &old, dirs).err();
        error.unwrap_or_else(|| Error::Usage(format!("could not edit {}", path.display())))
    };
    let mut document: DocumentMut = old.parse().map_err(|_| broken())?;
    let table = document.entry(section).or_insert_with(|| {
        let mut table = toml_edit::Table::new();
        table.set_implicit(true);
        Item::Table(table)
    });
    change(table.as_table_like_mut().ok_or_else(broken)?, name);
    let mut new = document.to_string();
    if old.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    check(&path, &new, dirs).map_err(|error| match error {
        // Its line is one of a file that was never written.
        Error::Invalid { problem, .. } if check(&path, &old, dirs).is_ok() => {
            Error::Usage(printable(&format!("nothing was changed: {problem}")))
        }
        error => error,
    })?;
    files::replace(&path, &new)
}

fn check(path: &Path, text: &str, dirs: &Dirs) -> Result<(), Error> {
    let (entries, mut config) = (layer::parse(path, text, dirs)?, Config::default());
    entries.iter().try_for_each(|entry| entry.apply(&mut config, dirs))?;
    layer::check_together(&config, entries.iter())
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().filter_map(to_toml).collect(),
        Value::Object(fields) => {
            let fields = fields.iter().filter_map(|(name, value)| Some((name, to_toml(value)?)));
            fields.collect::<InlineTable>().into()
        }
    })
}
