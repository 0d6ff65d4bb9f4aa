//! Where the user types: an editor, with history and completion.

mod editor;
pub mod external;

pub use editor::Editor;

use crate::dialog::{Choice, List};
use crate::terminal::Key;
use crate::view::{CHOSEN, Line, Panel, SPECIAL, span};

/// Far above any model's window, and far below what the server reads.
const MAX_BYTES: usize = 4 << 20;
const POPUP_ROWS: usize = 8;
/// No path is longer.
const MAX_WORD_CHARS: usize = 4096;

/// The word before the caret, when it can be completed.
#[derive(Clone, PartialEq)]
pub enum Query {
    Command(String),
    File(String),
}

/// What a key did to the composer.
pub enum Typed {
    Edited,
    Submit,
    /// Tab, with nothing to complete.
    Queue,
}

#[derive(Default)]
pub struct Composer {
    pub editor: Editor,
    /// Newest first.
    pub history: Vec<String>,
    /// The entry on show, and the draft that it replaced.
    recalled: Option<(usize, String)>,
    /// Only typing asks for completions: a paste or a recalled prompt does not.
    pub query: Option<Query>,
    /// The completions, and the query that they answer.
    popup: Option<(Query, List)>,
}

impl Composer {
    pub fn text(&self) -> &str {
        self.editor.text()
    }

    pub fn has_popup(&self) -> bool {
        self.popup.is_some()
    }

    pub fn close_popup(&mut self) {
        (self.query, self.popup) = (None, None);
    }

    pub fn set(&mut self, text: &str) {
        self.editor.set(text);
        self.recalled = None;
        self.close_popup();
    }

    /// Puts text back, before whatever has been typed since.
    pub fn restore(&mut self, text: &str) {
        let gap = if self.text().is_empty() { "" } else { "\n" };
        self.set(&format!("{text}{gap}{}", self.text()));
    }

    pub fn paste(&mut self, text: &str) -> Result<(), String> {
        if self.text().len() + text.len() > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return Err(format!(
                "A prompt holds {limit} MiB, so nothing was pasted. Save the text as a file, and name it with @."
            ));
        }
        self.editor.insert(text);
        self.close_popup();
        Ok(())
    }

    /// Empties the composer, and adds its text to the history.
    pub fn take(&mut self) -> String {
        let text = self.text().trim_end().to_owned();
        self.set("");
        self.history.retain(|earlier| *earlier != text);
        self.history.insert(0, text.clone());
        text
    }

    /// Late answers to an earlier query of the same kind are shown, until better ones come.
    pub fn offer(&mut self, answered: Query, choices: Vec<Choice>) {
        let kind = std::mem::discriminant;
        if self.query.as_ref().map(kind) == Some(kind(&answered)) {
            self.popup = (!choices.is_empty()).then(|| (answered, List::new(choices)));
        }
    }

    pub fn key(&mut self, key: Key, width: usize) -> Typed {
        if let Some(typed) = self.popup_key(key) {
            return typed;
        }
        match key {
            Key::Enter if self.editor.before_caret().ends_with('\\') => {
                self.editor.key(Key::Backspace);
                self.editor.insert("\n");
            }
            Key::Enter => return Typed::Submit,
            Key::Tab if self.query.is_some() => return Typed::Edited,
            Key::Tab => return Typed::Queue,
            Key::Newline => self.editor.insert("\n"),
            Key::Up if !self.editor.step(-1, width) => self.recall(1),
            Key::Down if !self.editor.step(1, width) => self.recall(-1),
            _ => self.editor.key(key),
        }
        self.query = self.word().filter(|_| matches!(key, Key::Char(_) | Key::Backspace));
        if self.query.is_none() {
            self.close_popup();
        }
        Typed::Edited
    }

    fn popup_key(&mut self, key: Key) -> Option<Typed> {
        let (answered, list) = self.popup.as_mut()?;
        if list.key(key) {
            return Some(Typed::Edited);
        }
        let label = list.current()?.label.clone();
        let (typed, completion) = match self.query.as_ref()? {
            _ if !matches!(key, Key::Tab | Key::Enter) => return None,
            Query::Command(typed) => (typed, label),
            query @ Query::File(typed) => {
                let nothing_to_add = query != answered || *typed == label;
                if key == Key::Enter && nothing_to_add {
                    return None;
                }
                let quote = if label.contains(char::is_whitespace) { "\"" } else { "" };
                (typed, format!("@{quote}{label}{quote}"))
            }
        };
        let caret = self.editor.before_caret().len();
        let runs = key == Key::Enter && completion.starts_with('/');
        self.editor.replace(caret - typed.len() - 1..caret, &(completion + " "));
        self.close_popup();
        Some(if runs { Typed::Submit } else { Typed::Edited })
    }

    fn word(&self) -> Option<Query> {
        let before = self.editor.before_caret();
        let backwards = before.char_indices().rev().take(MAX_WORD_CHARS);
        let (start, _) = backwards.take_while(|(_, c)| !c.is_whitespace()).last()?;
        let word = &before[start..];
        match word.split_at_checked(1)? {
            ("/", name) if word.len() == self.text().len() => Some(Query::Command(name.into())),
            ("@", path) if !before.starts_with('!') => Some(Query::File(path.into())),
            _ => None,
        }
    }

    /// Goes to an older (1) or a newer (-1) entry of the history.
    fn recall(&mut self, direction: isize) {
        let index = match &self.recalled {
            Some((index, _)) => index.checked_add_signed(direction),
            None => (direction > 0).then_some(0),
        };
        if index.is_some_and(|index| index >= self.history.len()) {
            return;
        }
        let draft = self.recalled.take().map_or_else(|| self.text().to_owned(), |(_, draft)| draft);
        self.editor.set(index.map_or(&draft, |index| &self.history[index]));
        self.recalled = index.map(|index| (index, draft));
    }

    pub fn view(&self, placeholder: &str, width: usize, height: usize) -> Panel {
        let style = if self.text().starts_with('!') { SPECIAL } else { CHOSEN };
        self.editor.view(span("› ", style), placeholder, width, height)
    }

    pub fn popup_lines(&self, width: usize) -> Option<Vec<Line>> {
        self.popup.as_ref().map(|(_, list)| list.lines(width, POPUP_ROWS))
    }
}
