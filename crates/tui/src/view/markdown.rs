//! Markdown as rows, with a note of which rows more text could still change.

use std::mem::take;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui_core::style::{Modifier, Style};

use super::table::Table;
use super::{ACCENT, BOLD, Body, DIM, Line, PLAIN, Row, span};

/// Lists and quotes deeper than this are not indented further.
const MAX_INDENTS: usize = 8;
/// Stands in for the colon of `[name]: text`, which the parser would hide as a link's definition.
const COLON: char = '\x1a';

/// Each top-level block starts with a blank row, so the rows of two texts can be joined.
#[derive(Default)]
pub struct Rendered {
    pub rows: Vec<Row>,
    /// Appending to a source that ends in a newline does not change this many rows.
    pub stable: usize,
    /// Where their source ends.
    pub stable_bytes: usize,
    /// The byte and the row at which the last top-level block starts.
    pub last_block: (usize, usize),
}

pub fn render(source: &str) -> Rendered {
    let source = &source.replace("]:", &format!("]{COLON}"));
    let mut writer = Writer { source, ..Writer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        writer.event(event, range);
    }
    writer.out
}

enum Container {
    Quote,
    Item { marker: String, shown: bool },
}

#[derive(Default)]
struct Writer<'a> {
    source: &'a str,
    out: Rendered,
    depth: usize,
    new_block: bool,
    containers: Vec<Container>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    styles: Vec<Style>,
    links: Vec<String>,
    in_leaf: bool,
    text: Line,
    in_code: bool,
    language: Option<String>,
    table: Option<Table>,
}

