//! Lays out a Markdown table in the width that there is.

use pulldown_cmark::Alignment;

use super::wrap::{Break, trim_end, wrap};
use super::{DIM, Line, PLAIN, line, span};

const SEPARATOR: &str = " │ ";
const SEPARATOR_CELLS: usize = 3;
/// Columns are squeezed no further than this.
const MIN_COLUMN: usize = 8;

#[derive(Clone)]
pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The header comes first.
    pub rows: Vec<Vec<Line>>,
}

impl Table {
    pub fn lines(&self, width: usize) -> Vec<Line> {
        let Some(widths) = self.column_widths(width) else { return self.records(width) };
        let rule: Vec<String> = widths.iter().map(|width| "─".repeat(*width)).collect();
        let rows: Vec<_> = self.rows.iter().map(|cells| self.row(cells, &widths)).collect();
        let wrapped = rows.iter().any(|lines| lines.len() > 1);
        let mut lines = Vec::new();
        for (index, row) in rows.into_iter().enumerate() {
            if index == 1 || (index > 1 && wrapped) {
                lines.push(line(rule.join("─┼─"), DIM));
            }
            lines.extend(row);
        }
        lines
    }

    /// Narrows the widest columns first. None when there are too many to fit.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let widest = |column: usize| {
            self.rows.iter().filter_map(|cells| cells.get(column)).map(Line::width).max()
        };
        let natural: Vec<usize> =
            (0..self.alignments.len()).map(|column| widest(column).unwrap_or(0).max(1)).collect();
        let room = width.checked_sub(SEPARATOR_CELLS * natural.len().saturating_sub(1))?;
        let capped = |cap: usize| natural.iter().map(move |width| cap.min(*width));
        let cap = (MIN_COLUMN..=room).rev().find(|cap| capped(*cap).sum::<usize>() <= room)?;
        Some(capped(cap).collect())
    }

    fn row(&self, cells: &[Line], widths: &[usize]) -> Vec<Line> {
        let wrapped = cells.iter().zip(widths);
        let cells: Vec<_> =
            wrapped.map(|(cell, width)| wrap(cell, *width, Break::AtWords)).collect();
        let height = cells.iter().map(Vec::len).max().unwrap_or(0);
        let mut lines = vec![Line::default(); height];
        for (column, cell) in cells.iter().enumerate() {
            for (index, line) in lines.iter_mut().enumerate() {
                let mut text = cell.get(index).cloned().unwrap_or_default();
                trim_end(&mut text);
                let spare = widths[column].saturating_sub(text.width());
                let left = match self.alignments[column] {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                line.extend((column > 0).then(|| span(SEPARATOR, DIM)));
                line.push_span(span(" ".repeat(left), PLAIN));
                line.extend(text);
                line.push_span(span(" ".repeat(spare - left), PLAIN));
            }
        }
        lines
    }

    /// A `header: value` line for each cell.
    fn records(&self, width: usize) -> Vec<Line> {
        let Some((header, body)) = self.rows.split_first() else { return Vec::new() };
        let unnamed = [vec![Line::default(); header.len()]];
        let mut lines = Vec::new();
        for cells in if body.is_empty() { &unnamed } else { body } {
            lines.extend((!lines.is_empty()).then(Line::default));
            for (name, value) in header.iter().zip(cells) {
                let mut field = name.clone();
                field.push_span(span(": ", DIM));
                field.extend(value.iter().cloned());
                lines.extend(wrap(&field, width, Break::AtWords));
            }
        }
        lines
    }
}
