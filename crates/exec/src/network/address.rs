use std::net::{IpAddr, Ipv4Addr};

/// False for loopback, private, link-local and every other range that is not the open internet.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => !matches!(
            v4.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18..=19, ..]
        ),
        IpAddr::V6(v6) => {
            let embedded =
                |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
            match v6.segments() {
                // NAT64 and 6to4 lead to the IPv4 address inside them.
                [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                    is_public(embedded(high, low).into())
                }
                [first, ..] => first & 0xe000 == 0x2000,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_addresses_on_the_open_internet_are_public() {
        let public = |text: &str| super::is_public(text.parse().unwrap());
        let local = "0.0.0.0 127.0.0.2 10.1.2.3 100.64.0.1 169.254.0.1 172.31.0.1 192.168.0.1 255.255.255.255 \
                     :: ::1 ::ffff:10.0.0.1 fd00::1 fe80::1 64:ff9b::7f00:1 2002:c0a8:1::";
        assert_eq!(local.split_whitespace().find(|text| public(text)), None);
        let open = ["203.0.113.7", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"];
        assert_eq!(open.into_iter().find(|text| !public(text)), None);
    }
}
