//! A network interface apart from any instance.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use aws_sdk_ec2::operation::create_network_interface::builders::CreateNetworkInterfaceFluentBuilder;
use aws_sdk_ec2::types::{
    AttributeBooleanValue, AttributeValue, Filter, NetworkInterface, ResourceType as Kind,
};
use mortise_sdk::attempt::State;
use mortise_sdk::portable::Tags;
use mortise_sdk::{Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::object::{self, Object, Phase, Sight};
use super::{Differences, Request, bad_address, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists, required, tagging};
use crate::instance::groups;

/// A network interface, which keeps its addresses from one instance to the next.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of its subnet.
    #[schemars(extend("x-effect" = "replace"))]
    subnet: String,
    /// Its first address. By default, EC2's choice.
    #[schemars(extend("x-effect" = "replace"))]
    private_ip: Option<String>,
    /// Its other addresses.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = ["secondary_ips"]))]
    secondary_ips: Vec<String>,
    /// How many other addresses EC2 chooses for it, in place of `secondary_ips`.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = ["secondary_ips"]))]
    secondary_count: u8,
    /// The `id` of each of its firewalls. By default, the network's default group.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    firewalls: Vec<String>,
    /// Whether it may carry traffic that is neither from nor to itself, as a router's does.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    forwards: bool,
    /// What it is for.
    #[serde(default)]
    #[schemars(length(max = 255), extend("x-effect" = "update", "x-alters" = []))]
    description: String,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// EC2's name for it.
    id: String,
    /// The ID of its network.
    network: String,
    /// Its first address.
    private_ip: String,
    /// Its other addresses, from the lowest.
    secondary_ips: Vec<String>,
}

pub const TYPE: ResourceType<Config, Outputs, State> =
    object::resource_type("interface").examples(|| {
        let subnet = "${{ subnet.id }}";
        vec![
            json!({ "subnet": subnet }),
            json!({ "subnet": subnet, "secondary_count": 2, "forwards": true }),
            json!({ "subnet": subnet, "secondary_count": 1, "description": "a router" }),
        ]
    });

impl Object for Config {
    type Listed = NetworkInterface;
    type Outputs = Outputs;
    const ID_FILTER: &'static str = "network-interface-id";

    fn tags(&self) -> &Tags {
        &self.tags
    }

    fn findings(&self) -> Vec<Finding> {
        let both = (self.secondary_count > 0 && !self.secondary_ips.is_empty()).then(|| {
            Finding::error("conflicting-keys", "its other addresses are both listed and counted")
                .help("keep the list or the count")
                .at("/secondary_count")
        });
        let addresses = (self.secondary_ips.iter().enumerate())
            .map(|(n, it)| bad_address(Some(it), &format!("/secondary_ips/{n}")));
        let firewalls = (self.firewalls.iter().enumerate())
            .map(|(n, id)| bad_id(Some(id), "firewall", "sg-", &format!("/firewalls/{n}")));
        let subnet = bad_id(Some(&self.subnet), "subnet", "subnet-", "/subnet");
        let first = bad_address(self.private_ip.as_ref(), "/private_ip");
        [subnet, first, both].into_iter().chain(addresses).chain(firewalls).flatten().collect()
    }

    fn list(selector: Filter) -> Result<Vec<NetworkInterface>> {
        lists::interfaces(selector)
    }

