//! The folder of sessions.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use crate::error::{Doing, Error, Result};
use crate::lock::Ownership;
use crate::{Blobs, Position, Reader, Writer, files, index, record};

const LOG: &str = "events.jsonl";
const HISTORY: &str = "history";
/// Folders on their way in or out start with this, which no id does.
const TRANSIT: &str = ".transit-";
const TRANSIT_ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flush {
    /// What is acknowledged survives a power cut.
    Synced,
    /// What is acknowledged survives the death of the process.
    Buffered,
}

/// All sessions under one root folder. Cheap to clone; holds nothing open.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) root: PathBuf,
    pub(crate) flush: Flush,
}

impl Store {
    /// Touches nothing on disk. Writes are synced.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), flush: Flush::Synced }
    }

    pub fn with_flush(self, flush: Flush) -> Self {
        Self { flush, ..self }
    }

    /// A session's folder, whether or not it exists. Fails only if `id` cannot be an id.
    pub fn dir(&self, id: &str) -> Result<PathBuf> {
        if is_id(id) { Ok(self.sessions().join(id)) } else { Err(Error::BadId(id.to_owned())) }
    }

    /// Makes a session whose first record holds `events`, and owns it. It appears whole or not
    /// at all.
    pub fn create(&self, id: &str, at: u64, events: &[impl Serialize]) -> Result<Writer> {
        let dir = self.dir(id)?;
        let mut text = record::header().into_bytes();
        if !events.is_empty() {
            record::encode(&mut text, Position::START.seq, at, events)?;
        }
        let mut draft = self.transit()?;
        let ownership = Ownership::take(draft.path(), id)?;
        let write = || {
            let mut log = files::private().create_new(true).open(draft.path().join(LOG))?;
            log.write_all(&text)?;
            self.flush.file(&log)
        };
        write().doing("create", &dir)?;
        self.flush.dir(draft.path())?;
        match fs::rename(draft.path(), &dir) {
            Err(_) if dir.exists() => return Err(Error::Exists(id.to_owned())),
            renamed => renamed.doing("create", &dir)?,
        }
        draft.disable_cleanup(true);
        self.flush.dir(&self.sessions())?;
        Writer::open(self, id, Some(ownership))
    }

    /// Owns a session until the writer is dropped, or fails with [`Error::Owned`].
    ///
    /// Reads only the header and the last record, and repairs a torn last line.
    pub fn open_owner(&self, id: &str) -> Result<Writer> {
        Writer::open(self, id, Some(Ownership::take(&self.dir(id)?, id)?))
    }

    /// For appending a request to a session that another process owns.
    pub fn open_outsider(&self, id: &str) -> Result<Writer> {
        Writer::open(self, id, None)
    }

    /// Never writes, creates or repairs anything.
    pub fn open_reader(&self, id: &str) -> Result<Reader> {
        self.open_log(id, File::options().read(true))
    }

    /// Whether an owner lives. Asking takes no lock.
    pub fn is_owned(&self, id: &str) -> bool {
        self.dir(id).is_ok_and(|dir| Ownership::is_taken(&dir))
    }

    /// The id that is `prefix`, or else the only one that starts with it.
    pub fn resolve(&self, prefix: &str) -> Result<String> {
        if self.dir(prefix).is_ok_and(|dir| dir.is_dir()) {
            return Ok(prefix.to_owned());
        }
        let mut some = self.ids()?;
        some.retain(|id| !prefix.is_empty() && id.starts_with(prefix));
        some.sort();
        some.truncate(5);
        if some.len() > 1 {
            return Err(Error::Ambiguous { prefix: prefix.to_owned(), some });
        }
        some.pop().ok_or_else(|| Error::NotFound(prefix.to_owned()))
    }

    /// Checks every record of a session's log and of the logs it was forked from, and returns the
    /// end of its own.
    pub fn verify(&self, id: &str) -> Result<Position> {
        let read_all = |reader: Reader| {
            let mut scan = reader.scan(Position::START)?;
            while scan.next_record()?.is_some() {}
            Ok::<_, Error>(scan.position())
        };
        let end = read_all(self.open_reader(id)?)?;
        for source in self.history_ids(id)? {
            read_all(self.open_history(id, &source)?)?;
        }
        Ok(end)
    }

    /// Removes the sessions' folders, in order, and their text in the index. Refused while any is owned.
    pub fn delete(&self, ids: &[&str]) -> Result<()> {
        // One lock at a time, since each is an open file.
        ids.iter().try_for_each(|id| Ownership::take(&self.dir(id)?, id).map(drop))?;
        let bin = self.transit()?;
        for id in ids {
            let dir = self.dir(id)?;
            let _ownership = Ownership::take(&dir, id)?;
            fs::rename(&dir, bin.path().join(id)).doing("delete", &dir)?;
            self.unmark(id);
        }
        self.flush.dir(&self.sessions())?;
        bin.close().doing("delete from", &self.sessions())?;
        index::forget(self, ids)
    }

    /// Makes `id` the session that [`Self::last`] gives for `workspace`.
    pub fn set_last(&self, workspace: &Path, id: &str) -> Result<()> {
        let pointer = self.last_pointer(workspace);
        let dir = files::parent(&pointer);
        files::make_dir(dir, Flush::Buffered)?;
        // A link is written and replaced without touching a data block.
        let target = Path::new("../sessions").join(id);
        let draft = tempfile::Builder::new()
            .make_in(dir, |path| std::os::unix::fs::symlink(&target, path))
            .doing("write", &pointer)?;
        draft.persist(&pointer).doing("write", &pointer)
    }

    /// The session last set for `workspace`. If it has been deleted, ask the index instead.
    pub fn last(&self, workspace: &Path) -> Option<String> {
        let target = fs::read_link(self.last_pointer(workspace)).ok()?;
        let id = target.file_name()?.to_str()?;
        self.dir(id).ok()?.is_dir().then(|| id.to_owned())
    }

    /// Touches nothing on disk. Fails only if `id` cannot be an id.
    pub fn blobs(&self, id: &str) -> Result<Blobs> {
        Ok(Blobs { dir: self.dir(id)?.join("blobs"), flush: self.flush })
    }

    /// Lets the existing session `to` read the log of `from`, the logs that `from` can read, and
    /// its blobs, even after `from` is deleted. They are hard links, so nothing is copied.
    pub fn link_history(&self, from: &str, to: &str) -> Result<()> {
        let (source, fork) = (self.open_reader(from)?.path, self.open_reader(to)?.path);
        let history = fork.with_file_name(HISTORY);
        let folders = [
            (source.with_file_name(HISTORY), &history),
            (self.blobs(from)?.dir, &self.blobs(to)?.dir),
        ];
        files::make_dir(&history, self.flush)?;
        files::link(&source, &history.join(from), self.flush)?;
        for (old, new) in folders {
            files::make_dir(new, self.flush)?;
            for name in files::names(&old)?.iter().filter(|name| is_id(name)) {
                files::link(&old.join(name), &new.join(name), self.flush)?;
            }
            self.flush.dir(new)?;
        }
        Ok(())
    }

    /// The sessions that hold a link to the log of `source`, sorted.
    pub fn forks_of(&self, source: &str) -> Result<Vec<String>> {
        let mut ids = self.ids()?;
        ids.retain(|id| self.history_path(id, source).is_ok_and(|link| link.exists()));
        ids.sort();
        Ok(ids)
    }

    /// The log of `source` as linked into `id`. It may have grown past the fork.
    pub fn open_history(&self, id: &str, source: &str) -> Result<Reader> {
        let path = self.history_path(id, source)?;
        let file = File::open(&path).doing("read", &path)?;
        Reader::new(id, path, file)
    }

    pub(crate) fn history_path(&self, id: &str, source: &str) -> Result<PathBuf> {
        self.dir(source)?;
        Ok(self.dir(id)?.join(HISTORY).join(source))
    }

    pub(crate) fn history_ids(&self, id: &str) -> Result<Vec<String>> {
        ids_in(&self.dir(id)?.join(HISTORY))
    }

    pub(crate) fn log_path(&self, id: &str) -> Result<PathBuf> {
        Ok(self.dir(id)?.join(LOG))
    }

    pub(crate) fn open_log(&self, id: &str, options: &OpenOptions) -> Result<Reader> {
        let path = self.log_path(id)?;
        let file = files::if_present(options.open(&path)).doing("open", &path)?;
        Reader::new(id, path, file.ok_or_else(|| Error::NotFound(id.to_owned()))?)
    }

    pub(crate) fn ids(&self) -> Result<Vec<String>> {
        ids_in(&self.sessions())
    }

    /// Like `ids`, and removes what a crash left of a creation or a deletion.
    pub(crate) fn tidied_ids(&self) -> Result<Vec<String>> {
        let mut names = files::names(&self.sessions())?;
        for name in names.iter().filter(|name| name.starts_with(TRANSIT)) {
            let dir = self.sessions().join(name);
            let age = dir.metadata().ok().and_then(|dir| dir.modified().ok()?.elapsed().ok());
            if age > Some(TRANSIT_ABANDONED_AFTER) {
                let _ = fs::remove_dir_all(dir);
            }
        }
        names.retain(|name| is_id(name));
        Ok(names)
    }

    /// Tells the index that a session may have changed.
    pub(crate) fn mark_stale(&self, id: &str) -> Result<()> {
        let path = self.marks().join(id);
        let mark = || files::private().create(true).open(&path);
        match mark() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                files::make_dir(&self.marks(), Flush::Buffered)?;
                mark()
            }
            marked => marked,
        }
        .map(drop)
        .doing("create", &path)
    }

    pub(crate) fn unmark(&self, id: &str) {
        let _ = fs::remove_file(self.marks().join(id));
    }

    pub(crate) fn marked_ids(&self) -> Result<Vec<String>> {
        ids_in(&self.marks())
    }

    fn marks(&self) -> PathBuf {
        self.root.join("stale")
    }

    fn sessions(&self) -> PathBuf {
        self.root.join("sessions")
    }

    fn last_pointer(&self, workspace: &Path) -> PathBuf {
        let plain: PathBuf = workspace.components().collect();
        self.root.join("last").join(&blake3::hash(plain.as_os_str().as_bytes()).to_hex()[..32])
    }

    fn transit(&self) -> Result<tempfile::TempDir> {
        let sessions = self.sessions();
        files::make_dir(&sessions, self.flush)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let dir =
            tempfile::Builder::new().prefix(TRANSIT).permissions(private).tempdir_in(&sessions);
        dir.doing("write to", &sessions)
    }
}

fn is_id(text: &str) -> bool {
    (1..=128).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

fn ids_in(dir: &Path) -> Result<Vec<String>> {
    Ok(files::names(dir)?.into_iter().filter(|name| is_id(name)).collect())
}
