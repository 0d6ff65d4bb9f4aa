//! Makes untrusted text harmless for a terminal.

use std::borrow::Cow;

/// Shows control characters, and those that hide or reorder text, as visible marks.
/// Tabs and line ends stay, and CRLF becomes LF.
pub fn harmless(text: &str) -> Cow<'_, str> {
    reveal(text, |c| matches!(c, '\n' | '\t'))
}

/// As [`harmless`], for text that must stay on one line.
pub fn harmless_line(text: &str) -> Cow<'_, str> {
    reveal(text, |_| false)
}

fn reveal(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    let marked = |c: char| (c.is_control() || deceives(c)) && !keep(c);
    if !text.contains(marked) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        match c {
            _ if !marked(c) => shown.push(c),
            '\r' if text[index..].starts_with("\r\n") => {}
            '\0'..='\x1f' => shown.extend(char::from_u32('␀' as u32 + c as u32)),
            '\x7f' => shown.push('␡'),
            _ => shown.push_str(&format!("<U+{:04X}>", c as u32)),
        }
    }
    Cow::Owned(shown)
}

/// Direction overrides, separators and invisible characters. Joiners stay, for emoji and scripts that need them.
fn deceives(c: char) -> bool {
    matches!(
        c as u32,
        0x61c | 0x180e | 0x200b | 0x200e | 0x200f | 0x2028..=0x202e | 0x2060..=0x206f | 0xfeff
            | 0xfff9..=0xfffb | 0xe0000..=0xe007f
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_become_visible_marks() {
        assert_eq!(harmless("\x1b]52;c;aGk=\x07\u{9b}2J\x7f"), "␛]52;c;aGk=␇<U+009B>2J␡");
        assert_eq!(harmless("rm -rf x\rls"), "rm -rf x␍ls");
        assert_eq!(harmless("a\u{202e}b\u{200f}"), "a<U+202E>b<U+200F>");
    }

    #[test]
    fn ordinary_text_is_kept() {
        assert_eq!(harmless("你好\t👩‍💻\r\nnext\n"), "你好\t👩‍💻\nnext\n");
        assert_eq!(harmless_line("one\r\ntwo"), "one␊two");
    }
}
