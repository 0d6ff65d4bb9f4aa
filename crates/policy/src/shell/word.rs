//! Lexes one word or here-document as bash would, using the tree only to find where a
//! substitution ends.

use std::ops::Range;

use tree_sitter::Node;

use super::tree::{Walked, Walker, steps};
use super::{Group, Step, TooComplex};
use crate::secret::is_secret_name;

/// Characters that mean something to [`Expander`](super::Expander) unless escaped.
const SPECIAL: &str = "\\*?[]{},~";
/// Stands for a part that is known only at run time.
pub(super) const UNKNOWN: char = '…';

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Word {
    /// With quotes removed, and a backslash before each special character that was quoted.
    pub text: String,
    pub origin: Origin,
}

/// How much is known of a word's value, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    #[default]
    Literal,
    /// It starts with `$TMPDIR` or a path from `mktemp`.
    Temp,
    /// It is a file that `find` picked.
    Found,
    Variable,
    /// It holds the output of a command.
    Output,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Double,
    HereDocument,
}

impl Word {
    pub(super) fn literal(text: &str) -> Self {
        let mut word = Self::default();
        text.chars().for_each(|c| word.push_quoted(c));
        word
    }

    fn push_quoted(&mut self, c: char) {
        if SPECIAL.contains(c) {
            self.text.push('\\');
        }
        self.text.push(c);
    }

    fn push_unknown(&mut self, origin: Origin) {
        let starts_value = self.text.is_empty() || self.text.ends_with('=');
        self.origin = match (self.origin, origin) {
            (Origin::Temp, _) => Origin::Temp,
            (_, Origin::Temp) if !starts_value => Origin::Variable,
            _ => self.origin.max(origin),
        };
        self.text.push(UNKNOWN);
    }
}

