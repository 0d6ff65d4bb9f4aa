//! The pure state machine of a session.
