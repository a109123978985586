//! The portable type `firewall`, and its rules in a form that can be compared.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Tags, cidr};
use crate::{Failure, Finding, Json, Result, json};

const ANYWHERE: &str = "0.0.0.0/0";

/// What nobody means to offer to the whole internet.
const PRIVATE_SERVICES: [(i32, &str); 12] = [
    (22, "SSH"),
    (1433, "SQL Server"),
    (1521, "Oracle"),
    (2379, "etcd"),
    (3306, "MySQL"),
    (5432, "PostgreSQL"),
    (5984, "CouchDB"),
    (6379, "Redis"),
    (9042, "Cassandra"),
    (9200, "Elasticsearch"),
    (11211, "memcached"),
    (27017, "MongoDB"),
];

/// What may reach the instances that list it, and what they may reach.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// What may come in. By default, nothing.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-late" = true, "default" = []))]
    pub ingress: Vec<Rule>,
    /// What may go out. By default, everything.
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-late" = true))]
    pub egress: Option<Vec<Rule>>,
    /// The `id` of the network that its instances are in. By default, the target's usual one.
    #[schemars(extend("x-effect" = "replace"))]
    pub network: Option<String>,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    pub tags: Tags,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Rule {
    /// A port, or a range such as `8000-8100`. `tcp` and `udp` need one.
    pub port: Option<Port>,
    /// By default, `tcp`.
    #[serde(default)]
    pub protocol: Protocol,
    /// The network at the other end. With neither this nor `firewall`, any IPv4 address.
    #[schemars(example = &"10.0.0.0/16")]
    pub cidr: Option<String>,
    /// The `id` of a firewall whose instances are at the other end.
    pub firewall: Option<String>,
    /// For `icmp`, the one type of message that it allows. By default, all.
    pub icmp_type: Option<u8>,
    /// With `icmp_type`, the one code that it allows. By default, all.
    pub icmp_code: Option<u8>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Port {
    One(u16),
    Range(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
    Icmp,
    All,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outputs {
    /// The provider's name for it, for an instance's `firewalls` or another firewall's rule.
    pub id: String,
}

/// A rule with one spelling, so that two that mean the same are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    /// `tcp`, `udp`, `icmp`, `all`, or the provider's name for one that no config can state.
    pub protocol: String,
    /// The first and the last. For ICMP, the type and the code, which is -1 for all.
    pub ports: Option<(i32, i32)>,
    pub peer: Peer,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Network(String),
    Firewall(String),
}

impl Config {
    pub fn ingress(&self) -> Result<BTreeSet<Permission>> {
        permissions("ingress", &self.ingress).collect()
    }

    pub fn egress(&self) -> Result<BTreeSet<Permission>> {
        match &self.egress {
            Some(rules) => permissions("egress", rules).collect(),
            None => Ok([Permission::everything(ANYWHERE)].into()),
        }
    }

    /// Every rule that cannot work, or that opens too much. `is_known` is
    /// [`Request::is_known`](crate::Request::is_known).
    pub fn findings(&self, is_known: impl Fn(&str) -> bool) -> Vec<Finding> {
        let egress = self.egress.as_deref().unwrap_or_default();
        let exposures = self.ingress.iter().enumerate().filter_map(|(index, rule)| {
            let place = format!("/ingress/{index}");
            rule.exposure(&place).filter(|_| is_known(&place))
        });
        permissions("ingress", &self.ingress)
            .chain(permissions("egress", egress))
            .filter_map(Result::err)
            // A part that a rule lacks or has too many of may yet turn out otherwise.
            .filter(|failure| failure.property.as_deref().is_none_or(&is_known))
            .map(|failure| Finding::of("bad-rule", failure))
            .chain(exposures)
            .collect()
    }
}

fn permissions(list: &str, rules: &[Rule]) -> impl Iterator<Item = Result<Permission>> {
    rules.iter().enumerate().map(move |(index, rule)| rule.permission(&format!("/{list}/{index}")))
}

impl Rule {
    fn permission(&self, place: &str) -> Result<Permission> {
        let protocol = match self.protocol {
            Protocol::Tcp => "tcp",
            Protocol::Udp => "udp",
            Protocol::Icmp => "icmp",
            Protocol::All => "all",
        };
        let has_ports = matches!(self.protocol, Protocol::Tcp | Protocol::Udp);
        let ports = match &self.port {
            Some(port) if has_ports => port.range().map(Some),
            Some(_) => Err(Failure::invalid(format!("the protocol `{protocol}` has no ports"))
                .hint("remove `port`, or use `tcp` or `udp`")),
            None if has_ports => {
                return Err(Failure::invalid(format!("this `{protocol}` rule has no `port`"))
                    .hint("name a port, or open all of them with `port: 0-65535`")
                    .at(place));
            }
            None => Ok(None),
        };
        let ports = ports.map_err(|failure| failure.at(format!("{place}/port")))?;
        let ports = ports.or(self.icmp_message(place)?);
        let peer = match (&self.cidr, &self.firewall) {
            (Some(_), Some(_)) => {
                return Err(Failure::invalid("this rule has both `cidr` and `firewall`")
                    .hint("write a rule for each")
                    .at(place));
            }
            (None, Some(id)) => Peer::Firewall(id.clone()),
            (range, None) => cidr::parse(range.as_deref().unwrap_or(ANYWHERE))
                .map(|range| Peer::Network(range.to_string()))
                .map_err(|failure| failure.at(format!("{place}/cidr")))?,
        };
        Ok(Permission { protocol: protocol.into(), ports, peer })
    }

    /// A warning if it lets any address reach SSH or a database. `place` is its pointer.
    pub fn exposure(&self, place: &str) -> Option<Finding> {
        let Permission { protocol, ports, peer } = self.permission(place).ok()?;
        let is_world = matches!(&peer, Peer::Network(range) if range.ends_with("/0"));
        let (first, last) = ports.unwrap_or((0, i32::MAX));
        let (port, service) =
            PRIVATE_SERVICES.iter().find(|(it, _)| (first..=last).contains(it))?;
        (is_world && matches!(&*protocol, "tcp" | "all")).then(|| {
            Finding::warning(
                "open-to-world",
                format!("port {port}, for {service}, is open to every address"),
            )
            .help("let in only the network or the firewall that needs it")
            .at(if self.port.is_some() {
                format!("{place}/port")
            } else {
                place.to_owned()
            })
        })
    }

    fn icmp_message(&self, place: &str) -> Result<Option<(i32, i32)>> {
        match (self.icmp_type, self.icmp_code) {
            (None, None) => Ok(None),
            (Some(kind), code) if self.protocol == Protocol::Icmp => {
                Ok(Some((kind.into(), code.map_or(-1, Into::into))))
            }
            (Some(_), _) => Err(Failure::invalid("only an `icmp` rule can have an `icmp_type`")
                .hint("add `protocol: icmp`")
                .at(place)),
            (None, Some(_)) => Err(Failure::invalid("this rule has an `icmp_code` and no type")
                .hint("add `icmp_type`")
                .at(place)),
        }
    }
}

impl Port {
    pub(super) fn range(&self) -> Result<(i32, i32)> {
        let text = match self {
            Self::One(port) => return Ok(((*port).into(), (*port).into())),
            Self::Range(text) => text,
        };
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse::<u16>(), last.trim().parse::<u16>()) {
            (Ok(first), Ok(last)) if first <= last => Ok((first.into(), last.into())),
            (Ok(first), Ok(last)) => Err(Failure::invalid(format!("`{text}` runs backwards"))
                .hint(format!("write `{last}-{first}`"))),
            _ => Err(Failure::invalid(format!("`{text}` is not a port or a range of ports"))
                .hint("write a number up to 65535, or two with `-` between them")),
        }
    }
}

impl Permission {
    /// All traffic to or from a network.
    pub fn everything(cidr: &str) -> Self {
        Self { protocol: "all".into(), ports: None, peer: Peer::Network(cidr.into()) }
    }

    /// The rule as a blueprint would state it.
    pub fn to_rule(&self) -> Json {
        let mut rule = json!({});
        match self.ports {
            Some((kind, code)) if self.protocol == "icmp" => {
                rule["icmp_type"] = kind.into();
                if code >= 0 {
                    rule["icmp_code"] = code.into();
                }
            }
            Some((first, last)) if first == last => rule["port"] = first.into(),
            Some((first, last)) => rule["port"] = format!("{first}-{last}").into(),
            None => {}
        }
        if self.protocol != "tcp" {
            rule["protocol"] = self.protocol.as_str().into();
        }
        match &self.peer {
            Peer::Network(cidr) if cidr == ANYWHERE => {}
            Peer::Network(cidr) => rule["cidr"] = cidr.as_str().into(),
            Peer::Firewall(id) => rule["firewall"] = id.as_str().into(),
        }
        rule
    }
}

pub fn examples() -> Vec<Json> {
    vec![
        json!({ "ingress": [{ "port": 443 }] }),
        json!({
            "ingress": [{ "port": "8000-8100", "cidr": "10.0.0.0/16" }, { "protocol": "icmp" }],
            "egress": [{ "port": 53, "protocol": "udp" }],
            "tags": { "tier": "web" },
        }),
    ]
}
