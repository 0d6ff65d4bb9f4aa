//! Reading a response within a bound.

use reqwest::Response;

/// Counted after decompression.
pub(crate) const MAX_BYTES: usize = 10 * 1024 * 1024;

/// The whole body, or what went wrong.
pub(crate) async fn read(mut response: Response) -> Result<Vec<u8>, String> {
    let too_large = || format!("the response is over {} MiB", MAX_BYTES >> 20);
    if response.content_length().is_some_and(|length| length > MAX_BYTES as u64) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| belay_http::cause(&error))? {
        if body.len() + chunk.len() > MAX_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
