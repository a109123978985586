//! A firewall: a security group.

use aws_sdk_ec2::types::{ResourceType as Kind, SecurityGroup};
use mortise_sdk::portable::firewall::{Outputs, Permission, examples};
use mortise_sdk::{Json, Observed, ResourceType, Result, json};

use crate::config::{Firewall, validate_firewall};
use crate::ec2::rules::{self, Direction, Rules};
use crate::ec2::{self, call, call_if_found, client, required};
use crate::state::{Attempt, State, Turn};
use crate::tags;

type Request = mortise_sdk::Request<Firewall, State>;

pub const FIREWALL: ResourceType<Firewall, Outputs, State> =
    ResourceType::new("firewall", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate_firewall)
        .read(read)
        .examples(examples)
        .portable();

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
    let create = client()
        .create_security_group()
        .group_name(group_name(request))
        .description("Managed by Mortise")
        .set_vpc_id(request.config.aws.vpc.clone())
        .tag_specifications(ec2::tagged(
            Kind::SecurityGroup,
            &tags::wanted(request, &config.tags)?,
        ));
    let answer = call("CreateSecurityGroup", create.send());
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
    if let Some(tags) = tags::drift(&request.id, &config.tags, &ec2::tag_map(group.tags())) {
        observed.differs("tags", tags);
    }
    if request.config.aws.vpc.is_some() && request.config.aws.vpc != group.vpc_id {
        observed.differs("aws", json!({ "vpc": group.vpc_id }));
    }
    Ok(Some(observed))
}

fn find(request: &Request) -> Result<Option<SecurityGroup>> {
    Ok(ec2::groups(&[ec2::selector(request, "group-id")])?.pop())
}

fn converge(
    request: &Request,
    attempt: &mut Attempt,
    group: &SecurityGroup,
) -> Result<Turn<Outputs>> {
    let id = required(group.group_id(), "ID")?;
    attempt.saw(id);
    ec2::retag(id, group.tags(), &tags::wanted(request, &request.config.portable.tags)?)?;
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

/// It ends in the object's ID, so that a replacement never collides with what it replaces.
fn group_name(request: &Request) -> String {
    let readable = format!("{}-{}", request.deployment, request.name);
    let readable = readable.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    format!("mortise-{readable:.200}-{}", request.id)
}
