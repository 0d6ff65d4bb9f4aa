//! `sed` only reads if its script neither runs commands nor opens files.

use super::options::{Options, Set};
use super::{Access, Usage};
use crate::shell::Arg;

const SCRIPT: Set = Set("e", "expression");

pub(super) fn usage(args: &[Arg]) -> Usage {
    let options = Options::parse(args, Set("ef", "expression file"));
    // On macOS, `-i ''` has an empty suffix before the script.
    let suffixes = usize::from(options.operand(0) == Some("") && options.has(Set("i", "")));
    let script_operands = suffixes + usize::from(!options.has(Set("ef", "expression file")));
    let (script, files) = options.operands.split_at(script_operands.min(options.operands.len()));
    let files = files.iter().copied();
    if options.may_have(Set("iI", "in-place")) {
        return Usage::default().with(Access::Entry, files);
    }
    let mut scripts = script.iter().copied().chain(options.values(SCRIPT));
    let only_reads = options.are_known()
        && options.has_only(Set("neErsuz", "quiet silent expression regexp-extended"))
        && scripts.all(|script| only_prints(&script.text).is_some());
    Usage::reading_if(only_reads).with(Access::Read, files)
}

fn only_prints(mut script: &str) -> Option<()> {
    while let Some(c) = script.chars().next() {
        script = &script[c.len_utf8()..];
        match c {
            '/' => script = after_delimited(script, '/', true)?,
            's' => {
                let delimiter = script.chars().next().filter(|c| "/|#,:@!_".contains(*c))?;
                script = after_delimited(&script[1..], delimiter, true)?;
                script = after_delimited(script, delimiter, false)?;
                script =
                    script.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiI".contains(c));
            }
            // Addresses, separators, and the commands that take no argument.
            _ if c.is_ascii_digit() || " \n;,$!~+{}I=pPdDqQnNgGhHxl".contains(c) => {}
            _ => return None,
        }
    }
    Some(())
}

/// Versions of sed disagree on a delimiter inside `[...]`, so that is not understood.
fn after_delimited(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let (mut chars, mut brackets) = (text.chars(), 0_usize);
    loop {
        match chars.next()? {
            '\n' => return None,
            c if c == delimiter => return (brackets == 0).then_some(chars.as_str()),
            '\\' if brackets == 0 => drop(chars.next()),
            '[' if is_regex && chars.as_str().trim_start_matches('^').starts_with(']') => {
                return None;
            }
            '[' if is_regex => brackets += 1,
            ']' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
    }
}
