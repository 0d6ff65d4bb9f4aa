//! Cuts a byte stream into server-sent events.

use std::ops::ControlFlow;

use crate::failure::Failure;

const MAX_EVENT_BYTES: usize = 32 << 20;

/// `Break` once the terminal event has come.
pub(crate) type Flow = Result<ControlFlow<()>, Failure>;

#[derive(Default)]
pub(crate) struct Framer {
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    after_cr: bool,
    event: Event,
}

#[derive(Default)]
struct Event {
    name: Vec<u8>,
    data: Vec<u8>,
}

impl Framer {
    /// Passes on the data of each event that `bytes` completes, except keep-alives and errors.
    pub fn feed(&mut self, mut bytes: &[u8], mut on_data: impl FnMut(&str) -> Flow) -> Flow {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let ends_crlf =
                self.after_cr && end == 0 && bytes[0] == b'\n' && self.partial.is_empty();
            self.after_cr = bytes[end] == b'\r';
            let mut line = &bytes[..end];
            bytes = &bytes[end + 1..];
            if !self.partial.is_empty() {
                self.partial.extend_from_slice(line);
                line = &self.partial;
            }
            if !line.is_empty() {
                self.event.add_field(line);
            } else if !ends_crlf && self.event.dispatch(&mut on_data)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            self.partial.clear();
        }
        self.partial.extend_from_slice(bytes);
        if self.partial.len() + self.event.data.len() > MAX_EVENT_BYTES {
            return Err(Failure::oversized("one event of the reply", MAX_EVENT_BYTES));
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Event {
    fn add_field(&mut self, line: &[u8]) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            name.trim_ascii().clone_into(&mut self.name);
        }
    }

    fn dispatch(&mut self, on_data: &mut impl FnMut(&str) -> Flow) -> Flow {
        let data = self.data.trim_ascii();
        let flow = match (self.name.as_slice(), std::str::from_utf8(data)) {
            (b"ping", _) | (_, Ok("")) => Ok(ControlFlow::Continue(())),
            (b"error", Ok(data)) => Err(Failure::from_event(data)),
            (_, Ok(data)) => on_data(data),
            (_, Err(error)) => Err(Failure::malformed(error)),
        };
        self.name.clear();
        self.data.clear();
        flow
    }
}
