//! Words in front of a command that run it unchanged, or nearly.

use super::name_of;
use super::options::{Options, Set};
use crate::shell::Arg;

pub(crate) struct Wrapper {
    /// How many words come before the wrapped command.
    pub len: usize,
    /// It changes nothing that matters, so a rule for the wrapped command covers both.
    pub is_harmless: bool,
    pub elevates: bool,
}

/// The wrapper that `words` starts with, if a command follows it.
pub(crate) fn wrapper(words: &[Arg]) -> Option<Wrapper> {
    let (name, is_standard) = name_of(words.first()?.known()?);
    let args = &words[1..];
    let (valued, harmless) = match name {
        "time" => (Set("fo", "format output"), Set("p", "")),
        "nohup" | "builtin" => (Set::NONE, Set::NONE),
        "exec" => (Set("a", ""), Set::NONE),
        "command" if !args.first()?.text.contains(['v', 'V']) || !args[0].text.starts_with('-') => {
            (Set::NONE, Set::NONE)
        }
        "setsid" => (Set::NONE, Set("fw", "")),
        "nice" => (Set("n", "adjustment"), Set("n", "adjustment")),
        "stdbuf" => (Set("ioe", ""), Set("ioe", "")),
        "timeout" => (
            Set("ks", "kill-after signal"),
            Set("ksv", "kill-after signal foreground preserve-status"),
        ),
        "env" => (Set("uCS", "unset chdir split-string"), Set::NONE),
        "sudo" | "doas" | "pkexec" => (Set("ugCDhprtTU", "user group chdir"), Set::NONE),
        _ => return None,
    };
    let options = Options::parse_leading(args, valued);
    let mut len = options.first_operand + usize::from(name == "timeout");
    let elevates = matches!(name, "sudo" | "doas" | "pkexec");
    let mut is_harmless = is_standard && !elevates && options.has_only(harmless);
    if matches!(name, "env" | "time") || elevates {
        for assignment in args.get(len..)?.iter().take_while(|arg| arg.text.contains('=')) {
            is_harmless &= name == "env" && is_harmless_assignment(&assignment.text);
            len += 1;
        }
    }
    is_harmless &= args.get(..len)?.iter().all(|arg| arg.known().is_some());
    (len < args.len()).then_some(Wrapper { len: len + 1, is_harmless, elevates })
}

/// Whether `NAME=value` leaves a program doing what its name says. Most variables may not:
/// `PATH`, `LD_PRELOAD`, `GIT_PAGER` and `RUSTC_WRAPPER` all choose code to run.
pub(crate) fn is_harmless_assignment(assignment: &str) -> bool {
    let name = assignment.split('=').next().unwrap_or_default();
    let is_plain = name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
    matches!(assignment, "PAGER=cat" | "GIT_PAGER=cat" | "GIT_EDITOR=true")
        || (is_plain
            && ["LC_", "GIT_AUTHOR_", "GIT_COMMITTER_"].iter().any(|start| name.starts_with(start)))
        || matches!(
            name,
            "LANG"
                | "TZ"
                | "TERM"
                | "COLUMNS"
                | "NO_COLOR"
                | "FORCE_COLOR"
                | "CI"
                | "DEBUG"
                | "RUST_LOG"
                | "RUST_BACKTRACE"
                | "CARGO_TERM_COLOR"
                | "NODE_ENV"
                | "PYTHONUNBUFFERED"
                | "PYTHONDONTWRITEBYTECODE"
        )
}

/// Whether setting a shell variable is harmless. By convention, programs read none in lower case.
pub(crate) fn is_harmless_variable(name: &str) -> bool {
    let is_local = name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_');
    (is_local && !name.ends_with("_proxy") && !name.starts_with("npm_"))
        || is_harmless_assignment(name)
}
