//! The JSON-RPC service and its transports.
