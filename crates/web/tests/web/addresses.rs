//! Pure functions: nothing here opens a socket.

use belay_web::{Target, target};

#[test]
fn every_spelling_of_a_host_is_judged_as_the_same_host() {
    for (url, host, port) in [
        (" HTTPS://Example.ORG./a ", "example.org", 443),
        ("http://example.com@example.org:8080", "example.org", 8080),
        ("http://example.org\\@example.com", "example.org", 80),
        ("http://bücher.example", "xn--bcher-kva.example", 80),
        ("http://2130706433", "127.0.0.1", 80),
        ("http://0x7f.1", "127.0.0.1", 80),
        ("http://[::ffff:7f00:1]", "127.0.0.1", 80),
        ("http://[0:0::1]:81", "::1", 81),
    ] {
        assert_eq!(target(url).unwrap(), Target { host: host.into(), port }, "{url}");
    }
}

#[test]
fn only_http_urls_have_a_target() {
    let long = format!("http://example.org/{}", "a".repeat(20_000));
    for url in ["", "example.org", "file:///a", "ftp://example.org", "http://", &long] {
        assert!(target(url).unwrap_err().to_string().contains("give a full http"), "{url}");
    }
}
