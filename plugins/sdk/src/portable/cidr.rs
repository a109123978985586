//! Address ranges, as blueprints write them.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::{Failure, Result};

/// Clears the host bits, as clouds do.
pub(super) fn parse(cidr: &str) -> Result<IpNet> {
    cidr.parse().map(|network: IpNet| network.trunc()).map_err(|_| {
        let hint = match cidr.parse::<IpAddr>() {
            Ok(address) => format!("for that one address, write `{}`", IpNet::from(address)),
            Err(_) => "write an address and a prefix length, such as `10.0.0.0/16`".into(),
        };
        Failure::invalid(format!("`{cidr}` is not a network")).hint(hint)
    })
}

/// The `cidr` of a network or a subnet, in the spelling that a cloud reports.
pub(super) fn range(cidr: &str) -> Result<String> {
    let range = parse(cidr).and_then(|range| match range {
        IpNet::V4(range) => Ok(range.to_string()),
        IpNet::V6(_) => Err(Failure::invalid(format!("`{cidr}` is IPv6, which is not supported"))
            .hint("write an IPv4 range, such as `10.0.0.0/16`")),
    });
    range.map_err(|failure| failure.at("/cidr"))
}
