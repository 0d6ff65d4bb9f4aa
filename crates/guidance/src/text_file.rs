use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

/// A file's text with `\n` line endings and no BOM.
pub(crate) struct TextFile {
    pub text: String,
    /// Whether the file goes on past the limit.
    pub cut: bool,
    /// Whether some of its bytes could not be decoded.
    pub garbled: bool,
}

/// Reads up to `max_bytes` of text from a regular file that is not itself a link.
pub(crate) fn read(path: &Path, max_bytes: usize) -> io::Result<TextFile> {
    if !fs::symlink_metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    // UTF-16 with CRLF takes up to four bytes for each byte of text.
    let mut bytes = Vec::with_capacity(max_bytes.min(8 << 10));
    file.take(4 * max_bytes as u64 + 8).read_to_end(&mut bytes)?;
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(&bytes);
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.contains('\0') {
        return Err(io::Error::other("it is not text; save it as UTF-8"));
    }
    let cut = text.len() > max_bytes;
    text.truncate(text.floor_char_boundary(max_bytes));
    // The limit on bytes read may itself split a character, but that is past the cut.
    let garbled = had_errors && text.contains(char::REPLACEMENT_CHARACTER);
    Ok(TextFile { text, cut, garbled })
}

/// `text` on one line, with no control characters, and no longer than `max_bytes` and an ellipsis.
pub(crate) fn summary(text: &str, max_bytes: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if line.len() <= max_bytes {
        return line;
    }
    format!("{}…", line[..line.floor_char_boundary(max_bytes)].trim_end())
}

/// Lists names and descriptions in `max_bytes`. Descriptions shrink before any name is dropped.
pub(crate) fn index(entries: &[(&str, &str)], max_bytes: usize) -> String {
    const LAST_LINE_BYTES: usize = 24;
    let lines = |width| {
        entries.iter().map(move |(name, description)| match width {
            0 => format!("- {name}\n"),
            _ => format!("- {name}: {}\n", summary(description, width)),
        })
    };
    let fits = |width| lines(width).map(|line| line.len()).sum::<usize>() <= max_bytes;
    if let Some(width) = [1024, 500, 250, 120, 60, 0].into_iter().find(|&width| fits(width)) {
        return lines(width).collect();
    }
    let mut index = String::new();
    for (listed, line) in lines(0).enumerate() {
        if index.len() + line.len() + LAST_LINE_BYTES > max_bytes {
            return index + &format!("({} more)\n", entries.len() - listed);
        }
        index += &line;
    }
    index
}
