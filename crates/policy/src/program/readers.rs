//! Programs that only read, and the options that make them do more.

use super::options::{Options, Set};
use super::{Access, Filter, Usage, is_harmless_assignment};
use crate::shell::Arg;

pub(super) fn usage(name: &str, args: &[Arg]) -> Option<Usage> {
    let files = |access: Access, valued, unsafe_options| {
        let options = Options::parse(args, valued);
        let usage = Usage::reading_if(options.are_known() && !options.may_have(unsafe_options));
        let here = Arg::literal(".");
        let default = (options.operands.is_empty() && access == Access::List).then_some(&here);
        usage
            .with(access, options.operands.into_iter().chain(default))
            .with(Access::MaybeRead, options.doubtful)
    };
    let read = |unsafe_options| files(Access::Read, Set::NONE, unsafe_options);
    let list = |unsafe_options| files(Access::List, Set::NONE, unsafe_options);
    Some(match name {
        "cat" | "head" | "tail" | "nl" | "tac" | "rev" | "cmp" | "comm" | "od" | "fold"
        | "expand" => read(Set::NONE),
        "cut" | "paste" => files(Access::Read, Set("d", "delimiter delimiters"), Set::NONE),
        "column" => files(Access::Read, Set("s", "separator"), Set::NONE),
        "sort" => {
            let unsafe_options =
                Set("oT", "output compress-program temporary-directory files0-from random-source");
            files(Access::Read, Set("tk", ""), unsafe_options)
        }
        "base64" => read(Set("io", "input output")),
        "hexdump" => read(Set("f", "format-file")),
        // A second operand is where these write.
        "uniq" | "xxd" => {
            let mut usage = read(Set::NONE);
            let after_input = args.iter().skip_while(|arg| arg.text.starts_with('-')).count() > 1;
            usage.only_reads &= usage.files.len() < 2 && !after_input;
            usage
        }
        "diff" => {
            let mut usage = read(Set("Xl", "from-file to-file exclude-from paginate"));
            let filter = Filter { follows_links: true, ..Filter::default() };
            usage.files.iter_mut().for_each(|(access, _)| *access = Access::Tree(filter.clone()));
            usage.only_reads &= !Options::parse(args, Set::NONE).may_have(Set("r", "recursive"));
            usage
        }
        "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "shasum" | "cksum" => {
            list(Set("c", "check"))
        }
        "ls" => list(Set("L", "dereference")),
        "wc" | "du" => list(Set("LX", "files0-from exclude-from dereference")),
        "stat" => files(Access::List, Set("c", "format printf"), Set::NONE),
        "realpath" | "readlink" => list(Set::NONE),
        "tree" => list(Set("olR", "fromfile fromtabfile infofile gitfile hintro houtro")),
        "file" => list(Set("CfmMzZ", "compile files-from magic-file uncompress-noreport")),
        "grep" | "egrep" | "fgrep" => grep(args),
        "rg" => ripgrep(args),
        "jq" => jq(args),
        // These can do anything, but showing the files that they are given is what they are for.
        "less" | "more" | "bat" | "strings" | "awk" | "gawk" | "yq" | "zcat" => {
            let options = Options::parse(args, Set("F", ""));
            Usage::default().with(Access::MaybeRead, options.operands)
        }
        _ => Usage::reading_if(needs_no_files(name, args)?),
    })
}

/// For programs that open no file: whether these arguments keep them harmless.
fn needs_no_files(name: &str, args: &[Arg]) -> Option<bool> {
    let all = |test: fn(&str) -> bool| args.iter().all(|arg| arg.known().is_some_and(test));
    Some(match name {
        "echo" | "true" | "false" | ":" | "sleep" | "pwd" | "basename" | "dirname" | "seq"
        | "yes" | "expr" | "tr" | "uname" | "whoami" | "id" | "nproc" | "which" | "type"
        | "exit" => true,
        "wait" | "hostname" => args.is_empty(),
        // `-v` and `%n` set variables.
        "printf" => {
            let format = args.iter().find(|arg| arg.text != "--").and_then(Arg::known);
            format.is_some_and(|format| {
                let sets = |spec: &str| {
                    spec.trim_start_matches(|c: char| !c.is_alphabetic() || "hjlLtz".contains(c))
                        .starts_with('n')
                };
                !format.starts_with("-v")
                    && !format.replace("\\n", "x").split('%').skip(1).any(sets)
            })
        }
        "date" => all(|arg| {
            arg.starts_with('+') || matches!(arg, "-u" | "-R" | "-I" | "-Iseconds" | "--utc")
        }),
        // `-v` evaluates a subscript, which can run commands; so does arithmetic in `[[`.
        "test" | "[" => all(|arg| !matches!(arg, "-v" | "-R")),
        "[[" => {
            all(|arg| !matches!(arg, "-v" | "-R" | "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge"))
        }
        "set" => {
            !args.is_empty()
                && all(|arg| {
                    let flags = arg.strip_prefix(['-', '+']).filter(|flags| !flags.is_empty());
                    flags.is_some_and(|flags| flags.chars().all(|c| "euxo".contains(c)))
                        || matches!(arg, "pipefail" | "errexit" | "nounset" | "xtrace")
                })
        }
        "export" => !args.is_empty() && all(is_harmless_assignment),
        "command" => args.first().is_some_and(|arg| matches!(arg.known(), Some("-v" | "-V"))),
        _ => return None,
    })
}