impl<'a> Writer<'a> {
    fn event(&mut self, event: Event, range: Range<usize>) {
        if self.depth == 0 {
            self.out.last_block = (line_start(self.source, range.start), self.out.rows.len());
            self.new_block = true;
        }
        if let Some(marks) = self.marks_in_code(&event, range.start) {
            return self.write(marks, PLAIN, range.start);
        }
        match event {
            Event::Start(tag) => {
                self.depth += 1;
                self.start(tag, range.start);
            }
            Event::End(tag) => {
                self.depth -= 1;
                self.end(tag, range.start);
            }
            Event::Code(code) => self.write(&code, ACCENT, range.start),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.write(&text, PLAIN, range.start);
            }
            Event::SoftBreak | Event::HardBreak => self.write("\n", PLAIN, range.start),
            Event::Rule => {
                self.close_leaf();
                self.write(&"─".repeat(24), DIM, range.start);
                self.close_leaf();
            }
            _ => {}
        }
    }

    /// Markdown finds emphasis in `2*3*4`, `a/*.c b/*.h` and `__init__.py`, whose marks must stay.
    fn marks_in_code(&self, event: &Event, at: usize) -> Option<&'a str> {
        let length = match event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => 1,
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => 2,
            _ => return None,
        };
        let marks = self.source.get(at..at + length)?;
        let joined = self.source[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
        (joined || marks == "__").then_some(marks)
    }

    fn start(&mut self, tag: Tag, at: usize) {
        let mut emphasise = |modifier| self.styles.push(PLAIN.add_modifier(modifier));
        match tag {
            Tag::Emphasis => return emphasise(Modifier::ITALIC),
            Tag::Strong => return emphasise(Modifier::BOLD),
            Tag::Strikethrough => return emphasise(Modifier::CROSSED_OUT),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                emphasise(Modifier::UNDERLINED);
                return self.links.push(dest_url.into_string());
            }
            Tag::TableHead => {
                emphasise(Modifier::BOLD);
                return self.table.iter_mut().for_each(|table| table.rows.push(Vec::new()));
            }
            Tag::TableRow => {
                return self.table.iter_mut().for_each(|table| table.rows.push(Vec::new()));
            }
            Tag::TableCell => return,
            _ => self.close_leaf(),
        }
        match tag {
            Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => {
                self.styles.push(BOLD.add_modifier(Modifier::UNDERLINED));
            }
            Tag::Heading { .. } => self.styles.push(BOLD),
            Tag::BlockQuote(_) => self.containers.push(Container::Quote),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => "• ".into(),
                };
                self.containers.push(Container::Item { marker, shown: false });
            }
            Tag::CodeBlock(kind) => {
                self.open_leaf(at);
                let info = if let CodeBlockKind::Fenced(info) = &kind { info.as_ref() } else { "" };
                self.language = info.split([' ', ',', ':']).next().map(str::to_owned);
                self.in_code = true;
            }
            Tag::Table(alignments) => {
                self.open_leaf(at);
                self.table = Some(Table { alignments, rows: Vec::new() });
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, at: usize) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let url = self.links.pop().unwrap_or_default();
                if self.text.spans.last().is_none_or(|label| label.content != url) {
                    self.write(&format!(" ({url})"), DIM, at);
                }
            }
            TagEnd::TableCell => {
                let cells = self.table.as_mut().and_then(|table| table.rows.last_mut());
                cells.into_iter().for_each(|cells| cells.push(take(&mut self.text)));
            }
            TagEnd::TableRow => {}
            TagEnd::Heading(_) => {
                self.close_leaf();
                self.styles.pop();
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.close_leaf();
                if let Some(Container::Item { shown: false, .. }) = self.containers.last() {
                    self.open_leaf(at);
                    self.end_line();
                    self.close_leaf();
                }
                self.containers.pop();
            }
            _ => self.close_leaf(),
        }
    }

    fn write(&mut self, text: &str, style: Style, at: usize) {
        self.open_leaf(at);
        let style = self.styles.iter().fold(PLAIN, |all, next| all.patch(*next)).patch(style);
        for (index, piece) in text.replace(COLON, ":").split('\n').enumerate() {
            if index > 0 && self.table.is_none() {
                self.end_line();
            }
            let piece = piece.strip_suffix('\r').unwrap_or(piece);
            self.text.extend((!piece.is_empty()).then(|| span(piece, style)));
        }
    }

    /// A leaf is a block with text of its own. Opening one settles all before it.
    fn open_leaf(&mut self, at: usize) {
        if std::mem::replace(&mut self.in_leaf, true) {
            return;
        }
        let start = line_start(self.source, at);
        (self.out.stable, self.out.stable_bytes) = (self.out.rows.len(), start);
        let within_block = self.out.last_block.0..start;
        let before = self.source.get(within_block).unwrap_or_default();
        let after_blank = before
            .lines()
            .next_back()
            .is_some_and(|line| line.trim_matches([' ', '\t', '>']).is_empty());
        if take(&mut self.new_block) || after_blank {
            self.out.rows.push(Row::blank());
        }
    }

    fn close_leaf(&mut self) {
        if let Some(table) = self.table.take() {
            self.push(Row { body: Body::Table(table), ..Row::blank() });
        } else if !self.text.spans.is_empty() {
            self.end_line();
        }
        (self.in_leaf, self.in_code) = (false, false);
    }

    fn end_line(&mut self) {
        let text = take(&mut self.text);
        if self.in_code {
            let body = Body::Code { text, opens: self.language.take() };
            self.push(Row { body, ..Row::blank() }.indented());
            (self.out.stable, self.out.stable_bytes) = (self.out.rows.len(), self.source.len());
        } else {
            self.push(Row::words(text));
        }
    }

    fn push(&mut self, mut row: Row) {
        for container in self.containers.iter_mut().rev().take(MAX_INDENTS) {
            row = match container {
                Container::Quote => row.barred("│ ", DIM),
                Container::Item { marker, shown: true } => {
                    row.barred(&" ".repeat(marker.chars().count()), PLAIN)
                }
                Container::Item { marker, shown } => {
                    *shown = true;
                    row.marked(marker, DIM)
                }
            };
        }
        self.out.rows.push(row);
    }
}

fn line_start(source: &str, at: usize) -> usize {
    source[..at].rfind('\n').map_or(0, |newline| newline + 1)
}
