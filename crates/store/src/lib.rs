//! Event logs, checkpoints, blobs and the session index.
