//! Programs whose arguments name what they change, and those that are dangerous as such.

use super::options::{Options, Set};
use super::{Access, Usage};
use crate::shell::Arg;

pub(super) fn usage(name: &str, args: &[Arg]) -> Option<Usage> {
    let each =
        |access, valued| Usage::default().with(access, Options::parse(args, valued).operands);
    let recursive =
        |set| if Options::parse(args, Set::NONE).may_have(set) { Some(Access::Wipe) } else { None };
    let dangerous = |danger| Usage { danger: Some(danger), ..Usage::default() };
    Some(match name {
        "rm" => each(recursive(Set("rR", "recursive")).unwrap_or(Access::Entry), Set::NONE),
        "rmdir" | "unlink" => each(Access::Entry, Set::NONE),
        "mkdir" => Usage { rule_words: Some(1), ..each(Access::Write, Set("m", "mode")) },
        "touch" => {
            Usage { rule_words: Some(1), ..each(Access::Write, Set("drt", "date reference")) }
        }
        "tee" => each(Access::Write, Set::NONE),
        "truncate" | "shred" => each(Access::Write, Set("snr", "size iterations reference")),
        "chmod" | "chown" | "chgrp" => {
            let operands = Options::parse(args, Set::NONE).operands;
            // A mode such as `-x` looks like an option, and then every operand is a file.
            let files = operands.iter().skip(usize::from(operands.len() > 1)).copied();
            Usage::default().with(recursive(Set("R", "recursive")).unwrap_or(Access::Write), files)
        }
        "cp" | "mv" | "ln" | "install" => transfer(name, args),
        "dd" => {
            let paths = |prefix: &str| -> Vec<Arg> {
                let path = |arg: &Arg| Some(arg.with_text(arg.text.strip_prefix(prefix)?));
                args.iter().filter_map(path).collect()
            };
            Usage::default().with(Access::Read, &paths("if=")).with(Access::Write, &paths("of="))
        }
        "shutdown" | "reboot" | "halt" | "poweroff" => dangerous("stops the machine"),
        _ if name.starts_with("mkfs") || name == "wipefs" => dangerous("erases a disk"),
        "kill" if args.len() > 1 && args.last()?.text == "-1" => dangerous("signals every process"),
        "npm" | "pnpm" | "yarn" | "cargo" | "poetry" | "uv"
            if args.first()?.text == "publish"
                && !args.iter().any(|arg| arg.text == "--dry-run") =>
        {
            dangerous("publishes a package")
        }
        _ => return None,
    })
}

fn transfer(name: &str, args: &[Arg]) -> Usage {
    let options = Options::parse(args, Set("tSmog", "target-directory suffix mode owner group"));
    let mut sources = options.operands.clone();
    let directory = options.values(Set("t", "target-directory")).next();
    let target = directory.or_else(|| if sources.len() > 1 { sources.pop() } else { None });
    let sources = sources.iter().copied();
    match name {
        "ln" => Usage::default().with(Access::Entry, target),
        "mv" => Usage::default()
            .with(Access::Entry, sources.clone().chain(target))
            .with(Access::MaybeRead, sources),
        _ => Usage::default().with(Access::Read, sources).with(Access::Write, target),
    }
}
