//! Git's patch format.

use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

use crate::{FileDiff, FilePath, Status};

pub const FILE_KIND: u32 = 0o100_000;
pub const LINK_MODE: u32 = 0o120_000;
const CONTEXT_LINES: usize = 3;
/// After this a diff is still right, but not the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// More for a big file, so that a small change in one never comes out as a rewrite on a busy machine.
const DIFF_NANOS_PER_BYTE: u64 = 100;
const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// A file or link on one side of a change.
pub struct Side<'a> {
    pub path: &'a FilePath,
    pub mode: u32,
    pub bytes: Vec<u8>,
}

impl Side<'_> {
    fn git_mode(&self) -> u32 {
        match self.mode {
            LINK_MODE => LINK_MODE,
            mode if mode & 0o100 != 0 => 0o100_755,
            _ => 0o100_644,
        }
    }
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}

/// `None` if the sides are the same.
pub fn render(old: Option<&Side>, new: Option<&Side>) -> Option<FileDiff> {
    let mut file = FileDiff::blank(new.or(old)?.path.clone());
    file.status = Status::between(old.is_some(), new.is_some())?;
    (file.old_mode, file.new_mode) = (old.map(|old| old.mode), new.map(|new| new.mode));
    match (old, new) {
        (Some(old), Some(new)) if old.path != new.path => {
            (file.status, file.old_path) = (Status::Renamed, Some(old.path.clone()));
        }
        (Some(old), Some(new)) if (old.git_mode(), &old.bytes) == (new.git_mode(), &new.bytes) => {
            return (old.mode != new.mode).then_some(file);
        }
        (Some(was), Some(is)) if (was.mode == LINK_MODE) != (is.mode == LINK_MODE) => {
            file.section(old, None);
            file.section(None, new);
            return Some(file);
        }
        _ => {}
    }
    file.section(old, new);
    Some(file)
}

impl FileDiff {
    pub(crate) fn blank(path: FilePath) -> Self {
        Self {
            path,
            old_path: None,
            status: Status::Modified,
            binary: false,
            added: 0,
            removed: 0,
            old_mode: None,
            new_mode: None,
            patch: Vec::new(),
            includes_user_changes: false,
        }
    }

    fn line(&mut self, text: impl AsRef<[u8]>) {
        self.patch.extend_from_slice(text.as_ref());
        self.patch.push(b'\n');
    }

    fn section(&mut self, old: Option<&Side>, new: Option<&Side>) {
        let (Some(first), Some(second)) = (old.or(new), new.or(old)) else { return };
        let (old_name, new_name) = (quoted("a/", first.path), quoted("b/", second.path));
        self.line(format!("diff --git {old_name} {new_name}"));
        match (old.map(Side::git_mode), new.map(Side::git_mode)) {
            (None, Some(mode)) => self.line(format!("new file mode {mode:o}")),
            (Some(mode), None) => self.line(format!("deleted file mode {mode:o}")),
            (Some(old), Some(new)) if old != new => {
                self.line(format!("old mode {old:o}\nnew mode {new:o}"));
            }
            _ => {}
        }
        if first.path != second.path {
            let (from, to) = (quoted("", first.path), quoted("", second.path));
            self.line(format!("similarity index 100%\nrename from {from}\nrename to {to}"));
        }
        let [old_bytes, new_bytes] =
            [old, new].map(|side| side.map_or(&[][..], |side| &side.bytes));
        let binary = is_binary(old_bytes) || is_binary(new_bytes);
        self.binary |= binary;
        if old.is_some() && new.is_some() && old_bytes == new_bytes {
            return;
        }
        // Git insists on whole ids for a binary patch.
        let [old_id, new_id] = [old, new].map(|side| blob_id(side, if binary { 40 } else { 7 }));
        let same_mode = old.map(Side::git_mode) == new.map(Side::git_mode);
        let mode = if same_mode { format!(" {:o}", first.git_mode()) } else { String::new() };
        self.line(format!("index {old_id}..{new_id}{mode}"));
        if binary {
            self.line("GIT binary patch");
            self.literal(new_bytes);
            self.literal(old_bytes);
        } else if old_bytes != new_bytes {
            for (mark, side, name) in [("---", old, &old_name), ("+++", new, &new_name)] {
                let name = if side.is_some() { name } else { "/dev/null" };
                self.line(format!("{mark} {name}{}", if name.contains(' ') { "\t" } else { "" }));
            }
            self.hunks(old_bytes, new_bytes);
        }
    }

