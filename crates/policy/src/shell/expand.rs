//! Brace, tilde and glob expansion: from words to the arguments that a program gets.

use std::path::Path;

use super::word::UNKNOWN;
use super::{Origin, Word};
use crate::{Kind, Paths};

const MAX_BRACE_WORDS: usize = 256;
const MAX_PATTERN_BYTES: usize = 1024;
/// Directory entries and brace words, for one script.
const MAX_GLOB_ENTRIES: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Arg {
    pub text: String,
    pub origin: Origin,
    /// It came from a glob that takes everything in its directory, like `*`.
    pub sweeps: bool,
}

pub(crate) struct Expander<'a, P> {
    paths: &'a P,
    home: Option<&'a Path>,
    entries_left: usize,
    /// The directories that globs have listed, as written.
    pub listed: Vec<String>,
}

impl Arg {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown(origin: Origin) -> Self {
        Self { text: UNKNOWN.to_string(), origin, sweeps: false }
    }

    /// The word as it is, for where bash expands neither braces nor globs.
    pub fn unexpanded(word: &Word) -> Self {
        Self { text: unescape(&word.text), origin: word.origin, sweeps: false }
    }

    /// A part of this argument, such as an option's value.
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.to_owned(), origin: self.origin, sweeps: false }
    }

    pub fn known(&self) -> Option<&str> {
        (self.origin == Origin::Literal).then_some(&self.text)
    }

    /// The text before the first part that is known only at run time.
    pub fn known_start(&self) -> &str {
        self.known().unwrap_or_else(|| self.text.split(UNKNOWN).next().unwrap_or_default())
    }
}

impl<'a, P: Paths> Expander<'a, P> {
    pub fn new(paths: &'a P, home: Option<&'a Path>) -> Self {
        Self { paths, home, entries_left: MAX_GLOB_ENTRIES, listed: Vec::new() }
    }

    /// Appends the arguments that `word` becomes in the directory `cwd`, if that is known.
    pub fn expand(&mut self, word: &Word, cwd: Option<&Path>, args: &mut Vec<Arg>) {
        if !unescaped(&word.text).any(|(_, c)| "{~*?[".contains(c)) {
            return args.push(Arg::unexpanded(word));
        }
        let unknown = |text: &str| Arg {
            text: unescape(text) + &UNKNOWN.to_string(),
            origin: if word.origin == Origin::Literal { Origin::Variable } else { word.origin },
            sweeps: false,
        };
        let start = args.len();
        let alternatives = (self.entries_left > 0).then(|| braces(&word.text)).flatten();
        let spent = alternatives.as_ref().map_or(MAX_BRACE_WORDS, |words| words.len() - 1);
        self.entries_left = self.entries_left.saturating_sub(spent);
        let expanded = alternatives.and_then(|alternatives| {
            alternatives.iter().try_for_each(|text| {
                let text = self.tilde(text)?;
                match word.origin {
                    Origin::Literal => self.glob(&text, cwd, args)?,
                    _ => args.push(unknown(&text)),
                }
                Some(())
            })
        });
        if expanded.is_none() {
            args.truncate(start);
            let fixed = unescaped(&word.text).find(|(_, c)| "{~*?[".contains(*c));
            args.push(unknown(&word.text[..fixed.map_or(0, |(at, _)| at)]));
        }
    }

    fn tilde(&self, text: &str) -> Option<String> {
        match text.strip_prefix('~') {
            None => Some(text.to_owned()),
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                Some(Word::literal(self.home?.to_str()?).text + rest)
            }
            Some(_) => None,
        }
    }

    fn glob(&mut self, pattern: &str, cwd: Option<&Path>, args: &mut Vec<Arg>) -> Option<()> {
        let start = args.len();
        let last = pattern.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let sweeps = last.contains('*') && last.chars().all(|c| "*?.[!^]".contains(c));
        if is_glob(pattern) {
            let cwd = cwd.or(pattern.starts_with('/').then_some(Path::new("/")))?;
            let (mut found, mut exists) = (vec![String::new()], true);
            for component in pattern.split_inclusive('/') {
                exists = is_glob(component) && !component.ends_with('/');
                let mut next = Vec::new();
                for dir in &found {
                    let names = self.names(cwd, dir, component)?;
                    next.extend(names.iter().map(|name| format!("{dir}{name}")));
                }
                found = next;
            }
            found.retain(|path| exists || self.paths.kind(&cwd.join(path)).is_some());
            found.sort_unstable();
            args.extend(found.into_iter().map(|text| Arg {
                text,
                origin: Origin::Literal,
                sweeps,
            }));
        }
        if args.len() == start {
            args.push(Arg { text: unescape(pattern), origin: Origin::Literal, sweeps });
        }
        Some(())
    }

    /// What one component of a glob matches in `dir`, with its slash if it has one.
    fn names(&mut self, cwd: &Path, dir: &str, component: &str) -> Option<Vec<String>> {
        if !is_glob(component) {
            return Some(vec![unescape(component)]);
        }
        let (pattern, slash) = component.strip_suffix('/').map_or((component, ""), |p| (p, "/"));
        let tokens = tokens(pattern)?;
        let entries = self.paths.entries(&cwd.join(dir), self.entries_left);
        self.entries_left = self.entries_left.checked_sub(entries.len() + 1)?;
        self.listed.push(dir.into());
        let mut names = Vec::new();
        // Before bash 5.2, `.*` matches `..` too.
        let parent = ("..".into(), Kind::Dir);
        for (name, kind) in entries.into_iter().chain((!slash.is_empty()).then_some(parent)) {
            let text = name.to_string_lossy();
            let is_visible = !text.starts_with('.') || pattern.starts_with('.');
            if is_visible && (slash.is_empty() || kind != Kind::File) && matches(&tokens, &text) {
                names.push(format!("{}{slash}", name.to_str()?));
            }
        }
        Some(names)
    }
}

