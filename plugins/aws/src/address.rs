//! An address: an elastic IP.

use aws_sdk_ec2::operation::allocate_address::builders::AllocateAddressFluentBuilder;
use aws_sdk_ec2::types::{self, DomainType, Filter, ResourceType as Kind};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::address::{Outputs, examples};
use mortise_sdk::{FailureKind, Finding, Observed, ResourceType, Result};

use crate::config::{Address, validate_address};
use crate::ec2::{call, call_if_found, client, dry_run, lists, required, tagging};
use crate::{instance, quota};

type Request = mortise_sdk::Request<Address, State>;

pub const ADDRESS: ResourceType<Address, Outputs, State> =
    ResourceType::new("address", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate_address)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let allocate = allocation(request)?.dry_run(true);
    let refusal = dry_run("AllocateAddress", request.is_known("/tags"), allocate.send())?;
    Ok(refusal.into_iter().chain(quota::addresses()?).collect())
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(address) => return converge(request, attempt, &address),
            None if attempt.state.id.is_some() => return attempt.not_listed_yet(),
            // AllocateAddress takes no client token, so only waiting out the lag rules out a twin.
            None if attempt.may_be_lag() => return Ok(Turn::Missing),
            None => {}
        }
    }
    let config = &request.config.portable;
    let answer = call("AllocateAddress", allocation(request)?.send());
    let public_ip = answer.as_ref().ok().and_then(|it| it.public_ip.clone());
    let id =
        attempt.created(answer.and_then(|it| Ok(required(it.allocation_id(), "ID")?.into())))?;

    let (Some(instance), Some(address)) = (&config.instance, public_ip) else {
        return Ok(Turn::Wait(format!("EC2 to list {id}")));
    };
    associate(&id, instance)?;
    attempt.saw(&id);
    Ok(Turn::Done(Outputs { id, address }))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let address = find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &address)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let addresses =
        lists::with_twins(request, "allocation-id", describe, types::Address::allocation_id)?;
    if addresses.is_empty() {
        return Ok(attempt.gone_unless_new());
    }
    for address in addresses {
        disassociate(&address)?;
        let release = client().release_address().set_allocation_id(address.allocation_id);
        call_if_found("ReleaseAddress", release.send())?;
    }
    Ok(Turn::Gone)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(address) = find(request)? else { return Ok(None) };
    let config = &request.config.portable;
    let outputs = outputs(&address)?;
    let mut observed = Observed::new(State::of(&outputs.id), outputs);
    let is_lent = request.config.aws.lent && config.instance.is_none();
    if !is_lent && holder(&address) != config.instance.as_deref() {
        observed.differs("instance", holder(&address));
    }
    if let Some(tags) = tagging::drift(request, &config.tags, address.tags())? {
        observed.differs("tags", tags);
    }
    Ok(Some(observed))
}

fn allocation(request: &Request) -> Result<AllocateAddressFluentBuilder> {
    let tags = tagging::tagged(Kind::ElasticIp, request, &request.config.portable.tags)?;
    Ok(client().allocate_address().domain(DomainType::Vpc).tag_specifications(tags))
}

fn find(request: &Request) -> Result<Option<types::Address>> {
    Ok(describe(lists::selector(request, "allocation-id"))?.pop())
}

/// This list has no pages.
pub fn describe(selector: Filter) -> Result<Vec<types::Address>> {
    let answer = call("DescribeAddresses", client().describe_addresses().filters(selector).send())?;
    Ok(answer.addresses.unwrap_or_default())
}

fn converge(
    request: &Request,
    attempt: &mut Attempt,
    address: &types::Address,
) -> Result<Turn<Outputs>> {
    let config = &request.config.portable;
    let outputs = outputs(address)?;
    attempt.saw(&outputs.id);
    tagging::retag(request, &config.tags, &outputs.id, address.tags())?;
    let had_instance = request.previous["instance"].as_str().is_some_and(|it| it.starts_with("i-"));
    match config.instance.as_deref() {
        None if request.config.aws.lent && !had_instance => {}
        None => disassociate(address)?,
        // Each association may be charged for, even one that changes nothing.
        wanted if wanted == holder(address) => {}
        Some(instance) => associate(&outputs.id, instance)?,
    }
    Ok(Turn::Done(outputs))
}

/// Moves the address in one call, so that it always leads somewhere.
fn associate(id: &str, instance_id: &str) -> Result<()> {
    let associate = client().associate_address().allocation_id(id).instance_id(instance_id);
    let Err(failure) = call("AssociateAddress", associate.allow_reassociation(true).send()) else {
        return Ok(());
    };
    // EC2 gives the same answer for an instance that is starting and one that never will.
    if failure.kind == FailureKind::Conflict {
        instance::live(instance_id)?;
    }
    Err(failure)
}

fn disassociate(address: &types::Address) -> Result<()> {
    if let Some(association) = address.association_id().filter(|id| !id.is_empty()) {
        let disassociate = client().disassociate_address().association_id(association);
        call_if_found("DisassociateAddress", disassociate.send())?;
    }
    Ok(())
}

/// The instance that the address leads to, or failing that the network interface.
fn holder(address: &types::Address) -> Option<&str> {
    let holders = [address.instance_id(), address.network_interface_id()];
    holders.into_iter().flatten().find(|id| !id.is_empty())
}

fn outputs(address: &types::Address) -> Result<Outputs> {
    Ok(Outputs {
        id: required(address.allocation_id(), "ID")?.into(),
        address: required(address.public_ip(), "address")?.into(),
    })
}
