use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// `example.org`, `*.example.org`, `localhost:5432`, `[::1]:80` or `*`. No port means any port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    host: String,
    port: Option<u16>,
}

impl HostPattern {
    /// The pattern to save for one connection: a web site by name, anything else with its port.
    pub(crate) fn narrow(host: &str, port: u16) -> Option<Self> {
        let host = canonical(host);
        let is_address = host.parse::<IpAddr>().is_ok();
        let is_site = matches!(port, 80 | 443) && !is_address && !is_loopback(&host);
        (is_address || is_name(&host)).then_some(Self { host, port: (!is_site).then_some(port) })
    }

    pub(crate) fn covers(&self, host: &str, port: u16) -> bool {
        match self.host.strip_prefix('*') {
            Some(suffix) => self.has_port(port) && canonical(host).ends_with(suffix),
            None => self.names(host, port),
        }
    }

    pub(crate) fn names(&self, host: &str, port: u16) -> bool {
        let host = canonical(host);
        let same = host == self.host || (is_loopback(&host) && is_loopback(&self.host));
        same && self.has_port(port) && !host.starts_with('*')
    }

    pub(crate) fn loopback_port(&self) -> Option<u16> {
        self.port.filter(|_| is_loopback(&self.host))
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }
}

fn canonical(host: &str) -> String {
    let host = host.trim_matches(['[', ']']).trim_end_matches('.');
    host.parse::<IpAddr>().map_or_else(|_| host.to_lowercase(), |ip| ip.to_canonical().to_string())
}

fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "127.0.0.1" | "::1")
}

fn is_name(host: &str) -> bool {
    let is_label_byte = |b: u8| b.is_ascii_alphanumeric() || b == b'-' || b == b'_';
    host.split('.').all(|label| !label.is_empty() && label.bytes().all(is_label_byte))
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.contains('/') {
            return Err(format!(
                "`{text}` must be a host such as example.org, with no scheme or path"
            ));
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') && text.parse::<Ipv6Addr>().is_err() => {
                let number = port.parse().ok().filter(|&number| number > 0);
                (host, Some(number.ok_or(format!("`{port}` is not a port from 1 to 65535"))?))
            }
            _ => (text, None),
        };
        let host = canonical(host);
        let name = host.strip_prefix("*.").unwrap_or(&host);
        if host != "*" && !is_name(name) && host.parse::<IpAddr>().is_err() {
            return Err(format!(
                "`{text}` is not a host; write example.org, *.example.org or localhost:5432, \
                 with an international name in its xn-- form"
            ));
        }
        Ok(Self { host, port })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.port {
            Some(port) if self.host.contains(':') => write!(f, "[{}]:{port}", self.host),
            Some(port) => write!(f, "{}:{port}", self.host),
            None => f.write_str(&self.host),
        }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}
