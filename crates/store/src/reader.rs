//! Reading a log. Nothing here writes.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::value::RawValue;

use crate::error::{Damage, Doing, Error, Result};
use crate::lines::Lines;
use crate::lock::TailLock;
use crate::record::{self, Event, MAX_SEQ, Position, Record};

/// A view of a log. Each call sees the records that were committed when it was made.
#[derive(Clone, Debug)]
pub struct Reader {
    pub(crate) id: String,
    pub(crate) path: PathBuf,
    pub(crate) file: Arc<File>,
    /// Where the header ends.
    body: u64,
    /// Threads share one file lock, so they take turns at it.
    turn: Arc<Mutex<()>>,
}

impl Reader {
    pub(crate) fn new(id: &str, path: PathBuf, file: File) -> Result<Self> {
        let (file, turn) = (Arc::new(file), Arc::default());
        let mut reader = Self { id: id.to_owned(), path, file, body: 0, turn };
        reader.body = reader.check_header()?;
        Ok(reader)
    }

    /// Records from `from` to the end.
    pub fn scan(&self, from: Position) -> Result<Scan<'_>> {
        let end = self.committed()?;
        if from.offset > end {
            return Err(Error::Replaced(self.path.clone()));
        }
        let lines = Lines::new(&self.file, from.offset.max(self.body)..end);
        Ok(Scan { reader: self, lines, position: from })
    }

    /// Records from the one that holds event `seq`, which may begin with earlier events.
    pub fn scan_from(&self, seq: u64) -> Result<Scan<'_>> {
        self.scan(self.bisect(seq, |record| record.end().seq)?)
    }

    /// Records that begin before event `seq`, newest first; the first may end with later events.
    /// `u64::MAX` starts at the end.
    pub fn scan_back(&self, seq: u64) -> Result<ScanBack<'_>> {
        let from = self.bisect(seq, |record| record.seq + 1)?;
        let lines = Lines::new(&self.file, self.body..from.offset);
        Ok(ScanBack { reader: self, lines, seq: from.seq })
    }

    /// One event, unless it is yet to come or was lost to damage.
    pub fn event(&self, seq: u64) -> Result<Option<Event<Box<RawValue>>>> {
        let mut scan = self.scan_from(seq)?;
        while let Some(record) = scan.next_record()? {
            // Those that hold nothing may come first.
            if record.end().seq > seq {
                return Ok(record.iter().find(|event| event.seq == seq).map(Event::kept));
            }
        }
        Ok(None)
    }

    /// The place after the last record.
    pub fn end(&self) -> Result<Position> {
        self.position_at(self.committed()?)
    }

    /// Identifies the record that ends at `position`, if one does.
    pub(crate) fn anchor(&self, position: Position) -> Option<u32> {
        let mut lines = Lines::new(&self.file, self.body..position.offset);
        let line = lines.filled(Lines::backward).ok()??;
        let record = Record::parse(lines.text(&line), position.offset).ok()?;
        (record.end() == position).then_some(record.crc)
    }

    /// The unfinished last line, or an empty range at the end. The caller holds the tail lock.
    pub(crate) fn torn_tail(&self) -> Result<Range<u64>> {
        let len = self.file.metadata().doing("read", &self.path)?.len();
        if len < self.body {
            return Err(Error::Replaced(self.path.clone()));
        }
        let mut lines = Lines::new(&self.file, self.body..len);
        let last = lines.backward().doing("read", &self.path)?;
        // A line that starts with a whole record was not cut short, whatever became of its end.
        let is_torn = |text: &[u8]| !text.ends_with(b"\n") && Record::at_start_of(text).is_none();
        Ok(last.filter(|line| is_torn(lines.text(line))).unwrap_or(len..len))
    }

    /// The position at `offset`, which is where a line ends.
    pub(crate) fn position_at(&self, offset: u64) -> Result<Position> {
        let mut lines = Lines::new(&self.file, self.body..offset);
        let seq = match lines.filled(Lines::backward).doing("read", &self.path)? {
            Some(line) => self.parse(&lines, &line)?.end().seq,
            None => Position::START.seq,
        };
        Ok(Position { offset, seq })
    }

    fn check_header(&self) -> Result<u64> {
        let len = self.file.metadata().doing("read", &self.path)?.len();
        let mut lines = Lines::new(&self.file, 0..len.min(4096));
        let line = lines.filled(Lines::forward).doing("read", &self.path)?.unwrap_or(0..0);
        match record::version_in(lines.text(&line)) {
            Some(record::VERSION) => Ok(line.end),
            Some(version) if version > record::VERSION => {
                Err(Error::Newer { path: self.path.clone(), version })
            }
            _ => Err(self.damage(0, "the header is missing")),
        }
    }

    /// Where the whole records end, at a moment when no append is under way.
    fn committed(&self) -> Result<u64> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let _lock = TailLock::read(&self.file).doing("lock", &self.path)?;
        Ok(self.torn_tail()?.start)
    }

    /// The place before the first record whose `key` is over `seq`.
    fn bisect(&self, seq: u64, key: fn(&Record) -> u64) -> Result<Position> {
        let end = self.committed()?;
        let mut low = Position { offset: self.body, ..Position::START };
        // The two ends need no search, which might land in a huge record again and again.
        match seq {
            ..=1 => return Ok(low),
            MAX_SEQ.. => return self.position_at(end),
            _ => {}
        }
        // No record that starts at or after `high` comes before the answer.
        let mut high = end;
        while low.offset < high {
            let middle = low.offset + (high - low.offset) / 2;
            let mut lines = Lines::new(&self.file, middle - 1..end);
            lines.forward().doing("read", &self.path)?;
            let line = lines.filled(Lines::forward).doing("read", &self.path)?;
            let record = line.map(|line| self.parse(&lines, &line)).transpose()?;
            match record.filter(|record| key(record) <= seq) {
                Some(record) => low = record.end(),
                None => high = middle,
            }
        }
        Ok(low)
    }

    fn parse<'a>(&self, lines: &'a Lines, line: &Range<u64>) -> Result<Record<'a>> {
        Record::parse(lines.text(line), line.end).map_err(|why| self.damage(line.start, why))
    }

    fn out_of_order(&self, byte: u64, expected: u64, found: u64) -> Error {
        self.damage(byte, &format!("event {expected} should come next, but {found} does"))
    }

    fn damage(&self, byte: u64, problem: &str) -> Error {
        let mut lines = Lines::new(&self.file, 0..byte);
        let line = 1 + std::iter::from_fn(|| lines.forward().ok()?).count() as u64;
        let (id, path) = (self.id.clone(), self.path.clone());
        Damage { id, path, line, byte, problem: problem.to_owned() }.into()
    }
}

