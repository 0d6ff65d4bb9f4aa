//! Rewriting a damaged log so that every whole record can be read again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Error, Result};
use crate::lines::Lines;
use crate::lock::{Ownership, TailLock};
use crate::record::{self, Position, Record};
use crate::{Damage, Store, checkpoint, files};

/// What was done to one damaged log.
#[derive(Debug)]
pub struct Salvage {
    /// The first fault that was found.
    pub damage: Damage,
    /// The log as it was.
    pub original: PathBuf,
    pub kept_events: u64,
    pub gaps: Vec<Gap>,
}

/// Events that are gone. Their numbers are not given out again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub first_seq: u64,
    /// `None` at the end of the log, where nothing tells how many there were.
    pub last_seq: Option<u64>,
}

struct Whole {
    seqs: Range<u64>,
    events: u64,
    at: u64,
    bytes: Range<u64>,
}

impl Store {
    /// Repairs a session's log, and the logs it was forked from, if they are damaged. Returns one
    /// report for each that was, so none for a sound session. Refused while it is owned.
    pub fn salvage(&self, id: &str) -> Result<Vec<Salvage>> {
        let dir = self.dir(id)?;
        let _ownership = Ownership::take(&dir, id)?;
        let mut reports = Vec::new();
        loop {
            let damage = match self.verify(id) {
                Ok(_) => return Ok(reports),
                Err(Error::Damaged(damage)) => damage,
                Err(error) => return Err(error),
            };
            if reports.iter().any(|done: &Salvage| done.damage.path == damage.path) {
                return Err(damage.into());
            }
            // A checkpoint may hold the effect of events that are now lost.
            files::if_present(fs::remove_file(dir.join(checkpoint::FILE))).doing("repair", &dir)?;
            self.mark_stale(id)?;
            reports.push(self.rewrite(damage)?);
        }
    }

    fn rewrite(&self, damage: Damage) -> Result<Salvage> {
        let path = &damage.path;
        let file = File::open(path).doing("read", path)?;
        let _lock = TailLock::write(&file).doing("lock", path)?;
        let (records, ends_badly) = whole_records(&file).doing("read", path)?;
        let original = self.keep_original(path)?;
        let (mut kept_events, mut gaps) = (0, Vec::new());
        files::replace(path, self.flush, |out| {
            out.write_all(record::header().as_bytes())?;
            let (mut seq, mut at) = (Position::START.seq, 0);
            for whole in &records {
                if whole.seqs.start < seq {
                    continue;
                }
                at = whole.at;
                if whole.seqs.start > seq {
                    gaps.push(Gap { first_seq: seq, last_seq: Some(whole.seqs.start - 1) });
                    out.write_all(&record::encode_gap(seq, at, whole.seqs.start - seq))?;
                }
                copy_line(&file, &whole.bytes, out)?;
                kept_events += whole.events;
                seq = whole.seqs.end;
            }
            if ends_badly {
                gaps.push(Gap { first_seq: seq, last_seq: None });
                out.write_all(&record::encode_gap(seq, at, u64::from(seq < record::MAX_SEQ)))?;
            }
            Ok(())
        })?;
        Ok(Salvage { damage, original, kept_events, gaps })
    }

    fn keep_original(&self, path: &Path) -> Result<PathBuf> {
        let original = files::unused_name(path, "damaged");
        files::link(path, &original, self.flush)?;
        self.flush.dir(files::parent(path))?;
        Ok(original)
    }
}

/// Every record that passes its checksum, by number, and whether anything else follows the last.
fn whole_records(file: &File) -> io::Result<(Vec<Whole>, bool)> {
    let mut lines = Lines::new(file, 0..file.metadata()?.len());
    let (mut records, mut ends_badly) = (Vec::new(), false);
    while let Some(line) = lines.filled(Lines::forward)? {
        let text = lines.text(&line);
        let mut used = 0;
        // Damage to a line break leaves several records on one line.
        for start in memchr::memmem::find_iter(text, record::OPENING) {
            if start < used {
                continue;
            }
            let Some((record, len)) = Record::at_start_of(&text[start..]) else { continue };
            let end = start + len;
            records.push(Whole {
                seqs: record.seq..record.end().seq,
                events: record.events.len() as u64,
                at: record.at,
                bytes: line.start + start as u64..line.start + end as u64,
            });
            used = end;
        }
        ends_badly = !text[used..].trim_ascii().is_empty() && record::version_in(text).is_none();
    }
    records.sort_by_key(|whole| whole.seqs.start);
    Ok((records, ends_badly))
}

fn copy_line(file: &File, bytes: &Range<u64>, out: &mut dyn Write) -> io::Result<()> {
    let mut line = vec![0; (bytes.end - bytes.start) as usize];
    file.read_exact_at(&mut line, bytes.start)?;
    line.push(b'\n');
    out.write_all(&line)
}
