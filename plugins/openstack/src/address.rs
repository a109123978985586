//! An address: a floating IP.
//!
//! A port can have only one, so on an instance it takes the place of the instance's own. That one
//! stays allocated, and is put back when the address leaves.

use std::net::Ipv4Addr;

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::address::{self, Outputs, examples};
use mortise_sdk::{Failure, FailureKind, Finding, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::{Findings, bad_id};
use crate::marks::Store::NeutronTags;
use crate::neutron::{self, FloatingIp, Item, Port, floating, topology};
use crate::quota;
use crate::steps::{self, at};

/// A floating IP.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    portable: address::Config,
    /// Settings that only the `openstack` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace", "default" = {}))]
    openstack: Extras,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Extras {
    /// The name or ID of the network that it comes from. By default, the one that its first
    /// instance's router leads to, or the target's `external_network`, or the cloud's only one.
    external_network: Option<String>,
}

type Request = steps::Request<Config>;

pub const ADDRESS: ResourceType<Config, Outputs, State> =
    ResourceType::new("address", |request| steps::run(request, create))
        .update(|request| steps::run(request, update))
        .delete(|request| steps::run(request, delete))
        .validate(validate)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn validate(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let bad = config.instance.iter().filter_map(|id| bad_id(id, "instance", "/instance"));
    Ok(bad.chain(NeutronTags.findings(&config.tags)).collect())
}

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let mut findings = Findings(quota::neutron(&[("floatingip", 1)])?);
    // Otherwise it is up to an instance that does not exist yet.
    let is_settled =
        request.is_known("/instance") || request.config.openstack.external_network.is_some();
    if is_settled && request.is_known("/openstack") {
        findings.check("bad-external-network", source(request))?;
    }
    Ok(findings.0)
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    NeutronTags.admit(&request.config.portable.tags)?;
    let fields = || Ok(json!({ "floating_network_id": source(request)? }));
    converge(request, &neutron::main_part(request, attempt, fields)?)
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    NeutronTags.admit(&request.config.portable.tags)?;
    converge(request, &find(request)?.ok_or_else(|| attempt.vanished())?)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let turn = neutron::delete::<FloatingIp, _, _>(request, attempt, |_| Ok(()))?;
    request.config.portable.instance.as_deref().map_or(Ok(()), floating::put_back)?;
    Ok(turn)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(address) = find(request)? else { return Ok(None) };
    let Config { portable: config, openstack } = &request.config;
    let mut observed = address.observed(request, &config.tags, outputs(&address));
    let holder = holder(&address)?;
    if holder != config.instance {
        observed.differs("instance", holder);
    }
    if request.import.is_some()
        && openstack.external_network.is_some()
        && source(request)? != address.floating_network_id
    {
        observed.differs("openstack", json!({ "external_network": address.floating_network_id }));
    }
    Ok(Some(observed))
}

/// A floating IP has no name, so it is imported by its ID or by the address itself.
fn find(request: &Request) -> Result<Option<Item<FloatingIp>>> {
    match &request.import {
        Some(address) if address.parse::<Ipv4Addr>().is_ok() => {
            let all = neutron::list::<FloatingIp>(&[("floating_ip_address", address)])?;
            Ok(all.into_iter().find(|it| it.floating_ip_address == *address))
        }
        Some(id) => neutron::get(id),
        None => neutron::find(request),
    }
}

/// The ID of the external network that it comes from.
fn source(request: &Request) -> Result<String> {
    let Config { portable: config, openstack } = &request.config;
    if openstack.external_network.is_none()
        && let Some(instance) = &config.instance
        && let Some(port) = floating::port_of(instance)?
        && let Some(inside) = port.ipv4()
        && let Some(exit) = topology::way_out(&port.network_id, Some(&inside.subnet_id))?
    {
        return Ok(exit.external);
    }
    let settings = request.target.settings()?;
    Ok(topology::external(openstack.external_network.as_deref(), &settings)?.id)
}

fn converge(request: &Request, address: &Item<FloatingIp>) -> Result<Turn<Outputs>> {
    let config = &request.config.portable;
    address.label(request, &config.tags)?;
    match &config.instance {
        Some(instance) => lead(address, instance).map_err(at("/instance"))?,
        None if address.port_id.is_some() => floating::release(address)?,
        None => {}
    }
    // After a crash, only `previous` still says where it was.
    let left = request.previous["instance"].as_str();
    left.filter(|it| Some(*it) != config.instance.as_deref()).map_or(Ok(()), floating::put_back)?;
    Ok(Turn::Done(outputs(address)))
}

/// Moves the address in one call, so that it always leads somewhere.
fn lead(address: &Item<FloatingIp>, instance: &str) -> Result<()> {
    let port = floating::port_of(instance)?.ok_or_else(|| {
        Failure::not_found(format!("the instance {instance} does not exist, or has no port"))
            .hint("`drift` records what was deleted, and `up` makes another")
    })?;
    if address.port_id.as_ref() == Some(&port.id) {
        return Ok(());
    }
    let displaced = floating::leading_to(&port)?;
    displaced.as_ref().map_or(Ok(()), floating::release)?;
    let Err(failure) = address.change(floating::towards(&port)) else { return Ok(()) };
    // A refusal must not leave the instance out of reach.
    if let (Some(displaced), FailureKind::Invalid | FailureKind::Denied) = (displaced, failure.kind)
    {
        displaced.change(floating::towards(&port))?;
    }
    Err(failure)
}

/// The instance that the address leads to, or failing that the port.
fn holder(address: &Item<FloatingIp>) -> Result<Option<String>> {
    let Some(port) = &address.port_id else { return Ok(None) };
    let device = neutron::get::<Port>(port)?.map(|it| it.device_id.clone());
    Ok(Some(device.filter(|id| !id.is_empty()).unwrap_or_else(|| port.clone())))
}

fn outputs(address: &Item<FloatingIp>) -> Outputs {
    Outputs { id: address.id.clone(), address: address.floating_ip_address.clone() }
}