impl Walker<'_> {
    pub fn word(&mut self, nodes: &[Node]) -> Walked<Word> {
        let (Some(first), Some(last)) = (nodes.first(), nodes.last()) else {
            return Ok(Word::default());
        };
        self.budget.words = self.budget.words.checked_sub(1).ok_or(TooComplex)?;
        let mut embedded = Vec::new();
        if nodes.iter().any(|node| self.text(*node).contains(['$', '('])) {
            nodes.iter().try_for_each(|node| self.find_embedded(*node, &mut embedded))?;
        }
        self.lex(first.start_byte()..last.end_byte(), &embedded, Quoting::None)
    }

    pub fn here_document(&mut self, parts: &[Node], strips_tabs: bool) -> Walked<Word> {
        let find = |kind: &str| parts.iter().find(|part| part.kind() == kind).copied();
        let (Some(start), Some(end)) = (find("heredoc_start"), find("heredoc_end")) else {
            self.misparsed();
            return Ok(Word { origin: Origin::Output, ..Word::default() });
        };
        let marker = self.text(start);
        let delimiter = marker.trim_matches(['\'', '"', '\\']);
        let line_after =
            |at: usize| self.source[at..].find('\n').map_or(self.source.len(), |n| at + n + 1);
        let body_start = line_after(start.end_byte());
        let mut body_end = body_start;
        for line in self.source[body_start..].split_inclusive('\n') {
            let content = if strips_tabs { line.trim_start_matches('\t') } else { line };
            if content.trim_end_matches('\n') == delimiter {
                break;
            }
            body_end += line.len();
        }
        let body = &self.source[body_start..body_end];
        let is_quoted = marker != delimiter;
        let agrees = (body_end..line_after(body_end)).contains(&end.start_byte())
            && !delimiter.contains(['\'', '"', '\\', '$', '`', ';', '&', '|', '<', '>', '(', ')'])
            && parts
                .iter()
                .all(|part| part.end_byte() <= body_start || part.kind().starts_with("heredoc_"));
        // A line continuation can make or unmake the closing line.
        let is_spliced = !is_quoted
            && (body.ends_with("\\\n") || {
                body.replace("\\\n", "")
                    .lines()
                    .any(|line| line.trim_start_matches('\t') == delimiter)
            });
        if !agrees || is_spliced {
            self.misparsed();
        }
        if is_quoted {
            return Ok(Word::literal(body));
        }
        let mut embedded = Vec::new();
        if let Some(node) = find("heredoc_body") {
            self.find_embedded(node, &mut embedded)?;
        }
        self.lex(body_start..body_end, &embedded, Quoting::HereDocument)
    }

    /// Arithmetic evaluates a variable's text as an expression, and that can run commands.
    pub fn arithmetic(&mut self, node: Node) -> Walked {
        if self
            .text(node)
            .trim_start()
            .get(1..)
            .is_some_and(|rest| rest.contains(is_not_arithmetic))
        {
            self.unclear("arithmetic on variables");
        }
        self.substitutions_in(node)
    }

    fn substitutions_in(&mut self, node: Node) -> Walked {
        for child in node.children(&mut node.walk()) {
            if child.kind().ends_with("_substitution") {
                self.nested(|walker| walker.substitution(child))?;
            } else if child.child_count() > 0 {
                self.nested(|walker| walker.substitutions_in(child))?;
            } else if child.is_named()
                && ["`", "$(", "<(", ">("].iter().any(|s| self.text(child).contains(s))
            {
                self.misparsed();
            }
        }
        Ok(())
    }

    fn find_embedded<'t>(&mut self, node: Node<'t>, found: &mut Vec<Node<'t>>) -> Walked {
        match node.kind() {
            "command_substitution"
            | "process_substitution"
            | "expansion"
            | "arithmetic_expansion"
            | "array" => found.push(node),
            _ if node.child_count() == 0 => {}
            _ => {
                for child in node.children(&mut node.walk()) {
                    self.nested(|walker| walker.find_embedded(child, found))?;
                }
            }
        }
        Ok(())
    }

    fn lex(
        &mut self,
        range: Range<usize>,
        embedded: &[Node],
        mut quoting: Quoting,
    ) -> Walked<Word> {
        let mut word = Word::default();
        let mut rest = self.source.get(range.clone()).unwrap_or_default();
        if quoting == Quoting::None {
            rest = rest.trim_start_matches([' ', '\t']);
        }
        let mut sound = true;
        while let Some(c) = rest.chars().next() {
            let (at, after) = (range.end - rest.len(), &rest[c.len_utf8()..]);
            let bare = quoting == Quoting::None;
            let opens = (c == '$' && after.starts_with(['(', '{', '[']))
                || (bare && (c == '(' || (matches!(c, '<' | '>') && after.starts_with('('))));
            rest = after;
            match c {
                _ if opens => {
                    let next = embedded.get(embedded.partition_point(|node| node.end_byte() <= at));
                    let starts_here =
                        |node: &&Node| node.end_byte() - self.text(**node).trim_start().len() == at;
                    let Some(&node) = next.filter(starts_here) else {
                        sound = false;
                        continue;
                    };
                    rest = self.source.get(node.end_byte()..range.end).unwrap_or_default();
                    self.embedded(node, rest, &mut word)?;
                }
                '\\' => match rest.chars().next() {
                    Some('\n') => rest = &rest[1..],
                    Some(next)
                        if bare
                            || "$`\\".contains(next)
                            || (next == '"' && quoting == Quoting::Double) =>
                    {
                        word.push_quoted(next);
                        rest = &rest[next.len_utf8()..];
                    }
                    _ => word.push_quoted(c),
                },
                '\'' if bare => {
                    sound &= rest.contains('\'');
                    let (quoted, after) = rest.split_once('\'').unwrap_or((rest, ""));
                    quoted.chars().for_each(|c| word.push_quoted(c));
                    rest = after;
                }
                '"' if quoting != Quoting::HereDocument => {
                    quoting = if bare { Quoting::Double } else { Quoting::None };
                }
                '`' => {
                    let (script, after) = rest.split_once('`').unwrap_or((rest, ""));
                    sound &= rest.contains('`') && !script.contains('\\');
                    let inner = self.nested(|walker| steps(script, walker.depth, walker.budget))?;
                    self.steps.push(Step::Open(Group::Subshell));
                    self.steps.extend(inner.into_iter().chain([Step::Close]));
                    word.push_unknown(Origin::Output);
                    rest = after;
                }
                '$' if bare && rest.starts_with('\'') => {
                    let after = ansi_c_string(&rest[1..], &mut word);
                    sound &= after.is_some();
                    rest = after.unwrap_or_default();
                }
                '$' if bare && rest.starts_with('"') => {}
                '$' => {
                    let (name, after) = rest.split_at(name_len(rest));
                    // Bash joins continued lines first, which could make `$(` or a longer name.
                    sound &= !after.starts_with("\\\n");
                    if name.is_empty() {
                        word.push_quoted(c)
                    } else {
                        self.variable(name, after, &mut word)
                    }
                    rest = after;
                }
                _ if bare => {
                    sound &= !c.is_control() && !" ;&|<>)".contains(c);
                    word.text.push(c);
                }
                _ => word.push_quoted(c),
            }
        }
        if !sound || quoting == Quoting::Double {
            self.misparsed();
            word.origin = Origin::Output;
        }
        Ok(word)
    }

    fn embedded(&mut self, node: Node, after: &str, word: &mut Word) -> Walked {
        let text = self.text(node).trim_start();
        match node.kind() {
            "expansion" => {
                let inner = text.trim_start_matches("${").trim_end_matches('}');
                let (name, operation) = inner.split_at(name_len(inner));
                let operators = [":-", "-", ":+", "+", "#", "%", "/", "^", ","];
                let is_plain = operation.is_empty()
                    || (operators.iter().any(|operator| operation.starts_with(operator))
                        && !operation.contains(['$', '`', '(', '\'', '"', '\\', '}', '\n']));
                if !is_plain || name.is_empty() {
                    self.unclear("a complex variable expansion");
                    self.substitutions_in(node)?;
                }
                self.variable(name, if operation.is_empty() { after } else { operation }, word);
                if !operation.is_empty() && name != "TMPDIR" {
                    word.push_unknown(Origin::Variable);
                }
            }
            "arithmetic_expansion" | "array" => {
                self.arithmetic(node)?;
                word.push_unknown(Origin::Variable);
            }
            _ if text == "$(pwd)" => self.variable("PWD", after, word),
            _ => {
                if text.starts_with("$((") {
                    self.unclear("arithmetic on variables");
                }
                self.nested(|walker| walker.substitution(node))?;
                word.push_unknown(if text.starts_with("$(mktemp") {
                    Origin::Temp
                } else {
                    Origin::Output
                });
            }
        }
        Ok(())
    }

    fn variable(&mut self, name: &str, after: &str, word: &mut Word) {
        let after = after.trim_start_matches('"');
        let is_first_component =
            word.text.is_empty() && (after.is_empty() || after.starts_with('/'));
        match name {
            "HOME" if is_first_component => word.text.push('~'),
            "PWD" if is_first_component => word.text.push('.'),
            _ if name == "TMPDIR" || self.temp_variables.iter().any(|temp| temp == name) => {
                word.push_unknown(Origin::Temp);
            }
            _ => {
                if is_secret_name(name) && !name.contains(char::is_lowercase) {
                    self.unclear("a variable that may hold a secret");
                }
                word.push_unknown(Origin::Variable);
            }
        }
    }
}

fn is_not_arithmetic(c: char) -> bool {
    !c.is_ascii_digit() && !" +-*/%()".contains(c)
}

/// The length of the variable name that `text` starts with.
fn name_len(text: &str) -> usize {
    match text.chars().next() {
        Some(c) if c.is_ascii_digit() || "@*#?$!-".contains(c) => 1,
        _ => text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()),
    }
}

/// Reads the inside of `$'...'`, and returns what follows it.
fn ansi_c_string<'a>(text: &'a str, word: &mut Word) -> Option<&'a str> {
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '\'' => return Some(chars.as_str()),
            '\\' => match chars.next()? {
                'n' => word.push_quoted('\n'),
                't' => word.push_quoted('\t'),
                'r' => word.push_quoted('\r'),
                c @ ('\\' | '\'' | '"') => word.push_quoted(c),
                _ => word.push_unknown(Origin::Variable),
            },
            c => word.push_quoted(c),
        }
    }
}