    fn sight(it: &NetworkInterface) -> Sight<'_> {
        Sight { id: it.network_interface_id(), tags: it.tag_set(), phase: Phase::Ready }
    }

    fn outputs(id: String, it: &NetworkInterface) -> Outputs {
        Outputs {
            id,
            network: it.vpc_id().unwrap_or_default().into(),
            private_ip: it.private_ip_address().unwrap_or_default().into(),
            secondary_ips: secondary_ips(it),
        }
    }

    fn differences(&self, it: &NetworkInterface) -> Differences {
        let (first, others) = (it.private_ip_address(), secondary_ips(it));
        let has_other_first = self.private_ip.as_deref().is_some_and(|ip| Some(ip) != first);
        let count = usize::from(self.secondary_count);
        let groups: Vec<_> = it.groups().iter().filter_map(|group| group.group_id()).collect();
        let has_groups = match self.firewalls.is_empty() {
            true => it.groups().iter().all(|group| group.group_name() == Some("default")),
            false => set(&groups) == set(&self.firewalls),
        };
        let has_others = count > 0 || set(&others) == set(&self.secondary_ips);
        let forwards = it.source_dest_check() == Some(false);
        let description = it.description().unwrap_or_default();
        differing([
            ("subnet", it.subnet_id() != Some(&self.subnet), it.subnet_id().into()),
            ("private_ip", has_other_first, first.into()),
            ("secondary_count", count > 0 && others.len() != count, others.len().into()),
            ("secondary_ips", !has_others, json!(others)),
            ("firewalls", !has_groups, json!(groups)),
            ("forwards", forwards != self.forwards, forwards.into()),
            ("description", description != self.description, description.into()),
        ])
    }

    fn rehearse(request: &Request<Self>) -> Result<Option<Finding>> {
        let create = creation(request)?.subnet_id(nothing("subnet")).client_token("dry-run");
        dry_run("CreateNetworkInterface", false, create.dry_run(true).send())
    }

    fn make(request: &Request<Self>) -> Result<Option<String>> {
        let config = &request.config;
        let create = creation(request)?
            .subnet_id(&config.subnet)
            .set_private_ip_address(config.private_ip.clone())
            .set_groups(Some(config.firewalls.clone()).filter(|it| !it.is_empty()))
            .set_description(Some(config.description.clone()).filter(|it| !it.is_empty()));
        let answer = call("CreateNetworkInterface", create.send())?;
        Ok(answer.network_interface.and_then(|it| it.network_interface_id))
    }

    /// EC2 changes one attribute in a call.
    fn adjust(&self, id: &str, it: &NetworkInterface) -> Result<bool> {
        let mut changed = false;
        for (property, _) in self.differences(it) {
            let modify = client().modify_network_interface_attribute().network_interface_id(id);
            let modify = match property {
                "firewalls" => {
                    let groups = groups::or_default(&self.firewalls, required(it.vpc_id(), "VPC")?);
                    modify.set_groups(Some(groups?))
                }
                "forwards" => {
                    let check = AttributeBooleanValue::builder().value(!self.forwards);
                    modify.source_dest_check(check.build())
                }
                "description" => {
                    modify.description(AttributeValue::builder().value(&self.description).build())
                }
                "secondary_count" | "secondary_ips" => {
                    self.assign(id, secondary_ips(it))?;
                    changed = true;
                    continue;
                }
                _ => continue,
            };
            call("ModifyNetworkInterfaceAttribute", modify.send())?;
        }
        Ok(changed)
    }

    fn remove(id: &str) -> Result<()> {
        let delete = client().delete_network_interface().network_interface_id(id);
        call_if_found("DeleteNetworkInterface", delete.send()).map(drop)
    }
}

impl Config {
    /// Removes before it adds, since an instance's size limits how many an interface holds.
    fn assign(&self, id: &str, actual: Vec<String>) -> Result<()> {
        let count = usize::from(self.secondary_count);
        let extra = actual.iter().skip(count).filter(|it| !self.secondary_ips.contains(it));
        let extra: Vec<_> = extra.cloned().collect();
        if !extra.is_empty() {
            let unassign = client().unassign_private_ip_addresses().network_interface_id(id);
            let unassign = unassign.set_private_ip_addresses(Some(extra));
            call("UnassignPrivateIpAddresses", unassign.send())?;
        }
        let missing = self.secondary_ips.iter().filter(|it| !actual.contains(it));
        let missing: Vec<_> = missing.cloned().collect();
        let assign = client().assign_private_ip_addresses().network_interface_id(id);
        let assign = match count.saturating_sub(actual.len()) {
            0 if missing.is_empty() => return Ok(()),
            0 => assign.set_private_ip_addresses(Some(missing)),
            more => assign.secondary_private_ip_address_count(more.try_into()?),
        };
        call("AssignPrivateIpAddresses", assign.send()).map(drop)
    }
}

fn creation(request: &Request<Config>) -> Result<CreateNetworkInterfaceFluentBuilder> {
    let tags = tagging::tagged(Kind::NetworkInterface, request, &request.config.tags)?;
    Ok(client().create_network_interface().client_token(&request.key).tag_specifications(tags))
}

/// EC2 promises no order, and an output must not change by itself.
fn secondary_ips(interface: &NetworkInterface) -> Vec<String> {
    let others = interface.private_ip_addresses().iter().filter(|it| it.primary() != Some(true));
    let mut others: Vec<_> = others.filter_map(|it| it.private_ip_address.clone()).collect();
    others.sort_by_key(|address| address.parse::<Ipv4Addr>().ok());
    others
}

fn set(items: &[impl AsRef<str>]) -> BTreeSet<&str> {
    items.iter().map(AsRef::as_ref).collect()
}
