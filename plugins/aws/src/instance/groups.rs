//! An instance's security groups, each of which a config gives by its ID or its name.

use aws_sdk_ec2::types::Instance;
use mortise_sdk::{Failure, Result};

use crate::ec2::lists::{self, exactly, filter};
use crate::ec2::{call, client};

/// No group's name may start as an ID does.
fn is_id(group: &str) -> bool {
    group.starts_with("sg-")
}

/// Their IDs, for an instance in this subnet or else in the default VPC.
pub fn for_launch(groups: &[String], subnet: Option<&str>) -> Result<Vec<String>> {
    if groups.iter().all(|it| is_id(it)) {
        return Ok(groups.to_vec());
    }
    let vpc = match subnet {
        Some(id) => {
            let describe = client().describe_subnets().filters(exactly("subnet-id", id));
            let subnets = call("DescribeSubnets", describe.send())?.subnets.unwrap_or_default();
            subnets.into_iter().find_map(|it| it.vpc_id)
        }
        None => lists::vpcs(filter("is-default", "true"))?.into_iter().find_map(|it| it.vpc_id),
    };
    let missing = || Failure::not_found("the VPC to look in for its groups is not there");
    in_vpc(groups, &vpc.ok_or_else(|| missing().at("/subnet"))?)
}

/// An interface must have a group, and the default is the one that it would be made with.
pub fn or_default(groups: &[String], vpc: &str) -> Result<Vec<String>> {
    let default = ["default".to_owned()];
    in_vpc(if groups.is_empty() { &default } else { groups }, vpc)
}

fn in_vpc(groups: &[String], vpc: &str) -> Result<Vec<String>> {
    let id = |(at, group): (usize, &String)| {
        if is_id(group) {
            return Ok(group.clone());
        }
        let found = lists::groups(&[filter("vpc-id", vpc), exactly("group-name", group)])?;
        found.into_iter().find_map(|it| it.group_id).ok_or_else(|| {
            Failure::invalid(format!("{vpc} has no security group named `{group}`"))
                .hint("give the name of one that exists there, or a firewall's `id`")
                .at(format!("/firewalls/{at}"))
        })
    };
    groups.iter().enumerate().map(id).collect()
}

/// With none wanted, an instance has the default group.
pub fn are_on(instance: &Instance, wanted: &[String]) -> bool {
    let actual = instance.security_groups().iter().map(|it| [it.group_id(), it.group_name()]);
    if wanted.is_empty() {
        return actual.clone().all(|[_, name]| name == Some("default"));
    }
    let is = |group: [Option<&str>; 2], wanted: &String| group.contains(&Some(wanted.as_str()));
    actual.clone().all(|group| wanted.iter().any(|it| is(group, it)))
        && wanted.iter().all(|it| actual.clone().any(|group| is(group, it)))
}
