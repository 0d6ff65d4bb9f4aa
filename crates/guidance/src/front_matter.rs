//! The `key: value` header of a Markdown file, as people write it.
//!
//! Real headers often are not YAML (`description: Use when: ...`), so a YAML parser would refuse
//! them. Only top-level keys are read.

use std::ffi::OsStr;

const MAX_NAME_BYTES: usize = 64;
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

pub(crate) struct Markdown<'a> {
    /// Each key, in lower case with no `-` or `_`, and the lines of its value.
    fields: Vec<(String, Vec<&'a str>)>,
    pub body: &'a str,
}

impl<'a> Markdown<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let text = text.trim();
        let is_fence =
            |line: &str| line.starts_with("---") && line.trim_end().chars().all(|c| c == '-');
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| is_fence(line)) else {
            return Ok(Self { fields: Vec::new(), body: text });
        };
        let mut fields: Vec<(String, Vec<&str>)> = Vec::new();
        let mut used = opening.len();
        let mut margin = usize::MAX;
        for line in lines {
            used += line.len();
            let content = line.trim();
            let indent = line.len() - line.trim_start().len();
            if indent <= margin && (is_fence(content) || content == "...") {
                return Ok(Self { fields, body: text[used..].trim() });
            }
            match (split_field(content).filter(|_| indent <= margin), fields.last_mut()) {
                (Some((key, value)), _) => {
                    margin = indent;
                    fields.push((key, vec![value]));
                }
                (None, _)
                    if content.is_empty() || (indent <= margin && content.starts_with('#')) => {}
                (None, Some((_, value))) => value.push(content),
                (None, None) => {}
            }
        }
        Err("its front matter has no closing `---` line".into())
    }

    pub fn has_header(&self) -> bool {
        !self.fields.is_empty()
    }

    fn lines(&self, keys: &[&str]) -> Option<&[&'a str]> {
        let field = self.fields.iter().rfind(|(key, _)| keys.contains(&key.as_str()));
        field.map(|(_, lines)| &lines[..])
    }

    /// The value of any of `keys`, on one line. `None` when it is absent or empty.
    pub fn text(&self, keys: &[&str]) -> Option<String> {
        let text = match self.lines(keys)? {
            [marker, block @ ..] if is_block_marker(marker) => block.join(" "),
            lines => unquote(lines.join(" ").trim()),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// A value that is one word, so that a `#` after it can only start a comment.
    pub fn word(&self, keys: &[&str]) -> Option<String> {
        self.text(keys).map(|text| uncomment(&text).to_owned()).filter(|word| !word.is_empty())
    }

    /// A flag restricts, so a value that is not understood must not count as `false`.
    pub fn flag(&self, key: &str) -> Result<bool, String> {
        match self.word(&[key]).unwrap_or_default().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" | "" => Ok(false),
            other => Err(format!("its front matter has `{other}` in place of `true` or `false`")),
        }
    }

    /// The items of `a, b`, `a b`, `[a, b]` or one `- a` to a line. Text in round brackets stays
    /// with its item. `None` when the key is absent or has no value; `[]` is an empty list.
    pub fn list(&self, keys: &[&str]) -> Option<Vec<String>> {
        let lines: Vec<_> = self.lines(keys)?.iter().map(|line| uncomment(line)).collect();
        let text = lines.join(",");
        let mut depth = 0_usize;
        let items = text.split(|c: char| {
            depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            depth == 0 && (c.is_whitespace() || ",;，、[]{}\"'“”‘’|>".contains(c))
        });
        let items = items.filter(|item| !matches!(*item, "" | "-")).map(str::to_owned).collect();
        lines.iter().any(|line| !line.is_empty()).then_some(items)
    }

    /// The `name` field or else `fallback`, as one word that can follow a `/`.
    pub fn name(&self, fallback: Option<&OsStr>) -> Result<String, String> {
        let name = self.word(&["name"]).or_else(|| Some(fallback?.to_str()?.to_owned()));
        let name = name.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join("-");
        let plain = name.chars().all(|c| c.is_alphanumeric() || "-_.:+".contains(c));
        if plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Ok(name.to_lowercase());
        }
        Err(format!("its name must be 1 to {MAX_NAME_BYTES} letters, digits or hyphens"))
    }

    /// The `description` field, or else the body's first line of prose, or else its heading.
    pub fn description(&self) -> Result<String, String> {
        let mut lines = self.body.lines().map(str::trim).filter(|line| !line.is_empty());
        let opening = lines.clone().find(|line| !line.starts_with('#')).or(lines.next());
        (self.text(&["description"]))
            .or_else(|| Some(opening?.trim_start_matches(['#', ' ']).to_owned()))
            .ok_or_else(|| "it has no description and no text".into())
    }
}

fn split_field(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once([':', '：'])?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && !value.starts_with("//");
    is_key.then(|| (key.replace(['-', '_'], "").to_lowercase(), value.trim()))
}

fn is_block_marker(value: &str) -> bool {
    let rest = uncomment(value).strip_prefix(['|', '>']);
    rest.is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || "+-".contains(c)))
}

fn uncomment(value: &str) -> &str {
    let starts_comment = |&(at, _): &(usize, &str)| at == 0 || value[..at].ends_with([' ', '\t']);
    value.match_indices('#').find(starts_comment).map_or(value, |(at, _)| value[..at].trim_end())
}

fn unquote(value: &str) -> String {
    for (open, close) in QUOTES {
        if let Some((inner, after)) = value.strip_prefix(open).and_then(|v| v.rsplit_once(close))
            && uncomment(after).is_empty()
        {
            return match open {
                '"' => unescape(inner),
                '\'' => inner.replace("''", "'"),
                _ => inner.to_owned(),
            };
        }
    }
    value.to_owned()
}

fn unescape(quoted: &str) -> String {
    let parts = quoted.split("\\\\").map(|part| part.replace("\\\"", "\"").replace("\\n", " "));
    parts.collect::<Vec<_>>().join("\\")
}
