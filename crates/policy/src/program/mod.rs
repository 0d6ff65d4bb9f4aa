//! What well-known programs do with their arguments. Knows no policy and no disk.

mod find;
mod git;
mod options;
mod readers;
mod sed;
mod shells;
mod wrappers;
mod writers;

use crate::shell::{Arg, Input};

pub(crate) use wrappers::{is_harmless_assignment, is_harmless_variable, wrapper};

#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// Apart from `files` and `inner`, it provably changes nothing and shows nothing private.
    pub only_reads: bool,
    pub files: Vec<(Access, Arg)>,
    /// The commands that it runs.
    pub inner: Vec<Inner>,
    /// Why it is high risk.
    pub danger: Option<&'static str>,
    pub git: Option<GitUse>,
    /// How many leading words make a rule that is safe to save. `None` means all, and no more.
    pub rule_words: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Access {
    /// Sees names and sizes only.
    List,
    Read,
    /// An argument that may or may not be a path.
    MaybeRead,
    /// Reads a file, or the files under a directory.
    Tree(Filter),
    Write,
    /// Creates, renames or removes a directory entry, without following a link there.
    Entry,
    /// Deletes or changes everything beneath.
    Wipe,
    /// Resets a file to its committed state, if the argument is a path.
    Revert,
}

/// Which files a recursive reader opens.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Filter {
    pub skips_hidden: bool,
    pub follows_links: bool,
    /// If any, only names that match one.
    pub only: Vec<String>,
    pub except: Vec<String>,
    pub except_dirs: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Inner {
    Command(Vec<Arg>),
    Script(String),
    /// A script known only at run time.
    Unknown,
}

#[derive(Debug)]
pub(crate) struct GitUse {
    /// From `-C`, in order.
    pub dirs: Vec<Arg>,
    /// Where the subcommand is among the words.
    pub subcommand: usize,
    pub need: GitNeed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GitNeed {
    Nothing,
    WriteRepository,
    NewRepository,
    /// To change config or hooks, which the sandbox allows only in a repository just made.
    Config,
    Credentials,
}

impl Usage {
    fn reading() -> Self {
        Self { only_reads: true, ..Self::default() }
    }

    fn reading_if(only_reads: bool) -> Self {
        Self { only_reads, ..Self::default() }
    }

    fn with<'a>(mut self, access: Access, args: impl IntoIterator<Item = &'a Arg>) -> Self {
        self.files.extend(args.into_iter().map(|arg| (access.clone(), arg.clone())));
        self
    }
}

/// A program's name without its directory, and whether it is the system's own of that name.
pub(crate) fn name_of(program: &str) -> (&str, bool) {
    match program.rsplit_once('/') {
        Some((dir, name)) => (name, matches!(dir, "/bin" | "/usr/bin")),
        None => (program, true),
    }
}

/// `words` is the program and its arguments. `downloads` says that the line fetched something.
pub(crate) fn usage(words: &[Arg], input: &Input, downloads: bool) -> Usage {
    let [program, args @ ..] = words else { return Usage::reading() };
    let Some(program) = program.known() else {
        return Usage { inner: vec![Inner::Unknown], ..Usage::default() };
    };
    let (name, is_standard) = name_of(program);
    let mut usage = match name {
        "git" => git::usage(args),
        "find" => find::usage(args),
        "xargs" => find::xargs(args),
        "sed" => sed::usage(args),
        _ => readers::usage(name, args)
            .or_else(|| writers::usage(name, args))
            .or_else(|| shells::usage(name, args, input, downloads))
            .unwrap_or_else(|| Usage { rule_words: rule_words(name, args), ..Usage::default() }),
    };
    usage.only_reads &= is_standard;
    usage
}

/// For development tools, the words that name the task: `cargo test`, `npm run lint`, `pytest`.
fn rule_words(name: &str, args: &[Arg]) -> Option<usize> {
    let word = |index: usize| args.get(index)?.known();
    let task =
        |index| word(index).filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
    let is_checker = |name: &str| {
        matches!(
            name,
            "pytest"
                | "unittest"
                | "mypy"
                | "pyright"
                | "ruff"
                | "tsc"
                | "eslint"
                | "prettier"
                | "jest"
                | "vitest"
                | "rspec"
                | "phpunit"
                | "ctest"
                | "shellcheck"
                | "rustfmt"
                | "gofmt"
        )
    };
    match name {
        _ if is_checker(name) => Some(1),
        "python" | "python3" if word(0) == Some("-m") && is_checker(word(1)?) => Some(3),
        "npx" | "bunx" if is_checker(word(0)?) => Some(2),
        "uv" | "poetry" | "bundle"
            if matches!(word(0)?, "run" | "exec") && is_checker(word(1)?) =>
        {
            Some(3)
        }
        "npm" | "pnpm" | "yarn" | "bun" if word(0)? == "run" => task(1).map(|_| 3),
        "make" | "just" | "gradle" | "gradlew" | "mvn" => task(0).map(|_| 2),
        "cargo" | "go" | "npm" | "pnpm" | "yarn" | "bun" | "deno" | "dotnet" | "swift" | "mix"
        | "zig" => {
            let tasks = [
                "test", "build", "check", "clippy", "fmt", "doc", "bench", "vet", "lint",
                "nextest", "tree",
            ];
            tasks.contains(&word(0)?).then_some(2)
        }
        _ => None,
    }
}
