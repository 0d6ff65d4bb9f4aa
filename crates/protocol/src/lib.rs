//! The types that clients and the server exchange.
