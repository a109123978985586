//! Neutron's rules, which have many spellings, as permissions, which have one.

use std::collections::BTreeSet;

use ipnet::IpNet;
use mortise_sdk::portable::firewall::{Config, Peer, Permission, Port};
use mortise_sdk::{Json, Result, json};
use serde::Deserialize;

use crate::api::Service::Neutron;
use crate::neutron::{Group, Item};
use crate::steps::at;

const EVERY_PORT: (i32, i32) = (1, 65535);
const ANYWHERE: [&str; 2] = ["0.0.0.0/0", "::/0"];

#[derive(Deserialize)]
pub struct Rule {
    id: String,
    direction: Direction,
    ethertype: String,
    protocol: Option<String>,
    port_range_min: Option<i32>,
    port_range_max: Option<i32>,
    remote_ip_prefix: Option<String>,
    remote_group_id: Option<String>,
    remote_address_group_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Ingress,
    Egress,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Ingress, Self::Egress];

    /// Neutron's name for it, and the property's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ingress => "ingress",
            Self::Egress => "egress",
        }
    }

    pub fn wanted(self, config: &Config) -> Result<BTreeSet<Permission>> {
        let stated = match self {
            Self::Ingress => config.ingress()?,
            // These are the two rules that Neutron gives a new group.
            Self::Egress if config.egress.is_none() => ANYWHERE.map(Permission::everything).into(),
            Self::Egress => config.egress()?,
        };
        // Neutron refuses port 0, which nothing can listen on.
        let from_one = |it: Permission| match it.protocol.as_str() {
            "icmp" => it,
            _ => Permission { ports: it.ports.map(|(first, last)| (first.max(1), last)), ..it },
        };
        Ok(stated.into_iter().map(from_one).collect())
    }

    pub fn actual(self, group: &Group) -> BTreeSet<Permission> {
        self.rules(group).map(Rule::permission).collect()
    }

    /// Adds before it removes, so that what both the old and the new rules allow is never shut out.
    pub fn converge(self, group: &Item<Group>, wanted: &BTreeSet<Permission>) -> Result<()> {
        let actual = self.actual(group);
        let new: Vec<_> = wanted.difference(&actual).map(|it| self.fields(&group.id, it)).collect();
        if !new.is_empty() {
            let add =
                Neutron.post(&["security-group-rules"], json!({ "security_group_rules": new }));
            add.send().map_err(at(&format!("/{}", self.name())))?;
        }
        let mut unwanted = self.rules(group).filter(|rule| !wanted.contains(&rule.permission()));
        unwanted.try_for_each(|rule| Neutron.delete(&["security-group-rules", &rule.id]))
    }

    fn rules(self, group: &Group) -> impl Iterator<Item = &Rule> {
        group.security_group_rules.iter().filter(move |rule| rule.direction == self)
    }

    fn fields(self, group: &str, permission: &Permission) -> Json {
        let is_v6 = matches!(&permission.peer, Peer::Network(range) if range.contains(':'));
        let mut fields = json!({
            "security_group_id": group,
            "direction": self.name(),
            "ethertype": if is_v6 { "IPv6" } else { "IPv4" },
        });
        match permission.protocol.as_str() {
            "all" => {}
            "icmp" if is_v6 => fields["protocol"] = "ipv6-icmp".into(),
            protocol => fields["protocol"] = protocol.into(),
        }
        if let Some((first, last)) = permission.ports.filter(|ports| *ports != EVERY_PORT) {
            fields["port_range_min"] = first.into();
            fields["port_range_max"] = json!((last >= 0).then_some(last));
        }
        match &permission.peer {
            Peer::Network(range) => fields["remote_ip_prefix"] = range.as_str().into(),
            Peer::Firewall(id) => fields["remote_group_id"] = id.as_str().into(),
        }
        fields
    }
}

impl Rule {
    fn permission(&self) -> Permission {
        let is_v6 = self.ethertype == "IPv6";
        let stated = self.protocol.as_deref().map(str::to_ascii_lowercase);
        let mut protocol = match stated.as_deref() {
            None | Some("0" | "any" | "ip") => "all",
            Some("6") => "tcp",
            Some("17") => "udp",
            Some("1") => "icmp",
            Some("58" | "icmpv6" | "ipv6-icmp") if is_v6 => "icmp",
            Some(other) => other,
        }
        .to_owned();
        let ports = match (self.port_range_min, self.port_range_max) {
            (None, _) => matches!(protocol.as_str(), "tcp" | "udp").then_some(EVERY_PORT),
            (Some(kind), code) if protocol == "icmp" => Some((kind, code.unwrap_or(-1))),
            (Some(first), last) => Some((first, last.unwrap_or(first))),
        };
        let peer = match (&self.remote_group_id, &self.remote_address_group_id) {
            (Some(group), _) => {
                // A config's rule for another firewall is for IPv4, so this is not that rule.
                if is_v6 {
                    protocol += " over IPv6";
                }
                Peer::Firewall(group.clone())
            }
            (None, Some(addresses)) => Peer::Network(format!("address group {addresses}")),
            (None, None) => {
                let range =
                    self.remote_ip_prefix.as_deref().unwrap_or(ANYWHERE[usize::from(is_v6)]);
                let plain = range.parse().map(|it: IpNet| it.trunc().to_string());
                Peer::Network(plain.unwrap_or_else(|_| range.to_owned()))
            }
        };
        Permission { protocol, ports, peer }
    }
}

pub fn is_only_zero(port: &Port) -> bool {
    match port {
        Port::One(port) => *port == 0,
        Port::Range(range) => range.split('-').all(|end| end.trim().parse() == Ok(0u16)),
    }
}
