use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;

use globset::{Glob, GlobMatcher};

use crate::paths::normalize;

const WILDCARDS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

/// A path or glob. It covers what it matches and everything beneath that.
#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    text: String,
    /// The leading components, which hold no wildcard.
    base: PathBuf,
    /// It has no slash, like `*.pem`.
    is_name: bool,
    /// The other components, unless they match everything.
    rest: Option<Box<Glob>>,
    /// Compiled on first use, so that loading rules stays cheap.
    matcher: OnceLock<Box<GlobMatcher>>,
}

impl PathPattern {
    pub fn literal(path: &Path, is_dir: bool) -> Option<Self> {
        let mut text = String::new();
        for c in path.to_str()?.chars() {
            if WILDCARDS.contains(&c) || c == '\\' || (c == '~' && text.is_empty()) {
                text.push('\\');
            }
            text.push(c);
        }
        if is_dir {
            text.push_str(if text.is_empty() { "**" } else { "/**" });
        }
        text.parse().ok()
    }

    /// Where the pattern starts, as an absolute path.
    pub fn base(&self, workspace: &Path, home: Option<&Path>) -> Option<PathBuf> {
        Some(normalize(&match self.base.strip_prefix("~") {
            Ok(rest) if self.text.starts_with('~') => home?.join(rest),
            _ => workspace.join(&self.base),
        }))
    }

    /// Both paths are normalized.
    pub fn covers(&self, base: &Path, path: &Path) -> bool {
        // Most rules are about another folder, and bytes compare far faster than components.
        let [start, whole] = [base, path].map(|path| path.as_os_str().as_encoded_bytes());
        if !whole.starts_with(start) {
            return false;
        }
        let Ok(below) = path.strip_prefix(base) else { return false };
        self.rest.is_none()
            || below.ancestors().any(|part| !part.as_os_str().is_empty() && self.matches(part))
    }

    /// Whether a pattern with no slash, like `*.pem`, matches a name at any depth of `path`.
    pub fn covers_name_in(&self, path: &Path) -> bool {
        self.is_name
            && path.iter().any(|name| match self.rest {
                Some(_) => self.matches(name.as_ref()),
                None => name.eq_ignore_ascii_case(&self.base),
            })
    }

    /// Whether it picks files by name, as `**/.env` does and `src/**` does not.
    pub fn names_files(&self) -> bool {
        self.rest.is_some()
            && !self.text.rsplit('/').next().unwrap_or("").trim_matches('*').is_empty()
    }

    /// The glob's plain ending rules out most paths, and so most globs are never compiled.
    fn matches(&self, path: &Path) -> bool {
        let Some(glob) = &self.rest else { return false };
        let is_special = |c| WILDCARDS.contains(&c) || c == '/' || c == '\\';
        let ending = glob.glob().rsplit(is_special).next().unwrap_or_default();
        path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes())
            && self.matcher.get_or_init(|| glob.compile_matcher().into()).is_match(path)
    }
}

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut base, mut rest) = (String::new(), "");
        let (mut base_len, mut component_start) = (0, 0);
        let mut chars = text.char_indices();
        while let Some((index, c)) = chars.next() {
            match c {
                '\\' => base.extend(chars.next().map(|(_, escaped)| escaped)),
                _ if WILDCARDS.contains(&c) => {
                    base.truncate(base_len);
                    rest = text[component_start..].trim_end_matches('/');
                    break;
                }
                '/' => {
                    base.push(c);
                    (base_len, component_start) = (base.len(), index + 1);
                }
                _ => base.push(c),
            }
        }
        let rest = (!matches!(rest, "" | "**"))
            .then(|| crate::glob::parse(rest).map(Box::new))
            .transpose()?;
        let is_name = !text.trim_end_matches('/').contains('/');
        Ok(Self {
            text: text.to_owned(),
            base: base.into(),
            is_name,
            rest,
            matcher: OnceLock::new(),
        })
    }
}

impl PartialEq for PathPattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for PathPattern {}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
