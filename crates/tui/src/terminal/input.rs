//! Turns the bytes that a terminal sends into keys and pastes.

use std::time::{Duration, Instant};

use termina::event::{KeyCode, KeyEventKind, Modifiers};
use termina::{Event, Parser};

/// A long paste arrives in pieces, no further apart than this.
const PASTE_GAP: Duration = Duration::from_millis(30);
const MAX_TYPED_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Alt(char),
    Enter,
    Newline,
    Tab,
    BackTab,
    Esc,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

#[derive(Debug, PartialEq)]
pub enum Input {
    Key(Key),
    Paste(String),
    Focus(bool),
}

#[derive(Default)]
pub struct Decoder {
    parser: Parser,
    last_paste: Option<Instant>,
}

impl Decoder {
    /// `bytes` is what one read gave, and `more` says that others are waiting.
    pub fn decode(&mut self, bytes: &[u8], more: bool) -> Vec<Input> {
        // Alt with one of these keys reads as the start of a reply that would never end.
        if !more && matches!(bytes, b"\x1b]" | b"\x1bP") {
            return Vec::new();
        }
        self.parser.parse(bytes, more);
        let inputs: Vec<Input> =
            std::iter::from_fn(|| self.parser.pop()).filter_map(input).collect();
        match self.unmarked_paste(&inputs) {
            Some(text) => vec![paste(&text)],
            None => inputs,
        }
    }

    /// Some terminals do not mark pastes. Within one read, nobody types lines or a great deal.
    fn unmarked_paste(&mut self, inputs: &[Input]) -> Option<String> {
        let typed = |input: &Input| match input {
            Input::Key(Key::Char(c)) => Some(*c),
            Input::Key(Key::Enter) => Some('\r'),
            Input::Key(Key::Newline) => Some('\n'),
            Input::Key(Key::Tab) => Some('\t'),
            _ => None,
        };
        let text: String = inputs.iter().map(typed).collect::<Option<_>>()?;
        let goes_on = self.last_paste.is_some_and(|at| at.elapsed() < PASTE_GAP);
        let starts = text.len() > MAX_TYPED_BYTES || text.trim_end().contains('\r');
        let pasted = starts || (goes_on && !text.is_empty());
        self.last_paste = pasted.then(Instant::now);
        pasted.then_some(text)
    }
}

fn paste(text: &str) -> Input {
    Input::Paste(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn input(event: Event) -> Option<Input> {
    match event {
        Event::Key(event) if event.kind != KeyEventKind::Release => {
            key(event.code, event.modifiers).map(Input::Key)
        }
        Event::Paste(text) => Some(paste(&text)),
        Event::FocusIn => Some(Input::Focus(true)),
        Event::FocusOut => Some(Input::Focus(false)),
        _ => None,
    }
}

/// Keys that mean the same become one key.
fn key(code: KeyCode, modifiers: Modifiers) -> Option<Key> {
    let (ctrl, alt) = (modifiers.contains(Modifiers::CONTROL), modifiers.contains(Modifiers::ALT));
    let shift = modifiers.contains(Modifiers::SHIFT);
    Some(match code {
        KeyCode::Enter if ctrl || alt || shift => Key::Newline,
        KeyCode::Enter => Key::Enter,
        KeyCode::Tab if shift => Key::BackTab,
        KeyCode::Tab => Key::Tab,
        KeyCode::BackTab => Key::BackTab,
        KeyCode::Escape => Key::Esc,
        KeyCode::Backspace if ctrl || alt => Key::Alt('\x7f'),
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Delete if ctrl || alt => Key::Alt('d'),
        KeyCode::Delete => Key::Delete,
        KeyCode::Left if ctrl || alt => Key::Alt('b'),
        KeyCode::Left => Key::Left,
        KeyCode::Right if ctrl || alt => Key::Alt('f'),
        KeyCode::Right => Key::Right,
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        KeyCode::PageUp => Key::PageUp,
        KeyCode::PageDown => Key::PageDown,
        KeyCode::Char(c) if ctrl => match c {
            'a' => Key::Home,
            'b' => Key::Left,
            'e' => Key::End,
            'f' => Key::Right,
            'h' => Key::Backspace,
            'i' => Key::Tab,
            'j' => Key::Newline,
            'm' => Key::Enter,
            'n' => Key::Down,
            'p' => Key::Up,
            '[' => Key::Esc,
            '7' | '-' | '/' => Key::Ctrl('_'),
            _ => Key::Ctrl(c),
        },
        KeyCode::Char(c) if alt => Key::Alt(c),
        KeyCode::Char(c) if !modifiers.contains(Modifiers::SUPER) => Key::Char(c),
        _ => return None,
    })
}
