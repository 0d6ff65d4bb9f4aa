use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::ToolError;

pub(crate) fn check(cancel: &AtomicBool) -> Result<(), ToolError> {
    if cancel.load(Ordering::Relaxed) { Err(ToolError::Cancelled) } else { Ok(()) }
}

/// A reader that fails once the flag is set, so that a huge file cannot delay a cancel.
pub(crate) struct Cancellable<'a, R>(pub R, pub &'a AtomicBool);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check(self.1).map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
