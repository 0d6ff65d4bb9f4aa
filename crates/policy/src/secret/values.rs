//! Picks the values worth redacting out of a secret file.

/// Shorter values match too much ordinary text.
pub(super) const MIN_BYTES: usize = 8;
/// A value this long counts as secret by its looks alone, whatever its name.
const RANDOM_BYTES: usize = 20;

const SECRET_WORDS: [&str; 12] = [
    "KEY",
    "APIKEY",
    "SECRET",
    "TOKEN",
    "PASSWORD",
    "PASSWD",
    "PASS",
    "PWD",
    "PASSPHRASE",
    "CREDENTIALS",
    "AUTH",
    "SALT",
];

/// The `NAME=value` pairs of a `.env` file. Nothing is expanded, and other lines are skipped.
pub fn env_pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    lines(text).filter(|line| !line.starts_with('#')).filter_map(|line| pair(line, &['=']))
}

/// Whether a variable's name suggests that its value is a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let ends = ["KEY", "SECRET", "TOKEN", "PASSWORD"];
    name != "PWD"
        && (ends.iter().any(|end| name.ends_with(end))
            || name.split(['_', '-', '.']).any(|word| SECRET_WORDS.contains(&word)))
}

/// The long, secret-looking values in a `.env`, INI, JSON, YAML or PEM file.
pub(super) fn secret_values(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    // A commented-out key is still a key.
    for line in lines(text).map(|line| line.trim_start_matches(['#', ' '])) {
        if let Some((name, value)) = pair(line, &['=', ':'])
            && is_secret_name(name)
            && could_be_secret(value)
        {
            found.push(value);
        }
        found.extend(url_passwords(line).filter(|password| could_be_secret(password)));
        let tokens = line.split("\\n").flat_map(|part| part.split(|c| !is_token_char(c)));
        found.extend(tokens.filter(|token| looks_random(token)));
    }
    found
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim)
}

fn pair<'a>(line: &'a str, separators: &[char]) -> Option<(&'a str, &'a str)> {
    let (name, value) = line.split_once(separators)?;
    let name = name.split_whitespace().next_back()?.trim_matches(['"', '\'']);
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            let inner = &value[1..];
            let mut closings = inner.match_indices(quote).map(|(index, _)| &inner[..index]);
            closings.find(|quoted| !quoted.ends_with('\\')).unwrap_or(inner)
        }
        _ => value.split(" #").next()?.split("\t#").next()?.trim_end(),
    };
    Some((name, value))
}

fn url_passwords(line: &str) -> impl Iterator<Item = &str> {
    line.split("://").skip(1).filter_map(|rest| {
        let (user, _) = rest.split([' ', '"', '\'']).next()?.rsplit_once('@')?;
        Some(user.split_once(':')?.1)
    })
}

/// For a value whose name says that it is secret: rules out words, numbers and references.
fn could_be_secret(value: &str) -> bool {
    let is_word =
        value.len() < 16 && value.bytes().all(|b| b.is_ascii_lowercase() || b"-_".contains(&b));
    let is_number = value.len() < 16 && value.bytes().all(|b| b.is_ascii_digit());
    let starts = ["${", "$(", "./", "../", "~/", "http://", "https://", "-----"];
    let is_path = value.starts_with('/') && !value.bytes().any(|b| b.is_ascii_uppercase());
    value.len() >= MIN_BYTES
        && !(is_word || is_number || is_path || starts.iter().any(|start| value.starts_with(start)))
}

fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/_-".contains(c)
}

/// Random text keeps switching between digits, capitals and small letters; names and paths don't.
fn looks_random(token: &str) -> bool {
    let class = |b: &u8| (b.is_ascii_digit(), b.is_ascii_uppercase());
    let switches = token.as_bytes().windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric) && class(&pair[0]) != class(&pair[1])
    });
    token.len() >= RANDOM_BYTES && switches.count() * 4 >= token.len().min(40)
}
