//! Ranges of addresses, and which of them the internet has.

use std::{net::IpAddr, sync::LazyLock};

use ipnet::IpNet;

/// With those that embed an IPv4 address, which could be any.
static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let all = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
               192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/64 64:ff9b::/47 2002::/16 fc00::/6";
    all.split(' ').flat_map(str::parse).collect()
});

/// A range in CIDR form, or one address.
pub fn parse_range(text: &str) -> Result<IpNet, String> {
    let single = || text.parse::<IpAddr>().map(IpNet::from);
    let range = text.parse::<IpNet>().or_else(|_| single());
    range
        .map(|range| range.trunc())
        .map_err(|_| format!("{text:?} is neither an address nor a CIDR range"))
}

/// Whether none of its addresses is a public one.
pub fn is_private(range: impl Into<IpNet>) -> bool {
    let range = range.into();
    PRIVATE.iter().any(|private| private.contains(&range))
}

/// Whether it leads to this machine, as the unspecified address does too.
pub fn is_local(ip: IpAddr) -> bool {
    let ip = ip.to_canonical();
    ip.is_loopback() || ip.is_unspecified()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_internets_ranges_are_public() {
        let private = "10.1.0.0/16 127.0.0.1 169.254.169.254 172.31.0.1 100.100.100.200 0.0.0.0 255.255.255.255 \
                       ::1 :: ::ffff:10.0.0.1 64:ff9b::a00:1 fd00:ec2::254 fe80::1 ff02::1";
        let public = "203.0.113.9 172.32.0.1 0.0.0.0/0 8.0.0.0/6 2001:db8::1";
        for (ranges, expected) in [(private, true), (public, false)] {
            for range in ranges.split(' ') {
                assert_eq!(is_private(parse_range(range).unwrap()), expected, "{range}");
            }
        }
    }
}
