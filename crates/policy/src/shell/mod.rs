//! Turns a script into the flat list of things that it does. Knows bash, but no program or policy.
//!
//! The grammar and bash disagree in corners. So each word is lexed again from the source, the text
//! between nodes must be blank, and anything else becomes a [`Step::Unclear`].

mod expand;
mod tree;
mod word;

use std::cell::RefCell;
use std::ops::ControlFlow;

use tree_sitter::{Decode, ParseOptions, ParseState, Parser, Tree};

pub(crate) use expand::{Arg, Expander};
pub(crate) use word::{Origin, Word};

/// For a script and all the scripts nested in it.
const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 100;
const MAX_WORDS: usize = 20_000;
/// In hundreds of the parser's operations, which is when it reports progress.
const MAX_PARSER_STEPS: usize = 3000;
/// What a step costs after a syntax error, or in a pipeline: one that ends in an error takes time
/// by the square of its length, with no report on the way.
const HARD_STEP: usize = 8;
/// Some broken input makes the lexer rescan endlessly.
const MAX_PARSER_READS: usize = 32_000;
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
    parser_steps: usize,
    parser_reads: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            bytes: MAX_SCRIPT_BYTES,
            words: MAX_WORDS,
            parser_steps: MAX_PARSER_STEPS,
            parser_reads: MAX_PARSER_READS,
        }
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
    let Budget { parser_reads, parser_steps, .. } = budget;
    let mut read = |at: usize, _| {
        *parser_reads = parser_reads.saturating_sub(1);
        let rest = script.as_bytes().get(at..).filter(|_| *parser_reads > 0).unwrap_or_default();
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let mut reached = 0;
    let mut progress = |state: &ParseState| {
        let at = state.current_byte_offset().clamp(reached, script.len());
        let passed = &script.as_bytes()[std::mem::replace(&mut reached, at)..at];
        let cost = if state.has_error() || passed.contains(&b'|') { HARD_STEP } else { 1 };
        *parser_steps = parser_steps.saturating_sub(cost);
        if *parser_steps > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.reset();
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_custom_encoding::<Bytes, _, _>(&mut read, None, Some(options))
    });
    tree.filter(|_| budget.parser_reads > 0).ok_or(TooComplex)
}

/// Shows the grammar each byte outside ASCII as one mark that is neither a letter nor a space, which
/// is how bash splits words. Its scanner passes characters to C's `isdigit`, which reads out of
/// bounds for any above 255.
struct Bytes;

impl Decode for Bytes {
    fn decode(bytes: &[u8]) -> (i32, u32) {
        let byte = bytes.first().copied().filter(u8::is_ascii);
        (byte.map_or('¿' as i32, i32::from), 1)
    }
}
