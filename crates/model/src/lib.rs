//! Provider wire formats, streaming, retries and the model table.
