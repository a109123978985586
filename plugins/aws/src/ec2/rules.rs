//! A security group's rules, in EC2's spelling and in the portable one.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{IpPermission, IpRange, Ipv6Range, PrefixListId, UserIdGroupPair};
use mortise_sdk::Result;
use mortise_sdk::portable::firewall::{Peer, Permission};

use super::{call, client};

pub type Rules = BTreeSet<Permission>;

#[derive(Clone, Copy)]
pub enum Direction {
    Ingress,
    Egress,
}

/// EC2 lists one entry for all the peers that share a protocol and ports.
pub fn from_ec2(entries: &[IpPermission]) -> Rules {
    let mut rules = Rules::new();
    for entry in entries {
        let protocol = match entry.ip_protocol().unwrap_or("-1") {
            "-1" => "all",
            "1" => "icmp",
            "6" => "tcp",
            "17" => "udp",
            other => other,
        };
        let ports = entry.from_port.zip(entry.to_port);
        let ports = ports.filter(|ports| protocol != "all" && *ports != (-1, -1));
        let networks = (entry.ip_ranges().iter().map(IpRange::cidr_ip))
            .chain(entry.ipv6_ranges().iter().map(Ipv6Range::cidr_ipv6))
            .chain(entry.prefix_list_ids().iter().map(PrefixListId::prefix_list_id));
        let groups = entry.user_id_group_pairs().iter().filter_map(UserIdGroupPair::group_id);
        let peers = (networks.flatten().map(|network| Peer::Network(network.into())))
            .chain(groups.map(|id| Peer::Firewall(id.into())));
        rules.extend(peers.map(|peer| Permission { protocol: protocol.into(), ports, peer }));
    }
    rules
}

fn to_ec2(rule: &Permission) -> IpPermission {
    let (protocol, ports) = match rule.protocol.as_str() {
        "all" => ("-1", None),
        icmp @ ("icmp" | "icmpv6") => (icmp, rule.ports.or(Some((-1, -1)))),
        other => (other, rule.ports),
    };
    let (first, last) = ports.unzip();
    let entry =
        IpPermission::builder().ip_protocol(protocol).set_from_port(first).set_to_port(last);
    match &rule.peer {
        Peer::Firewall(id) => {
            entry.user_id_group_pairs(UserIdGroupPair::builder().group_id(id).build())
        }
        Peer::Network(id) if id.starts_with("pl-") => {
            entry.prefix_list_ids(PrefixListId::builder().prefix_list_id(id).build())
        }
        Peer::Network(cidr) if cidr.contains(':') => {
            entry.ipv6_ranges(Ipv6Range::builder().cidr_ipv6(cidr).build())
        }
        Peer::Network(cidr) => entry.ip_ranges(IpRange::builder().cidr_ip(cidr).build()),
    }
    .build()
}

/// Adds before it removes, so that traffic which both sets allow is never cut.
pub fn converge(group: &str, direction: Direction, actual: &Rules, wanted: &Rules) -> Result<()> {
    let only_in = |these: &Rules, not: &Rules| {
        Some(these.difference(not).map(to_ec2).collect::<Vec<_>>()).filter(|it| !it.is_empty())
    };
    let ec2 = client();
    if let missing @ Some(_) = only_in(wanted, actual) {
        match direction {
            Direction::Ingress => {
                let add = ec2.authorize_security_group_ingress().set_ip_permissions(missing);
                call("AuthorizeSecurityGroupIngress", add.group_id(group).send())?;
            }
            Direction::Egress => {
                let add = ec2.authorize_security_group_egress().set_ip_permissions(missing);
                call("AuthorizeSecurityGroupEgress", add.group_id(group).send())?;
            }
        }
    }
    if let extra @ Some(_) = only_in(actual, wanted) {
        match direction {
            Direction::Ingress => {
                let remove = ec2.revoke_security_group_ingress().set_ip_permissions(extra);
                call("RevokeSecurityGroupIngress", remove.group_id(group).send())?;
            }
            Direction::Egress => {
                let remove = ec2.revoke_security_group_egress().set_ip_permissions(extra);
                call("RevokeSecurityGroupEgress", remove.group_id(group).send())?;
            }
        }
    }
    Ok(())
}
