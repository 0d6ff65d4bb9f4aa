//! The queue of finished rows on their way to the scrollback. Code waits here for its colours.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::highlight::{self, Job};
use crate::view::{Body, Line, Row};

#[derive(Default)]
pub struct Printer {
    pub queue: VecDeque<Row>,
    /// Told when colours are ready. None when there are to be none.
    coloured: Option<Arc<Notify>>,
    highlighter: Option<(Sender<Job>, Receiver<Line>)>,
}

impl Printer {
    pub fn new(coloured: Option<Arc<Notify>>) -> Self {
        Self { coloured, ..Self::default() }
    }

    pub fn extend(&mut self, rows: impl IntoIterator<Item = Row>) {
        for row in rows {
            if let (Body::Code { text, opens }, Some(coloured)) = (&row.body, &self.coloured) {
                let start = || highlight::spawn(coloured.clone());
                let (jobs, _) = self.highlighter.get_or_insert_with(start);
                let _ = jobs.send((text.clone(), opens.clone()));
            }
            self.queue.push_back(row);
        }
    }

    /// The lines that are ready now.
    pub fn take(&mut self, width: usize) -> Vec<Line> {
        self.take_by(width, Instant::now())
    }

    /// All the lines, coloured if that is quick.
    pub fn drain(&mut self, width: usize) -> Vec<Line> {
        let mut lines = self.take_by(width, Instant::now() + Duration::from_secs(1));
        (self.highlighter, self.coloured) = (None, None);
        lines.extend(self.take(width));
        lines
    }

    fn take_by(&mut self, width: usize, deadline: Instant) -> Vec<Line> {
        let mut lines = Vec::new();
        while let Some(row) = self.queue.front_mut() {
            if let (Body::Code { text, .. }, Some((_, answers))) =
                (&mut row.body, &self.highlighter)
            {
                match answers.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                    Ok(coloured) => *text = coloured,
                    Err(RecvTimeoutError::Timeout) => break,
                    Err(RecvTimeoutError::Disconnected) => {}
                }
            }
            lines.extend(row.printed(width));
            self.queue.pop_front();
        }
        lines
    }
}
