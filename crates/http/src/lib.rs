//! The HTTP client that every outgoing request starts from.
