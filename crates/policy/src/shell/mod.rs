//! Turns a script into the flat list of things that it does. Knows bash, but no program or policy.
//!
//! The grammar and bash disagree in corners. So each word is lexed again from the source, the text
//! between nodes must be blank, and anything else becomes a [`Step::Unclear`].

mod expand;
mod tree;
mod word;

use std::cell::RefCell;
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, Parser, Tree};

pub(crate) use expand::{Arg, Expander};
pub(crate) use word::{Origin, Word};

/// For a script and all the scripts nested in it.
const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 100;
const MAX_WORDS: usize = 20_000;
/// Caps the parser's reads and progress reports, as some broken input makes it rescan endlessly.
const MAX_PARSER_WORK: usize = 60_000;
const CHUNK_BYTES: usize = 256;

#[derive(Debug)]
pub(crate) enum Step {
    Run(Command),
    Redirect {
        writes: bool,
        target: Word,
    },
    /// Sets a shell variable.
    Assign(String),
    /// Not understood. With `hides_commands`, it may run a command that is not among the steps.
    Unclear {
        what: &'static str,
        hides_commands: bool,
    },
    /// Starts a group of steps, which [`Step::Close`] ends.
    Open(Group),
    /// The rest of the group may be skipped.
    MayStop,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    /// A `cd` inside has no effect outside.
    Subshell,
    Branch,
    Loop,
}

#[derive(Debug, Default)]
pub(crate) struct Command {
    /// Leading `NAME=value` words, then the program and its arguments.
    pub words: Vec<Word>,
    pub assignments: usize,
    pub input: Input,
    /// The steps after it in its group run only if it succeeds, as after `&&`.
    pub guards_rest: bool,
    pub redirected: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Input {
    #[default]
    Inherited,
    Pipe,
    /// A here-document or here-string.
    Text(Word),
}

/// The script passes a limit of size or nesting.
#[derive(Debug)]
pub(crate) struct TooComplex;

/// What is left of the limits, shared by a script and those nested in it.
pub(crate) struct Budget {
    bytes: usize,
    words: usize,
    parser_work: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { bytes: MAX_SCRIPT_BYTES, words: MAX_WORDS, parser_work: MAX_PARSER_WORK }
    }
}

pub(crate) fn analyse(script: &str, budget: &mut Budget) -> Result<Vec<Step>, TooComplex> {
    tree::steps(script, 0, budget)
}

fn parse(script: &str, budget: &mut Budget) -> Result<Tree, TooComplex> {
    thread_local! {
        static PARSER: RefCell<Parser> = RefCell::new({
            let mut parser = Parser::new();
            parser
                .set_language(&tree_sitter_bash::LANGUAGE.into())
                .expect("the grammar is built for this version of tree-sitter");
            parser
        });
    }
    budget.bytes = budget.bytes.checked_sub(script.len()).ok_or(TooComplex)?;
    let work = std::cell::Cell::new(budget.parser_work);
    let spend = || work.replace(work.get().saturating_sub(1)) > 0;
    let mut read = |at: usize, _| {
        let rest = script.as_bytes().get(at..).filter(|_| spend()).unwrap_or_default();
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let mut progress =
        |_: &_| if spend() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.reset();
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut read, None, Some(options))
    });
    budget.parser_work = work.get();
    tree.filter(|_| budget.parser_work > 0).ok_or(TooComplex)
}
