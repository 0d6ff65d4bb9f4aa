//! The HTTP client that every outgoing request starts from.

mod proxy;
mod tls;

use std::error::Error;
use std::time::Duration;

const USER_AGENT: &str = concat!("belay/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A client builder with belay's user agent, TLS set-up and the environment's proxies.
///
/// Building a client reads no file: the system's CA store is loaded at the first TLS handshake of
/// the process. Requests to loopback addresses never go through a proxy. Only connecting has a
/// timeout, so callers must bound their own reads.
pub fn client_builder() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_nodelay(true)
        .tls_backend_preconfigured(tls::config())
        .no_proxy();
    proxy::from_environment().fold(builder, reqwest::ClientBuilder::proxy)
}

/// The innermost cause of `error`. The outer ones say little, and name the URL, which may hold a
/// secret.
pub fn cause(error: &reqwest::Error) -> String {
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let status = || error.status().map(|status| format!("HTTP {status}"));
    innermost.map(ToString::to_string).or_else(status).unwrap_or_else(|| "unknown cause".to_owned())
}
