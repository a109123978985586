//! A subnet of a VPC. It uses the VPC's main route table.

use aws_sdk_ec2::operation::create_subnet::builders::CreateSubnetFluentBuilder;
use aws_sdk_ec2::types::{self, ResourceType as Kind, SubnetState};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::subnet::{Outputs, examples};
use mortise_sdk::{FailureKind, Finding, Observed, ResourceType, Result};

use crate::config::network::{Subnet, refine_subnet, validate_subnet};
use crate::ec2::{call, call_if_found, client, dry_run, lists, required, tagging};
use crate::errors;

type Request = mortise_sdk::Request<Subnet, State>;

/// For the dry run of a subnet whose network is still to be made.
const ANY_NETWORK: &str = "vpc-00000000000000000";

pub const SUBNET: ResourceType<Subnet, Outputs, State> =
    ResourceType::new("subnet", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate_subnet)
        .review(mortise_sdk::portable::subnet::review)
        .refine(refine_subnet)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let stated = request.config.portable.zone.as_deref().filter(|_| request.is_known("/zone"));
    let mut create = match lists::zone(stated) {
        Ok(zone) => creation(request, zone)?.dry_run(true),
        Err(failure) => return errors::as_finding("bad-zone", failure),
    };
    if !request.is_known("/network") {
        create = create.vpc_id(ANY_NETWORK);
    }
    Ok(Vec::from_iter(dry_run("CreateSubnet", request.unknown.is_empty(), create.send())?))
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(subnet) => return converge(request, attempt, &subnet),
            None if attempt.state.id.is_some() => return attempt.not_listed_yet(),
            // There is no need to wait out the lag: EC2 refuses a second subnet of the same range.
            None => {}
        }
    }
    // EC2's own choice may be a zone that lacks the usual instance types.
    let zone = request.config.portable.zone.clone().map_or_else(|| lists::zone(None), Ok)?;
    let answer = call("CreateSubnet", creation(request, zone)?.send());
    let id =
        answer.and_then(|it| Ok(required(it.subnet().and_then(|it| it.subnet_id()), "ID")?.into()));
    match attempt.created(id) {
        // What is in its range may be its own first attempt.
        Err(failure)
            if failure.kind == FailureKind::Invalid
                && attempt.state.in_doubt
                && attempt.may_be_lag() =>
        {
            Ok(Turn::Missing)
        }
        id => Ok(Turn::Wait(format!("{} to be available", id?))),
    }
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let subnet = find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &subnet)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let Some(subnet) = find(request)? else { return Ok(attempt.gone_unless_new()) };
    call_if_found("DeleteSubnet", client().delete_subnet().set_subnet_id(subnet.subnet_id).send())?;
    Ok(Turn::Gone)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(subnet) = find(request)? else { return Ok(None) };
    let config = &request.config.portable;
    let outputs = outputs(&subnet)?;
    let mut observed = Observed::new(State::of(&outputs.id), outputs);
    if subnet.vpc_id() != Some(&config.network) {
        observed.differs("network", subnet.vpc_id());
    }
    if subnet.cidr_block != config.range().ok() {
        observed.differs("cidr", subnet.cidr_block());
    }
    if config.zone.is_some() && config.zone != subnet.availability_zone {
        observed.differs("zone", subnet.availability_zone());
    }
    if let Some(tags) = tagging::drift(request, &config.tags, subnet.tags())? {
        observed.differs("tags", tags);
    }
    Ok(Some(observed))
}

fn creation(request: &Request, zone: String) -> Result<CreateSubnetFluentBuilder> {
    let config = &request.config.portable;
    Ok(client()
        .create_subnet()
        .vpc_id(&config.network)
        .cidr_block(config.range()?)
        .availability_zone(zone)
        .tag_specifications(tagging::tagged(Kind::Subnet, request, &config.tags)?))
}

fn find(request: &Request) -> Result<Option<types::Subnet>> {
    let mut subnets = lists::pages(|token| {
        let describe = client().describe_subnets().filters(lists::selector(request, "subnet-id"));
        let page = call("DescribeSubnets", describe.set_next_token(token).send())?;
        Ok((page.subnets, page.next_token))
    })?;
    Ok(subnets.pop())
}

fn converge(
    request: &Request,
    attempt: &mut Attempt,
    subnet: &types::Subnet,
) -> Result<Turn<Outputs>> {
    let outputs = outputs(subnet)?;
    attempt.saw(&outputs.id);
    if subnet.state() == Some(&SubnetState::Pending) {
        return Ok(Turn::Wait(format!("{} to be available", outputs.id)));
    }
    tagging::retag(request, &request.config.portable.tags, &outputs.id, subnet.tags())?;
    Ok(Turn::Done(outputs))
}

fn outputs(subnet: &types::Subnet) -> Result<Outputs> {
    Ok(Outputs {
        id: required(subnet.subnet_id(), "ID")?.into(),
        cidr: subnet.cidr_block().unwrap_or_default().into(),
    })
}
