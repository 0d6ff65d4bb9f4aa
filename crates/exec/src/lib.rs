//! The process supervisor, output capture and sandboxes.
