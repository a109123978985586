//! Which addresses a granted name may lead to.
//!
//! Whoever owns a name decides what it resolves to. Without this rule, a grant for their name
//! would reach the host itself, its network and its cloud's metadata service.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

use crate::grant::{Destination, HostPattern};

const fn v4(a: u8, b: u8, c: u8, d: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), length)
}

const fn v6(first: u16, second: u16, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), length)
}

const NOT_PUBLIC_V4: [Ipv4Net; 11] = [
    v4(0, 0, 0, 0, 8),
    v4(10, 0, 0, 0, 8),
    v4(100, 64, 0, 0, 10),
    v4(127, 0, 0, 0, 8),
    // Azure's platform services, which sit in public space.
    v4(168, 63, 129, 16, 32),
    v4(169, 254, 0, 0, 16),
    v4(172, 16, 0, 0, 12),
    v4(192, 0, 0, 0, 24),
    v4(192, 168, 0, 0, 16),
    v4(198, 18, 0, 0, 15),
    v4(224, 0, 0, 0, 3),
];
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Teredo and 6to4, which tunnel to an IPv4 address.
const TUNNELS_V6: [Ipv6Net; 2] = [v6(0x2001, 0, 32), v6(0x2002, 0, 16)];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !NOT_PUBLIC_V4.iter().any(|net| net.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !TUNNELS_V6.iter().any(|net| net.contains(&address))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reachable {
    Anywhere,
    /// Public addresses, and the others that the grant itself names.
    Granted {
        loopback: bool,
        named: Vec<IpAddr>,
    },
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address")]
pub(super) struct Forbidden(pub IpAddr);

impl Reachable {
    pub fn granted(hosts: &[HostPattern], to: &Destination) -> Self {
        let on_port = || hosts.iter().filter(|host| host.has_port(to));
        Self::Granted {
            loopback: on_port().any(HostPattern::is_localhost),
            named: on_port().filter_map(HostPattern::address).map(|a| a.to_canonical()).collect(),
        }
    }

    pub fn allows(&self, address: IpAddr) -> bool {
        let Self::Granted { loopback, named } = self else { return true };
        let address = address.to_canonical();
        is_public(address) || (*loopback && address.is_loopback()) || named.contains(&address)
    }

    /// Those of a name's addresses that may be connected to.
    pub fn select(&self, resolved: &[IpAddr]) -> Result<Vec<IpAddr>, Forbidden> {
        let allowed: Vec<_> = resolved.iter().copied().filter(|a| self.allows(*a)).collect();
        match resolved.first() {
            Some(first) if allowed.is_empty() => Err(Forbidden(*first)),
            _ => Ok(allowed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reachable(granted: &[&str]) -> Reachable {
        let hosts: Vec<_> = granted.iter().map(|host| host.parse().unwrap()).collect();
        let to = Destination::of(&"https://api.example.com/".parse().unwrap()).unwrap();
        Reachable::granted(&hosts, &to)
    }

    fn ip(text: &str) -> IpAddr {
        text.parse().unwrap()
    }

    #[test]
    fn a_name_may_not_lead_to_the_host_its_network_or_a_metadata_service() {
        let inside = "127.0.0.1 127.8.9.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.169.254 \
            100.100.100.200 168.63.129.16 192.0.0.192 224.0.0.1 255.255.255.255 :: ::1 fe80::1 \
            fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::10.0.0.1 \
            64:ff9b::a9fe:a9fe 2002:7f00:1::";
        for address in inside.split_whitespace() {
            assert!(!reachable(&["api.example.com", "*"]).allows(ip(address)), "{address}");
        }
    }

    #[test]
    fn a_name_may_lead_to_a_public_address() {
        for address in ["203.0.113.7", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"] {
            assert!(reachable(&["api.example.com"]).allows(ip(address)), "{address}");
        }
    }

    #[test]
    fn granting_a_private_address_allows_that_one_on_that_port() {
        assert!(reachable(&["10.0.0.7"]).allows(ip("10.0.0.7")));
        assert!(!reachable(&["10.0.0.7"]).allows(ip("10.0.0.8")));
        assert!(!reachable(&["10.0.0.7:8080"]).allows(ip("10.0.0.7")));
    }

    #[test]
    fn granting_localhost_allows_loopback_and_nothing_else() {
        assert!(reachable(&["localhost"]).allows(ip("::1")));
        assert!(!reachable(&["localhost"]).allows(ip("169.254.169.254")));
    }

    #[test]
    fn only_the_allowed_part_of_a_mixed_answer_is_used() {
        let (private, public) = (ip("10.0.0.1"), ip("203.0.113.7"));
        assert_eq!(reachable(&[]).select(&[private, public]).unwrap(), [public]);
        assert_eq!(reachable(&[]).select(&[private]).unwrap_err().0, private);
    }
}
