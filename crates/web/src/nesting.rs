//! Refusing HTML that would cost far more to parse than its size suggests.
//!
//! The HTML algorithm takes time in the square of the nesting, may copy unclosed tags into every
//! paragraph, and cannot be stopped once it has the whole page. So the page first goes through it
//! piece by piece, with nothing being built.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use html5ever::interface::{ElementFlags, NodeOrText, QuirksMode, Tracer, TreeSink};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::{Attribute, ParseOpts, Parser, QualName, local_name, ns, parse_document};

pub(crate) const MAX_DEPTH: usize = 256;
/// Elements and their attributes.
const MAX_PARTS: usize = 1_000_000;
const TIME_LIMIT: Duration = Duration::from_secs(15);
const PIECE_BYTES: usize = 1024;

/// Builds nothing.
pub(crate) fn dry_parser() -> Parser<Counter> {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    parse_document(Counter::default(), options)
}

pub(crate) fn check(mut html: &str) -> Result<(), String> {
    let (started, mut parser) = (Instant::now(), dry_parser());
    while !html.is_empty() {
        let (piece, rest) = html.split_at(html.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        html = rest;

        let builder = &parser.tokenizer.sink;
        let held = Counter::default();
        builder.trace_handles(&held);
        // The parser holds each open element at most twice, and a few others.
        if held.0.get() > 2 * MAX_DEPTH + 8 {
            return Err(format!("HTML nesting depth exceeds the limit of {MAX_DEPTH}"));
        }
        if builder.sink.0.get() > MAX_PARTS {
            return Err(format!("the page has over {MAX_PARTS} elements and attributes"));
        }
        if started.elapsed() > TIME_LIMIT {
            return Err(format!("the page takes over {TIME_LIMIT:?} to parse"));
        }
    }
    Ok(())
}

type Handle = Rc<QualName>;

#[derive(Default)]
pub(crate) struct Counter(Cell<usize>);

impl Counter {
    fn add(&self, count: usize) {
        self.0.update(|total| total + count);
    }
}

fn unnamed() -> Handle {
    Rc::new(QualName::new(None, ns!(), local_name!("")))
}

impl Tracer for Counter {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.add(1);
    }
}

impl TreeSink for Counter {
    type Handle = Handle;
    type Output = ();
    type ElemName<'a> = &'a QualName;

    fn create_element(&self, name: QualName, attrs: Vec<Attribute>, _: ElementFlags) -> Handle {
        self.add(1 + attrs.len());
        Rc::new(name)
    }
    fn add_attrs_if_missing(&self, _: &Handle, _: Vec<Attribute>) {
        // Merging into `<html>` or `<body>` goes through all of its attributes each time.
        self.add(MAX_PARTS / 1000);
    }
    fn elem_name<'a>(&'a self, element: &'a Handle) -> &'a QualName {
        element
    }
    fn same_node(&self, a: &Handle, b: &Handle) -> bool {
        Rc::ptr_eq(a, b)
    }
    fn get_document(&self) -> Handle {
        unnamed()
    }
    fn get_template_contents(&self, _: &Handle) -> Handle {
        unnamed()
    }
    fn create_comment(&self, _: StrTendril) -> Handle {
        unnamed()
    }
    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Handle {
        unnamed()
    }
    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append(&self, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_before_sibling(&self, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_based_on_parent_node(&self, _: &Handle, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn remove_from_parent(&self, _: &Handle) {}
    fn reparent_children(&self, _: &Handle, _: &Handle) {}
}
