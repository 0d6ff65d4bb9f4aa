//! Where a URL leads.

use url::{Host, Url};

use crate::FetchError;

const MAX_URL_BYTES: usize = 16 * 1024;

/// A host and port, as `net(...)` rules name them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// A lowercase ASCII name without a final dot, or an IP address in its canonical form,
    /// without brackets.
    pub host: String,
    pub port: u16,
}

/// Where fetching `url` would first connect.
pub fn target(url: &str) -> Result<Target, FetchError> {
    locate(url, None).map(|(_, target)| target)
}

/// Parses a URL, which may be relative to `base`.
pub(crate) fn locate(text: &str, base: Option<&Url>) -> Result<(Url, Target), FetchError> {
    let bad = |cause: &str| FetchError::BadUrl { cause: cause.to_owned() };
    if text.len() > MAX_URL_BYTES {
        return Err(bad("it is over 16 KiB long"));
    }
    let url = Url::options().base_url(base).parse(text).map_err(|error| bad(&error.to_string()))?;
    let ("http" | "https", Some(host), Some(port)) =
        (url.scheme(), url.host(), url.port_or_known_default())
    else {
        return Err(bad(&format!("its scheme is `{}`", url.scheme())));
    };
    let host = match host {
        Host::Domain(name) => name.trim_end_matches('.').to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_canonical().to_string(),
    };
    Ok((url, Target { host, port }))
}
