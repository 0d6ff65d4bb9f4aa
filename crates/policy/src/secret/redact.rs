use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::values::{MIN_BYTES, secret_values};
use super::watch::Watch;

/// What stands in for a secret. A write that holds it would destroy the real value, so refuse it.
pub const MARKER: &str = concat!("[redacted", " by belay]");

/// Longer values are known by their first bytes and by their random-looking parts.
const MAX_SECRET_BYTES: usize = 4096;

/// Replaces known secrets with [`MARKER`]. Share one per session; all methods take `&self`.
pub struct Redactor {
    state: Mutex<State>,
}

/// Redacts text that arrives in pieces. It holds back only what could be the start of a secret.
pub struct RedactStream {
    secrets: Arc<Secrets>,
    held: Vec<u8>,
}

struct State {
    watch: Watch,
    secrets: Arc<Secrets>,
}

#[derive(Default)]
struct Secrets {
    values: BTreeSet<Vec<u8>>,
    finder: OnceLock<AhoCorasick>,
}

impl Redactor {
    /// Starts from the provider keys. It reads nothing until [`refresh`](Self::refresh).
    pub fn new(keys: impl IntoIterator<Item = impl AsRef<str>>, workspace: &Path) -> Self {
        let mut state = State { watch: Watch::new(workspace), secrets: Arc::default() };
        keys.into_iter().for_each(|key| state.add([key.as_ref()]));
        Self { state: Mutex::new(state) }
    }

    /// Learns from secret files that are new or changed, in the workspace's top three levels and
    /// wherever [`learn`](Self::learn) pointed. Call it before redacting a tool's output. It
    /// costs one `stat` per watched path, and never forgets a value.
    pub fn refresh(&self) {
        let mut state = self.state();
        for text in state.watch.changed() {
            state.add(secret_values(&text));
        }
    }

    /// Learns from a secret file that was met elsewhere, and watches it from now on.
    pub fn learn(&self, file: &Path) {
        self.state().watch.add(file);
        self.refresh();
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let secrets = self.secrets();
        let found = secrets.find(text.as_bytes());
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        Cow::Owned(String::from_utf8_lossy(&replace(text.as_bytes(), &found)).into_owned())
    }

    /// A stream over the secrets known now.
    pub fn stream(&self) -> RedactStream {
        RedactStream { secrets: self.secrets(), held: Vec::new() }
    }

    /// Redacts a saved output file in constant memory. A file with no secret is not rewritten.
    pub fn redact_file(&self, path: &Path) -> io::Result<()> {
        if self.secrets().values.is_empty() || !self.copy(path, &mut io::sink())? {
            return Ok(());
        }
        let mut clean = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        self.copy(path, &mut clean)?;
        clean.persist(path)?;
        Ok(())
    }

    /// Copies a file without its secrets, and says whether it had any.
    fn copy(&self, path: &Path, to: &mut impl Write) -> io::Result<bool> {
        let (mut file, mut stream) = (File::open(path)?, self.stream());
        let (mut buffer, mut had_secret) = (vec![0; 64 * 1024], false);
        loop {
            let len = file.read(&mut buffer)?;
            let (clean, redacted) = stream.release(&buffer[..len], len == 0);
            to.write_all(&clean)?;
            had_secret |= redacted;
            if len == 0 {
                return Ok(had_secret);
            }
        }
    }

    fn secrets(&self) -> Arc<Secrets> {
        Arc::clone(&self.state().secrets)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

impl RedactStream {
    /// Takes the next piece, and returns what is now safe to show.
    pub fn push(&mut self, text: &str) -> String {
        String::from_utf8_lossy(&self.push_bytes(text.as_bytes())).into_owned()
    }

    /// Like [`push`](Self::push), for output that is not yet text.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.release(bytes, false).0
    }

    /// What was still held back when the output ended.
    pub fn finish(&mut self) -> String {
        String::from_utf8_lossy(&self.release(&[], true).0).into_owned()
    }

    fn release(&mut self, bytes: &[u8], ended: bool) -> (Vec<u8>, bool) {
        self.held.extend_from_slice(bytes);
        let mut found = self.secrets.find(&self.held);
        let mut cut = if ended { self.held.len() } else { self.secrets.open_start(&self.held) };
        if let Some(straddling) = found.iter().find(|span| span.start < cut && cut < span.end) {
            cut = straddling.start;
        }
        found.retain(|span| span.end <= cut);
        let clean = replace(&self.held[..cut], &found);
        self.held.drain(..cut);
        (clean, !found.is_empty())
    }
}

impl State {
    fn add<'a>(&mut self, values: impl IntoIterator<Item = &'a str>) {
        let values = values.into_iter().map(str::trim).filter(|value| value.len() >= MIN_BYTES);
        let mut new: BTreeSet<Vec<u8>> = values
            .map(|value| &value.as_bytes()[..value.floor_char_boundary(MAX_SECRET_BYTES)])
            .filter(|value| !self.secrets.values.contains(*value))
            .map(<[u8]>::to_vec)
            .collect();
        if !new.is_empty() {
            new.extend(self.secrets.values.iter().cloned());
            self.secrets = Arc::new(Secrets { values: new, finder: OnceLock::new() });
        }
    }
}

impl Secrets {
    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        if self.values.is_empty() || text.len() < MIN_BYTES {
            return Vec::new();
        }
        let finder = self.finder.get_or_init(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(&self.values)
                .expect("secret files are read only up to a size that the automaton can hold")
        });
        finder.find_iter(text).map(|found| found.range()).collect()
    }

    /// Where the longest ending of `text` that is the unfinished start of a secret begins.
    fn open_start(&self, text: &[u8]) -> usize {
        use std::ops::Bound::{Excluded, Unbounded};
        let longest = self.values.iter().map(Vec::len).max().unwrap_or(0);
        let is_open = |&start: &usize| {
            let ending = &text[start..];
            let mut longer = self.values.range::<[u8], _>((Excluded(ending), Unbounded));
            longer.next().is_some_and(|value| value.starts_with(ending))
        };
        (text.len().saturating_sub(longest)..text.len()).find(is_open).unwrap_or(text.len())
    }
}

fn replace(text: &[u8], spans: &[Range<usize>]) -> Vec<u8> {
    let (mut clean, mut copied) = (Vec::with_capacity(text.len()), 0);
    for span in spans {
        clean.extend_from_slice(&text[copied..span.start]);
        clean.extend_from_slice(MARKER.as_bytes());
        copied = span.end;
    }
    clean.extend_from_slice(&text[copied..]);
    clean
}
