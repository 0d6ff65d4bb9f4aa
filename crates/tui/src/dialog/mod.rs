//! Questions that take the composer's place until they are answered.

mod list;
mod pager;

pub use list::{Choice, List, best_matches};
pub use pager::{Exit, Pager};
use tokio::sync::oneshot::Sender;

use crate::composer::Editor;
use crate::terminal::{Key, Size};
use crate::view::{BOLD, CHOSEN, DIM, Line, Panel, Row, line, span};

const LIST_ROWS: usize = 10;

/// Dropping one answers it with "never mind".
pub enum Dialog {
    /// Answered with the choice and what was searched for.
    Pick(Picker, Sender<(usize, String)>),
    Ask(Field, Sender<String>),
    /// The sender is gone while the next page loads, and this one stays up meanwhile.
    Read(Pager, Option<Sender<Exit>>),
}

impl Dialog {
    /// Returns the dialog, unless the key closed it.
    pub fn key(mut self, key: Key) -> Option<Self> {
        match (&mut self, key) {
            (Self::Read(pager, answer), _) => match (pager.key(key), answer) {
                (Some(Exit::Close), _) => return None,
                (Some(exit), answer) => drop(answer.take().map(|answer| answer.send(exit))),
                (None, _) => {}
            },
            (_, Key::Esc | Key::Ctrl('c')) => return None,
            (_, Key::Enter) => return self.answer(),
            (Self::Pick(picker, _), _) => picker.key(key),
            (Self::Ask(field, _), _) => field.editor.key(key),
        }
        Some(self)
    }

    fn answer(self) -> Option<Self> {
        match self {
            Self::Pick(picker, answer) => match picker.list.index() {
                Some(index) => {
                    drop(answer.send((index, picker.query.unwrap_or_default().text().into())));
                }
                None => return Some(Self::Pick(picker, answer)),
            },
            Self::Ask(field, answer) => drop(answer.send(field.editor.text().trim().to_owned())),
            Self::Read(..) => return Some(self),
        }
        None
    }

    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Pick(picker, _) => picker.search(|query| query.insert(text.trim())),
            Self::Ask(field, _) => field.editor.insert(text.trim()),
            Self::Read(..) => {}
        }
    }

    /// Text is meant for the composer, and closes this.
    pub fn yields_to_typing(&self) -> bool {
        matches!(self, Self::Pick(picker, _) if picker.offered)
    }

    pub fn view(&mut self, size: Size) -> Panel {
        match self {
            Self::Pick(picker, _) => picker.view(size),
            Self::Ask(field, _) => field.view(size),
            Self::Read(pager, _) => pager.view(size),
        }
    }
}

pub struct Picker {
    title: String,
    list: List,
    query: Option<Editor>,
    offered: bool,
}

impl Picker {
    pub fn new(title: impl Into<String>, choices: impl IntoIterator<Item = Choice>) -> Self {
        let list = List::new(choices.into_iter().collect());
        Self { title: title.into(), list, query: None, offered: false }
    }

    pub fn searchable(self) -> Self {
        Self { query: Some(Editor::default()), ..self }
    }

    /// Makes it searchable, with a last choice for when none of the others will do.
    pub fn or_other(mut self, label: &str) -> Self {
        self.list.add_other(label);
        self.searchable()
    }

    /// The user did not ask for it, and may just type on.
    pub fn offered(self) -> Self {
        Self { offered: true, ..self }
    }

    pub fn starting_at(mut self, position: Option<usize>) -> Self {
        self.list.select(position.unwrap_or(0));
        self
    }

    fn key(&mut self, key: Key) {
        if !self.list.key(key) {
            self.search(|query| query.key(key));
        }
    }

    fn search(&mut self, edit: impl FnOnce(&mut Editor)) {
        if let Some(query) = &mut self.query {
            edit(query);
            self.list.filter(query.text());
        }
    }

    fn view(&self, Size { width, height }: Size) -> Panel {
        let mut panel = heading(&self.title, width);
        if let Some(query) = &self.query {
            panel.append(query.view(span("/ ", DIM), "type to search", width, 1));
        }
        let room = height.saturating_sub(panel.lines.len() + 2);
        panel.lines.extend(self.list.lines(width, room.min(LIST_ROWS)));
        panel.lines.extend((self.list.len() == 0).then(|| line("  nothing matches", DIM)));
        let leave = if self.offered { "or just type" } else { "esc closes" };
        panel.lines.push(line(format!("  ↑↓ move · enter chooses · {leave}"), DIM));
        panel
    }
}

pub struct Field {
    title: String,
    placeholder: String,
    editor: Editor,
    secret: bool,
}

impl Field {
    pub fn new(title: impl Into<String>, placeholder: impl Into<String>) -> Self {
        let editor = Editor::default();
        Self { title: title.into(), placeholder: placeholder.into(), editor, secret: false }
    }

    pub fn holding(mut self, text: &str) -> Self {
        self.editor.set(text);
        self
    }

    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    fn view(&self, Size { width, height }: Size) -> Panel {
        let mut masked = Editor::default();
        masked.set(&"•".repeat(self.editor.text().chars().count()));
        let editor = if self.secret { &masked } else { &self.editor };
        let mut panel = heading(&self.title, width);
        panel.append(editor.view(span("› ", CHOSEN), &self.placeholder, width, height / 3));
        panel.lines.push(line("  enter confirms · esc closes", DIM));
        panel
    }
}

fn heading(title: &str, width: usize) -> Panel {
    let mut panel = Panel { lines: vec![Line::default()], caret: None };
    panel.add(Row::words(span(title, BOLD)), width);
    panel
}
