//! Proxies named by the usual environment variables.

use reqwest::{NoProxy, Proxy};

const LOOPBACK: &str = "localhost,127.0.0.0/8,::1,0.0.0.0";

/// The usable proxies, most specific first, since the first that matches a request is taken.
pub(crate) fn from_environment() -> impl Iterator<Item = Proxy> {
    let proxies = [
        variable("https_proxy").map(Proxy::https),
        variable("http_proxy").map(Proxy::http),
        variable("all_proxy").map(Proxy::all),
    ];
    proxies.into_iter().flatten().flatten().map(|proxy| {
        let exempt = format!("{LOOPBACK},{}", variable("no_proxy").unwrap_or_default());
        proxy.no_proxy(NoProxy::from_string(&exempt))
    })
}

fn variable(lowercase: &str) -> Option<String> {
    [lowercase, &lowercase.to_ascii_uppercase()]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.trim().is_empty())
}
