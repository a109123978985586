//! Which network to use, and the way out of it.

use mortise_sdk::{Failure, Result};

use super::{Item, Network, Port, Router, SubnetPool, get, list, marked};
use crate::api::PROJECT;
use crate::api::Service::Neutron;
use crate::names;
use crate::settings::Settings;
use crate::steps::{at, from_setting};

/// The external network that is named in `with.openstack` or the settings, or else the cloud's
/// only or default one.
pub fn external(stated: Option<&str>, settings: &Settings) -> Result<Item<Network>> {
    let mut all = externals()?;
    let pick = |all, name| names::pick_as("external network", all, name);
    if let Some(name) = stated {
        return pick(all, name).map_err(at("/openstack/external_network"));
    }
    if let Some(name) = &settings.external_network {
        return pick(all, name).map_err(from_setting("external_network"));
    }
    if all.iter().any(is_default) {
        all.retain(is_default);
    }
    match all.len() {
        1 => Ok(all.remove(0)),
        0 => Err(Failure::invalid("this cloud has no external network")
            .hint("without one, a network needs `internet: false`, and there can be no `address`")),
        _ => Err(Failure::invalid(format!(
            "this cloud has several external networks: {}",
            names::with_ids(&all)
        ))
        .hint("name one in the target's setting `external_network`")),
    }
}

fn externals() -> Result<Vec<Item<Network>>> {
    let mut all = list::<Network>(&[("router:external", "true")])?;
    all.retain(|it| it.external);
    Ok(all)
}

fn is_default(network: &Item<Network>) -> bool {
    network.is_default == Some(true)
}

/// The network for an instance that names none, or none if the cloud has to allocate it.
///
/// The project's own come before shared ones. Those of other deployments do not count, or making
/// one would break every blueprint that relies on this.
pub fn usual_network() -> Result<Option<Item<Network>>> {
    for filter in [("project_id", PROJECT), ("shared", "true")] {
        let mut usable = list::<Network>(&[filter])?;
        usable.retain(|it| !it.subnets.is_empty() && it.mark().is_none());
        // A shared external network takes instances, and one that is not shared may not.
        if filter.0 == "project_id" || usable.iter().any(|it| !it.external) {
            usable.retain(|it| !it.external);
        }
        if usable.len() > 1 {
            let all = names::with_ids(&usable);
            return Err(Failure::invalid(format!("the instance could join several networks: {all}"))
                .hint("name one in `openstack.network` or the target's setting `network`, or give it a `subnet`"));
        }
        if let Some(network) = usable.pop() {
            return Ok(Some(network));
        }
    }
    // These are what Neutron needs to allocate one. Its own dry run is the same call as the real
    // one, which a plan must not be able to make.
    if externals()?.iter().any(is_default)
        && !list::<SubnetPool>(&[("is_default", "true")])?.is_empty()
    {
        return Ok(None);
    }
    Err(Failure::invalid("the project has no network for the instance to join").hint(
        "add a `network` and a `subnet` to the blueprint, and give the instance that `subnet`",
    ))
}

/// Neutron makes one for each project, however often it is asked. It outlives the deployment.
pub fn allocate_network() -> Result<Item<Network>> {
    #[derive(serde::Deserialize)]
    struct Topology {
        id: String,
    }
    let call = Neutron.get(&["auto-allocated-topology", PROJECT]);
    super::resolve(&call.one::<Topology>("auto_allocated_topology")?.id)
}

pub fn ports_of(network: &str) -> Result<Vec<Item<Port>>> {
    list(&[("network_id", network)])
}

/// The ports that join routers to this network. Unlike all its ports, they are few.
pub fn interfaces(network: &str) -> Result<Vec<Item<Port>>> {
    let owners = Port::INTERFACE_OWNERS.map(|owner| ("device_owner", owner));
    let mut ports = list::<Port>(&[&[("network_id", network)], &owners[..]].concat())?;
    ports.retain(|port| port.is_interface());
    Ok(ports)
}

/// The external network that a router leads to from this network, or from this subnet of it.
pub fn way_out(network: &str, subnet: Option<&str>) -> Result<Option<Exit>> {
    for port in interfaces(network)? {
        let Some(inside) = port.ipv4().filter(|_| subnet.is_none_or(|it| port.is_on(it))) else {
            continue;
        };
        if let Some(external) = get::<Router>(&port.device_id)?.as_ref().and_then(|it| it.gateway())
        {
            let subnet = subnet.unwrap_or(&inside.subnet_id).to_owned();
            return Ok(Some(Exit { external: external.to_owned(), subnet }));
        }
    }
    Ok(None)
}

pub struct Exit {
    /// The ID of the external network.
    pub external: String,
    /// The ID of a subnet that has this way out.
    pub subnet: String,
}

/// The router that was made with the network, or else one that already serves it.
pub fn router_of(network: &Item<Network>) -> Result<Option<Item<Router>>> {
    if let Some(mark) = network.mark()
        && let Some(router) = marked(mark)?.into_iter().next()
    {
        return Ok(Some(router));
    }
    interfaces(&network.id)?.first().map_or(Ok(None), |port| get(&port.device_id))
}
