//! Programs that run a script given as text.

use super::options::{Options, Set};
use super::{Inner, Usage};
use crate::shell::{Arg, Input, Origin};

const RUNS_DOWNLOAD: &str = "runs a script straight from the network";

pub(super) fn usage(name: &str, args: &[Arg], input: &Input, downloads: bool) -> Option<Usage> {
    let is_downloaded = |arg: &Arg| downloads && arg.origin == Origin::Output;
    let mut usage = match name {
        "bash" | "sh" | "dash" | "zsh" | "ksh" | "fish" => shell(name, args, input),
        // What these run can change the directory and the variables of the commands after them.
        "eval" => {
            let words: Option<Vec<&str>> = args.iter().map(Arg::known).collect();
            running(words.map(|words| words.join(" ")), false)
        }
        "trap" if args.len() > 1 && !args[0].text.starts_with('-') => {
            running(args[0].known().map(str::to_owned), false)
        }
        "source" | "." => Usage::default(),
        "python" | "python3" | "node" | "perl" | "ruby" | "php"
            if downloads
                && *input == Input::Pipe
                && args.first().is_none_or(|arg| arg.text == "-") =>
        {
            Usage { danger: Some(RUNS_DOWNLOAD), ..Usage::default() }
        }
        _ => return None,
    };
    if args.iter().find(|arg| !arg.text.starts_with('-')).is_some_and(is_downloaded) {
        usage.danger = Some(RUNS_DOWNLOAD);
    }
    Some(usage)
}

fn shell(name: &str, args: &[Arg], input: &Input) -> Usage {
    let options = Options::parse_leading(args, Set("oO", "rcfile init-file"));
    let operand = options.operands.first().filter(|arg| !matches!(&*arg.text, "-" | "/dev/stdin"));
    let script = match (operand, input) {
        (Some(script), _) if options.has(Set("c", "")) => (*script).clone(),
        (Some(_), _) if !options.has(Set("s", "")) => return Usage::default(),
        (_, Input::Text(text)) => Arg::unexpanded(text),
        (_, Input::Pipe) => {
            return Usage { danger: Some("pipes into a shell"), ..running(None, false) };
        }
        (_, Input::Inherited) => return Usage::default(),
    };
    let means_the_same = name == "bash"
        || (matches!(name, "sh" | "dash")
            && !["$'", "&>", "[[", "((", "{"].iter().any(|bashism| script.text.contains(bashism)));
    // A later `<` could replace a here-document, so only `-c` is certain.
    let is_plain = options.has(Set("c", ""))
        && options.has_only(Set("celuxo", "norc noprofile"))
        && options.values(Set("o", "")).all(|option| option.text == "pipefail");
    running(script.known().map(str::to_owned), means_the_same && is_plain)
}

fn running(script: Option<String>, only_reads: bool) -> Usage {
    Usage {
        inner: vec![script.map_or(Inner::Unknown, Inner::Script)],
        ..Usage::reading_if(only_reads)
    }
}
