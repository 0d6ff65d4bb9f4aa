//! Turns a TOML file into checked entries that remember their lines.

use std::path::Path;

use serde_json::Value;
use toml_edit::{Document, Item, TableLike};

use crate::keys::{KEYS, KeySpec};
use crate::tables::fields_of;
use crate::value::{Base, FromValue, nearest};
use crate::{Config, Dirs, Error, McpServer, SearchService, Source};

/// One key set by one layer. An MCP server is one entry, `mcp.NAME`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub value: Value,
    pub source: Source,
}

impl Entry {
    pub fn apply(&self, config: &mut Config, dirs: &Dirs) -> Result<(), Error> {
        let dir = match &self.source {
            Source::File { path, .. } => path.parent(),
            _ => None,
        };
        let base = Base { dir: dir.unwrap_or(Path::new(".")), home: dirs.home.as_deref() };
        let applied = match (self.key.strip_prefix("mcp."), KeySpec::find(&self.key)) {
            (Some(name), _) => McpServer::from_value(&self.value, &base)
                .map(|server| drop(config.mcp.insert(name.to_owned(), server))),
            (None, Some(key)) => key.set(config, &self.value, &base),
            (None, None) => return Err(self.invalid(unknown_key(&self.key))),
        };
        applied.map_err(|problem| self.invalid(format!("`{}`: {problem}", self.key)))
    }

    fn invalid(&self, problem: String) -> Error {
        Error::Invalid { at: self.source.clone(), problem }
    }
}

pub(crate) fn unknown_key(key: &str) -> String {
    let nearest = nearest(key, KEYS.iter().map(|key| key.name));
    format!("unknown key `{key}`; did you mean `{nearest}`?")
}

/// Refuses settings that are valid one by one, but not together.
pub(crate) fn check_together<'a>(
    config: &Config,
    mut entries: impl Iterator<Item = &'a Entry>,
) -> Result<(), Error> {
    let lacks_url =
        config.web.search == Some(SearchService::Searxng) && config.web.search_url.is_none();
    match entries.find(|entry| lacks_url && entry.key == "web.search") {
        Some(entry) => Err(entry
            .invalid("SearXNG needs `web.search_url`, the address of your instance".to_owned())),
        None => Ok(()),
    }
}

/// Every entry of the file, each one valid by itself.
pub(crate) fn parse(path: &Path, text: &str, dirs: &Dirs) -> Result<Vec<Entry>, Error> {
    let line_starts = text.match_indices('\n').map(|(index, _)| index + 1).collect();
    let file = File { path, line_starts };
    let document = Document::parse(text).map_err(|error| Error::Invalid {
        at: file.at(error.span()),
        problem: format!("this is not valid TOML: {}", error.message().trim()),
    })?;
    let mut entries = Vec::new();
    for (section, item) in document.iter() {
        let is_known =
            section == "mcp" || KEYS.iter().any(|key| key.name.split('.').next() == Some(section));
        let table = match item.as_table_like() {
            Some(table) if is_known => table,
            table => {
                let at = file.key_at(document.as_table(), section);
                return Err(Error::Invalid { at, problem: bad_section(section, is_known, table) });
            }
        };
        for (name, item) in table.iter() {
            let key = format!("{section}.{name}");
            file.check_fields(&key, item)?;
            let mut value = to_json(item);
            if section == "hooks" && value.is_object() {
                value = Value::Array(vec![value]);
            }
            let entry = Entry { key, value, source: file.key_at(table, name) };
            entry.apply(&mut Config::default(), dirs)?;
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn bad_section(name: &str, is_known: bool, table: Option<&dyn TableLike>) -> String {
    match table {
        _ if is_known => format!("`{name}` is a section; write `[{name}]` with its keys below"),
        None => unknown_key(name),
        Some(_) => {
            let sections = KEYS.iter().filter_map(|key| key.name.split('.').next());
            let start = name.split('_').next().unwrap_or(name);
            let nearest = nearest(start, sections.chain(["mcp"]));
            format!("unknown section `[{name}]`; did you mean `[{nearest}]`?")
        }
    }
}

struct File<'a> {
    path: &'a Path,
    /// Of every line but the first.
    line_starts: Vec<usize>,
}

impl File<'_> {
    fn at(&self, span: Option<std::ops::Range<usize>>) -> Source {
        let line = span.map(|span| self.line_starts.partition_point(|&at| at <= span.start) + 1);
        Source::File { path: self.path.to_owned(), line }
    }

    fn key_at(&self, table: &dyn TableLike, name: &str) -> Source {
        self.at(table.key(name).and_then(toml_edit::Key::span))
    }

    /// Refuses an unknown field of a hook or an MCP server, on the field's own line.
    fn check_fields(&self, key: &str, item: &Item) -> Result<(), Error> {
        let Some(fields) = fields_of(key) else { return Ok(()) };
        let listed = item.as_array_of_tables().into_iter().flatten().map(|t| t as &dyn TableLike);
        let inline = item.as_array().into_iter().flatten().filter_map(|v| v.as_inline_table());
        for table in listed.chain(inline.map(|t| t as &dyn TableLike)).chain(item.as_table_like()) {
            if let Some((wrong, _)) = table.iter().find(|(name, _)| !fields.contains(name)) {
                let nearest = nearest(wrong, fields.iter().copied());
                let problem =
                    format!("unknown key `{key}.{wrong}`; did you mean `{key}.{nearest}`?");
                return Err(Error::Invalid { at: self.key_at(table, wrong), problem });
            }
        }
        Ok(())
    }
}

fn to_json(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => value_to_json(value),
        Item::Table(table) => table_to_json(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_to_json(table)).collect(),
    }
}

fn table_to_json(table: &dyn TableLike) -> Value {
    table.iter().map(|(name, item)| (name, to_json(item))).collect()
}

fn value_to_json(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(date) => date.value().to_string().into(),
        Toml::Array(items) => items.iter().map(value_to_json).collect(),
        Toml::InlineTable(table) => table_to_json(table),
    }
}
