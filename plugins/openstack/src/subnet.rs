//! A subnet, joined to its network's router.

use std::net::IpAddr;

use ipnet::IpNet;
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::Tags;
use mortise_sdk::portable::subnet::{self, Outputs, examples};
use mortise_sdk::{Failure, FailureKind, Finding, Json, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::Service::{Neutron, Nova};
use crate::api::if_found;
use crate::checks::Findings;
use crate::marks::Store::NeutronTags;
use crate::neutron::{self, Item, Network, Router, Subnet, topology};
use crate::settings::Settings;
use crate::steps::{self, at};
use crate::{network, quota, zones};

/// Neutron's subnets span all zones, so a tag holds the one that its instances start in.
pub const ZONE: &str = "mortise:zone";

/// A Neutron subnet.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    portable: subnet::Config,
    /// Settings that only the `openstack` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "default" = {}))]
    openstack: Extras,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Extras {
    /// What its instances are told to ask. By default, the target's `dns_servers`, or the cloud's.
    dns_servers: Option<Vec<String>>,
}

type Request = steps::Request<Config>;

pub const SUBNET: ResourceType<Config, Outputs, State> =
    ResourceType::new("subnet", |request| steps::run(request, create))
        .update(|request| steps::run(request, update))
        .delete(|request| steps::run(request, |request, it| neutron::delete(request, it, leave)))
        .validate(validate)
        .review(mortise_sdk::portable::subnet::review)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn validate(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = Findings(config.findings());
    findings.0.extend(NeutronTags.findings(&config.tags));
    findings.check("bad-dns-server", dns_servers(request))?;
    Ok(findings.0)
}

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let mut findings = Findings(quota::neutron(&[("subnet", 1)])?);
    if request.is_known("/network") {
        findings.check("bad-network", parent(request))?;
    }
    findings.check("unknown-zone", zones::expect(Nova, request.config.portable.zone.as_deref()))?;
    Ok(findings.0)
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    NeutronTags.admit(&request.config.portable.tags)?;
    let fields = || {
        Ok(json!({
            "network_id": parent(request)?.id,
            "ip_version": 4,
            "cidr": request.config.portable.range()?,
            "dns_nameservers": dns_servers(request)?,
        }))
    };
    converge(request, &neutron::main_part(request, attempt, fields)?)
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    NeutronTags.admit(&request.config.portable.tags)?;
    converge(request, &neutron::find(request)?.ok_or_else(|| attempt.vanished())?)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(subnet) = neutron::find::<Subnet, _>(request)? else { return Ok(None) };
    let config = &request.config.portable;
    let mut observed = subnet.observed(request, &tags(config), outputs(&subnet));
    if request.import.is_some() {
        if config.range().ok().as_ref() != Some(&subnet.cidr) {
            observed.differs("cidr", subnet.cidr.as_str());
        }
        let named = neutron::look_up::<Network>(&config.network)?;
        if named.is_none_or(|it| it.id != subnet.network_id) {
            observed.differs("network", subnet.network_id.as_str());
        }
    }
    if router_to_join(&subnet)?.is_some() {
        let stated = &request.config.openstack.dns_servers;
        observed.differs("openstack", json!({ "dns_servers": stated, "router": "(not joined)" }));
    } else if dns_servers(request)?.is_some_and(|wanted| wanted != subnet.dns_nameservers) {
        observed.differs("openstack", json!({ "dns_servers": subnet.dns_nameservers }));
    }
    Ok(Some(observed))
}

/// Its network, which must have room for its range.
fn parent(request: &Request) -> Result<Item<Network>> {
    let config = &request.config.portable;
    let network = neutron::resolve::<Network>(&config.network).map_err(at("/network"))?;
    let outer = network.tags().get(network::RANGE).and_then(|it| it.parse::<IpNet>().ok());
    let inner: IpNet = config.range()?.parse()?;
    match outer {
        Some(outer) if !outer.contains(&inner) => {
            Err(Failure::invalid(format!("`{inner}` lies outside its network's range, `{outer}`"))
                .hint("use a part of that range")
                .at("/cidr"))
        }
        _ => Ok(network),
    }
}

fn converge(request: &Request, subnet: &Item<Subnet>) -> Result<Turn<Outputs>> {
    subnet.label(request, &tags(&request.config.portable))?;
    // Where the blueprint never named any, those of an imported subnet stay.
    let were_named = !request.previous["openstack"]["dns_servers"].is_null();
    let wanted = dns_servers(request)?.or(were_named.then(Vec::new));
    if let Some(wanted) = wanted.filter(|it| *it != subnet.dns_nameservers) {
        subnet.change(json!({ "dns_nameservers": wanted }))?;
    }
    join(subnet)?;
    Ok(Turn::Done(outputs(subnet)))
}

/// Joins the subnet to its network's router, unless it has a router or the network has none.
pub fn join(subnet: &Item<Subnet>) -> Result<()> {
    let Some(router) = router_to_join(subnet)? else { return Ok(()) };
    Neutron.put(&["routers", &router.id, "add_router_interface"], interface(subnet)).send()
}

fn router_to_join(subnet: &Item<Subnet>) -> Result<Option<Item<Router>>> {
    if topology::interfaces(&subnet.network_id)?.iter().any(|port| port.is_on(&subnet.id)) {
        return Ok(None);
    }
    neutron::get(&subnet.network_id)?.map_or(Ok(None), |network| topology::router_of(&network))
}

/// Takes the subnet off its routers, unless that would cut off something that is still on it.
fn leave(subnet: &Item<Subnet>) -> Result<()> {
    let mut ports = topology::ports_of(&subnet.network_id)?;
    ports.retain(|port| port.is_on(&subnet.id));
    let is_neutrons = |owner: &str| owner.starts_with("network:");
    if let Some(port) = ports.iter().find(|port| !is_neutrons(&port.device_owner)) {
        let message = format!("the port {} is still on the subnet {}", port.id, subnet.id);
        return Err(Failure::new(FailureKind::Conflict, message)
            .hint("delete it, or the server that has it"));
    }
    for port in ports.iter().filter(|port| port.is_interface()) {
        let path = ["routers", &port.device_id, "remove_router_interface"];
        if_found(Neutron.put(&path, interface(subnet)).send())?;
    }
    Ok(())
}

fn interface(subnet: &Item<Subnet>) -> Json {
    json!({ "subnet_id": subnet.id })
}

fn dns_servers(request: &Request) -> Result<Option<Vec<String>>> {
    let Some(stated) = &request.config.openstack.dns_servers else {
        let usual = request.target.settings::<Settings>()?.dns_servers;
        return Ok(usual.map(|all| all.iter().map(IpAddr::to_string).collect()));
    };
    let parse = |(index, text): (usize, &String)| {
        text.parse::<IpAddr>().map(|it| it.to_string()).map_err(|_| {
            Failure::invalid(format!("`{text}` is not an IP address"))
                .hint("name a DNS server by its address")
                .at(format!("/openstack/dns_servers/{index}"))
        })
    };
    stated.iter().enumerate().map(parse).collect::<Result<_>>().map(Some)
}

fn tags(config: &subnet::Config) -> Tags {
    let zone = config.zone.clone().map(|zone| (ZONE.to_owned(), zone));
    config.tags.clone().into_iter().chain(zone).collect()
}

fn outputs(subnet: &Item<Subnet>) -> Outputs {
    Outputs { id: subnet.id.clone(), cidr: subnet.cidr.clone() }
}
