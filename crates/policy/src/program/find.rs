//! `find` and `xargs`, which run a command on files known only at run time.

use super::options::{Options, Set};
use super::{Access, Filter, Inner, Usage, readers};
use crate::shell::{Arg, Origin};

const UNSAFE: [&str; 7] =
    ["-L", "-follow", "-fprint", "-fprint0", "-fprintf", "-fls", "-files0-from"];
const NAME_TESTS: [&str; 7] = ["-name", "-iname", "-path", "-ipath", "-regex", "-iregex", "-empty"];

pub(super) fn usage(args: &[Arg]) -> Usage {
    let leading =
        args.iter().take_while(|arg| matches!(&*arg.text, "-H" | "-L" | "-P" | "--")).count();
    let roots =
        args[leading..].iter().take_while(|arg| !arg.text.starts_with(['-', '(', '!'])).count();
    let (roots, expression) = args[leading..].split_at(roots);
    let here = [Arg::literal(".")];
    let roots = if roots.is_empty() { &here } else { roots };
    let has = |words: &[&str]| args.iter().any(|arg| words.contains(&&*arg.text));
    // Options such as `-O3` or BSD's `-f` can come before the paths, which were then missed.
    let has_late_roots =
        expression.first().is_some_and(|arg| arg.text.len() <= 3 && arg.text.len() > 1);
    let is_plain = !has(&UNSAFE) && !has_late_roots && args.iter().all(|arg| arg.known().is_some());
    let mut usage = Usage::reading_if(is_plain).with(Access::List, roots);

    let is_selective = |before: &[Arg]| {
        before.windows(2).any(|pair| NAME_TESTS.contains(&&*pair[0].text) && pair[1].text != "*")
            || before.last().is_some_and(|arg| arg.text == "-empty")
    };
    let mut next = 0;
    while let Some(arg) = expression.get(next) {
        next += 1;
        let mut deletes = arg.text == "-delete";
        let before = &expression[..next.min(64) - 1];
        if matches!(&*arg.text, "-exec" | "-execdir" | "-ok" | "-okdir") {
            let rest = &expression[next..];
            let ends = |at: &usize| {
                rest[*at].text == ";"
                    || (rest[*at].text == "+" && *at > 0 && rest[at - 1].text == "{}")
            };
            let command = &rest[..(0..rest.len()).find(ends).unwrap_or(rest.len())];
            next += command.len();
            let program = command.first().map_or("", |program| &program.text);
            deletes = program == "rm";
            if shows_contents(program) {
                usage = usage
                    .with(Access::Tree(picked(before, has(&["!", "-not", "-o", "-or"]))), roots);
            }
            // These run in each file's own directory.
            usage.only_reads &= !arg.text.ends_with("dir");
            usage.inner.push(Inner::Command(substitute(command, "{}", Origin::Found)));
        }
        if deletes {
            usage =
                usage.with(if is_selective(before) { Access::Write } else { Access::Wipe }, roots);
            usage.only_reads = false;
        }
    }
    usage
}

pub(super) fn xargs(args: &[Arg]) -> Usage {
    let options =
        Options::parse_leading(args, Set("IdLnPsEa", "delimiter max-args max-procs arg-file"));
    let command = &args[options.first_operand..];
    let placeholder = options.values(Set("I", "replace")).next();
    let mut command =
        substitute(command, placeholder.map_or("{}", |arg| &arg.text), Origin::Output);
    if command.is_empty() {
        command.push(Arg::literal("echo"));
    }
    command.push(Arg::unknown(Origin::Output));
    let plain = Set("0rtIdLnP", "null no-run-if-empty delimiter max-args max-procs");
    let is_plain = options.has_only(plain)
        && args[..options.first_operand].iter().all(|arg| arg.known().is_some());
    Usage { inner: vec![Inner::Command(command)], ..Usage::reading_if(is_plain) }
}

fn substitute(command: &[Arg], placeholder: &str, origin: Origin) -> Vec<Arg> {
    let fill =
        |arg: &Arg| if arg.text.contains(placeholder) { Arg::unknown(origin) } else { arg.clone() };
    command.iter().map(fill).collect()
}

fn shows_contents(program: &str) -> bool {
    let usage = readers::usage(program, &[Arg::literal("a"), Arg::literal("b")]);
    usage.is_some_and(|usage| usage.files.iter().any(|(access, _)| *access != Access::List))
}

/// The files that the tests pick, or more.
fn picked(tests: &[Arg], is_complex: bool) -> Filter {
    let names = tests.windows(2).filter(|pair| pair[0].text == "-name");
    let negates = tests.iter().any(|arg| matches!(&*arg.text, "!" | "-not" | "-prune"));
    let only = names.filter(|_| !is_complex || !negates).map(|pair| pair[1].text.clone());
    Filter { only: only.collect(), ..Filter::default() }
}
