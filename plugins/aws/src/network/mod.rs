//! A network: a VPC, and its way out.

mod gateway;

use aws_sdk_ec2::operation::create_vpc::builders::CreateVpcFluentBuilder;
use aws_sdk_ec2::types::{AttributeBooleanValue, ResourceType as Kind, Vpc, VpcState};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::network;
use mortise_sdk::{Finding, Json, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Serialize;

use crate::config::network::{Network, refine_network, validate_network};
use crate::ec2::{call, call_if_found, client, dry_run, lists, required, tagging};

type Request = mortise_sdk::Request<Network, State>;

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    #[serde(flatten)]
    portable: network::Outputs,
    /// With `internet`, the ID of its gateway, for a route's `via`.
    gateway: Option<String>,
}

pub const NETWORK: ResourceType<Network, Outputs, State> =
    ResourceType::new("network", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate_network)
        .refine(refine_network)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

/// The first is the one that other types' examples get, and one of those attaches a gateway.
fn examples() -> Vec<Json> {
    let bare = json!({ "internet": false, "aws": { "separate_routing": true } });
    [bare].into_iter().chain(network::examples()).collect()
}

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let range = if request.is_known("/cidr") { config.range()? } else { "10.0.0.0/16".into() };
    let exact = request.unknown.is_empty();
    let create = creation(request, range)?.dry_run(true);
    let mut findings = Vec::from_iter(dry_run("CreateVpc", exact, create.send())?);
    if config.internet {
        let create = gateway::creation(request)?.dry_run(true);
        findings.extend(dry_run("CreateInternetGateway", exact, create.send())?);
    }
    Ok(findings)
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(vpc) if attempt.state.seen => return converge(request, attempt, &vpc),
            Some(vpc) => return name_hosts(attempt, &vpc),
            None if attempt.state.id.is_some() => return attempt.not_listed_yet(),
            // CreateVpc takes no client token, so only waiting out the lag rules out a twin.
            None if attempt.may_be_lag() => return Ok(Turn::Missing),
            None => {}
        }
    }
    let answer = call("CreateVpc", creation(request, request.config.portable.range()?)?.send());
    let id = answer.and_then(|it| Ok(required(it.vpc().and_then(Vpc::vpc_id), "ID")?.into()));
    Ok(Turn::Wait(format!("{} to be available", attempt.created(id)?)))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let vpc = find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &vpc)
}

/// The gateway goes last, so that a VPC with none is one whose gateway may not be listed yet.
fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let vpcs = lists::with_twins(request, "vpc-id", lists::vpcs, Vpc::vpc_id)?;
    let gateways = gateway::own(request)?;
    if vpcs.is_empty() && gateways.is_empty() {
        return Ok(attempt.gone_unless_new());
    }
    let may_have_one = request.config.portable.internet && attempt.state.seen;
    if may_have_one && gateways.is_empty() && attempt.may_be_lag() {
        return Ok(Turn::Missing);
    }
    for id in vpcs.iter().filter_map(Vpc::vpc_id) {
        gateway::detach(id)?;
        call_if_found("DeleteVpc", client().delete_vpc().vpc_id(id).send())?;
    }
    gateway::delete(gateways)?;
    Ok(Turn::Gone)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(vpc) = find(request)? else { return Ok(None) };
    let config = &request.config.portable;
    let outputs = outputs(&vpc)?;
    let gateway = gateway::managed(request, &outputs.id)?;
    let needs_route = config.internet && !request.config.aws.separate_routing;
    let internet = gateway.is_some() && (!needs_route || gateway::is_routed(&outputs.id)?);
    let id = gateway.as_ref().and_then(|it| it.internet_gateway_id.clone());
    let state = State::of(&outputs.id);
    let mut observed = Observed::new(state, Outputs { portable: outputs, gateway: id });
    if vpc.cidr_block != config.range().ok() {
        observed.differs("cidr", vpc.cidr_block());
    }
    if internet != config.internet {
        observed.differs("internet", internet);
    }
    let own = gateway.as_ref().filter(|_| config.internet).map(|it| it.tags());
    for tags in own.into_iter().chain([vpc.tags()]) {
        if let Some(tags) = tagging::drift(request, &config.tags, tags)? {
            observed.differs("tags", tags);
        }
    }
    Ok(Some(observed))
}

fn creation(request: &Request, range: String) -> Result<CreateVpcFluentBuilder> {
    let tags = tagging::tagged(Kind::Vpc, request, &request.config.portable.tags)?;
    Ok(client().create_vpc().cidr_block(range).tag_specifications(tags))
}

fn find(request: &Request) -> Result<Option<Vpc>> {
    Ok(lists::vpcs(lists::selector(request, "vpc-id"))?.pop())
}

/// Turns on DNS names, as in a default VPC. It ends its call, so that `seen` is on record before
/// any gateway is made, and all doubt from then on is about the gateway.
fn name_hosts(attempt: &mut Attempt, vpc: &Vpc) -> Result<Turn<Outputs>> {
    let id = required(vpc.vpc_id(), "ID")?;
    if vpc.state() != Some(&VpcState::Pending) {
        let on = AttributeBooleanValue::builder().value(true).build();
        let modify = client().modify_vpc_attribute().vpc_id(id).enable_dns_hostnames(on);
        call("ModifyVpcAttribute", modify.send())?;
        attempt.state = State::of(id);
    }
    Ok(Turn::Wait(format!("{id} to be available")))
}

fn converge(request: &Request, attempt: &mut Attempt, vpc: &Vpc) -> Result<Turn<Outputs>> {
    let (config, outputs) = (&request.config.portable, outputs(vpc)?);
    tagging::retag(request, &config.tags, &outputs.id, vpc.tags())?;
    match config.internet {
        true => gateway::open(request, attempt, outputs),
        false => gateway::close(request, outputs),
    }
}

fn outputs(vpc: &Vpc) -> Result<network::Outputs> {
    Ok(network::Outputs {
        id: required(vpc.vpc_id(), "ID")?.into(),
        cidr: required(vpc.cidr_block(), "range")?.into(),
    })
}