/// Records in order, checked as they are read. Memory is bounded by the longest one.
pub struct Scan<'a> {
    reader: &'a Reader,
    lines: Lines<'a>,
    position: Position,
}

impl Scan<'_> {
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let found = self.lines.filled(Lines::forward).doing("read", &self.reader.path)?;
        let Some(line) = found else { return Ok(None) };
        let record = self.reader.parse(&self.lines, &line)?;
        if record.seq != self.position.seq {
            return Err(self.reader.out_of_order(line.start, self.position.seq, record.seq));
        }
        self.position = record.end();
        Ok(Some(record))
    }

    /// The place after the last record that was returned.
    pub fn position(&self) -> Position {
        self.position
    }
}

/// Records newest first, checked as they are read.
pub struct ScanBack<'a> {
    reader: &'a Reader,
    lines: Lines<'a>,
    /// The first event of the record that was returned last.
    seq: u64,
}

impl ScanBack<'_> {
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let found = self.lines.filled(Lines::backward).doing("read", &self.reader.path)?;
        let record = found.map(|line| self.reader.parse(&self.lines, &line)).transpose()?;
        let start = Position { offset: self.reader.body, ..Position::START };
        let end = record.as_ref().map_or(start, Record::end);
        if end.seq != self.seq {
            return Err(self.reader.out_of_order(end.offset, end.seq, self.seq));
        }
        self.seq = record.as_ref().map_or(self.seq, |record| record.seq);
        Ok(record)
    }
}