/// The characters that no backslash escapes, with their offsets.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut escaped = false;
    text.char_indices().filter(move |&(_, c)| {
        let was_escaped = escaped;
        escaped = !escaped && c == '\\';
        !was_escaped && !escaped
    })
}

fn unescape(text: &str) -> String {
    let mut chars = text.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) }))
        .collect()
}

fn is_glob(text: &str) -> bool {
    let mut open = false;
    unescaped(text).any(|(_, c)| {
        open |= c == '[';
        c == '*' || c == '?' || (open && c == ']')
    })
}

/// All the words that `{a,b}` and `{1..3}` make, unless there are too many.
fn braces(text: &str) -> Option<Vec<String>> {
    if text.len() > MAX_PATTERN_BYTES {
        return None;
    }
    let (mut done, mut pending) = (Vec::new(), vec![text.to_owned()]);
    while let Some(text) = pending.pop() {
        match first_braces(&text)? {
            Some(words) => pending.extend(words.into_iter().rev()),
            None => done.push(text),
        }
        if done.len() + pending.len() > MAX_BRACE_WORDS {
            return None;
        }
    }
    Some(done)
}

/// Expands the first innermost pair of braces. The outer `None` is for a form not handled here.
fn first_braces(text: &str) -> Option<Option<Vec<String>>> {
    let (mut marks, mut is_nested) = (Vec::new(), false);
    for (at, c) in unescaped(text) {
        match c {
            '{' => (is_nested, marks) = (is_nested || !marks.is_empty(), vec![at]),
            ',' if !marks.is_empty() => marks.push(at),
            '}' if !marks.is_empty() => {
                let (before, inner, after) =
                    (&text[..marks[0]], &text[marks[0] + 1..at], &text[at + 1..]);
                let wrap = |middle: &str| format!("{before}{middle}{after}");
                if marks.len() > 1 {
                    marks.push(at);
                    return Some(Some(
                        marks.windows(2).map(|m| wrap(&text[m[0] + 1..m[1]])).collect(),
                    ));
                }
                if let Some((from, to)) = inner.split_once("..") {
                    let plain =
                        |n: &str| n.parse::<u32>().ok().filter(|parsed| parsed.to_string() == n);
                    let numbers = (plain(from)?..=plain(to)?).take(MAX_BRACE_WORDS + 1);
                    let words: Vec<_> = numbers.map(|n| wrap(&n.to_string())).collect();
                    return (!words.is_empty()).then_some(Some(words));
                }
                // Bash may pair this `{` with a later `}`.
                if is_nested
                    || (after.contains('}') && (after.contains(',') || after.contains("..")))
                {
                    return None;
                }
                marks.clear();
            }
            _ => {}
        }
    }
    Some(None)
}

enum Token {
    Exactly(char),
    /// `?`, and also `[...]`, which is taken to match any character. Matching too much is safe.
    One,
    Many,
}

/// A general glob library would compile a regular expression here, at many times the cost.
fn tokens(pattern: &str) -> Option<Vec<Token>> {
    let (mut tokens, mut chars) = (Vec::new(), pattern.chars());
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '\\' => Token::Exactly(chars.next()?),
            '*' => Token::Many,
            '?' => Token::One,
            '[' => {
                let (class, after) = chars.as_str().split_once(']')?;
                if matches!(class, "" | "!" | "^") || class.contains(['[', '\\']) {
                    return None;
                }
                chars = after.chars();
                Token::One
            }
            _ => Token::Exactly(c),
        });
    }
    Some(tokens)
}

fn matches(tokens: &[Token], name: &str) -> bool {
    // In the C locale `?` takes one byte, so it can't be counted on a name that is not ASCII.
    let one_is_many = !name.is_ascii();
    let (mut token, mut rest, mut retry) = (0, name.chars(), None);
    loop {
        match (tokens.get(token), rest.clone().next()) {
            (Some(Token::Many), _) => retry = Some((token, rest.clone())),
            (Some(Token::One), _) if one_is_many => retry = Some((token, rest.clone())),
            (Some(Token::One), Some(_)) => drop(rest.next()),
            (Some(Token::Exactly(wanted)), Some(c)) if *wanted == c => drop(rest.next()),
            (None, None) => return true,
            _ => {
                let Some((star, from)) = &mut retry else { return false };
                if from.next().is_none() {
                    return false;
                }
                (token, rest) = (*star, from.clone());
            }
        }
        token += 1;
    }
}
