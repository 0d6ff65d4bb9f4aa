//! Pure functions: nothing here opens a socket.

use belay_web::{Target, is_public, target};

#[test]
fn loopback_private_and_special_addresses_are_not_public() {
    let addresses = "0.0.0.0 0.255.255.255 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9
        168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.1 192.0.2.1 192.168.1.1
        198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
        :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1
        64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 3fff::1 fc00::1 fd00:ec2::254 fe80::1
        fec0::1 ff02::1 100::1";
    for address in addresses.split_whitespace() {
        assert!(!is_public(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn addresses_just_outside_those_ranges_are_public() {
    let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255
        128.0.0.0 169.253.255.255 172.15.255.255 172.32.0.0 192.0.1.1 192.169.0.0 198.17.255.255
        198.20.0.0 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1:: 2001:200::1
        2a00::1";
    for address in addresses.split_whitespace() {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }
}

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
