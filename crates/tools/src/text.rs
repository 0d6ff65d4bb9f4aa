//! A file as the model sees it, and the way back from that text to the file's own bytes.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;

use bstr::ByteSlice;

const UNDECODABLE: char = char::REPLACEMENT_CHARACTER;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    /// UTF-8, or any other encoding that agrees with it on ASCII.
    Bytes,
    Utf16 {
        big_endian: bool,
    },
}

/// A file's text with no BOM, `\n` for each line ending, and U+FFFD for what cannot be decoded.
pub(crate) struct Document<'a> {
    raw: &'a [u8],
    bom_len: usize,
    encoding: Encoding,
    /// The ending that most of the file's lines have.
    pub line_ending: &'static str,
    pub text: Cow<'a, str>,
    /// Whether some bytes could not be decoded.
    pub lossy: bool,
}

/// Puts `text` in place of a range of a [`Document`]'s text.
pub(crate) struct Splice<'a> {
    pub range: Range<usize>,
    pub text: &'a str,
}

impl<'a> Document<'a> {
    pub fn new(raw: &'a [u8]) -> Self {
        let (encoding, bom_len) = match raw {
            [0xEF, 0xBB, 0xBF, ..] => (Encoding::Bytes, 3),
            [0xFF, 0xFE, ..] => (Encoding::Utf16 { big_endian: false }, 2),
            [0xFE, 0xFF, ..] => (Encoding::Utf16 { big_endian: true }, 2),
            _ => (Encoding::Bytes, 0),
        };
        let body = &raw[bom_len..];
        let decoded = match encoding {
            Encoding::Bytes => body.to_str_lossy(),
            Encoding::Utf16 { .. } => encoding.chars(body).map(|(c, _)| c).collect(),
        };
        let lossy = decoded.contains(UNDECODABLE) && encoding.encode(&decoded) != body;
        let line_ending = usual_ending(decoded.as_bytes());
        let text = match unify(&decoded, line_ending) {
            Cow::Owned(text) => Cow::Owned(text),
            Cow::Borrowed(_) => decoded,
        };
        Self { raw, bom_len, encoding, line_ending, text, lossy }
    }

    pub fn is_utf32(&self) -> bool {
        matches!(self.raw, [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..])
    }

    /// Gives the model's text the same line endings as `self.text`.
    pub fn unify<'t>(&self, text: &'t str) -> Cow<'t, str> {
        unify(text, self.line_ending)
    }

    /// Whether `text` would put a placeholder where the file has real bytes.
    pub fn would_lose_bytes(&self, text: &str) -> bool {
        self.lossy && text.contains(UNDECODABLE)
    }

    /// A whole new file with this one's BOM and encoding.
    pub fn rewritten(&self, text: &str) -> Vec<u8> {
        let text = if self.bom_len > 0 { text.trim_start_matches('\u{FEFF}') } else { text };
        [&self.raw[..self.bom_len], &self.encoding.encode(text)].concat()
    }

    /// The file with `splices`, which are in order, applied. All other bytes are copied.
    pub fn spliced<'s>(&self, splices: impl Iterator<Item = Splice<'s>>) -> Vec<u8> {
        let mut raw_offset = self.raw_offsets();
        let mut bytes = Vec::with_capacity(self.raw.len());
        let mut copied = 0;
        for Splice { range, text } in splices {
            bytes.extend_from_slice(&self.raw[copied..raw_offset(range.start)]);
            bytes.extend_from_slice(&self.encoding.encode(&text.replace('\n', self.line_ending)));
            copied = raw_offset(range.end);
        }
        bytes.extend_from_slice(&self.raw[copied..]);
        bytes
    }

    /// Maps offsets in the text, asked for in rising order, to offsets in the file.
    fn raw_offsets(&self) -> impl FnMut(usize) -> usize {
        let mut chars = self.encoding.chars(&self.raw[self.bom_len..]).peekable();
        let (mut in_text, mut in_raw) = (0, self.bom_len);
        move |wanted| {
            if matches!(self.text, Cow::Borrowed(_)) {
                return self.bom_len + wanted;
            }
            while in_text < wanted
                && let Some((c, raw_len)) = chars.next()
            {
                in_raw += raw_len;
                if c != '\r' || !matches!(chars.peek(), Some(('\n', _))) {
                    in_text += c.len_utf8();
                }
            }
            in_raw
        }
    }
}

impl Encoding {
    /// Each character, with the number of bytes that it takes in the file.
    fn chars(self, body: &[u8]) -> Box<dyn Iterator<Item = (char, usize)> + '_> {
        let Self::Utf16 { big_endian } = self else {
            return Box::new(body.char_indices().map(|(start, end, c)| (c, end - start)));
        };
        let (pairs, odd) = body.as_chunks::<2>();
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let chars = char::decode_utf16(pairs.iter().copied().map(unit))
            .map(|c| c.map_or((UNDECODABLE, 2), |c| (c, c.len_utf16() * 2)));
        Box::new(chars.chain(iter::repeat_n((UNDECODABLE, 1), odd.len())))
    }

    fn encode(self, text: &str) -> Cow<'_, [u8]> {
        let Self::Utf16 { big_endian } = self else { return text.as_bytes().into() };
        let pair = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
        text.encode_utf16().flat_map(pair).collect()
    }
}

fn usual_ending(text: &[u8]) -> &'static str {
    match count_breaks(text) {
        0 if text.contains(&b'\r') => "\r",
        breaks if text.find_iter("\r\n").count() * 2 > breaks => "\r\n",
        _ => "\n",
    }
}

/// A lone `\r` ends a line only in a file that has no other ending.
fn unify<'t>(text: &'t str, line_ending: &str) -> Cow<'t, str> {
    match line_ending {
        _ if !text.contains('\r') => text.into(),
        "\r" => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        _ => text.replace("\r\n", "\n").into(),
    }
}

pub(crate) fn count_breaks(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// At most `max_bytes` of `text`, then an ellipsis if there was more.
pub(crate) fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
}

/// "1 line", "2 lines".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
