//! A network: a Neutron network, and a router that joins its subnets and leads out.

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::Tags;
use mortise_sdk::portable::network::{self, Outputs, examples};
use mortise_sdk::{Failure, Finding, Json, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::Findings;
use crate::marks::{self, Store::NeutronTags};
use crate::names::Named;
use crate::neutron::{self, Item, Network, Router, Subnet, topology};
use crate::{quota, steps, subnet};

/// Neutron's networks have no range, so a tag holds it for the subnets to be checked against.
pub const RANGE: &str = "mortise:cidr";

/// A Neutron network with a router.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    portable: network::Config,
    /// Settings that only the `openstack` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "default" = {}))]
    openstack: Extras,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Extras {
    /// The name or ID of the network that its router leads to. By default, the target's
    /// `external_network`, or the cloud's only one.
    external_network: Option<String>,
}

type Request = steps::Request<Config>;

pub const NETWORK: ResourceType<Config, Outputs, State> =
    ResourceType::new("network", |request| steps::run(request, create))
        .update(|request| steps::run(request, update))
        .delete(|request| steps::run(request, delete))
        .validate(validate)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn validate(request: &Request) -> Result<Vec<Finding>> {
    let Config { portable: config, openstack } = &request.config;
    let mut findings = config.findings();
    findings.extend(NeutronTags.findings(&config.tags));
    if !config.internet && openstack.external_network.is_some() && request.is_known("/internet") {
        let message = "with `internet: false`, the router leads to no external network";
        let finding = Finding::warning("unused-property", message).help("remove one of the two");
        findings.push(finding.at("/openstack/external_network"));
    }
    Ok(findings)
}

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let mut findings = Findings(quota::neutron(&[("network", 1), ("router", 1)])?);
    if request.is_known("/openstack") {
        findings.check("bad-external-network", gateway(request))?;
    }
    Ok(findings.0)
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    NeutronTags.admit(&request.config.portable.tags)?;
    let tags = tags(request)?;
    let router = own_router(request, attempt)?;
    if !steps::is_first(request) {
        steer(request, &router)?;
    }
    let network = neutron::main_part::<Network, _>(request, attempt, || Ok(json!({})))?;
    network.label(request, &tags)?;
    Ok(Turn::Done(outputs(request, &network)?))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    NeutronTags.admit(&request.config.portable.tags)?;
    let network = neutron::find::<Network, _>(request)?.ok_or_else(|| attempt.vanished())?;
    neutron::claim_parts::<Router, _>(request, network.mark())?;
    network.label(request, &tags(request)?)?;

    let network = neutron::find::<Network, _>(request)?.ok_or_else(|| attempt.vanished())?;
    let router = match topology::router_of(&network)? {
        Some(router) => router,
        None => own_router(request, attempt)?,
    };
    steer(request, &router)?;
    // A router that takes the place of a deleted one has none of them.
    let subnets = neutron::list::<Subnet>(&[("network_id", &network.id)])?;
    for subnet in subnets.iter().filter(|it| it.mark().is_some()) {
        subnet::join(subnet)?;
    }
    Ok(Turn::Unchanged)
}

/// The router goes last, so a network that is still in use keeps its way out.
fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let turn = neutron::delete::<Network, _, _>(request, attempt, |_| Ok(()))?;
    neutron::delete_parts::<Router, _>(request)?;
    Ok(turn)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(network) = neutron::find::<Network, _>(request)? else { return Ok(None) };
    let mut observed = network.observed(request, &tags(request)?, outputs(request, &network)?);
    match topology::router_of(&network)? {
        None => {
            let stated = &request.config.openstack.external_network;
            observed
                .differs("openstack", json!({ "external_network": stated, "router": "(none)" }));
        }
        Some(router) if router.gateway().is_some() != request.config.portable.internet => {
            observed.differs("internet", router.gateway().is_some());
        }
        Some(router) if !leads_right(request, &router)? => {
            observed.differs("openstack", json!({ "external_network": router.gateway() }));
        }
        Some(_) => {}
    }
    Ok(Some(observed))
}

fn own_router(request: &Request, attempt: &Attempt) -> Result<Item<Router>> {
    neutron::part(request, attempt, || Ok(json!({ "external_gateway_info": gateway(request)? })))
}

/// What its router's `external_gateway_info` should be.
fn gateway(request: &Request) -> Result<Json> {
    let Config { portable: config, openstack } = &request.config;
    if !config.internet {
        return Ok(Json::Null);
    }
    let settings = request.target.settings()?;
    let external = topology::external(openstack.external_network.as_deref(), &settings)?;
    Ok(json!({ "network_id": external.id }))
}

/// Any way out will do unless the blueprint names one, so a new default moves no router.
fn leads_right(request: &Request, router: &Item<Router>) -> Result<bool> {
    let Config { portable: config, openstack } = &request.config;
    Ok(match router.gateway() {
        Some(actual) if config.internet && openstack.external_network.is_some() => {
            gateway(request)?["network_id"] == actual
        }
        actual => actual.is_some() == config.internet,
    })
}

fn steer(request: &Request, router: &Item<Router>) -> Result<()> {
    if leads_right(request, router)? {
        return Ok(());
    }
    if router.mark() != Some(&marks::description(request)) {
        let (name, id) = (router.name(), &router.id);
        return Err(Failure::invalid(format!(
            "its router `{name}` ({id}) is not Mortise's, and may serve other networks"
        ))
        .hint("change that router's gateway yourself, or make the blueprint describe it as it is")
        .at("/internet"));
    }
    let gateway = Some(gateway(request)?).filter(|it| !it.is_null()).unwrap_or(json!({}));
    router.change(json!({ "external_gateway_info": gateway })).map(drop)
}

fn tags(request: &Request) -> Result<Tags> {
    let config = &request.config.portable;
    Ok(config.tags.clone().into_iter().chain([(RANGE.into(), config.range()?)]).collect())
}

fn outputs(request: &Request, network: &Item<Network>) -> Result<Outputs> {
    Ok(Outputs { id: network.id.clone(), cidr: request.config.portable.range()? })
}