fn grep(args: &[Arg]) -> Usage {
    let valued = Set(
        "efmABCdD",
        "regexp file max-count after-context before-context context include exclude exclude-dir exclude-from label",
    );
    let options = Options::parse(args, valued);
    let texts = |set| options.values(set).map(|value| value.text.clone()).collect::<Vec<_>>();
    let (only, except) = (texts(Set("", "include")), texts(Set("", "exclude")));
    // Given both, which one wins depends on their order.
    let (only, except) =
        if only.is_empty() || except.is_empty() { (only, except) } else { Default::default() };
    let except_dirs = texts(Set("", "exclude-dir"));
    let recursive = options.may_have(Set("rRd", "recursive dereference-recursive directories"));
    let access = match () {
        () if options.has(Set("lLcq", "files-with-matches count quiet")) => Access::List,
        () if recursive => Access::Tree(Filter { only, except, except_dirs, ..Filter::default() }),
        () => Access::Read,
    };
    let safe = !options.may_have(Set("RS", "dereference-recursive"))
        && !args.iter().any(|arg| arg.text.starts_with("--exclude-f"));
    search(&options, access, recursive, safe, true)
}

fn ripgrep(args: &[Arg]) -> Usage {
    let valued = Set(
        "efgtTmABCMjrEd",
        "regexp file glob iglob type type-not max-count after-context before-context context \
         max-columns threads replace encoding max-depth max-filesize sort sortr color",
    );
    let options = Options::parse(args, valued);
    let (except, only): (Vec<&str>, Vec<&str>) = options
        .values(Set("g", "glob"))
        .map(|glob| glob.text.as_str())
        .partition(|glob| glob.starts_with('!'));
    // A glob or a type that matches a hidden file brings it in.
    let sees_hidden = options.may_have(Set("u.", "hidden unrestricted"))
        || options.has(Set("", "iglob type-add"))
        || !only.is_empty()
        || options.values(Set("t", "type")).any(|name| matches!(name.known(), Some("sh" | "all")));
    let name = |glob: &&str| glob.trim_start_matches('!').trim_start_matches("**/").to_owned();
    let last_component = |glob: &&str| glob.rsplit('/').next().unwrap_or(glob).to_owned();
    let is_plain = !options.has(Set("", "iglob glob-case-insensitive"));
    let filter = Filter {
        skips_hidden: !sees_hidden,
        only: only.iter().filter(|_| is_plain).map(last_component).collect(),
        except: except.iter().filter(|_| is_plain && only.is_empty()).map(name).collect(),
        ..Filter::default()
    };
    // A later option can undo `-l`, so only a listing with no pattern counts as one.
    let lists_files = options.has(Set("", "files")) && !options.has(Set("", "json"));
    let access = if lists_files { Access::List } else { Access::Tree(filter) };
    let safe = !options.may_have(Set("Lz", "pre hostname-bin follow search-zip"))
        && !options.has(Set("", "ignore-file"));
    search(&options, access, true, safe, !lists_files)
}

fn search(
    options: &Options,
    access: Access,
    recursive: bool,
    safe: bool,
    has_pattern: bool,
) -> Usage {
    let pattern_is_operand = has_pattern && !options.may_have(Set("ef", "regexp file"));
    let paths = options.operands.get(usize::from(pattern_is_operand)..).unwrap_or_default();
    let here = Arg::literal(".");
    // An unknown long option may have taken what looks like the only path.
    let flags = Set(
        "",
        "hidden recursive line-number ignore-case smart-case fixed-strings word-regexp multiline",
    );
    let may_lack_paths = paths.is_empty() || options.may_take_operand(flags);
    Usage::reading_if(safe && options.are_known())
        .with(access, paths.iter().copied().chain((recursive && may_lack_paths).then_some(&here)))
        .with(Access::Read, options.values(Set("f", "file")))
        .with(Access::MaybeRead, options.doubtful.iter().copied())
}

fn jq(args: &[Arg]) -> Usage {
    let options = Options::parse(args, Set::NONE);
    let reaches_out = |arg: &&Arg| {
        let mut words = arg.text.split(|c: char| !c.is_ascii_alphanumeric());
        words.any(|word| matches!(word, "env" | "ENV" | "import" | "include" | "modulemeta"))
    };
    let is_plain = options.are_known()
        && !options.may_have(Set("fL", "from-file library-path run-tests"))
        && !options.operands.iter().any(reaches_out);
    // The filter comes first, but not always: `--arg NAME VALUE` takes two.
    Usage::reading_if(is_plain).with(Access::MaybeRead, options.operands.into_iter().skip(1))
}
