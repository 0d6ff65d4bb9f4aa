//! From a page's HTML to the Markdown of what a reader came for.

use std::sync::atomic::{AtomicUsize, Ordering};

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use url::Url;

use crate::{body, nesting};

const NOT_CONTENT: [&str; 11] = [
    "head", "script", "style", "template", "nav", "footer", "svg", "canvas", "iframe", "select",
    "dialog",
];
/// Each level of quoting or listing adds to every line within it, so deeper ones are flattened.
const MAX_INDENTS: usize = 12;
/// Short rows are filled up to the longest, so a larger table is left as plain text.
const MAX_TABLE_CELLS: usize = 200_000;

pub(crate) fn from_html(html: &str, url: &Url) -> Result<String, String> {
    nesting::check(html)?;
    let parser = HtmlToMarkdown::builder().scripting_enabled(false).build();
    let tree = parser.html_to_tree(html).map_err(|error| error.to_string())?;
    let root = tree.root();
    let first =
        |tag| root.find(|node| node.tag_name() == Some(tag) && node.attr("hidden").is_none());

    let base = first("base").and_then(|base| url.join(&base.attr("href")?).ok());
    let converter = converter(base.unwrap_or_else(|| url.clone()));
    let convert = |node: &Node| converter.convert(node).map_err(|error| error.to_string());
    let mut markdown = first("main").as_ref().map(convert).transpose()?.unwrap_or_default();
    if markdown.trim().is_empty() {
        markdown = convert(&root)?;
    }

    let title = first("head").and_then(|head| head.find(|node| node.tag_name() == Some("title")));
    let title = title.and_then(|title| Some(one_line(&title.first_child()?.text()?)));
    Ok(match title {
        Some(title) if !title.is_empty() && !markdown.starts_with("# ") => {
            format!("# {title}\n\n{markdown}")
        }
        _ => markdown,
    })
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn converter(base: Url) -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(nesting::MAX_DEPTH),
        ..Options::default()
    };
    let links = Links { base, bytes: AtomicUsize::new(0) };
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(NOT_CONTENT.to_vec())
        .add_handler(vec!["a"], move |handlers: &dyn Handlers, a: &Element| {
            links.write(handlers, a)
        })
        .add_handler(vec!["img"], image)
        .add_handler(vec!["blockquote", "li"], indented)
        .add_handler(vec!["table"], table)
        .add_handler(vec!["tr"], plain_row)
        .build()
}

/// Writes links with absolute URLs, so that the model can fetch them.
struct Links {
    base: Url,
    /// A long base URL would otherwise multiply the size of a page full of short links.
    bytes: AtomicUsize,
}

impl Links {
    fn write(&self, handlers: &dyn Handlers, anchor: &Element) -> Option<HandlerResult> {
        let content = handlers.walk_children_content(anchor.node, anchor.context);
        let href = anchor.node.attr("href").filter(|href| !href.starts_with('#'));
        let affordable =
            || self.bytes.fetch_add(self.base.as_str().len(), Ordering::Relaxed) < body::MAX_BYTES;
        let url = href
            .filter(|_| !anchor.context.literal && !content.trim().is_empty() && affordable())
            .and_then(|href| self.base.join(&href).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
        let Some(url) = url else { return Some(content.into()) };
        let url = url.as_str().replace('(', "%28").replace(')', "%29");
        let space = |present| if present { " " } else { "" };
        let (before, after) = (space(content.starts_with(' ')), space(content.ends_with(' ')));
        Some(format!("{before}[{}]({url}){after}", one_line(&content)).into())
    }
}

/// An image is its alternative text. Its URL is of no use to a model, and may be all of its bytes.
fn image(_: &dyn Handlers, image: &Element) -> Option<HandlerResult> {
    let alt = one_line(&image.node.attr("alt")?);
    (!alt.is_empty()).then(|| format!("(image: {alt})").into())
}

fn indented(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let ancestors = std::iter::successors(element.node.parent(), Node::parent);
    let indents = ancestors.filter(|node| matches!(node.tag_name(), Some("blockquote" | "li")));
    if indents.count() < MAX_INDENTS {
        handlers.fallback(element)
    } else {
        plain(handlers, element)
    }
}

fn table(handlers: &dyn Handlers, table: &Element) -> Option<HandlerResult> {
    let (mut rows, mut columns) = (0, 0);
    for section in table.node.children().iter() {
        for row in section.children().iter().filter(|row| row.tag_name() == Some("tr")) {
            rows += 1;
            columns = columns.max(row.children().iter().filter(|c| c.tag_name().is_some()).count());
        }
    }
    if rows * columns <= MAX_TABLE_CELLS {
        handlers.fallback(table)
    } else {
        plain(handlers, table)
    }
}

/// Of a table that is not written as one. Cells of several lines are a page's layout, not data.
fn plain_row(handlers: &dyn Handlers, row: &Element) -> Option<HandlerResult> {
    let cells: Vec<_> = (row.node.children().iter())
        .filter(|cell| matches!(cell.tag_name(), Some("td" | "th")))
        .map(|cell| handlers.walk_children_content(&cell, row.context).trim().to_owned())
        .collect();
    let is_layout = cells.iter().any(|cell| cell.contains('\n'));
    Some(format!("\n\n{}\n\n", cells.join(if is_layout { "\n\n" } else { " | " })).into())
}

fn plain(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    Some(format!("\n{}\n", handlers.walk_children_content(element.node, element.context)).into())
}
