//! A firewall: a security group.

use aws_sdk_ec2::operation::create_security_group::builders::CreateSecurityGroupFluentBuilder;
use aws_sdk_ec2::types::{ResourceType as Kind, SecurityGroup};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::firewall::{Config, Outputs, Permission, examples};
use mortise_sdk::{Finding, Json, Observed, ResourceType, Result};

use crate::config::{Firewall, validate_firewall};
use crate::ec2::rules::{self, Direction, Rules};
use crate::ec2::{call, call_if_found, client, dry_run, in_a_batch, lists, required, tagging};
use crate::tags;

type Request = mortise_sdk::Request<Firewall, State>;

pub const FIREWALL: ResourceType<Firewall, Outputs, State> =
    ResourceType::new("firewall", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate_firewall)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let exact = request.is_known("/network") && request.is_known("/tags");
    let ask = |create: CreateSecurityGroupFluentBuilder| {
        let network = create.get_vpc_id().clone().filter(|_| request.is_known("/network"));
        dry_run("CreateSecurityGroup", exact, create.set_vpc_id(network).dry_run(true).send())
    };
    // Without its name, the question is the same for many groups. A policy may go by the name,
    // so only a yes is believed.
    let (deployment, target) = (request.deployment.clone(), request.target.clone());
    let nameless =
        mortise_sdk::Request::<()> { name: "any".into(), deployment, target, ..Default::default() };
    let shared = creation(&nameless, &request.config.portable)?;
    if in_a_batch(|| ask(shared))?.is_none() {
        return Ok(Vec::new());
    }
    Ok(Vec::from_iter(ask(creation(request, &request.config.portable)?)?))
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(group) => return converge(request, attempt, &group),
            None if attempt.state.id.is_some() => return attempt.not_listed_yet(),
            // There is no need to wait out the lag: EC2 refuses a second group of the same name.
            None => {}
        }
    }
    let config = &request.config.portable;
    let (ingress, _) = (config.ingress()?, config.egress()?);
    let answer = call("CreateSecurityGroup", creation(request, config)?.send());
    let id = attempt.created(answer.and_then(|it| Ok(required(it.group_id(), "ID")?.into())))?;

    // A new group has no ingress, but which egress it starts with depends on its VPC.
    if ingress.is_empty() || config.egress.is_some() {
        return Ok(Turn::Wait(format!("EC2 to list {id}")));
    }
    rules::converge(&id, Direction::Ingress, &Rules::new(), &ingress)?;
    attempt.saw(&id);
    Ok(Turn::Done(Outputs { id }))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let group = find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &group)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let id = match attempt.state.id.clone() {
        None => find(request)?.and_then(|group| group.group_id).inspect(|id| attempt.saw(id)),
        known => known,
    };
    let Some(id) = id else { return Ok(attempt.gone_unless_new()) };
    let delete = client().delete_security_group().group_id(id);
    Ok(match call_if_found("DeleteSecurityGroup", delete.send())? {
        Some(_) => Turn::Gone,
        None => attempt.gone_unless_new(),
    })
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(group) = find(request)? else { return Ok(None) };
    let config = &request.config.portable;
    let id = required(group.group_id(), "ID")?;
    let mut observed = Observed::new(State::of(id), Outputs { id: id.into() });
    for (property, _, actual, wanted) in rule_sets(request, &group)? {
        if actual != wanted {
            observed.differs(property, actual.iter().map(Permission::to_rule).collect::<Json>());
        }
    }
    if let Some(tags) = tagging::drift(request, &config.tags, group.tags())? {
        observed.differs("tags", tags);
    }
    if config.network.is_some() && config.network != group.vpc_id {
        observed.differs("network", group.vpc_id());
    }
    Ok(Some(observed))
}

fn creation<C, S>(
    request: &mortise_sdk::Request<C, S>,
    config: &Config,
) -> Result<CreateSecurityGroupFluentBuilder> {
    Ok(client()
        .create_security_group()
        .group_name(tags::unique_name("mortise-", request))
        .description("Managed by Mortise")
        .set_vpc_id(config.network.clone())
        .tag_specifications(tagging::tagged(Kind::SecurityGroup, request, &config.tags)?))
}

fn find(request: &Request) -> Result<Option<SecurityGroup>> {
    Ok(lists::groups(&[lists::selector(request, "group-id")])?.pop())
}

fn converge(
    request: &Request,
    attempt: &mut Attempt,
    group: &SecurityGroup,
) -> Result<Turn<Outputs>> {
    let id = required(group.group_id(), "ID")?;
    attempt.saw(id);
    tagging::retag(request, &request.config.portable.tags, id, group.tags())?;
    for (_, direction, actual, wanted) in rule_sets(request, group)? {
        rules::converge(id, direction, &actual, &wanted)?;
    }
    Ok(Turn::Done(Outputs { id: id.into() }))
}

/// For each direction: its property, the rules that exist, and those that should.
fn rule_sets(
    request: &Request,
    group: &SecurityGroup,
) -> Result<[(&'static str, Direction, Rules, Rules); 2]> {
    let config = &request.config.portable;
    let mut egress = rules::from_ec2(group.ip_permissions_egress());
    if config.egress.is_none() {
        // In a VPC with IPv6, this is part of EC2's own "everything".
        egress.remove(&Permission::everything("::/0"));
    }
    Ok([
        ("ingress", Direction::Ingress, rules::from_ec2(group.ip_permissions()), config.ingress()?),
        ("egress", Direction::Egress, egress, config.egress()?),
    ])
}
