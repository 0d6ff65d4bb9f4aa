use std::fmt;
use std::str::FromStr;

use crate::finding::Match;

/// The leading words of a command. With `exact`, written as a final `$`, nothing may follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Prefix {
    pub words: Vec<String>,
    pub exact: bool,
}

impl Prefix {
    /// Compares word by word. `None` stands for any number of words known only at run time.
    pub fn compare<'a>(&self, mut command: impl Iterator<Item = Option<&'a str>>) -> Match {
        for expected in &self.words {
            match command.next() {
                Some(Some(word)) if word == expected => {}
                Some(None) => return Match::Maybe,
                _ => return Match::No,
            }
        }
        match command.next().filter(|_| self.exact) {
            None => Match::Yes,
            Some(None) => Match::Maybe,
            Some(Some(_)) => Match::No,
        }
    }
}

impl FromStr for Prefix {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let exact = text.ends_with(" $");
        // Other tools end a prefix with a star, so people write one.
        let ends = [" $", " *", ":*"];
        let text = ends.iter().find_map(|end| text.strip_suffix(end)).unwrap_or(text);
        let text = if text == "*" { "" } else { text };
        let words = shlex::split(text).ok_or("a quote is not closed")?;
        let mut unquoted = text.split(['\'', '"']).step_by(2);
        if unquoted.clone().any(|part| part.contains(['|', '&', ';', '<', '>'])) {
            return Err("a rule names one command; write a rule for each part".to_owned());
        }
        if unquoted.any(|part| part.contains(['*', '#'])) {
            return Err("a rule matches the first words of a command, whole and without \
                        wildcards; quote a `*` or `#` that is part of a word"
                .to_owned());
        }
        Ok(Self { words, exact })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.words.is_empty() {
            return f.write_str("*");
        }
        let plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,^~".contains(c);
        for (index, word) in self.words.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { " " })?;
            if !word.is_empty() && word.chars().all(plain) {
                f.write_str(word)?;
            } else {
                write!(f, "'{}'", word.replace('\'', r"'\''"))?;
            }
        }
        f.write_str(if self.exact { " $" } else { "" })
    }
}
