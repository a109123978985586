//! What the plugin reads of each kind of Neutron's objects.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::firewall::rules::Rule;

pub trait Kind: DeserializeOwned {
    /// The key that wraps one. With an `s` it wraps a list, and with `-` for `_` that is its path.
    const KEY: &'static str;
    const NOUN: &'static str;
}

macro_rules! kinds {
    ($($kind:ty: $key:literal, $noun:literal;)*) => {$(
        impl Kind for $kind {
            const KEY: &'static str = $key;
            const NOUN: &'static str = $noun;
        }
    )*};
}

kinds! {
    FloatingIp: "floatingip", "floating IP";
    Group: "security_group", "security group";
    Network: "network", "network";
    Port: "port", "port";
    Router: "router", "router";
    Subnet: "subnet", "subnet";
    SubnetPool: "subnetpool", "subnet pool";
}

#[derive(Deserialize)]
pub struct FloatingIp {
    pub floating_ip_address: String,
    pub floating_network_id: String,
    pub port_id: Option<String>,
}

#[derive(Deserialize)]
pub struct Group {
    #[serde(default)]
    pub security_group_rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Network {
    #[serde(rename = "router:external")]
    pub external: bool,
    /// Only an external network has it.
    pub is_default: Option<bool>,
    pub shared: bool,
    pub subnets: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Port {
    pub network_id: String,
    pub device_id: String,
    pub device_owner: String,
    pub fixed_ips: Vec<FixedIp>,
    pub security_groups: Vec<String>,
    pub port_security_enabled: Option<bool>,
}

#[derive(Deserialize)]
pub struct FixedIp {
    pub subnet_id: String,
    pub ip_address: String,
}

#[derive(Deserialize)]
pub struct Router {
    external_gateway_info: Option<Gateway>,
}

#[derive(Deserialize)]
struct Gateway {
    network_id: Option<String>,
}

#[derive(Deserialize)]
pub struct Subnet {
    pub network_id: String,
    pub cidr: String,
    #[serde(default)]
    pub dns_nameservers: Vec<String>,
}

#[derive(Deserialize)]
pub struct SubnetPool {}

impl Port {
    /// For a router that is plain, distributed or highly available.
    pub const INTERFACE_OWNERS: [&str; 3] = [
        "network:router_interface",
        "network:router_interface_distributed",
        "network:ha_router_replicated_interface",
    ];

    pub fn ipv4(&self) -> Option<&FixedIp> {
        self.fixed_ips.iter().find(|it| !it.ip_address.contains(':'))
    }

    pub fn is_on(&self, subnet: &str) -> bool {
        self.fixed_ips.iter().any(|it| it.subnet_id == subnet)
    }

    /// It joins a router to a subnet.
    pub fn is_interface(&self) -> bool {
        Self::INTERFACE_OWNERS.contains(&self.device_owner.as_str())
    }
}

impl Router {
    /// The external network that it leads to.
    pub fn gateway(&self) -> Option<&str> {
        self.external_gateway_info.as_ref()?.network_id.as_deref()
    }
}
