//! Where a URL leads, and whether that is on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use crate::FetchError;

const MAX_URL_BYTES: usize = 16 * 1024;

/// From IANA's special-purpose registries, as a network and the length of its prefix.
const SPECIAL_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),       // this host
    ([10, 0, 0, 0], 8),      // private
    ([100, 64, 0, 0], 10),   // carrier-grade NAT, and overlay networks
    ([127, 0, 0, 0], 8),     // loopback
    ([169, 254, 0, 0], 16),  // link-local, where clouds keep their metadata
    ([172, 16, 0, 0], 12),   // private
    ([192, 0, 0, 0], 24),    // protocol assignments
    ([192, 0, 2, 0], 24),    // documentation
    ([192, 88, 99, 0], 24),  // 6to4 relays
    ([192, 168, 0, 0], 16),  // private
    ([198, 18, 0, 0], 15),   // benchmarks
    ([198, 51, 100, 0], 24), // documentation
    ([203, 0, 113, 0], 24),  // documentation
    ([224, 0, 0, 0], 3),     // multicast, reserved and broadcast
];
/// Azure's host services, which only its own machines reach.
const AZURE_HOST: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);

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

/// Whether `address` is on the public internet, rather than loopback, private or special.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let within = |&(network, prefix): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(network)).leading_zeros() >= prefix
    };
    address != AZURE_HOST && !SPECIAL_V4.iter().any(within)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they hold.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        // Protocol assignments (Teredo among them), and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
