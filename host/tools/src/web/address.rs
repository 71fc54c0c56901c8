//! Which hosts and addresses may be fetched.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};
use wildmatch::WildMatch;

/// Whether an address belongs to the public internet.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        [0, ..] // This network.
            | [100, 64..=127, ..] // Carrier-grade NAT.
            | [192, 0, 0, _] // Protocol assignments.
            | [198, 18..=19, ..] // Benchmarking.
            | [224..=255, ..] // Multicast, reserved and broadcast.
    );
    !(is_special
        || address.is_loopback()
        || address.is_private()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_public_v4((u32::from(high) << 16 | u32::from(low)).into()),
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// Whether one of the patterns names the URL's host.
pub fn is_named(url: &Url, patterns: &[String]) -> bool {
    let normal = |name: &str| name.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase();
    let host = normal(url.host_str().unwrap_or_default());
    let is_domain = matches!(url.host(), Some(Host::Domain(_)));
    patterns.iter().any(|pattern| {
        // `10.*` means addresses, and not `10.example.com`.
        let is_numeric = pattern.contains(|c: char| c.is_ascii_digit())
            && !pattern.contains(char::is_alphabetic);
        !(is_domain && is_numeric) && WildMatch::new(&normal(pattern)).matches(&host)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass() {
        let private = "0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.1.2.3 172.16.0.1 172.31.255.255 \
            192.168.1.1 169.254.1.1 100.64.0.1 100.127.255.255 192.0.0.8 198.18.0.1 224.0.0.1 \
            255.255.255.255 :: ::1 fe80::1 fc00::1 fd12::1 fec0::1 ff02::1 ::ffff:127.0.0.1 \
            ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        let public = "11.0.0.1 172.32.0.1 100.128.0.1 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1";
        for address in public.split_whitespace() {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn patterns_name_the_host_as_it_is_parsed() {
        for (url, pattern, expected) in [
            ("http://Docs.Example.com./x", "*.example.COM", true),
            ("http://example.com.other.test", "example.com", false),
            ("http://example.com@other.test", "example.com", false),
            ("http://10.1.2.3:81", "10.*", true),
            ("http://10.example.com", "10.*", false),
            ("http://0x7f.1", "127.0.0.1", true),
            ("http://[::1]", "::1", true),
            ("http://example.com", "*", true),
        ] {
            assert_eq!(is_named(&url.parse().unwrap(), &[pattern.into()]), expected, "{url}");
        }
    }
}
