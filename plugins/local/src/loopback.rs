//! A loopback address for each object, so that two instances can listen on the same port.

use std::net::Ipv4Addr;

/// Never in `127.0.0.0/16`, where the system has addresses of its own, and never ending in 0 or
/// 255, which some programs refuse.
pub fn address_of(object_id: &str) -> Ipv4Addr {
    // FNV-1a, since the result must be the same in every release.
    let hash = object_id.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    let octet = |place: u32| (hash / 254_u64.pow(place) % 254) as u8 + 1;
    Ipv4Addr::new(127, octet(2), octet(1), octet(0))
}

/// The ID holds the address, which is all that an `address` is told of its instance.
pub fn instance_id(address: Ipv4Addr) -> String {
    format!("local-{address}")
}

pub fn address_in(instance_id: &str) -> Option<Ipv4Addr> {
    instance_id.strip_prefix("local-")?.parse().ok().filter(Ipv4Addr::is_loopback)
}