    fn hunks(&mut self, old: &[u8], new: &[u8]) {
        let more = Duration::from_nanos((old.len() + new.len()) as u64 * DIFF_NANOS_PER_BYTE);
        // Git ends lines at LF alone, where `similar` would also end them at CR.
        let [old, new] = [old, new].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
        let deadline = Some(Instant::now() + DIFF_TIME + more);
        let ops = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        let (mut old_end, mut new_end) = (0, 0);
        for hunk in similar::group_diff_ops(ops, CONTEXT_LINES) {
            let same = if hunk[0].tag() == DiffTag::Equal {
                hunk[0].old_range().start - old_end
            } else {
                0
            };
            let (old_start, new_start) = (old_end + same, new_end + same);
            old_end = old_start + hunk.iter().map(|op| op.old_range().len()).sum::<usize>();
            new_end = new_start + hunk.iter().map(|op| op.new_range().len()).sum::<usize>();
            self.line(format!("@@ -{} +{} @@", span(old_start..old_end), span(new_start..new_end)));
            for op in hunk {
                let (gone, come) = (&old[op.old_range()], &new[op.new_range()]);
                if op.tag() == DiffTag::Equal {
                    self.text(b' ', gone);
                } else {
                    self.text(b'-', gone);
                    self.text(b'+', come);
                    self.removed += gone.len() as u64;
                    self.added += come.len() as u64;
                }
            }
        }
    }

    fn text(&mut self, mark: u8, lines: &[&[u8]]) {
        for line in lines {
            self.patch.push(mark);
            self.patch.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                self.line("\n\\ No newline at end of file");
            }
        }
    }

    /// Whole contents, deflated, in git's base 85.
    fn literal(&mut self, bytes: &[u8]) {
        self.line(format!("literal {}", bytes.len()));
        let mut deflate = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        let deflated = deflate.write_all(bytes).and_then(|()| deflate.finish()).unwrap_or_default();
        for row in deflated.chunks(52) {
            // The row's length, as A to Z and then a to z.
            self.patch.push(BASE85[9 + row.len()]);
            for group in row.chunks(4) {
                let word =
                    u32::from_be_bytes(std::array::from_fn(|at| *group.get(at).unwrap_or(&0)));
                let digits = [4, 3, 2, 1, 0].map(|power| word / 85u32.pow(power) % 85);
                self.patch.extend(digits.map(|digit| BASE85[digit as usize]));
            }
            self.line("");
        }
        self.line("");
    }
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.end),
        len => format!("{},{len}", lines.start + 1),
    }
}

fn blob_id(side: Option<&Side>, digits: usize) -> String {
    let Some(side) = side else { return "0".repeat(digits) };
    let mut hash = sha1_smol::Sha1::from(format!("blob {}\0", side.bytes.len()));
    hash.update(&side.bytes);
    hash.digest().to_string()[..digits].to_owned()
}

/// A path as git writes it: in C's quotes if it holds anything that could be misread.
fn quoted(prefix: &str, path: &FilePath) -> String {
    let is_plain = |c: char| !c.is_control() && !matches!(c, '"' | '\\');
    if let Some(text) = path.to_str().filter(|text| text.chars().all(is_plain)) {
        return format!("{prefix}{text}");
    }
    let escaped = path.bytes().iter().map(|&byte| match char::from(byte) {
        c if c.is_ascii() && is_plain(c) => c.to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}

/// The reverse of git's quoting.
pub fn unquoted(name: &[u8]) -> Vec<u8> {
    let Some(inner) = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")) else {
        return name.to_vec();
    };
    let mut bytes = inner.iter().copied();
    let next = || match bytes.next()? {
        b'\\' => Some(match bytes.next()? {
            first @ b'0'..=b'3' => (first & 7) << 6 | (bytes.next()? & 7) << 3 | bytes.next()? & 7,
            letter => b"abtnvfr".find_byte(letter).map_or(letter, |index| 7 + index as u8),
        }),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}
